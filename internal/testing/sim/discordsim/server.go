// Package discordsim is a strict Discord on loopback: the REST API, the gateway
// and the file host, for one bot in any number of guilds.
//
// It refuses what Discord refuses. A refusal that only a bug can cause, such as
// an embed that is too long, is also recorded as a violation and fails the test.
// One that depends on the state of the guild, such as a missing permission or an
// archived thread, is not.
//
// If MESS_TEST_SHARED names a folder with contracts/discord-openapi.json, every
// request is checked against that description too.
package discordsim

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/internal/testing/sim"
)

// Options configures a Server. The zero value suits most tests.
type Options struct {
	// Clock drives IDs, timestamps and every deadline. The default is real time.
	Clock clockwork.Clock
	// NoMessageContent leaves the privileged message-content intent ungranted.
	NoMessageContent bool
	// RealisticRateLimits allows 5 calls per route and channel in 5 seconds, 50
	// calls a second in all, and MaxConcurrency times Identify in 5 seconds.
	RealisticRateLimits bool
	// Shards is how many are recommended. By default that follows the number of guilds.
	Shards int
	// MaxConcurrency defaults to 1, and MaxGuildsPerShard to 2500.
	MaxConcurrency, MaxGuildsPerShard int
	// HeartbeatInterval defaults to Discord's usual 41.25 seconds.
	HeartbeatInterval time.Duration
	// MaxActiveThreads, of each guild, defaults to 1000.
	MaxActiveThreads int
	// AckWithin is how long the bot has to answer an interaction. Discord allows
	// 3 seconds; the default is 15, for the sake of loaded machines.
	AckWithin time.Duration
}

// Server is the simulated Discord. Its methods are safe for concurrent use. They
// panic when given a channel, message or person that it never handed out.
type Server struct {
	sim.Monitor
	// Guild is the one that it starts with.
	*Guild

	opts    Options
	clock   clockwork.Clock
	http    *httptest.Server
	spec    *spec
	closing chan struct{}
	sockets sync.WaitGroup

	// These never change after New.
	token  string
	bot    *user
	worker uint64

	mu                 sync.Mutex
	lastID, firstGuild uint64
	revoked            bool
	linkKey            string

	users        map[string]*user
	guilds       map[string]*Guild
	channels     map[string]*channel
	messages     map[string]*message
	uploads      map[string]*upload
	nonces       map[string]*message
	commands     map[string][]command // by guild ID, or "" for global ones
	interactions map[string]*interaction
	forms        map[string]*form
	webhooks     map[string]*webhook

	faults  []fault
	calls   map[sim.Call]int
	buckets map[string]*bucket
	gateway gateway
	oauth   oauth
}

var _ sim.Chat = (*Server)(nil)

// New starts a server that stops with the test, and then fails it if any
// violation was left untaken.
func New(t testing.TB, opts Options) *Server {
	t.Helper()
	if opts.Clock == nil {
		opts.Clock = clockwork.NewRealClock()
	}
	opts.HeartbeatInterval = cmp.Or(opts.HeartbeatInterval, 41250*time.Millisecond)
	opts.MaxActiveThreads = cmp.Or(opts.MaxActiveThreads, 1000)
	opts.MaxConcurrency, opts.MaxGuildsPerShard = cmp.Or(opts.MaxConcurrency, 1), cmp.Or(opts.MaxGuildsPerShard, 2500)
	opts.AckWithin = cmp.Or(opts.AckWithin, 15*time.Second)
	description, err := sharedSpec()
	if err != nil {
		t.Fatalf("discordsim: %v", err)
	}
	s := &Server{
		opts:         opts,
		worker:       nextWorker(),
		clock:        opts.Clock,
		spec:         description,
		closing:      make(chan struct{}),
		linkKey:      rand.Text(),
		users:        map[string]*user{},
		guilds:       map[string]*Guild{},
		channels:     map[string]*channel{},
		messages:     map[string]*message{},
		uploads:      map[string]*upload{},
		nonces:       map[string]*message{},
		commands:     map[string][]command{},
		interactions: map[string]*interaction{},
		forms:        map[string]*form{},
		webhooks:     map[string]*webhook{},
		calls:        map[sim.Call]int{},
		buckets:      map[string]*bucket{},
		gateway:      newGateway(),
	}
	s.bot = s.addUser("Relay", true)
	s.token = base64.RawStdEncoding.EncodeToString([]byte(s.bot.ID)) + ".GsimAA." + rand.Text()
	s.Guild = s.addGuild("Home")
	s.http = httptest.NewUnstartedServer(s.routes())
	s.http.Start()

	t.Cleanup(func() {
		close(s.closing)
		s.SetReachable(false)
		s.http.CloseClientConnections()
		s.http.Close()
		s.sockets.Wait()
		for _, v := range s.TakeViolations() {
			t.Errorf("Discord violation: %s", v)
		}
	})
	return s
}

// APIURL is the base address of the REST API. A version, /v9 or /v10, may follow it.
func (s *Server) APIURL() string { return s.http.URL + "/api" }

// Token is the bot's token, without the "Bot " prefix.
func (s *Server) Token() string { return s.token }

// BotID is the ID of the bot's user and of its application.
func (s *Server) BotID() string { return s.bot.ID }

// Env implements sim.Chat.
func (s *Server) Env() []string {
	return []string{
		"MESS_DISCORD_TOKEN=" + s.token,
		"MESS_DISCORD_CHANNEL=" + s.home,
		"MESS_DISCORD_API_URL=" + s.APIURL(),
	}
}

// read locks the server until its result is called. Unexported methods expect
// the lock to be held unless they take it in plain sight.
func (s *Server) read() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// write is like read, and wakes every Await afterwards.
func (s *Server) write() (unlock func()) {
	s.mu.Lock()
	return func() {
		s.Wake()
		s.mu.Unlock()
	}
}

func mustFind[T any](kind string, all map[string]*T, id string) *T {
	found := all[id]
	if found == nil {
		panic(fmt.Sprintf("discordsim: no %s has the ID %q", kind, id))
	}
	return found
}
