// Package inbox is the web inbox: pages on which a person reads and answers
// requests, and the sign-in that guards them. Every page works without its script.
//
// A door is the inbox on one listener, and a visit is one signed-in request to it.
// The routes are in inbox.go, the HTML in pages, and the styles and scripts in static.
package inbox

import (
	"errors"
	"log/slog"
	"net/http"
	"net/netip"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/relay/signup"
)

// Exchange is the relay as one signed-in person has it.
type Exchange interface {
	ops.Conn
	Present(requests.View) (requests.Presentation, error)
	Zone() *time.Location
}

// Options are all required, but for Signup.
type Options struct {
	Auth   *auth.Service
	Signup *signup.Service
	As     func(auth.Principal) Exchange
	// PublicURL returns the running config's, which may be empty.
	PublicURL func() string
	// LocalURL is where this machine reaches the Inbox's handler.
	LocalURL string
	// LANAddress picks the address for a phone. PrivateAddress is one.
	LANAddress func() (netip.Addr, error)
	// WrapLAN puts what the daemon does for every visit around a LAN listener's handler.
	WrapLAN func(http.Handler) http.Handler
	Clock   clockwork.Clock
	Log     *slog.Logger
}

// Inbox serves the pages. It is a handler for "/".
type Inbox struct {
	opts Options
	lan  lanServers
	// mux holds the routes of the daemon's own listener, and main guards it.
	mux  *http.ServeMux
	main http.Handler
}

// New makes an Inbox. Run looks after its LAN listeners.
func New(opts Options) *Inbox {
	in := &Inbox{opts: opts, lan: lanServers{open: map[string]*http.Server{}}}
	d := door{Inbox: in}
	in.mux = d.routes()
	in.main = d.guard(in.mux)
	return in
}

func (in *Inbox) ServeHTTP(w http.ResponseWriter, r *http.Request) { in.main.ServeHTTP(w, r) }

// door is the inbox on one listener. A sign-in works at one door only, so one
// that has crossed the network unencrypted opens nothing else.
type door struct {
	*Inbox
	// address is a LAN listener's, and empty for the daemon's own listener.
	address string
}

// visit is a request by someone who is signed in.
type visit struct {
	*http.Request
	door     door
	w        http.ResponseWriter
	session  session
	exchange Exchange
}

func (d door) handler() http.Handler { return d.guard(d.routes()) }

func (d door) routes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /static/{version}/{name}", serveStatic)
	d.pushRoutes(mux)
	d.loginRoutes(mux)
	mux.Handle("GET /signin/{id}", d.public(d.offerSignIn))
	mux.Handle("GET /signin/{id}/{ref}", d.public(d.offerSignIn))
	mux.Handle("POST /signin", d.public(d.signIn))
	for pattern, handle := range map[string]func(visit) error{
		"GET /{$}":                         visit.showList,
		"GET /events":                      visit.streamChanges,
		"GET /requests/{ref}":              visit.showRequest,
		"GET /requests/{ref}/files/{name}": visit.download,
		"GET /requests/{ref}/media/{name}": visit.showMedia,
		"POST /requests/{ref}/{action}":    visit.act,
		"POST /away":                       visit.setAway,
		"POST /signout":                    visit.signOut,
	} {
		mux.Handle(pattern, d.private(handle))
	}
	mux.Handle("/", d.public(func(http.ResponseWriter, *http.Request) error {
		return mess.Refuse(mess.NotFound, "There is no page at this address.")
	}))
	return mux
}

func (d door) public(handle func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := handle(w, r); err != nil {
			d.fail(w, r, err)
		}
	})
}

func (d door) private(handle func(visit) error) http.Handler {
	return d.public(func(w http.ResponseWriter, r *http.Request) error {
		s, err := d.session(r)
		if err != nil {
			return err
		}
		v := visit{Request: r, door: d, w: w, session: s, exchange: d.opts.As(s.Principal())}
		if meant := r.Header.Get(personHeader); meant != "" && meant != v.person() {
			return mess.Refuse(mess.Unauthenticated, "This browser has since signed in as %s in %s. Reload the page.", s.Actor, s.Tenant)
		}
		if !s.opens(r.URL.Query().Get("tenant")) {
			return mess.Refuse(mess.Unauthenticated, "That link is for another tenant, and this browser is signed in to %s.", s.Tenant)
		}
		return handle(v)
	})
}

// fail tells the person what went wrong.
func (d door) fail(w http.ResponseWriter, r *http.Request, err error) {
	status, message := d.explain(r, err)
	switch {
	case fromScript(r):
		writeText(w, status, message)
	case status == http.StatusUnauthorized, errors.Is(err, auth.ErrRoleUnknown):
		if worthReturningTo(r) {
			d.rememberReturn(w, r, r.URL.RequestURI())
		}
		if errors.Is(err, auth.ErrSignedOut) && len(d.offers()) > 0 {
			message = "" // They may never have been here.
		}
		d.showSignIn(w, r, status, message)
	default:
		d.render(w, status, "problem", message)
	}
}

func (d door) explain(r *http.Request, err error) (status int, message string) {
	refusal, ok := errors.AsType[*mess.Refusal](err)
	if !ok {
		if r.Context().Err() == nil {
			d.opts.Log.Error("the inbox failed", "route", r.Pattern, "error", err)
		}
		return http.StatusInternalServerError, "Something went wrong in the relay. Try again; its log has the cause."
	}
	switch refusal.Code {
	case mess.Unauthenticated:
		status = http.StatusUnauthorized
	case mess.Forbidden:
		status = http.StatusForbidden
	case mess.NotFound:
		status = http.StatusNotFound
	case mess.TooFast:
		status = http.StatusTooManyRequests
	case mess.Unavailable:
		status = http.StatusServiceUnavailable
	default:
		status = http.StatusUnprocessableEntity
	}
	return status, err.Error()
}
