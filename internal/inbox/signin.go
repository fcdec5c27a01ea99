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
	"messrelay/relay/auth"
	"messrelay/relay/signup"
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
	if in.opts.Auth.Several() {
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

const hostPrefix = "__Host-"

// cookie puts the store's ID in a cookie's name, since daemons on one host share a browser's cookies.
// At an HTTPS public_url, the prefix keeps a neighbouring host from planting its own.
func (d door) cookie(r *http.Request, purpose string) string {
	name := "mess_" + purpose + "_" + d.opts.Auth.Store.ID()
	if d.isPublicHTTPS(r) {
		return hostPrefix + name
	}
	return name
}

// setCookie removes the cookie if value is empty.
func (d door) setCookie(w http.ResponseWriter, r *http.Request, purpose, value string, life time.Duration) {
	if value == "" {
		life = -time.Second
	}
	http.SetCookie(w, &http.Cookie{
		Name: d.cookie(r, purpose), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: d.isEncrypted(r),
	})
}

func (d door) isEncrypted(r *http.Request) bool {
	return r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://") || d.isPublicHTTPS(r)
}

func (d door) isPublicHTTPS(r *http.Request) bool {
	public := d.publicURL()
	return public != nil && public.Scheme == "https" && r.Host == public.Host
}

func (d door) cookieValue(r *http.Request, purpose string) string {
	cookie, err := r.Cookie(d.cookie(r, purpose))
	if err != nil {
		return ""
	}
	return cookie.Value
}

func (d door) session(r *http.Request) (s session, err error) {
	// A session that began without the prefix lasts its time, and so do its notifications.
	name := d.cookie(r, "session")
	found := append(r.CookiesNamed(name), r.CookiesNamed(strings.TrimPrefix(name, hostPrefix))...)
	if len(found) == 0 {
		return s, auth.ErrSignedOut
	}
	s.cookie = secret.New(found[0].Value)
	if s.Pass, err = d.opts.Auth.Browser(r.Context(), s.cookie, d.address); s.HostOnly && found[0].Name != name {
		return session{}, auth.ErrSignedOut
	}
	return s, err
}

type signInPage struct {
	// Name is whom a good link signs in. Without one, Message says what is amiss.
	Name, Message string
	// Ref, in Tenant, is where the person was going.
	Ref, Tenant string
	// Admin is set if that takes an admin's link, or this is one.
	LAN, Admin bool
	// ForApp is set if an app's consent page comes next.
	ForApp bool
	Offers []signup.Offer
}

// Open are the Offers that take sign-ups.
func (p signInPage) Open() []signup.Offer {
	return slices.DeleteFunc(slices.Clone(p.Offers), func(o signup.Offer) bool { return !o.Signup.On() })
}

func (d door) showSignIn(w http.ResponseWriter, r *http.Request, status int, message string) {
	forApp := strings.HasPrefix(r.URL.Path, "/oauth/")
	d.render(w, status, "signin", signInPage{
		Message: message, Ref: r.PathValue("ref"), Tenant: r.URL.Query().Get("tenant"), LAN: d.address != "", Offers: d.offers(),
		Admin: strings.HasPrefix(r.URL.Path, consolePath) || forApp, ForApp: forApp,
	})
}

const consolePath = "/console"

// landing is where a browser goes once it is signed in: to the request that its link names,
// else back to where it was going, else to its first page.
func (d door) landing(w http.ResponseWriter, r *http.Request, p auth.Pass, ref string) string {
	back := d.returnAddress(r)
	if back != "" {
		d.setCookie(w, r, "return", "", 0)
	}
	switch here := (place{Tenant: d.among(p.Tenant)}); {
	case ref == "" && back != "" && session{Pass: p}.opens(tenantIn(back)):
		return back
	case ref == "" && p.Admin:
		return here.at(consolePath)
	default:
		return here.at(requestPath(ref))
	}
}

// offerSignIn spends nothing, so that a preview of the link does no harm.
func (d door) offerSignIn(w http.ResponseWriter, r *http.Request) error {
	link, err := d.opts.Auth.PeekLink(r.Context(), r.PathValue("id"), d.address)
	s, sessionErr := d.session(r)
	addsNothing := errors.Is(err, auth.ErrStaleLink) && s.opens(r.URL.Query().Get("tenant")) ||
		s.Tenant == link.Tenant && s.Actor.ID == link.Actor.ID && s.Token == link.Token && (s.Approves || !link.Approves) && (s.Admin || !link.Admin)
	if sessionErr == nil && addsNothing {
		// Without a fragment of its own, the next address would inherit the secret.
		w.Header().Set("Location", d.landing(w, r, s.Pass, r.PathValue("ref"))+"#")
		w.WriteHeader(http.StatusSeeOther)
		return nil
	}
	if err != nil {
		return err
	}
	d.render(w, http.StatusOK, "signin", signInPage{Name: link.Actor.String(), Ref: r.PathValue("ref"), Admin: link.Admin})
	return nil
}

func (d door) signIn(w http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(w, r.Body, maxPlainForm)
	given := strings.TrimSpace(r.PostFormValue("link"))
	link, err := d.opts.Auth.FindLink(r.Context(), secret.New(given[strings.LastIndex(given, "#")+1:]), d.address)
	if err != nil {
		return err
	}
	ref := r.PostFormValue("ref")
	if !(session{Pass: link}).opens(r.PostFormValue("tenant")) {
		ref = ""
	}
	return d.startSession(w, r, link, ref)
}

// startSession signs the browser in, in place of any earlier sign-in.
func (d door) startSession(w http.ResponseWriter, r *http.Request, p auth.Pass, ref string) error {
	life := time.Duration(sessionDays(d.address)) * 24 * time.Hour
	p.HostOnly = true
	cookie, err := d.opts.Auth.StartSession(r.Context(), p, life)
	if err != nil {
		return err
	}
	if replaced, err := d.session(r); err == nil {
		if err := d.opts.Auth.SignOut(r.Context(), replaced.Pass, false); err != nil {
			d.opts.Log.Warn("could not end a browser's earlier sign-in", "error", err)
		}
	}
	d.setCookie(w, r, "session", cookie.Reveal(), life)
	http.Redirect(w, r, d.landing(w, r, p, ref), http.StatusSeeOther)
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
