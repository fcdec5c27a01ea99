package adapter

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"

	"github.com/gorilla/websocket"
)

// proxyPorts holds the kinds of proxy that net/http knows, with their usual ports.
var proxyPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

// DialSocket opens a websocket through any proxy that an HTTP call could use. The
// dialer's Proxy defaults to the environment's.
func DialSocket(ctx context.Context, dialer websocket.Dialer, address string, header http.Header) (*websocket.Conn, error) {
	choose, connect := dialer.Proxy, new(net.Dialer).DialContext
	if choose == nil {
		choose = http.ProxyFromEnvironment
	}
	// gorilla knows two of the four by name. https is its http over TLS, and socks5h
	// its socks5, which leaves the lookup of names to the proxy.
	dialer.Proxy = func(request *http.Request) (*url.URL, error) {
		given, err := choose(request)
		if given == nil {
			return nil, err
		}
		proxy := *given
		proxy.Host = net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), proxyPorts[proxy.Scheme]))
		switch proxy.Scheme {
		case "https":
			proxy.Scheme, connect = "http", (&tls.Dialer{Config: dialer.TLSClientConfig}).DialContext
		case "socks5h":
			proxy.Scheme = "socks5"
		}
		return &proxy, err
	}

	// The dialer itself would sit out a stalled handshake after ctx has ended.
	handshakeOver := func() bool { return true }
	dialer.NetDialContext = func(dialing context.Context, network, host string) (net.Conn, error) {
		raw, err := connect(dialing, network, host)
		if err == nil {
			handshakeOver = context.AfterFunc(ctx, func() { _ = raw.Close() })
		}
		return raw, err
	}
	conn, resp, err := dialer.DialContext(ctx, address, header)
	handshakeOver()
	if resp != nil {
		resp.Body.Close()
	}
	return conn, err
}
