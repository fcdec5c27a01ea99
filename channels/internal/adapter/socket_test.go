package adapter_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/gorilla/websocket"

	"messrelay/channels/internal/adapter"
)

// target is a name in httptest's certificate. It is never looked up: the proxies
// demand it, and lead to the test's own server.
const target = "example.com"

func splice(client net.Conn, server *httptest.Server) {
	defer client.Close()
	upstream, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		return
	}
	defer upstream.Close()
	go func() { _, _ = io.Copy(upstream, client) }()
	_, _ = io.Copy(client, upstream)
}

func connectProxy(server *httptest.Server) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		login := "Basic " + base64.StdEncoding.EncodeToString([]byte("ana:pw"))
		if r.Method != http.MethodConnect || r.Host != target+":443" || r.Header.Get("Proxy-Authorization") != login {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		if client, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
			splice(client, server)
		}
	}
}

// socksProxy serves one client, which must sign in and leave the name to the proxy.
func socksProxy(t *testing.T, server *httptest.Server) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		defer client.Close()
		for _, step := range []struct{ hear, say string }{
			{"\x05\x02\x00\x02", "\x05\x02"},
			{"\x01\x03ana\x02pw", "\x01\x00"},
			{"\x05\x01\x00\x03\x0b" + target + "\x01\xbb", "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00"},
		} {
			heard := make([]byte, len(step.hear))
			if _, err := io.ReadFull(client, heard); err != nil || string(heard) != step.hear {
				return
			}
			_, _ = io.WriteString(client, step.say)
		}
		splice(client, server)
	}()
	return listener.Addr().String()
}

func TestASocketOpensThroughEveryKindOfProxy(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if conn, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
			defer conn.Close()
			_ = conn.WriteMessage(websocket.TextMessage, []byte("hello"))
		}
	}))
	plain, secure := httptest.NewServer(connectProxy(server)), httptest.NewTLSServer(connectProxy(server))
	for _, s := range []*httptest.Server{server, plain, secure} {
		defer s.Close()
	}
	trusted := &tls.Config{RootCAs: x509.NewCertPool()}
	trusted.RootCAs.AddCert(server.Certificate())

	for scheme, host := range map[string]string{
		"http": plain.Listener.Addr().String(), "https": secure.Listener.Addr().String(),
		"socks5": socksProxy(t, server), "socks5h": socksProxy(t, server),
	} {
		t.Run(scheme, func(t *testing.T) {
			proxy := http.ProxyURL(&url.URL{Scheme: scheme, Host: host, User: url.UserPassword("ana", "pw")})
			conn, err := adapter.DialSocket(t.Context(), websocket.Dialer{Proxy: proxy, TLSClientConfig: trusted}, "wss://"+target, nil)
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			if _, said, err := conn.ReadMessage(); string(said) != "hello" {
				t.Errorf("read %q, %v", said, err)
			}
		})
	}
}
