// Package slacksim is a strict Slack workspace on loopback: the Web API, Socket
// Mode and signed HTTP delivery, with one app installed. More workspaces can install it
// through OAuth, and people can sign in.
//
// A request that is malformed, or that Slack would accept with a bad result, is
// a violation and fails the test. A refusal that follows from the workspace's
// state, such as a wrong token or an unknown channel, is only an error answer.
package slacksim

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"golang.org/x/time/rate"

	"messrelay/internal/testing/sim"
)

// The identities of the first workspace and of the app installed in it.
const (
	TeamID    = "T0WORKSPACE"
	AppID     = "A0MESSRELAY"
	BotID     = "B0MESSRELAY"
	BotUserID = "U0MESSRELAY"
	ClientID  = "1000.2000"

	teamDomain  = "example"
	otherTeamID = "E0OTHERORG"
	otherBotID  = "B0OTHERBOT"
)

// Options adjusts a Server. The zero value suits a loaded test machine.
type Options struct {
	// Clock dates messages and signatures, and runs rate limits, expiry and
	// retries. Waits on the network always take real time.
	Clock  clockwork.Clock
	Limits Limits
	// AckTimeout is how long the bot has to acknowledge anything and to use a
	// trigger: 15 s unless set. Slack allows 3 s.
	AckTimeout time.Duration
	// FormWait is how long Click waits for a form after the acknowledgement,
	// which does not say whether one follows: 500 ms unless set. A form that was
	// opened before the acknowledgement is always seen.
	FormWait time.Duration
	// PingInterval is the time between WebSocket pings: 10 s unless set.
	PingInterval time.Duration
	// Scopes replaces the bot's scopes, by default all that the methods here need.
	Scopes []string
	// TokenLife turns on token rotation for installs through OAuth. Slack's is 12 hours.
	TokenLife time.Duration
	// Posted, if set, is told when the last byte came of each call that posts a card.
	Posted func(channel string, at time.Time)
}

func (o Options) withDefaults() Options {
	if o.Clock == nil {
		o.Clock = clockwork.NewRealClock()
	}
	if o.AckTimeout == 0 {
		o.AckTimeout = 15 * time.Second
	}
	if o.FormWait == 0 {
		o.FormWait = 500 * time.Millisecond
	}
	if o.PingInterval == 0 {
		o.PingInterval = 10 * time.Second
	}
	if o.Scopes == nil {
		o.Scopes = []string{
			"chat:write", "channels:history", "groups:history", "im:history", "channels:read", "groups:read",
			"im:read", "im:write", "files:read", "files:write", "reactions:write", "users:read", "commands",
			"channels:join", "usergroups:read", "reactions:read",
		}
	}
	return o
}

// app is what the workspaces share: Slack itself, and the app's settings and connections.
type app struct {
	sim.Monitor

	t    testing.TB
	opts Options
	// elsewhere stands for a third party's host, which must never see a token.
	web, elsewhere                        *httptest.Server
	appToken, signingSecret, clientSecret string
	life                                  context.Context
	workers                               sync.WaitGroup

	mu         sync.Mutex
	serial     int
	lastMicros int64

	workspaces []*Server
	oauth      oauth

	unreachable bool
	holding     bool
	held, sent  [][]byte
	sockets     socketMode
	hook        *hook
}

// Server is a simulated workspace. Its methods are safe for concurrent use. Calls that
// belong to no workspace are counted, and made to fail, by the first.
type Server struct {
	*app

	teamID, teamName      string
	botUser, botID        string
	botToken, mainChannel string

	install
	scopes     []string
	users      []*user
	channels   []*channel
	groups     map[string][]string
	ephemerals map[string][]*message
	files      map[string]*file
	views      []*view
	triggers   map[string]*trigger
	responders map[string]*responder

	calls  map[sim.Call]int
	faults []sim.Fault
	// historyEvery is set by LimitHistory.
	historyEvery time.Duration
	limiters     map[string]*rate.Limiter
}

var _ sim.Chat = (*Server)(nil)

