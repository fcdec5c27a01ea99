// Package gate keeps each token to its rates, and ends its waits when it stops being
// valid. Replicas count calls together, and waits each for itself.
package gate

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
	"golang.org/x/time/rate"

	"messrelay/mess"
	"messrelay/store"
)

// recheckEvery is how soon a wait learns of an expiry, or of a revocation on
// another replica.
const recheckEvery = time.Second

// Gate is one token's.
type Gate struct {
	clock clockwork.Clock
	// cluster is nil for a lone daemon. It knows the token by name.
	cluster store.Cluster
	name    string
	// check refuses as mess.Unauthenticated once the token is no longer valid.
	check func(context.Context) error

	mu       sync.Mutex
	buckets  map[Rate]*rate.Limiter
	lastUsed time.Time
	waits    map[*wait]bool
	unwatch  context.CancelFunc
}

type wait struct {
	until time.Time
	end   context.CancelCauseFunc
}

// Rate is a kind of call that is counted, as the config's limits name it.
type Rate string

// The rates.
const (
	Reads  Rate = "reads"
	Writes Rate = "writes"
)

// New makes a token's Gate.
func New(clock clockwork.Clock, cluster store.Cluster, name string, check func(context.Context) error) *Gate {
	return &Gate{clock: clock, cluster: cluster, name: name, check: check, buckets: map[Rate]*rate.Limiter{}, waits: map[*wait]bool{}}
}

// Pass counts a call, or refuses it. A whole minute's calls may come at once.
func (g *Gate) Pass(ctx context.Context, kind Rate, perMinute int) error {
	return g.take(ctx, kind, perMinute, 1, 0)
}

// PassBatch counts a write that has passed already as one for each of its requests.
func (g *Gate) PassBatch(ctx context.Context, perMinute, requests int) error {
	if requests > perMinute {
		return mess.Refuse(mess.OverLimit, "this token may make %d requests a minute (limits.writes_per_minute), and the message has %d; split it", perMinute, requests)
	}
	// The next try must pay for its first request again.
	return g.take(ctx, Writes, perMinute, requests-1, time.Minute/time.Duration(perMinute))
}

func (g *Gate) take(ctx context.Context, kind Rate, perMinute, calls int, longer time.Duration) error {
	g.mu.Lock()
	g.lastUsed = g.clock.Now()
	g.mu.Unlock()
	delay, err := g.spend(ctx, kind, perMinute, calls)
	if err == nil && delay > 0 {
		err = tooFast(delay+longer, fmt.Sprintf("this token may make %d %s a minute (limits.%[2]s_per_minute);", perMinute, kind))
	}
	return err
}

// spend counts the calls, or else says how long it is until they could be made.
func (g *Gate) spend(ctx context.Context, kind Rate, perMinute, calls int) (time.Duration, error) {
	if g.cluster != nil {
		name := fmt.Sprintf("token/%s/%d %s", g.name, perMinute, kind)
		return g.cluster.Spend(ctx, store.Allowance{Name: name, Every: time.Minute / time.Duration(perMinute), Burst: perMinute}, calls, 0)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	bucket := g.buckets[kind]
	if bucket == nil || bucket.Burst() != perMinute {
		bucket = rate.NewLimiter(rate.Limit(perMinute)/60, perMinute)
		g.buckets[kind] = bucket
	}
	now := g.clock.Now()
	turn := bucket.ReserveN(now, calls)
	delay := turn.DelayFrom(now)
	if delay > 0 {
		turn.CancelAt(now)
	}
	return delay, nil
}

func tooFast(delay time.Duration, why string) error {
	seconds := max(1, int(math.Ceil(delay.Seconds())))
	return &mess.Refusal{Code: mess.TooFast, RetryAfter: seconds, Message: fmt.Sprintf("%s try again in %d s", why, seconds)}
}

// LastUsed is zero until the first Pass.
func (g *Gate) LastUsed() time.Time {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.lastUsed
}

// Hold takes one of the token's places for a wait, or refuses if all are taken. lasts is the
// wait's timeout. The context ends when the token does, and its cause says why.
func (g *Gate) Hold(ctx context.Context, places int, lasts time.Duration) (_ context.Context, leave func(), err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.waits) >= places {
		soonest := time.Minute
		for w := range g.waits {
			soonest = min(soonest, g.clock.Until(w.until))
		}
		return nil, nil, tooFast(soonest, fmt.Sprintf("this token may have %d waits and streams open (limits.waits); end one, or", places))
	}
	if len(g.waits) == 0 {
		var watching context.Context
		watching, g.unwatch = context.WithCancel(context.Background())
		go g.watch(watching, g.clock.NewTicker(recheckEvery))
	}
	w := &wait{until: g.clock.Now().Add(lasts)}
	ctx, w.end = context.WithCancelCause(ctx)
	g.waits[w] = true
	return ctx, func() {
		w.end(nil)
		g.mu.Lock()
		defer g.mu.Unlock()
		if delete(g.waits, w); len(g.waits) == 0 {
			g.unwatch()
		}
	}, nil
}

func (g *Gate) watch(ctx context.Context, ticker clockwork.Ticker) {
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.Chan():
			g.Recheck(ctx)
		}
	}
}

// Recheck ends the waits if the token is no longer valid.
func (g *Gate) Recheck(ctx context.Context) {
	if err := g.check(ctx); mess.CodeOf(err) == mess.Unauthenticated {
		g.mu.Lock()
		defer g.mu.Unlock()
		for w := range g.waits {
			w.end(err)
		}
	}
}
