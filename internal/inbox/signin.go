package inbox

import (
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"
	"time"

	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/store"
)

const maxPlainForm = 8 << 10

var errForged = mess.Refuse(mess.Forbidden, "That form is from an earlier sign-in, so nothing was done. Reload the page and try again.")

// session is a signed-in browser.
type session struct {
	auth.Pass
	cookie secret.Text
}

// formToken proves that a form came from a page of this session.
func (s session) formToken() string {
	token, _, _ := strings.Cut(s.cookie.Reveal(), ".")
	return auth.Digest("form " + token)
}

func (s session) acceptsForm(token string) bool {
	return subtle.ConstantTimeCompare([]byte(token), []byte(s.formToken())) == 1
}

// opens reports whether an address that names this tenant, or none, is for the session.
func (s session) opens(tenant string) bool { return tenant == "" || tenant == string(s.Tenant) }

// among names a tenant if there are others.
func (in *Inbox) among(tenant store.Tenant) string {
	if len(in.opts.Auth.Tenants()) > 1 {
		return string(tenant)
	}
	return ""
}

// personHeader is how the script says whom its page was made for.
const personHeader = "Mess-Person"

// person is the same for each sign-in of one person to one tenant.
func (v visit) person() string {
	return auth.Digest(strings.Join([]string{v.door.opts.Auth.Store.ID(), string(v.session.Tenant), v.session.Actor.ID}, "\n"))[:16]
}

// cookie puts the store's ID in a cookie's name, since daemons on one host share a browser's cookies.
func (d door) cookie(purpose string) string { return "mess_" + purpose + "_" + d.opts.Auth.Store.ID() }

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
		return session{}, auth.ErrSignedOut
	}
	s := session{cookie: secret.New(cookie.Value)}
	s.Pass, err = d.opts.Auth.Browser(r.Context(), s.cookie, d.address)
	return s, err
}

// findLink takes the whole or the start of a link's hash.
func (d door) findLink(r *http.Request, hash string) (auth.Pass, error) {
	if len(hash) < linkIDLength {
		return auth.Pass{}, auth.ErrStaleLink
	}
	return d.opts.Auth.FindLink(r.Context(), hash, d.address)
}

type signInPage struct {
	// Name is whom a good link signs in. Without one, Message says what is amiss.
	Name, Message string
	// Ref, in Tenant, is where the person was going.
	Ref, Tenant string
	LAN         bool
}

// offerSignIn changes nothing, so that a preview of the link does not spend it.
func (d door) offerSignIn(w http.ResponseWriter, r *http.Request) error {
	link, err := d.findLink(r, r.PathValue("id"))
	s, sessionErr := d.session(r)
	addsNothing := errors.Is(err, auth.ErrStaleLink) && s.opens(r.URL.Query().Get("tenant")) ||
		s.Tenant == link.Tenant && s.Actor.ID == link.Actor.ID && s.Token == link.Token && (s.Approves || !link.Approves)
	if sessionErr == nil && addsNothing {
		// Without a fragment of its own, the next address would inherit the secret.
		w.Header().Set("Location", place{Tenant: d.among(s.Tenant)}.at(requestPath(r.PathValue("ref")))+"#")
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
	link, err := d.findLink(r, auth.Digest(given[strings.LastIndex(given, "#")+1:]))
	if err != nil {
		return err
	}
	life := time.Duration(sessionDays(d.address)) * 24 * time.Hour
	cookie, err := d.opts.Auth.SpendLink(r.Context(), link, life)
	if err != nil {
		return err
	}
	if replaced, err := d.session(r); err == nil {
		if err := d.opts.Auth.SignOut(r.Context(), replaced.Pass, false); err != nil {
			d.opts.Log.Warn("could not end a browser's earlier sign-in", "error", err)
		}
	}
	d.setCookie(w, r, "session", cookie.Reveal(), life)
	target := "/"
	if (session{Pass: link}).opens(r.PostFormValue("tenant")) {
		target = requestPath(r.PostFormValue("ref"))
	}
	http.Redirect(w, r, place{Tenant: d.among(link.Tenant)}.at(target), http.StatusSeeOther)
	return nil
}

// readPlainForm reads a form without files, and checks its token.
func (v visit) readPlainForm() error {
	v.Body = http.MaxBytesReader(v.w, v.Body, maxPlainForm)
	if !v.session.acceptsForm(v.PostFormValue("token")) {
		return errForged
	}
	return nil
}

// signOut ends this session or, "everywhere", all of this person's sessions and links.
func (v visit) signOut() error {
	if err := v.readPlainForm(); err != nil {
		return err
	}
	if err := v.door.opts.Auth.SignOut(v.Context(), v.session.Pass, v.PostFormValue("everywhere") != ""); err != nil {
		return err
	}
	v.door.setCookie(v.w, v.Request, "session", "", 0)
	http.Redirect(v.w, v.Request, "/", http.StatusSeeOther)
	return nil
}
