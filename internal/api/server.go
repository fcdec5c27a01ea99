package api

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/jonboulle/clockwork"

	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
)

// ServerOptions are all required.
type ServerOptions struct {
	Auth *auth.Service
	// As opens the relay to one caller.
	As func(auth.Principal) ops.Conn
	// MCP and Metrics serve /mcp and /metrics to a caller who is known. Their error becomes the answer.
	MCP, Metrics func(http.ResponseWriter, *http.Request, auth.Principal) error
	// Challenge gives the WWW-Authenticate of /mcp.
	Challenge func(*http.Request) string
	// PublicURL returns the running config's, which may be empty.
	PublicURL func() string
	// Storage names the kind of store.
	Storage string
	// Probe fails if the daemon cannot do its job, or with Degraded if it can in part.
	// Anyone is told the error.
	Probe func(context.Context) error
	// RunKey is known only to this run of the daemon and to those who can read its
	// folder. The server proves itself with it, and takes it as the token for Stop.
	RunKey secret.Text
	// Stop begins the daemon's shutdown.
	Stop  func()
	Clock clockwork.Clock
	Log   *slog.Logger
}

// Server is the REST API.
type Server struct {
	opts     ServerOptions
	stopping atomic.Bool
}

// NewServer makes a server, to be mounted.
func NewServer(opts ServerOptions) *Server { return &Server{opts: opts} }

// Mount adds /health, /ready, /metrics, /mcp, /wait and everything under /api/ to mux.
func (s *Server) Mount(mux *http.ServeMux) {
	mux.Handle("GET /health", s.handler(s.alive))
	mux.Handle("GET /ready", s.handler(s.ready))
	mux.Handle("GET /metrics", s.handler(s.metrics))
	mux.Handle("/mcp", s.handler(s.mcp))
	mux.Handle("GET /wait", s.handler(s.waitForMail))
	mux.Handle("POST "+stopPath, s.handler(s.stop))
	mux.Handle("/api/", s.handler(noRoute))
	for _, route := range Routes() {
		mux.Handle(route.Pattern(), s.handler(func(w http.ResponseWriter, r *http.Request) error { return s.serve(route, w, r) }))
	}
}

// Drain tells callers from now on that the daemon is stopping, so that they
// repeat their calls to the next one. Closing the relay ends those in flight.
func (s *Server) Drain() { s.stopping.Store(true) }

var errStopping = mess.Refuse(codeStopping, "the daemon is stopping: try again in a moment")

func (s *Server) serve(route Route, w http.ResponseWriter, r *http.Request) error {
	credentials, err := readCredentials(r, r.PathValue("tenant"))
	if err != nil {
		return err
	}
	credentials.NoTenant = route.SpansTenants()
	caller, err := s.authenticate(r, credentials)
	if err != nil {
		return err
	}
	key, err := header(r, keyHeader)
	if err != nil {
		return err
	}
	return route.handle(call{Request: r, w: w, server: s, exchange: s.opts.As(caller), key: key})
}

func (s *Server) authenticate(r *http.Request, c auth.Credentials) (auth.Principal, error) {
	if s.stopping.Load() {
		return auth.Principal{}, errStopping
	}
	return s.opts.Auth.Authenticate(r.Context(), c)
}

// handler runs handle, and answers for it if it fails.
func (s *Server) handler(handle func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Content-Security-Policy", "default-src 'none'; sandbox")
		err := handle(w, r)
		if err == nil {
			return
		}
		refusal := s.explain(r.Context(), r.Pattern, err)
		if refusal.RetryAfter > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(refusal.RetryAfter))
		}
		if refusal.Code == mess.Unauthenticated && w.Header().Get("WWW-Authenticate") == "" {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		_ = writeJSON(w, statusOf(refusal.Code), refusal) // A Refusal always encodes.
	})
}

// explain turns any error into what the caller is told.
func (s *Server) explain(ctx context.Context, route string, err error) mess.Refusal {
	told := mess.Refusal{Code: codeInternal, Message: err.Error()}
	if refusal, ok := errors.AsType[*mess.Refusal](err); ok {
		told.Code, told.RetryAfter = refusal.Code, refusal.RetryAfter
	}
	switch {
	case s.stopping.Load() && (told.Code == codeInternal || told.Code == mess.Unavailable):
		told.Code = codeStopping
	case told.Code == codeInternal && !errors.Is(ctx.Err(), context.Canceled):
		s.opts.Log.Error("a call failed", "route", route, "error", err)
	}
	return told
}

func noRoute(_ http.ResponseWriter, r *http.Request) error {
	var known []string
	for _, route := range Routes() {
		if !route.SpansTenants() {
			known = append(known, route.Method+" "+route.Path)
		}
	}
	return mess.Refuse(mess.NotFound, "there is no route %s %q: under %s{tenant} there are %s", r.Method, r.URL.Path, exchanges, strings.Join(known, ", "))
}
