package inbox

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/signup"
)

// loginRoutes send a browser to a chat platform, to sign in or to add the bot, and take it back.
func (s site) loginRoutes(mux *http.ServeMux) {
	mux.Handle("GET /login", s.public(s.offerLogin))
	if s.address != "" || s.opts.Signup == nil {
		return
	}
	mux.Handle("GET /login/{chat}", s.leaveFor(signup.Login))
	mux.Handle("GET /login/{chat}/callback", s.returnFrom(signup.Login, s.loggedIn))
	mux.Handle("GET /install/{chat}", s.leaveFor(signup.Install))
	mux.Handle("GET /install/{chat}/callback", s.returnFrom(signup.Install, s.installed))
}

func (s site) offers() []signup.Offer {
	if s.address != "" || s.opts.Signup == nil {
		return nil
	}
	return s.opts.Signup.Offers()
}

// offerLogin is the sign-in page for someone who asks for it, perhaps to change tenants.
func (s site) offerLogin(w http.ResponseWriter, r *http.Request) error {
	s.rememberReturn(w, r, r.URL.Query().Get("next"))
	s.showSignIn(w, r, http.StatusOK, "")
	return nil
}

// flowCookie is named for its purpose and connection, so that a state serves no other.
func flowCookie(p signup.Purpose, o signup.Offer) string { return string(p) + "_" + o.Connection }

func (s site) leaveFor(p signup.Purpose) http.Handler {
	return s.public(func(w http.ResponseWriter, r *http.Request) error {
		offer, err := s.opts.Signup.Offered(p, r.PathValue("chat"))
		if err != nil {
			return err
		}
		target, state, err := s.opts.Signup.Begin(r.Context(), p, offer)
		if err != nil {
			return err
		}
		s.rememberReturn(w, r, r.URL.Query().Get("next"))
		s.setCookie(w, r, flowCookie(p, offer), state+"."+url.QueryEscape(r.URL.Query().Get("tenant")), signup.FlowLife)
		http.Redirect(w, r, target, http.StatusSeeOther)
		return nil
	})
}

// arrival is a browser that is back from a platform.
type arrival struct {
	signup.Offer
	signup.Return
	// tenant is the one that it chose before it left, if any.
	tenant string
}

func (s site) returnFrom(p signup.Purpose, finish func(http.ResponseWriter, *http.Request, arrival) error) http.Handler {
	return s.public(func(w http.ResponseWriter, r *http.Request) error {
		offer, err := s.opts.Signup.Offered(p, r.PathValue("chat"))
		if err != nil {
			return err
		}
		query := r.URL.Query()
		state, tenant, _ := strings.Cut(s.cookieValue(r, flowCookie(p, offer)), ".")
		if !auth.SameToken(secret.New(query.Get("state")), secret.New(state)) {
			return signup.ErrStaleFlow
		}
		s.setCookie(w, r, flowCookie(p, offer), "", 0)
		if query.Get("code") == "" {
			return mess.Refuse(mess.Unauthenticated, "That was cancelled in %s, so nothing has changed.", offer.Title)
		}
		return finish(w, r, arrival{offer, signup.Return{State: state, Code: query.Get("code")}, tenant})
	})
}

func (s site) loggedIn(w http.ResponseWriter, r *http.Request, back arrival) error {
	pass, choices, err := s.opts.Signup.SignedIn(r.Context(), back.Offer, back.Return, cmp.Or(back.tenant, tenantIn(s.returnAddress(r))))
	switch {
	case err != nil:
		return err
	case choices == nil:
		return s.startSession(w, r, pass, "")
	}
	// Each choice goes by way of the platform again, so nothing need be kept meanwhile.
	s.render(w, http.StatusOK, pages, "choose", struct {
		signup.Offer
		Choices []signup.Choice
	}{back.Offer, choices})
	return nil
}

func (s site) installed(w http.ResponseWriter, r *http.Request, back arrival) error {
	server, signedUp, err := s.opts.Signup.Installed(r.Context(), back.Offer, back.Return)
	if err == nil {
		s.render(w, http.StatusOK, pages, "installed", struct {
			signup.Offer
			Server   string
			SignedUp bool
		}{back.Offer, server.Name, signedUp})
	}
	return err
}
