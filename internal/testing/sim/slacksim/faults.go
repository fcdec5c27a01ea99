package slacksim

import (
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"time"

	"golang.org/x/time/rate"

	"messrelay/internal/testing/sim"
)

// Limits is a profile of rate limits.
type Limits int

// The profiles of rate limits.
const (
	// Generous refuses nothing for coming too fast.
	Generous Limits = iota
	// InternalApp has Slack's tiers, and one post a second in a channel after a short burst.
	InternalApp
	// DistributedApp is InternalApp with one history call a minute, of 15 messages.
	DistributedApp
)

type tier struct{ perMinute, burst int }

var (
	tier2    = tier{20, 20}
	tier3    = tier{50, 50}
	tier4    = tier{100, 100}
	tierPost = tier{60, 5}
)

// LimitHistory allows, from now on, 15 messages a call and one call of each history method
// in this time on the clock. Slack's is a minute. Zero lifts the limit.
func (s *Server) LimitHistory(every time.Duration) {
	s.mu.Lock()
	defer s.unlock()
	s.historyEvery = every
	clear(s.limiters)
}

// overLimit spends one call, or says how long to wait for it.
func (s *Server) overLimit(name, channelID string) time.Duration {
	key, limit := name, methods[name].tier
	if limit == tierPost {
		key += channelID
	}
	every := time.Minute / time.Duration(limit.perMinute)
	if s.historyEvery > 0 && effectOf(name, args{}) == sim.ReadBack {
		every, limit.burst = s.historyEvery, 1
	} else if s.opts.Limits == Generous {
		return 0
	}
	if s.limiters[key] == nil {
		s.limiters[key] = rate.NewLimiter(rate.Every(every), limit.burst)
	}
	now := s.opts.Clock.Now()
	turn := s.limiters[key].ReserveN(now, 1)
	wait := turn.DelayFrom(now)
	if wait > 0 {
		turn.CancelAt(now)
	}
	return wait
}

func writeRateLimited(w http.ResponseWriter, wait time.Duration) {
	w.Header().Set("Retry-After", strconv.Itoa(max(1, int(math.Ceil(wait.Seconds())))))
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(http.StatusTooManyRequests)
	_, _ = w.Write(encode(result{"ok": false, "error": "ratelimited"}))
}

func effectOf(name string, a args) sim.Call {
	switch name {
	case "chat.postMessage":
		if a.Get("thread_ts") != "" {
			return sim.PostReply
		}
		return sim.PostCard
	case "chat.update":
		return sim.EditCard
	case "reactions.add":
		return sim.React
	case "conversations.history", "conversations.replies":
		return sim.ReadBack
	}
	return ""
}

// Inject implements sim.Chat. A method's name, such as "views.open", is a Call too.
// No call is an OpenThread, since a thread begins with its first reply.
func (s *Server) Inject(f sim.Fault) {
	s.mu.Lock()
	defer s.unlock()
	f.Times = max(f.Times, 1)
	s.faults = append(s.faults, f)
}

// Calls implements sim.Chat. A method's name is a Call too.
func (s *Server) Calls(kind sim.Call) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[kind]
}

func (s *Server) takeFault(kinds []sim.Call) sim.Fault {
	for i, f := range s.faults {
		if f.Times > 0 && slices.Contains(kinds, f.Call) {
			s.faults[i].Times--
			return f
		}
	}
	return sim.Fault{}
}

// serveWithFaults counts a call and runs work under the lock, as far as the next
// fault allows. The answer goes out after the lock is released.
func (s *Server) serveWithFaults(w http.ResponseWriter, r *http.Request, kinds []sim.Call, work func(http.ResponseWriter)) {
	answer := httptest.NewRecorder()
	s.mu.Lock()
	for _, kind := range append(kinds, sim.AnyCall) {
		s.calls[kind]++
	}
	fault := s.takeFault(kinds)
	switch fault.Effect {
	case sim.Unavailable:
		http.Error(answer, "Service Unavailable", http.StatusServiceUnavailable)
	case sim.LostAnswer:
		work(httptest.NewRecorder())
		fallthrough
	case sim.LostRequest:
		http.Error(answer, "Bad Gateway", http.StatusBadGateway)
	case sim.RateLimited:
		writeRateLimited(answer, fault.RetryAfter)
	case sim.SignInPage:
		serveSignInPage(answer, r)
	default:
		work(answer)
	}
	s.unlock()

	if fault.Effect == sim.Stall {
		select {
		case <-fault.Until:
		case <-r.Context().Done():
		case <-s.life.Done():
		}
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}
