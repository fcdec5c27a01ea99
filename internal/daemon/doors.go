package daemon

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os/user"
	"strings"
	"time"

	"messrelay/config"
	"messrelay/internal/api"
	"messrelay/internal/oauth"
	"messrelay/internal/secret"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
)

const (
	defaultAddress = "127.0.0.1:6377"
	anyLocalPort   = "127.0.0.1:0"
)

// doors puts everything that is served on one mux.
func (d *daemon) doors() (*api.Server, *http.Server) {
	storage := "bbolt"
	if !d.running.Load().config.Store.IsZero() {
		storage = "postgres"
	}
	as := func(p auth.Principal) ops.Conn { return d.as(p) }
	apps := oauth.New(oauth.Options{
		Auth: d.relay.Auth, As: as, PublicURL: d.publicURL, Strangers: d.strangers, Clock: d.Clock, Log: d.Log,
		AllowPrivate: func() []netip.Prefix { return d.running.Load().config.AllowPrivateApps },
	})
	rest := api.NewServer(api.ServerOptions{
		Auth:      d.relay.Auth,
		MCP:       d.mcp.Serve,
		Challenge: apps.Challenge,
		Metrics:   d.metrics.Serve,
		PublicURL: d.publicURL,
		Storage:   storage,
		Probe:     d.probe,
		As:        as,
		RunKey:    secret.New(d.record.RunKey),
		Stop:      func() { d.stop(errors.New("asked to stop")) },
		Clock:     d.Clock,
		Log:       d.Log,
	})
	mux := http.NewServeMux()
	rest.Mount(mux)
	apps.Mount(mux, d.inbox)
	rest.MountStorage(mux, Storage{Store: d.store, Connected: d.relay.HasClients, Config: func() config.Config { return d.running.Load().config }})
	mux.HandleFunc("POST /hooks/{connection}", d.hook)
	mux.HandleFunc("POST /hooks/github/{tenant}", d.pushHook)
	mux.Handle("/", d.inbox)

	return rest, &http.Server{
		Handler:           d.visits.count(paced(d.strangers.Guard(d.logged(mux)), stallLimit)),
		ReadHeaderTimeout: stallLimit,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(d.Log.Handler(), slog.LevelWarn),
	}
}

func (d *daemon) publicURL() string { return d.running.Load().config.PublicURL }

// proxies always has loopback, or all the clients of a proxy on this machine would count as one.
func (d *daemon) proxies() []netip.Prefix {
	return append([]netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")}, d.running.Load().config.TrustedProxies...)
}

// hook hands a platform its signed requests. The platform checks the signature.
func (d *daemon) hook(w http.ResponseWriter, r *http.Request) {
	running, name := d.running.Load(), r.PathValue("connection")
	handler, ok := running.connections[name].Platform.(http.Handler)
	if !ok {
		http.NotFound(w, r)
		return
	}
	d.relay.Hook(name, handler).ServeHTTP(w, r)
}

// OwnerName is who the person at this machine is to the relay.
func OwnerName() string {
	me, err := user.Current()
	if err != nil {
		return "owner"
	}
	// Windows puts the domain first.
	return me.Username[strings.LastIndex(me.Username, `\`)+1:]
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
