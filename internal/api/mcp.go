package api

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"

	"messrelay/internal/origin"
	"messrelay/internal/throttle"
	"messrelay/mess"
	"messrelay/relay/auth"
)

func (s *Server) mcp(w http.ResponseWriter, r *http.Request) error {
	if err := s.checkSite(r); err != nil {
		return err
	}
	credentials, err := readCredentials(r, r.URL.Query().Get("tenant"))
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
