package discord_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"golang.org/x/sync/errgroup"

	"messrelay/channels"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
)

func TestACardIsOneCallOnAKeptConnection(t *testing.T) {
	f := start(t, discordsim.Options{})
	wire := f.tap(nil)
	equal(f, len(wire.take()), 0)
	_, err := f.check()
	f.must(err)
	connections := map[string]bool{}
	for _, r := range wire.take() {
		connections[r.RemoteAddr] = true
	}

	_, err = f.bot.PostCard(f.ctx, f.channel, card("card1"))
	f.must(err)
	requests := wire.take()
	equal(f, len(requests), 1)
	equal(f, requests[0].URL.Path, "/api/channels/"+f.channel+"/messages")
	equal(f, connections[requests[0].RemoteAddr], true)
}

func TestAnEmptyBucketIsWaitedOutOnlyIfThatIsShort(t *testing.T) {
	discordTime := clockwork.NewFakeClockAt(time.Now())
	f := start(t, discordsim.Options{RealisticRateLimits: true, Clock: discordTime})
	post := func(channel string, n int) error {
		_, err := f.bot.PostCard(f.ctx, channel, card(fmt.Sprint("card", n)))
		return err
	}
	for n := range 5 {
		f.must(post(f.channel, n))
	}
	equal(f, f.fails(post(f.channel, 5), channels.RateLimited).RetryAfter, 5*time.Second)
	f.must(post(f.server.AddChannel("other"), 5))

	f.clock.Advance(4 * time.Second)
	result := make(chan error, 1)
	go func() { result <- post(f.channel, 5) }()
	discordTime.Advance(5 * time.Second)
	f.pass(1, time.Second)
	f.must(next(f, result))
	equal(f, f.server.Calls(sim.PostCard), 7) // none was refused
}

func TestABurstStaysUnderFiftyCallsASecond(t *testing.T) {
	f := start(t, discordsim.Options{})
	post := func(channel string) error {
		_, err := f.bot.PostCard(f.ctx, channel, card("card1"))
		return err
	}
	rooms := []string{f.server.Channel(), f.server.AddChannel("second"), f.server.AddChannel("third")}
	for _, channel := range rooms {
		f.must(post(channel)) // The first also looks the channel up.
	}
	var burst errgroup.Group
	began := time.Now()
	for _, channel := range slices.Repeat(rooms, 17) {
		burst.Go(func() error { return post(channel) })
	}
	f.must(burst.Wait())
	// Only the least time is checked, as a stall can bunch up calls that were paced well.
	if took := time.Since(began); took < time.Second {
		t.Errorf("51 posts took %v", took)
	}
}

func TestOnlyOneBackgroundCallIsEverAheadOfACard(t *testing.T) {
	f := start(t, discordsim.Options{})
	asked, turn := make(chan struct{}, 2), make(chan struct{})
	f.bot.SharePace(func(ctx context.Context, _ time.Duration, _ int) error {
		if !channels.IsBackground(ctx) {
			return nil
		}
		asked <- struct{}{}
		select {
		case <-turn:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	post, _ := f.post("card1")
	read := func(ctx context.Context) error {
		_, err := f.bot.Thumbs(channels.Background(ctx), post)
		return err
	}
	var first errgroup.Group
	first.Go(func() error { return read(f.ctx) })
	next(f, asked)

	brief, cancel := context.WithTimeout(f.ctx, 50*time.Millisecond)
	defer cancel()
	f.fails(read(brief), channels.Temporary, "before its turn came")
	equal(f, len(asked), 0)
	f.post("card2")
	close(turn)
	f.must(first.Wait())
	f.must(read(f.ctx))
}

func TestARateLimitIsKeptWithoutAskingAgain(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.server.InjectHTMLRateLimit(sim.PostCard, time.Minute)
	for range 2 {
		_, err := f.bot.PostCard(f.ctx, f.channel, card("card1"))
		equal(f, f.fails(err, channels.RateLimited).RetryAfter, time.Minute)
	}
	equal(f, f.server.Calls(sim.PostCard), 1)
	f.clock.Advance(time.Minute)
	f.post("card1")
}

func TestAGlobalLimitStopsEveryCallButTheAnswerToAClick(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.tap(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPatch {
			http.Error(w, `{"retry_after": 600, "global": true}`, http.StatusTooManyRequests)
		}
		return r.Method == http.MethodPatch
	})
	f.connect()
	post, shown := f.post("card1")
	f.fails(f.bot.EditCard(f.ctx, post, card("card1")), channels.RateLimited)
	_, err := f.check()
	f.fails(err, channels.RateLimited)

	_, err = f.server.Click(f.ctx, f.ana, shown, "Claim")
	f.must(err)
}

func TestAPostThatNeverLeftIsNotUncertain(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.post("card1")
	ended, cancel := context.WithCancel(f.ctx)
	cancel()
	_, err := f.bot.PostCard(ended, f.channel, card("card2"))
	f.fails(err, channels.Temporary)
}

func TestAnAnswerThatQuotesTheTokenIsMasked(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.tap(func(w http.ResponseWriter, r *http.Request) bool {
		http.Error(w, fmt.Sprintf(`{"code": 50035, "message": %q}`, r.Header.Get("Authorization")), http.StatusBadRequest)
		return true
	})
	_, err := f.check()
	f.fails(err, channels.Rejected, "[secret]")
}
