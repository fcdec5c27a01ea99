package inbox

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"messrelay/internal/origin"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; media-src 'self'; " +
	"connect-src 'self'; manifest-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// guard turns away what another site could make a browser send.
func (s site) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		// With no-referrer, browsers would hide the Origin of our own forms too.
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		switch {
		case !s.knowsHost(r.Host):
			writeText(w, http.StatusMisdirectedRequest, "The inbox does not answer to this name. Use the link from `mess-relay open`, or set public_url to this address.")
		case origin.Check(r, s.publicURL()) != nil:
			writeText(w, http.StatusForbidden, "This came from another site, so nothing was done. Behind a proxy, set public_url to the address in the browser.")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// knowsHost refuses any name that a stranger's DNS could point at this machine.
func (s site) knowsHost(host string) bool {
	if s.address != "" {
		return host == s.address
	}
	name := strings.ToLower((&url.URL{Host: host}).Hostname())
	if _, err := netip.ParseAddr(name); err == nil || name == "localhost" {
		return true
	}
	public := s.publicURL()
	return public != nil && name == public.Hostname()
}

func (in *Inbox) publicURL() *url.URL { return origin.Public(in.opts.PublicURL()) }
