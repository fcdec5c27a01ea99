package discord

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jonboulle/clockwork"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
	"messrelay/internal/sleep"
)

const (
	// Together these stay under Discord's 50 requests in any second.
	pacePerSecond = 44
	paceBurst     = 5
	// shortWait is the longest that a call waits in place for its bucket.
	shortWait = 2 * time.Second
)

// route is a request as Discord's rate limits see it.
type route struct {
	// pattern is the method and the path, with a star for each ID.
	pattern string
	// major is the channel or server, each of which has buckets of its own.
	major string
}

func routeOf(method, path string) route {
	path, _, _ = strings.Cut(path, "?")
	parts := strings.Split(path, "/")
	var r route
	for i := 1; i < len(parts); i++ {
		if parts[i-1] == "channels" || parts[i-1] == "guilds" {
			r.major = parts[i]
		}
		if isSnowflake(parts[i]) || parts[i-1] == "reactions" {
			parts[i] = "*"
		}
	}
	r.pattern = method + " " + strings.Join(parts, "/")
	return r
}

func (r route) takesNonce() bool     { return r.pattern == "POST channels/*/messages" }
func (r route) createsMessage() bool { return r.takesNonce() || r.pattern == "POST channels/*/threads" }

// limiter keeps calls within the limits that Discord's answers announce.
type limiter struct {
	clock clockwork.Clock
	// pace waits for a turn within the bot's allowance.
	pace func(context.Context) error
	// background is held by the one background call that may wait for a turn.
	background *semaphore.Weighted

	mu sync.Mutex
	// names holds Discord's name for the bucket of each pattern. Patterns may share one.
	names       map[string]string
	buckets     *lru.Cache[string, *bucket]
	globalUntil time.Time
}

type bucket struct {
	limit, remaining int
	window           time.Duration
	reset            time.Time
}

func newLimiter(clock clockwork.Clock) *limiter {
	return &limiter{
		clock: clock, pace: rate.NewLimiter(pacePerSecond, paceBurst).Wait, background: semaphore.NewWeighted(1),
		names: map[string]string{}, buckets: adapter.NewCache[*bucket](),
	}
}

// SharePace implements channels.Pacer.
func (p *Platform) SharePace(shared channels.SharedPace) {
	p.api.limiter.pace = func(ctx context.Context) error { return shared(ctx, time.Second/pacePerSecond, paceBurst) }
}

// wait returns once a request may go, or with RateLimited if that is far off.
func (l *limiter) wait(ctx context.Context, r route) error {
	deadline := l.clock.Now().Add(shortWait)
	for pause := l.take(r); pause > 0; pause = l.take(r) {
		if l.clock.Now().Add(pause).After(deadline) {
			return &channels.Error{Kind: channels.RateLimited, Message: "Discord's rate limit is used up", RetryAfter: pause}
		}
		if sleep.On(ctx, l.clock, pause) != nil {
			break
		}
	}
	if err := l.awaitTurn(ctx); err != nil {
		return adapter.Fail(channels.Temporary, "the call ended before its turn came: %v", err)
	}
	return nil
}

// awaitTurn lets background calls ask for their turns one at a time. Turns come in the order of
// asking, so those calls fill an idle bot's allowance, yet only one of them is ever ahead of a card.
func (l *limiter) awaitTurn(ctx context.Context) error {
	if channels.IsBackground(ctx) {
		if err := l.background.Acquire(ctx, 1); err != nil {
			return err
		}
		defer l.background.Release(1)
	}
	return l.pace(ctx)
}

// take claims a request from the route's bucket, or says how long until it can.
func (l *limiter) take(r route) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.clock.Now()
	if now.Before(l.globalUntil) {
		return l.globalUntil.Sub(now)
	}
	b, known := l.buckets.Get(l.key(r))
	if !known {
		return 0
	}
	if !now.Before(b.reset) {
		b.remaining, b.reset = max(b.limit, 1), now.Add(b.window)
	}
	if b.remaining == 0 {
		return b.reset.Sub(now)
	}
	b.remaining--
	return 0
}

func (l *limiter) learn(r route, header http.Header, refused *refusal) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.clock.Now()
	if name := header.Get("X-RateLimit-Bucket"); name != "" {
		l.names[r.pattern] = name
	}
	if remaining, err := strconv.Atoi(header.Get("X-RateLimit-Remaining")); err == nil {
		b := adapter.GetOrAdd(l.buckets, l.key(r), &bucket{remaining: remaining})
		seconds, _ := strconv.ParseFloat(header.Get("X-RateLimit-Reset-After"), 64)
		after := adapter.Seconds(seconds)
		b.limit, _ = strconv.Atoi(header.Get("X-RateLimit-Limit"))
		// Requests still under way are counted here but not yet in the header.
		b.remaining = max(min(b.remaining, remaining), 0)
		b.reset = now.Add(after)
		if refused == nil {
			b.window = max(b.window, after)
		}
	}
	if refused == nil || refused.failure.Kind != channels.RateLimited {
		return
	}
	until := now.Add(refused.failure.RetryAfter)
	if refused.global {
		l.globalUntil = until
		return
	}
	b := adapter.GetOrAdd(l.buckets, l.key(r), &bucket{})
	b.remaining, b.reset = 0, until
}

func (l *limiter) key(r route) string {
	if name, ok := l.names[r.pattern]; ok {
		return name + " " + r.major
	}
	return r.pattern + " " + r.major
}
