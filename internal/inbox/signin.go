package inbox

import (
	"crypto/subtle"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/store"
)

const maxPlainForm = 8 << 10

var (
	errSignedOut = mess.Refuse(mess.Unauthenticated, "You are signed out.")
	errStaleLink = mess.Refuse(mess.Unauthenticated, "That link has been used, or has expired.")
	errForged    = mess.Refuse(mess.Forbidden, "That form is from an earlier sign-in, so nothing was done. Reload the page and try again.")
)

// session is a signed-in browser.
type session struct {
	pass
	secret secret.Text
}

// formToken proves that a form came from a page of this session.
func (s session) formToken() string { return digest("form " + s.secret.Reveal()) }

func (s session) acceptsForm(token string) bool {
	return subtle.ConstantTimeCompare([]byte(token), []byte(s.formToken())) == 1
}

// cookie puts the store's ID in a cookie's name, since daemons on one host share a browser's cookies.
func (d door) cookie(purpose string) string { return "mess_" + purpose + "_" + d.opts.Store.ID() }

// setCookie removes the cookie if value is empty.
func (d door) setCookie(w http.ResponseWriter, r *http.Request, purpose, value string, life time.Duration) {
	if value == "" {
		life = -time.Second
	}
	http.SetCookie(w, &http.Cookie{
		Name: d.cookie(purpose), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: d.isEncrypted(r),
	})
}

func (d door) isEncrypted(r *http.Request) bool {
	public := d.publicURL()
	return r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://") || public != nil && public.Scheme == "https" && r.Host == public.Host
}

func (d door) session(r *http.Request) (session, error) {
	cookie, err := r.Cookie(d.cookie("session"))
	if err != nil {
		return session{}, errSignedOut
	}
	token, tenant, _ := strings.Cut(cookie.Value, ".")
	if _, known := d.opts.Config().Tenants[tenant]; !known {
		return session{}, errSignedOut
	}
	live, _, err := d.passes.read(r.Context(), store.Tenant(tenant), sessionPass+digest(token))
	switch {
	case err != nil:
		return session{}, err
	case len(live) == 0 || live[0].Door != d.address:
		return session{}, errSignedOut
	}
	return session{live[0], secret.New(token)}, nil
}

// findLink takes the whole or the start of a link's hash.
func (d door) findLink(r *http.Request, hash string) (pass, error) {
	if len(hash) < linkIDLength {
		return pass{}, errStaleLink
	}
	links, err := d.livePasses(r.Context(), linkPass+hash)
	switch {
	case err != nil:
		return pass{}, err
	case len(links) == 0 || links[0].Door != d.address:
		return pass{}, errStaleLink
	}
	return links[0], nil
}

type signInPage struct {
	// Name is whom a good link signs in. Without one, Message says what is amiss.
	Name, Message string
	Ref           string
	LAN           bool
}

// offerSignIn changes nothing, so that a preview of the link does not spend it.
func (d door) offerSignIn(w http.ResponseWriter, r *http.Request) error {
	link, err := d.findLink(r, r.PathValue("id"))
	s, sessionErr := d.session(r)
	addsNothing := errors.Is(err, errStaleLink) || s.Tenant == link.Tenant && s.Actor.ID == link.Actor.ID && s.Token == link.Token && s.Approves == link.Approves
	if sessionErr == nil && addsNothing {
		// Without a fragment of its own, the next address would inherit the secret.
		w.Header().Set("Location", requestPath(r.PathValue("ref"))+"#")
		w.WriteHeader(http.StatusSeeOther)
		return nil
	}
	if err != nil {
		return err
	}
	d.render(w, http.StatusOK, "signin", signInPage{Name: link.Actor.String(), Ref: r.PathValue("ref")})
	return nil
}

func (d door) signIn(w http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(w, r.Body, maxPlainForm)
	given := strings.TrimSpace(r.PostFormValue("link"))
	link, err := d.findLink(r, digest(given[strings.LastIndex(given, "#")+1:]))
	if err != nil {
		return err
	}
	life := time.Duration(sessionDays(d.address)) * 24 * time.Hour
	p := link
	p.Expires = d.opts.Clock.Now().Add(life)
	token, err := d.passes.issue(r.Context(), sessionPass, p, link.key)
	if err != nil {
		return err
	}
	if replaced, err := d.session(r); err == nil {
		if err := d.passes.revoke(r.Context(), replaced.Tenant, replaced.pass); err != nil {
			d.opts.Log.Warn("could not end a browser's earlier sign-in", "error", err)
		}
	}
	d.setCookie(w, r, "session", token.Reveal()+"."+string(p.Tenant), life)
	http.Redirect(w, r, requestPath(r.PostFormValue("ref")), http.StatusSeeOther)
	return nil
}

// signOut ends this session or, "everywhere", all of this person's sessions and links.
func (v visit) signOut() error {
	v.Body = http.MaxBytesReader(v.w, v.Body, maxPlainForm)
	if !v.session.acceptsForm(v.PostFormValue("token")) {
		return errForged
	}
	gone := []pass{v.session.pass}
	if v.PostFormValue("everywhere") != "" {
		all, _, err := v.door.passes.read(v.Context(), v.session.Tenant, anyPass)
		if err != nil {
			return err
		}
		gone = slices.DeleteFunc(all, func(p pass) bool { return p.Actor.ID != v.session.Actor.ID })
	}
	if err := v.door.passes.revoke(v.Context(), v.session.Tenant, gone...); err != nil {
		return err
	}
	v.door.setCookie(v.w, v.Request, "session", "", 0)
	http.Redirect(v.w, v.Request, "/", http.StatusSeeOther)
	return nil
}
