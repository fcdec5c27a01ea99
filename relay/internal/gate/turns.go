package gate

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"messrelay/store"
)

const (
	// sharedRate is how many writes a second a tenant gets while it has company. It
	// leaves a small machine idle often enough that the others are served at once.
	sharedRate  = 200
	sharedBurst = 100
	// company is how long a tenant's last write counts as that.
	company = 10 * time.Minute
)

// Turns keeps one tenant's flood of writes from slowing the others. It delays and
// never refuses, and a tenant that writes alone is not held at all. It is about the
// processor, so it goes by the real clock. The zero value is ready.
type Turns struct {
	mu sync.Mutex
	// last is the tenant that wrote last, and lastAt when. otherAt is when any other did.
	last            store.Tenant
	lastAt, otherAt time.Time
	limiters        map[store.Tenant]*rate.Limiter
}

// Take returns when a tenant may write, or ctx has ended.
func (t *Turns) Take(ctx context.Context, tenant store.Tenant) error {
	limiter := t.limiterOf(tenant)
	if limiter == nil {
		return nil
	}
	// The limiter's own Wait refuses a caller whose deadline is near.
	turn := limiter.Reserve()
	delay := turn.Delay()
	if delay == 0 {
		return nil
	}
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		turn.Cancel()
		return ctx.Err()
	}
}

func (t *Turns) limiterOf(tenant store.Tenant) *rate.Limiter {
	t.mu.Lock()
	defer t.mu.Unlock()
	if tenant != t.last {
		t.last, t.otherAt = tenant, t.lastAt
	}
	if t.lastAt = time.Now(); t.lastAt.Sub(t.otherAt) > company {
		return nil
	}
	if t.limiters == nil {
		t.limiters = map[store.Tenant]*rate.Limiter{}
	}
	if t.limiters[tenant] == nil {
		t.limiters[tenant] = rate.NewLimiter(sharedRate, sharedBurst)
	}
	return t.limiters[tenant]
}
