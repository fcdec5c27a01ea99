// Package inbox is the web inbox: pages on which a person reads and answers
// requests, and the sign-in that guards them. Every page works without its script.
//
// A site is the inbox on one listener, and a Visit is one signed-in request to it.
// The routes are in inbox.go, the HTML in pages, and the styles and scripts in static.
package inbox

import (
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
	// LANAddress picks the address for a phone, as PrivateAddress does.
	LANAddress func() (netip.Addr, error)
	// NewServer makes the server of a LAN listener, with the daemon's limits.
	NewServer func(http.Handler) *http.Server
	Clock     clockwork.Clock
	Log       *slog.Logger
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
	s := site{Inbox: in}
	in.mux = s.routes()
	in.main = s.guard(in.mux)
	return in
}

func (in *Inbox) ServeHTTP(w http.ResponseWriter, r *http.Request) { in.main.ServeHTTP(w, r) }

// site is the inbox on one listener. A sign-in works at one site only, so one
// that has crossed the network unencrypted opens nothing else.
type site struct {
	*Inbox
	// address is a LAN listener's, and empty for the daemon's own listener.
	address string
}

func (s site) handler() http.Handler { return s.guard(s.routes()) }

func (s site) routes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /static/{version}/{name}", serveStatic)
	s.pushRoutes(mux)
	s.loginRoutes(mux)
	mux.Handle("GET /signin/{id}", s.public(s.offerSignIn))
	mux.Handle("GET /signin/{id}/{ref}", s.public(s.offerSignIn))
	mux.Handle("POST /signin", s.public(s.signIn))
	for pattern, handle := range map[string]func(Visit) error{
		"GET /{$}":                         Visit.showList,
		"GET /events":                      Visit.streamChanges,
		"GET /requests/{ref}":              Visit.showRequest,
		"GET /requests/{ref}/files/{name}": Visit.download,
		"GET /requests/{ref}/media/{name}": Visit.showMedia,
		"POST /requests/{ref}/{action}":    Visit.act,
		"POST /away":                       Visit.setAway,
		"POST /signout":                    Visit.signOut,
	} {
		mux.Handle(pattern, s.private(handle))
	}
	mux.Handle("/", s.public(func(http.ResponseWriter, *http.Request) error {
		return mess.Refuse(mess.NotFound, "There is no page at this address.")
	}))
	return mux
}
