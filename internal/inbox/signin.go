package inbox

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"messrelay/internal/secret"
	"messrelay/relay/auth"
	"messrelay/relay/signup"
)

type signInPage struct {
	// Name is whom a good link signs in. Without one, Message says what is amiss.
	Name, Message string
	// Ref, in Tenant, is where the person was going.
	Ref, Tenant string
	// LAN is set on a LAN listener. Admin is set for an admin's link, or a page that needs one.
	LAN, Admin bool
	// ForApp is set if an app's consent page comes next.
	ForApp bool
	Offers []signup.Offer
}

// Open are the Offers that take sign-ups.
func (p signInPage) Open() []signup.Offer {
	return slices.DeleteFunc(slices.Clone(p.Offers), func(o signup.Offer) bool { return !o.Signup.On() })
}

func (s site) showSignIn(w http.ResponseWriter, r *http.Request, status int, message string) {
	forApp := strings.HasPrefix(r.URL.Path, "/oauth/")
	s.render(w, status, pages, "signin", signInPage{
		Message: message, Ref: r.PathValue("ref"), Tenant: r.URL.Query().Get("tenant"), LAN: s.address != "", Offers: s.offers(),
		Admin: strings.HasPrefix(r.URL.Path, consolePath) || forApp, ForApp: forApp,
	})
}

const consolePath = "/console"

// landing is where a browser goes once it is signed in: to the request that its link names,
// else back to where it was going, else to its first page.
func (s site) landing(w http.ResponseWriter, r *http.Request, p auth.Pass, ref string) string {
	back := s.returnAddress(r)
	if back != "" {
		s.setCookie(w, r, "return", "", 0)
	}
	switch here := (place{Tenant: s.tenantInLinks(p.Tenant)}); {
	case ref == "" && back != "" && opens(p, tenantIn(back)):
		return back
	case ref == "" && p.Admin:
		return here.at(consolePath)
	default:
		return here.at(requestPath(ref))
	}
}

// offerSignIn spends nothing, so that a preview of the link does no harm.
func (s site) offerSignIn(w http.ResponseWriter, r *http.Request) error {
	link, err := s.opts.Auth.PeekLink(r.Context(), r.PathValue("id"), s.address)
	session, _, signedOut := s.session(r)
	usedBefore := errors.Is(err, auth.ErrStaleLink) && opens(session, r.URL.Query().Get("tenant"))
	if signedOut == nil && (usedBefore || covers(session, link)) {
		// Without a fragment of its own, the next address would inherit the secret.
		w.Header().Set("Location", s.landing(w, r, session, r.PathValue("ref"))+"#")
		w.WriteHeader(http.StatusSeeOther)
		return nil
	}
	if err != nil {
		return err
	}
	s.render(w, http.StatusOK, pages, "signin", signInPage{Name: link.Actor.String(), Ref: r.PathValue("ref"), Admin: link.Admin})
	return nil
}

// covers reports whether a link would give a browser nothing that its session lacks.
func covers(session, link auth.Pass) bool {
	samePerson := session.Tenant == link.Tenant && session.Actor.ID == link.Actor.ID && session.Token == link.Token
	return samePerson && (session.Approves || !link.Approves) && (session.Admin || !link.Admin)
}

func (s site) signIn(w http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(w, r.Body, maxPlainForm)
	given := strings.TrimSpace(r.PostFormValue("link"))
	link, err := s.opts.Auth.FindLink(r.Context(), secret.New(given[strings.LastIndex(given, "#")+1:]), s.address)
	if err != nil {
		return err
	}
	ref := r.PostFormValue("ref")
	if !opens(link, r.PostFormValue("tenant")) {
		ref = ""
	}
	return s.startSession(w, r, link, ref)
}

// startSession signs the browser in, in place of any earlier sign-in.
func (s site) startSession(w http.ResponseWriter, r *http.Request, p auth.Pass, ref string) error {
	life := time.Duration(sessionDays(s.address)) * 24 * time.Hour
	p.HostOnly = true
	cookie, err := s.opts.Auth.StartSession(r.Context(), p, life)
	if err != nil {
		return err
	}
	if replaced, _, err := s.session(r); err == nil {
		if err := s.opts.Auth.SignOut(r.Context(), replaced, false); err != nil {
			s.opts.Log.Warn("could not end a browser's earlier sign-in", "error", err)
		}
	}
	s.setCookie(w, r, "session", cookie.Reveal(), life)
	http.Redirect(w, r, s.landing(w, r, p, ref), http.StatusSeeOther)
	return nil
}

// signOut ends this session or, "everywhere", all of this person's sessions and links.
func (v Visit) signOut() error {
	if err := v.readPlainForm(); err != nil {
		return err
	}
	if err := v.site.opts.Auth.SignOut(v.Context(), v.Pass, v.PostFormValue("everywhere") != ""); err != nil {
		return err
	}
	v.site.setCookie(v.W, v.Request, "session", "", 0)
	http.Redirect(v.W, v.Request, "/", http.StatusSeeOther)
	return nil
}
