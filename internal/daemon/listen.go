package daemon

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"

	"messrelay/config"
)

const (
	defaultAddress = "127.0.0.1:6377"
	anyLocalPort   = "127.0.0.1:0"
)

// listeners opens the daemon's address. With TLS there, this machine's own
// clients get a plain one on loopback, which always comes first.
func listeners(cfg config.Config, log *slog.Logger) ([]net.Listener, error) {
	var cert *certificate
	if cfg.TLS != (config.TLS{}) {
		cert = &certificate{files: cfg.TLS, log: log}
		if err := cert.refresh(); err != nil {
			return nil, err
		}
	}
	public, err := listen(cfg.Listen, defaultAddress)
	if err != nil || cert == nil {
		return []net.Listener{public}, err
	}
	local, err := net.Listen("tcp", anyLocalPort)
	if err != nil {
		public.Close()
		return nil, err
	}
	return []net.Listener{local, tls.NewListener(public, &tls.Config{GetCertificate: cert.get, MinVersion: tls.VersionTLS12})}, nil
}

// listen takes the usual address if none is given, or any free port if that is taken.
func listen(address, usual string) (net.Listener, error) {
	if address == "" {
		if listener, err := net.Listen("tcp", usual); err == nil {
			return listener, nil
		}
		address = anyLocalPort
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w: set MESS_LISTEN, or listen in the config file, to a free address", err)
	}
	return listener, nil
}

// localURL is where this machine reaches a listener.
func localURL(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}
