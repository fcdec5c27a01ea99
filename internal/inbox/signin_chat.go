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
func (d door) loginRoutes(mux *http.ServeMux) {
	mux.Handle("GET /login", d.public(d.offerLogin))
	if d.address != "" || d.opts.Signup == nil {
		return
	}
	mux.Handle("GET /login/{chat}", d.leaveFor(signup.Login))
	mux.Handle("GET /login/{chat}/callback", d.returnFrom(signup.Login, d.loggedIn))
	mux.Handle("GET /install/{chat}", d.leaveFor(signup.Install))
	mux.Handle("GET /install/{chat}/callback", d.returnFrom(signup.Install, d.installed))
}

func (d door) offers() []signup.Offer {
	if d.address != "" || d.opts.Signup == nil {
		return nil
	}
	return d.opts.Signup.Offers()
}

// offerLogin is the sign-in page for someone who asks for it, perhaps to change tenants.
func (d door) offerLogin(w http.ResponseWriter, r *http.Request) error {
	d.rememberReturn(w, r, r.URL.Query().Get("next"))
	d.showSignIn(w, r, http.StatusOK, "")
	return nil
}

// flowCookie is named for its purpose and connection, so that a state serves no other.
func flowCookie(p signup.Purpose, o signup.Offer) string { return string(p) + "_" + o.Connection }

func (d door) leaveFor(p signup.Purpose) http.Handler {
	return d.public(func(w http.ResponseWriter, r *http.Request) error {
		offer, err := d.opts.Signup.Offered(p, r.PathValue("chat"))
		if err != nil {
			return err
		}
		target, state, err := d.opts.Signup.Begin(r.Context(), p, offer)
		if err != nil {
			return err
		}
		d.rememberReturn(w, r, r.URL.Query().Get("next"))
		d.setCookie(w, r, flowCookie(p, offer), state+"."+url.QueryEscape(r.URL.Query().Get("tenant")), signup.FlowLife)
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

func (d door) returnFrom(p signup.Purpose, finish func(http.ResponseWriter, *http.Request, arrival) error) http.Handler {
	return d.public(func(w http.ResponseWriter, r *http.Request) error {
		offer, err := d.opts.Signup.Offered(p, r.PathValue("chat"))
		if err != nil {
			return err
		}
		query := r.URL.Query()
		state, tenant, _ := strings.Cut(d.cookieValue(r, flowCookie(p, offer)), ".")
		if !auth.SameToken(secret.New(query.Get("state")), secret.New(state)) {
			return signup.ErrStaleFlow
		}
		d.setCookie(w, r, flowCookie(p, offer), "", 0)
		if query.Get("code") == "" {
			return mess.Refuse(mess.Unauthenticated, "That was cancelled in %s, so nothing has changed.", offer.Title)
		}
		return finish(w, r, arrival{offer, signup.Return{State: state, Code: query.Get("code")}, tenant})
	})
}

func (d door) loggedIn(w http.ResponseWriter, r *http.Request, back arrival) error {
	pass, choices, err := d.opts.Signup.SignedIn(r.Context(), back.Offer, back.Return, cmp.Or(back.tenant, tenantIn(d.returnAddress(r))))
	switch {
	case err != nil:
		return err
	case choices == nil:
		return d.startSession(w, r, pass, "")
	}
	// Each choice goes by way of the platform again, so nothing need be kept meanwhile.
	d.render(w, http.StatusOK, "choose", struct {
		signup.Offer
		Choices []signup.Choice
	}{back.Offer, choices})
	return nil
}

func (d door) installed(w http.ResponseWriter, r *http.Request, back arrival) error {
	server, signedUp, err := d.opts.Signup.Installed(r.Context(), back.Offer, back.Return)
	if err == nil {
		d.render(w, http.StatusOK, "installed", struct {
			signup.Offer
			Server   string
			SignedUp bool
		}{back.Offer, server.Name, signedUp})
	}
	return err
}
