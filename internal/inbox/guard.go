package inbox

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; media-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// guard turns away what another site could make a browser send.
func (d door) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		// With no-referrer, browsers would hide the Origin of our own forms too.
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		reads := r.Method == http.MethodGet || r.Method == http.MethodHead
		switch {
		case !d.knowsHost(r.Host):
			writeText(w, http.StatusMisdirectedRequest, "The inbox does not answer to this name. Use the link from `mess-relay open`, or set public_url to this address.")
		case !reads && !d.isOwnPage(r):
			writeText(w, http.StatusForbidden, "This came from another site, so nothing was done. Behind a proxy, set public_url to the address in the browser.")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// knowsHost refuses any name that a stranger's DNS could point at this machine.
func (d door) knowsHost(host string) bool {
	if d.address != "" {
		return host == d.address
	}
	name := strings.ToLower((&url.URL{Host: host}).Hostname())
	if _, err := netip.ParseAddr(name); err == nil || name == "localhost" {
		return true
	}
	public := d.publicURL()
	return public != nil && name == public.Hostname()
}

// isOwnPage reports whether a form came from our own origin. If the browser does not say,
// it passes, and the form's token decides.
func (d door) isOwnPage(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" && site != "same-origin" && site != "none" {
		return false
	}
	origin := r.Header.Get("Origin")
	if origin == "" {
		return true
	}
	if public := d.publicURL(); public != nil && d.address == "" {
		if origin == public.Scheme+"://"+public.Host {
			return true
		}
		if (&url.URL{Host: r.Host}).Hostname() == public.Hostname() && public.Scheme == "https" {
			return false
		}
	}
	if r.TLS != nil {
		return origin == "https://"+r.Host
	}
	return origin == "http://"+r.Host
}

// publicURL is spelled as browsers spell an origin, and nil if there is none.
func (in *Inbox) publicURL() *url.URL {
	u, err := url.Parse(in.opts.Config().PublicURL)
	if err != nil || u.Host == "" {
		return nil
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
	return u
}
