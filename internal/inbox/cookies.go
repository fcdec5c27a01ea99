package inbox

import (
	"net/http"
	"strings"
	"time"

	"messrelay/internal/secret"
	"messrelay/relay/auth"
)

const hostPrefix = "__Host-"

// cookieName puts the store's ID in a cookie's name, since daemons on one host share a browser's cookies.
// At an HTTPS public_url, the prefix keeps a neighbouring host from planting its own.
func (s site) cookieName(r *http.Request, purpose string) string {
	name := "mess_" + purpose + "_" + s.opts.Auth.Store.ID()
	if s.isPublicHTTPS(r) {
		return hostPrefix + name
	}
	return name
}

// setCookie removes the cookie if value is empty.
func (s site) setCookie(w http.ResponseWriter, r *http.Request, purpose, value string, life time.Duration) {
	if value == "" {
		life = -time.Second
	}
	http.SetCookie(w, &http.Cookie{
		Name: s.cookieName(r, purpose), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: s.isEncrypted(r),
	})
}

func (s site) cookieValue(r *http.Request, purpose string) string {
	cookie, err := r.Cookie(s.cookieName(r, purpose))
	if err != nil {
		return ""
	}
	return cookie.Value
}

func (s site) isEncrypted(r *http.Request) bool {
	return r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://") || s.isPublicHTTPS(r)
}

func (s site) isPublicHTTPS(r *http.Request) bool {
	public := s.publicURL()
	return public != nil && public.Scheme == "https" && r.Host == public.Host
}

// session returns a browser's sign-in, and the token which proves that a form came from one of its pages.
func (s site) session(r *http.Request) (p auth.Pass, formToken string, err error) {
	// A session that began without the prefix lasts its time, and so do its notifications.
	name := s.cookieName(r, "session")
	found := append(r.CookiesNamed(name), r.CookiesNamed(strings.TrimPrefix(name, hostPrefix))...)
	if len(found) == 0 {
		return p, "", auth.ErrSignedOut
	}
	p, err = s.opts.Auth.Browser(r.Context(), secret.New(found[0].Value), s.address)
	if p.HostOnly && found[0].Name != name {
		return auth.Pass{}, "", auth.ErrSignedOut
	}
	random, _, _ := strings.Cut(found[0].Value, ".")
	return p, auth.Digest("form " + random), err
}
