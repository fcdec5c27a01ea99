package discordsim_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
)

func TestFaultsDoTheWorkOrNot(t *testing.T) {
	for effect, want := range map[sim.Effect]struct{ status, stored int }{
		sim.Unavailable: {503, 0}, sim.LostRequest: {502, 0}, sim.LostAnswer: {502, 2}, sim.RateLimited: {429, 0},
	} {
		f := start(t, discordsim.Options{})
		f.Inject(sim.Fault{Call: sim.PostCard, Effect: effect, Times: 2})
		f.post(f.Channel(), `"content":"a"`).is(want.status, 0)
		f.post(f.Channel(), `"content":"a"`).is(want.status, 0)
		equal(t, len(f.Messages(f.Channel())), want.stored)
		f.post(f.Channel(), `"content":"a"`).is(200, 0)
		equal(t, f.Calls(sim.PostCard), 3)
	}
}

func TestStallStoresBeforeItAnswers(t *testing.T) {
	f := start(t, discordsim.Options{})
	release := make(chan struct{})
	f.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.Stall, Until: release})
	go func() {
		if f.Await(f.ctx, func() bool { return len(f.Messages(f.Channel())) == 1 }) == nil {
			close(release)
		}
	}()
	f.post(f.Channel(), `"content":"a"`).is(200, 0)
	select {
	case <-release:
	default:
		t.Fatal("the answer came before its release")
	}
}

func TestRateLimits(t *testing.T) {
	clock := clockwork.NewFakeClock()
	f := start(t, discordsim.Options{Clock: clock, RealisticRateLimits: true})
	for _, remaining := range "43210" {
		equal(t, f.post(f.Channel(), `"content":"a"`).is(200, 0).header.Get("X-RateLimit-Remaining"), string(remaining))
	}
	equal(t, f.post(f.Channel(), `"content":"a"`).is(429, 0).RetryAfter, 5.0)
	clock.Advance(5 * time.Second)
	f.post(f.Channel(), `"content":"a"`).is(200, 0)
	for range 49 {
		f.post(f.AddChannel("more"), `"content":"a"`).is(200, 0)
	}
	equal(t, f.call("GET", "/users/@me", "").is(429, 0).header.Get("X-RateLimit-Scope"), "global")

	f.InjectHTMLRateLimit(sim.PostCard, time.Minute)
	page := f.post(f.Channel(), `"content":"a"`).is(429, 0)
	equal(t, json.Valid(page.body), false)
	equal(t, page.header.Get("Retry-After"), "60")
}

func TestDefaultLimitsLetABurstThrough(t *testing.T) {
	f := start(t, discordsim.Options{Clock: clockwork.NewFakeClock()})
	for range 150 {
		f.post(f.Channel(), `"content":"a"`).is(200, 0)
	}
}
