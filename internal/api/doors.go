package api

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"messrelay/internal/origin"
	"messrelay/internal/throttle"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/mail"
	"messrelay/relay/ops"
)

// Door answers a request by a caller who is known, unless it returns an error.
type Door func(http.ResponseWriter, *http.Request, auth.Principal) error

func (s *Server) mcp(w http.ResponseWriter, r *http.Request) error {
	if err := s.checkSite(r); err != nil {
		return err
	}
	r.SetPathValue("tenant", r.URL.Query().Get("tenant"))
	credentials, err := readCredentials(r)
	if err != nil {
		return err
	}
	credentials.AsAgent, credentials.Door, credentials.For = true, "mcp", auth.ForMCP
	caller, err := s.authenticate(r, credentials)
	if err == nil {
		err = s.opts.MCP(w, r, caller)
	}
	if mess.CodeOf(err) == mess.Unauthenticated {
		w.Header().Set("WWW-Authenticate", s.opts.Challenge(r))
	}
	if errors.Is(err, auth.ErrKeyExpired) {
		throttle.Excuse(r)
	}
	return err
}

// checkSite turns away what a web page could make a browser send: a call from
// another site, or to a stranger's name that points at this machine.
func (s *Server) checkSite(r *http.Request) error {
	public := origin.Public(s.opts.PublicURL())
	// MCP wants a GET checked too, and its clients on this machine may name any local origin.
	asWrite := *r
	asWrite.Method = http.MethodPost
	if from, err := url.Parse(r.Header.Get("Origin")); err != nil || !isLoopback(from.Hostname()) && origin.Check(&asWrite, public) != nil {
		return mess.Refuse(mess.Forbidden, "web pages of other sites may not use MCP here: call without an Origin header")
	}
	host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if local != nil && local.IP.IsLoopback() && !isLoopback(host) && (public == nil || host != public.Hostname()) {
		return mess.Refuse(mess.Forbidden, "the daemon does not answer to this name: behind a proxy, set public_url to the address that clients use")
	}
	return nil
}

// metrics shows an issued token its own tenant, and a local one every tenant.
func (s *Server) metrics(w http.ResponseWriter, r *http.Request) error {
	caller, err := s.authenticate(r, auth.Credentials{Token: bearer(r), NoTenant: true, Door: "api"})
	if err != nil {
		return err
	}
	return s.opts.Metrics(w, r, caller)
}

// wake is GET /wait, for a shell loop that wakes an agent.
func (s *Server) wake(w http.ResponseWriter, r *http.Request) error {
	r.SetPathValue("tenant", r.URL.Query().Get("tenant"))
	credentials, err := readCredentials(r)
	if err != nil {
		return err
	}
	credentials.For = auth.ForWaiting(r.URL.Query().Get("agent"))
	caller, err := s.authenticate(r, credentials)
	if err != nil {
		return err
	}
	return wakeAgent(call{Request: r, w: w, server: s, exchange: s.opts.As(caller)})
}

func wakeAgent(c call) error {
	// Proxies commonly drop a silent call after five minutes.
	q := struct {
		Agent  string        `query:"agent"`
		Tenant string        `query:"tenant"`
		Wait   time.Duration `query:"wait"`
	}{Wait: 4 * time.Minute}
	if err := readQuery(c.URL.Query(), &q, true); err != nil {
		return err
	}
	switch waited, err := ops.WaitForMail.Call(c.Context(), c.exchange, mail.Wait{Agent: q.Agent, Timeout: q.Wait}); {
	case err != nil:
		return err
	case waited.Line == "":
		c.w.WriteHeader(http.StatusNoContent)
	default:
		c.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(c.w, waited.Line)
	}
	return nil
}
