// Package slacksim is a strict Slack workspace on loopback: the Web API, Socket
// Mode and signed HTTP delivery, with one app installed.
//
// A request that is malformed, or that Slack would accept with a bad result, is
// a violation and fails the test. A refusal that follows from the workspace's
// state, such as a wrong token or an unknown channel, is only an error answer.
package slacksim

import (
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

// The identities of the workspace and of the app installed in it.
const (
	TeamID    = "T0WORKSPACE"
	AppID     = "A0MESSRELAY"
	BotID     = "B0MESSRELAY"
	BotUserID = "U0MESSRELAY"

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

// Server is a simulated workspace. Its methods are safe for concurrent use.
type Server struct {
	sim.Monitor

	t    testing.TB
	opts Options
	// elsewhere stands for a third party's host, which must never see a token.
	web, elsewhere                    *httptest.Server
	botToken, appToken, signingSecret string
	mainChannel                       string
	life                              context.Context
	workers                           sync.WaitGroup

	mu         sync.Mutex
	serial     int
	lastMicros int64

	scopes     []string
	revoked    bool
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

	unreachable bool
	holding     bool
	held, sent  [][]byte
	sockets     socketMode
	hook        *hook
}

var _ sim.Chat = (*Server)(nil)

// New starts a workspace with one channel. It stops with the test, which it
// fails for every violation that was not taken.
func New(t testing.TB, opts Options) *Server {
	t.Helper()
	opts = opts.withDefaults()
	life, stop := context.WithCancel(context.Background())
	s := &Server{
		t: t, opts: opts, life: life,
		botToken:      "xoxb-" + rand.Text(),
		appToken:      "xapp-1-" + AppID + "-" + rand.Text(),
		signingSecret: rand.Text(),
		scopes:        slices.Clone(opts.Scopes),
		users:         []*user{newBotUser(BotUserID, BotID, "mess")},
		groups:        map[string][]string{},
		ephemerals:    map[string][]*message{},
		files:         map[string]*file{},
		triggers:      map[string]*trigger{},
		responders:    map[string]*responder{},
		calls:         map[sim.Call]int{},
		limiters:      map[string]*rate.Limiter{},
		sockets:       socketMode{tickets: map[string]bool{}, envelopes: map[string]*pendingAck{}},
	}
	if opts.Limits == DistributedApp {
		s.historyEvery = time.Minute
	}
	s.mainChannel = s.AddChannel("requests")

	mux := http.NewServeMux()
	mux.HandleFunc("/api/{method}", s.serveAPI)
	mux.HandleFunc("GET /link/", s.serveSocket)
	mux.HandleFunc("POST /respond/{id}", s.serveResponseURL)
	mux.HandleFunc("POST /upload/{id}", s.serveUpload)
	mux.HandleFunc("GET /files-pri/{id}/{variant}/{name}", s.serveDownload)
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

// APIURL is the base of the Web API, with its last slash.
func (s *Server) APIURL() string { return s.web.URL + "/api/" }

// BotToken is the install's xoxb token.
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
