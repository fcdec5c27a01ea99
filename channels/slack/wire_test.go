package slack

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"messrelay/channels"
	"messrelay/internal/secret"
)

func TestADownloadKeepsItsTokenOnlyAmongSlacksOwnHosts(t *testing.T) {
	// One loopback server stands for all three hosts.
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch token := r.Header.Get("Authorization"); {
		case r.Host == "files.slack.com":
			http.Redirect(w, r, "https://files-origin.slack.com/door", http.StatusFound)
		case r.Host == "files-origin.slack.com" && token == "Bearer xoxb-1":
			http.Redirect(w, r, "https://slack-files.com/door", http.StatusFound)
		case r.Host == "slack-files.com" && token == "":
			_, _ = io.WriteString(w, "a door")
		default:
			t.Errorf("%s got the token %q", r.Host, token)
		}
	}))
	defer server.Close()
	p, err := New(Options{BotToken: secret.New("xoxb-1"), AppToken: secret.New("xapp-1"), APIURL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	p.wire = server.Client().Transport.(*http.Transport)
	p.wire.TLSClientConfig.ServerName = "example.com"
	p.wire.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}

	body, err := p.Download(t.Context(), channels.File{Source: url.Values{"url": {"https://files.slack.com/door"}}.Encode()})
	if err != nil {
		t.Fatal(err)
	}
	defer body.Close()
	if got, err := io.ReadAll(body); string(got) != "a door" {
		t.Errorf("got %q, %v", got, err)
	}
}

// The dialer's own tests go on through each kind of proxy.
func TestTheSocketSpeaksToTheProxyInItsOwnProtocol(t *testing.T) {
	slack := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, `{"ok":true,"url":"ws://`+r.Host+`/link"}`)
	}))
	defer slack.Close()
	const socksVersion, tlsHandshake = 5, 22
	for scheme, want := range map[string]byte{"socks5h": socksVersion, "https": tlsHandshake} {
		proxy, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		first := make(chan byte, 1)
		go func() {
			heard := []byte{0}
			if client, err := proxy.Accept(); err == nil {
				_, _ = client.Read(heard)
				client.Close()
			}
			first <- heard[0]
		}()
		p, err := New(Options{BotToken: secret.New("xoxb-1"), AppToken: secret.New("xapp-1"), APIURL: slack.URL})
		if err != nil {
			t.Fatal(err)
		}
		p.wire.Proxy = func(r *http.Request) (*url.URL, error) {
			if r.URL.Path != "/link" {
				return nil, nil
			}
			return &url.URL{Scheme: scheme, Host: proxy.Addr().String()}, nil
		}
		_, err = (&receiver{app: p.app}).dial(t.Context())
		proxy.Close()
		if got := <-first; got != want {
			t.Errorf("the %s proxy first heard %d, want %d: %v", scheme, got, want, err)
		}
	}
}
