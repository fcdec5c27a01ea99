package api

import (
	"net"
	"net/http"
	"net/url"
	"strings"

	"messrelay/mess"
	"messrelay/relay"
	"messrelay/store"
)

// Door answers a request by a caller who is known, unless it returns an error.
type Door func(http.ResponseWriter, *http.Request, relay.Caller) error

func (s *Server) mcp(w http.ResponseWriter, r *http.Request) error {
	if err := s.checkSite(r); err != nil {
		return err
	}
	credentials, err := readCredentials(r)
	if err != nil {
		return err
	}
	credentials.AsAgent, credentials.Tenant = true, anyTenant
	if tenant := r.URL.Query().Get("tenant"); tenant != "" {
		credentials.Tenant = store.Tenant(tenant)
	}
	caller, err := s.authenticate(r, credentials)
	if err != nil {
		return err
	}
	return s.opts.MCP(w, r, caller)
}

// checkSite turns away what a web page could make a browser send: a call from
// another site, or to a stranger's name that points at this machine.
func (s *Server) checkSite(r *http.Request) error {
	public, _ := url.Parse(s.opts.PublicURL()) // The config has checked it.
	isOurs := func(host string) bool {
		return isLoopback(host) || host != "" && strings.EqualFold(host, public.Hostname())
	}
	if given := r.Header.Get("Origin"); given != "" {
		if origin, err := url.Parse(given); err != nil || !isOurs(origin.Hostname()) {
			return mess.Refuse(mess.Forbidden, "web pages of other sites may not use MCP here: call without an Origin header")
		}
	}
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if local != nil && local.IP.IsLoopback() && !isOurs((&url.URL{Host: r.Host}).Hostname()) {
		return mess.Refuse(mess.Forbidden, "the daemon does not answer to this name: behind a proxy, set public_url to the address that clients use")
	}
	return nil
}

// metrics shows an issued token its own tenant, and a local one every tenant.
func (s *Server) metrics(w http.ResponseWriter, r *http.Request) error {
	credentials := Credentials{Token: bearer(r), Tenant: anyTenant}
	caller, err := s.authenticate(r, credentials)
	switch {
	case caller.Token != "" && err == nil:
		err = s.opts.Relay.As(caller).Admit(r.Context(), "metrics")
	case mess.CodeOf(err) == mess.Ambiguous: // Only a local token has a choice of tenants.
		err = nil
	}
	if err != nil {
		return err
	}
	return s.opts.Metrics(w, r, caller)
}
