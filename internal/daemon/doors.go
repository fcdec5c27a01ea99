package daemon

import (
	"errors"
	"log/slog"
	"net/http"
	"net/netip"
	"time"

	"messrelay/config"
	"messrelay/internal/api"
	"messrelay/internal/console"
	"messrelay/internal/drivers"
	"messrelay/internal/inbox"
	"messrelay/internal/oauth"
	"messrelay/internal/secret"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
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

	server := d.newServer(d.logged(mux))
	server.Handler = d.visits.count(server.Handler)
	return rest, server
}

// newServer has the limits that hold on every listener.
func (d *daemon) newServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler:           paced(d.strangers.Guard(handler), stallLimit),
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

func (d *daemon) newInbox() *inbox.Inbox {
	as := func(p auth.Principal) inbox.Exchange { return d.as(p) }
	in := inbox.New(inbox.Options{
		Auth:       d.relay.Auth,
		Signup:     d.relay.Signup,
		As:         as,
		PublicURL:  d.publicURL,
		LocalURL:   d.record.URL,
		LANAddress: inbox.PrivateAddress,
		NewServer:  d.newServer,
		Clock:      d.Clock,
		Log:        d.Log,
	})
	console.Mount(in, console.Options{As: as, Drivers: drivers.All, PublicURL: d.publicURL, LocalURL: d.record.URL, Clock: d.Clock})
	d.relay.Auth.MakeLink = in.Link
	return in
}

// logged names a call by its route, since a path may hold what a caller typed.
func (d *daemon) logged(mux *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := d.Clock.Now()
		mux.ServeHTTP(w, r)
		d.Log.Debug("a call ended", "route", r.Pattern, "from", r.RemoteAddr, "took", d.Clock.Since(began))
	})
}