// New starts a workspace with one channel. It stops with the test, which it
// fails for every violation that was not taken.
func New(t testing.TB, opts Options) *Server {
	t.Helper()
	opts = opts.withDefaults()
	life, stop := context.WithCancel(context.Background())
	a := &app{
		t: t, opts: opts, life: life,
		appToken:      "xapp-1-" + AppID + "-" + rand.Text(),
		signingSecret: rand.Text(),
		clientSecret:  rand.Text(),
		oauth:         oauth{codes: map[string]*grant{}},
		sockets:       socketMode{tickets: map[string]bool{}, envelopes: map[string]*pendingAck{}},
	}
	s := a.addWorkspace(TeamID, "Example", BotUserID, BotID)
	s.botToken, s.revoked, s.scopes = "xoxb-"+rand.Text(), false, slices.Clone(opts.Scopes)
	s.tokens = []*accessToken{{value: s.botToken}}

	mux := http.NewServeMux()
	mux.HandleFunc("/api/{method}", s.serveAPI)
	mux.HandleFunc("GET /link/", s.serveSocket)
	mux.HandleFunc("POST /respond/{id}", s.byID((*Server).serveResponseURL))
	mux.HandleFunc("POST /upload/{id}", s.byID((*Server).serveUpload))
	mux.HandleFunc("GET /files-pri/{id}/{variant}/{name}", s.byID((*Server).serveDownload))
	mux.HandleFunc("GET "+installPath, s.serveConsent)
	mux.HandleFunc("GET "+signInPath, s.serveConsent)
	mux.HandleFunc("GET /{$}", serveSignInPage)
	s.elsewhere = httptest.NewServer(http.HandlerFunc(s.serveExternalFile))
	s.web = httptest.NewUnstartedServer(mux) // Its handlers read s.web.
	s.web.Start()

	t.Cleanup(func() {
		s.mu.Lock()
		stop()
		s.cutSockets()
		s.unlock()
		s.web.Close()
		s.elsewhere.Close()
		s.workers.Wait()
		for _, v := range s.TakeViolations() {
			t.Errorf("Slack violation: %s", v)
		}
	})
	return s
}

// AddWorkspace adds another customer's workspace, which has yet to install the app.
// The bot is not in its first channel.
func (s *Server) AddWorkspace(name string) *Server {
	s.mu.Lock()
	defer s.unlock()
	other := s.addWorkspace(s.newID("T"), name, s.newID("U"), s.newID("B"))
	other.channels[0].BotIsIn = false
	return other
}

func (a *app) addWorkspace(teamID, name, botUser, botID string) *Server {
	s := &Server{
		app: a, teamID: teamID, teamName: name, botUser: botUser, botID: botID,
		install:    install{revoked: true},
		groups:     map[string][]string{},
		ephemerals: map[string][]*message{},
		files:      map[string]*file{},
		triggers:   map[string]*trigger{},
		responders: map[string]*responder{},
		calls:      map[sim.Call]int{},
		limiters:   map[string]*rate.Limiter{},
	}
	s.users = []*user{s.newBotUser(botUser, botID, "mess")}
	s.mainChannel = s.newChannel("requests", false).ID
	if a.opts.Limits == DistributedApp {
		s.historyEvery = time.Minute
	}
	a.workspaces = append(a.workspaces, s)
	return s
}

// byID gives a request to the workspace of the file or response URL in its path.
func (s *Server) byID(serve func(*Server, http.ResponseWriter, *http.Request)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		id := r.PathValue("id")
		s.mu.Lock()
		owner := first(s.workspaces, func(o *Server) bool { return o.files[id] != nil || o.responders[id] != nil })
		s.mu.Unlock()
		serve(cmp.Or(owner, s), w, r)
	}
}

// TeamID is the workspace's ID.
func (s *Server) TeamID() string { return s.teamID }

// BotUser is the bot's user ID in the workspace.
func (s *Server) BotUser() string { return s.botUser }

// APIURL is the base of the Web API, with its last slash.
func (s *Server) APIURL() string { return s.web.URL + "/api/" }

// BotToken is the first workspace's xoxb token, which needs no OAuth.
func (s *Server) BotToken() string { return s.botToken }

// AppToken is the xapp token that opens sockets.
func (s *Server) AppToken() string { return s.appToken }

// SigningSecret signs the deliveries of DeliverTo.
func (s *Server) SigningSecret() string { return s.signingSecret }

// Env implements sim.Chat.
func (s *Server) Env() []string {
	return []string{
		"MESS_SLACK_BOT_TOKEN=" + s.botToken,
		"MESS_SLACK_APP_TOKEN=" + s.appToken,
		"MESS_SLACK_CHANNEL=" + s.mainChannel,
		"MESS_SLACK_API_URL=" + s.APIURL(),
	}
}

// unlock releases s.mu after a change and wakes Await. Unexported methods expect
// s.mu to be held, except HTTP handlers and those that wait.
func (s *Server) unlock() {
	s.Wake()
	s.mu.Unlock()
}

// spawn runs work that ends with s.life, and that cleanup waits for.
func (s *Server) spawn(work func()) {
	if s.life.Err() == nil {
		s.workers.Go(work)
	}
}

// sleep waits on the clock and reports whether the server is still running.
func (s *Server) sleep(d time.Duration) bool {
	if d > 0 {
		timer := s.opts.Clock.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.Chan():
		case <-s.life.Done():
		}
	}
	return s.life.Err() == nil
}

func (s *Server) newID(prefix string) string {
	s.serial++
	return fmt.Sprintf("%s%010d", prefix, s.serial)
}

// newTS returns a timestamp later than any before, even on a stopped clock.
func (s *Server) newTS() string {
	s.lastMicros = max(s.lastMicros+1, s.opts.Clock.Now().UnixMicro())
	return fmt.Sprintf("%010d.%06d", s.lastMicros/1e6, s.lastMicros%1e6)
}
