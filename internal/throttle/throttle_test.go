package throttle_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/internal/throttle"
)

// site is called in this process: the addresses are labels, and none is dialled.
type site struct {
	http.Handler
	clock *clockwork.FakeClock
}

func newSite() site {
	clock := clockwork.NewFakeClock()
	limiter := throttle.New(clock, func() []netip.Prefix { return []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")} })
	return site{clock: clock, Handler: limiter.Guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch token := r.Header.Get("Authorization"); {
		case token == "good", r.URL.Path == "/login", r.URL.Path == "/oauth/register":
		case r.URL.Path == "/oauth/token":
			w.WriteHeader(http.StatusBadRequest)
		case token == "expired":
			throttle.Excuse(r)
			fallthrough
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))}
}

type call struct{ peer, forwarded, path, token string }

func (s site) status(c call) int {
	r, w := httptest.NewRequest(http.MethodPost, c.path, nil), httptest.NewRecorder()
	r.RemoteAddr = netip.AddrPortFrom(netip.MustParseAddr(c.peer), 1).String()
	r.Header.Set("X-Forwarded-For", c.forwarded)
	r.Header.Set("Authorization", c.token)
	s.ServeHTTP(w, r)
	return w.Code
}

// flood returns how many of a thousand calls were not limited.
func (s site) flood(c func(i int) call) (served int) {
	for i := range 1000 {
		if s.status(c(i)) != http.StatusTooManyRequests {
			served++
		}
	}
	return served
}

func TestAFloodLocksOutOnlyItself(t *testing.T) {
	for _, row := range []struct {
		path, token string
		limit       int
	}{{"/mcp", "wrong", 600}, {"/mcp", "", 600}, {"/hooks/bot", "", 600}, {"/oauth/token", "", 600}, {"/signin", "", 600}, {"/oauth/register", "", 600}, {"/login", "", 60}} {
		s, c := newSite(), call{peer: "192.0.2.1", path: row.path, token: row.token}
		if served := s.flood(func(int) call { return c }); served != row.limit {
			t.Errorf("%v: %d were served", row, served)
		}
		for other, want := range map[call]int{
			{peer: c.peer, path: "/mcp", token: "good"}:         http.StatusOK,
			{peer: c.peer, path: "/oauth/token", token: "good"}: http.StatusOK,
			{peer: c.peer, path: "/mcp", token: "expired"}:      http.StatusUnauthorized,
			{peer: "192.0.2.2", path: "/mcp", token: "wrong"}:   http.StatusUnauthorized,
			{peer: "192.0.2.2", path: "/login"}:                 http.StatusOK,
		} {
			if got := s.status(other); got != want {
				t.Errorf("after %v, %v got %d", row, other, got)
			}
		}
		if s.clock.Advance(time.Second); s.status(c) == http.StatusTooManyRequests {
			t.Errorf("%v is still limited a second later", row)
		}
	}
}

func TestAClientCannotPickItsAddress(t *testing.T) {
	for name, c := range map[string]func(int) call{
		"a header from no proxy": func(i int) call { return call{peer: "192.0.2.1", forwarded: fmt.Sprintf("2001:db8:%x::1", i)} },
		"a header before the proxy's": func(i int) call {
			return call{peer: "127.0.0.1", forwarded: fmt.Sprintf("2001:db8:%x::1, 192.0.2.1:%d, 127.0.0.2", i, i)}
		},
		"one IPv6 site": func(i int) call { return call{peer: fmt.Sprintf("2001:db8:1:%x::1", i)} },
	} {
		s := newSite()
		if served := s.flood(func(i int) call { c := c(i); c.path = "/login"; return c }); served != 60 {
			t.Errorf("%s: %d were served", name, served)
		}
		if got := s.status(call{peer: "127.0.0.1", forwarded: "192.0.2.2", path: "/login"}); got != http.StatusOK {
			t.Errorf("%s: another client of the proxy got %d", name, got)
		}
	}
}

func TestTheTotalLeavesRoomForANewcomer(t *testing.T) {
	s, served := newSite(), 0
	for address := range 50 {
		served += s.flood(func(int) call { return call{peer: fmt.Sprint("192.0.2.", address), path: "/login"} })
	}
	if served > 1200 {
		t.Errorf("%d were served", served)
	}
	if got := s.status(call{peer: "198.51.100.1", path: "/login"}); got != http.StatusOK {
		t.Errorf("a newcomer got %d", got)
	}
}
