// Package githubsim is a strict GitHub on loopback: one repository with real git
// hashes, its REST API, and its push webhook.
//
// A request that is malformed, or that GitHub would accept with a bad result, is
// a violation and fails the test. A refusal that follows from the repository's
// state, such as a wrong token or a lost race, is only an error answer.
package githubsim

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/jonboulle/clockwork"

	"messrelay/internal/testing/sim"
)

// Repo is the repository's name, unless Options give another.
const Repo = "ana/mess-exchange"

// Options adjusts a Server. The zero value is a private repository with a README
// on main, and GitHub's own limits.
type Options struct {
	// Clock dates commits and runs the rate limits.
	Clock clockwork.Clock
	Repo  string
	// Branch is the default branch.
	Branch string
	// Empty starts without a commit.
	Empty  bool
	Public bool
	// MaxTreeEntries is where a listing is truncated.
	MaxTreeEntries int
	// CallsPerHour is the primary limit. The next two are the secondary limits on
	// calls that create content.
	CallsPerHour, WritesPerMinute, WritesPerHour int
}

func (o Options) withDefaults() Options {
	o.Repo = cmp.Or(o.Repo, Repo)
	if o.Clock == nil {
		o.Clock = clockwork.NewRealClock()
	}
	o.Branch = cmp.Or(o.Branch, "main")
	o.MaxTreeEntries = cmp.Or(o.MaxTreeEntries, 100_000)
	o.CallsPerHour = cmp.Or(o.CallsPerHour, 5000)
	o.WritesPerMinute = cmp.Or(o.WritesPerMinute, 80)
	o.WritesPerHour = cmp.Or(o.WritesPerHour, 500)
	return o
}

// Server is a simulated GitHub. Its methods are safe for concurrent use.
type Server struct {
	sim.Monitor

	t    testing.TB
	opts Options
	// elsewhere stands for a third party's host, which must never see the token.
	web, elsewhere *httptest.Server
	token          string
	life           context.Context
	workers        sync.WaitGroup

	mu sync.Mutex

	objects
	branch string
	// refs holds each branch's commit.
	refs map[string]string

	access                      Access
	protected, offline, renamed bool
	faults                      []Fault
	rivals                      []Change
	staleHead                   string
	staleReads                  int
	hook                        hook
	secrets                     map[string]int

	counts Counts
	quota  quota
}

// New starts a repository. It stops with the test, which it fails for every
// violation that was not taken.
func New(t testing.TB, opts Options) *Server {
	t.Helper()
	opts = opts.withDefaults()
	life, stop := context.WithCancel(context.Background())
	s := &Server{
		t: t, opts: opts, life: life, token: "github_pat_" + rand.Text(),
		objects: newObjects(),
		branch:  opts.Branch, refs: map[string]string{},
		counts: Counts{ByKind: map[Call]int{}},
	}
	if !opts.Empty {
		s.Commit(Change{Message: "Initial commit", Write: map[string]string{"README.md": "# Exchange\n"}})
	}
	s.web = httptest.NewUnstartedServer(s.routes()) // Its handlers read s.web.
	s.elsewhere = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.unlock()
		if r.Header.Get("Authorization") != "" {
			s.Violate("the token followed a redirect to another host")
		}
		w.WriteHeader(http.StatusNotFound)
	}))
	s.web.Start()
	t.Cleanup(func() {
		stop()
		s.web.Close()
		s.elsewhere.Close()
		s.workers.Wait()
		for _, v := range s.TakeViolations() {
			t.Errorf("GitHub violation: %s", v)
		}
	})
	return s
}

// APIURL is the base of the REST API.
func (s *Server) APIURL() string { return s.web.URL }

// Token is the one token that the repository knows.
func (s *Server) Token() string { return s.token }

// Env holds the MESS_* variables that point a relay at the repository.
func (s *Server) Env() []string {
	return []string{"MESS_GITHUB_REPO=" + s.opts.Repo, "MESS_GITHUB_TOKEN=" + s.token, "MESS_GITHUB_API_URL=" + s.APIURL()}
}

// Counts is what clients have cost since New or ResetCounts. A rival costs nothing.
type Counts struct {
	// Total counts every request, refused and redirected ones too.
	Total  int
	ByKind map[Call]int
	// NotModified counts the answers 304, and RateLimited those over a limit.
	NotModified, RateLimited int
	// Commits counts the times that a client moved the default branch.
	Commits int
}

// Counts returns the counters.
func (s *Server) Counts() Counts {
	s.mu.Lock()
	defer s.mu.Unlock()
	counts := s.counts
	counts.ByKind = maps.Clone(counts.ByKind)
	return counts
}

// ResetCounts sets the counters to zero. The rate limits do not forget.
func (s *Server) ResetCounts() {
	s.set(func() { s.counts = Counts{ByKind: map[Call]int{}} })
}

// unlock also wakes Await.
func (s *Server) unlock() {
	s.Wake()
	s.mu.Unlock()
}

func (s *Server) set(change func()) {
	s.mu.Lock()
	defer s.unlock()
	change()
}
