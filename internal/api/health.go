package api

import (
	"context"
	"errors"
	"net/http"

	"messrelay/mess"
	"messrelay/relay/auth"
)

type liveness struct {
	Status  string `json:"status"`
	Service string `json:"service"`
	// The clients of other MESS exchanges expect these two.
	Storage string `json:"storage"`
	Mode    string `json:"mode"`
	// Warning comes from /ready alone.
	Warning Degraded `json:"warning,omitempty"`
}

// Degraded is a trouble that leaves the daemon ready.
type Degraded string

func (d Degraded) Error() string { return string(d) }

func (s *Server) liveness(warning Degraded) liveness {
	return liveness{Status: "ok", Service: "mess-relay", Storage: s.opts.Storage, Mode: "relay", Warning: warning}
}

func (s *Server) alive(w http.ResponseWriter, r *http.Request) error {
	if challenge := r.Header.Get(challengeHeader); challenge != "" {
		w.Header().Set(proofHeader, proof(s.opts.RunKey, challenge))
	}
	return writeJSON(w, http.StatusOK, s.liveness(""))
}

func (s *Server) ready(w http.ResponseWriter, r *http.Request) error {
	if s.stopping.Load() {
		return errStopping
	}
	err := s.opts.Probe(r.Context())
	warning, degraded := errors.AsType[Degraded](err)
	if err != nil && !degraded {
		return mess.Refuse(mess.Unavailable, "%v", err)
	}
	return writeJSON(w, http.StatusOK, s.liveness(warning))
}

// Alive returns nil if the daemon's process answers.
func (c *Client) Alive(ctx context.Context) error {
	return c.fetch(ctx, request{method: http.MethodGet, path: "/health"}, &liveness{})
}

// Ready returns nil if the daemon takes calls.
func (c *Client) Ready(ctx context.Context) error {
	return c.fetch(ctx, request{method: http.MethodGet, path: "/ready"}, &liveness{})
}

// metrics shows an issued token its own tenant, and a local one every tenant.
func (s *Server) metrics(w http.ResponseWriter, r *http.Request) error {
	caller, err := s.authenticate(r, auth.Credentials{Token: bearer(r), NoTenant: true, Door: "api"})
	if err != nil {
		return err
	}
	return s.opts.Metrics(w, r, caller)
}
