package signup

import (
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"
)

// What one person may do.
const (
	commandsPerHour = 20
	tenantsPerDay   = 5
)

// rates counts what was done lately, by any key. The zero value is ready.
type rates struct {
	mu      sync.Mutex
	buckets *lru.Cache[string, *rate.Limiter]
}

// allow counts one more, unless there have been so many in a period.
func (r *rates) allow(key string, most int, period time.Duration, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.buckets == nil {
		r.buckets, _ = lru.New[string, *rate.Limiter](10_000) // Only a size below 1 fails.
	}
	bucket, _ := r.buckets.Get(key)
	if bucket == nil || bucket.Burst() != most {
		bucket = rate.NewLimiter(rate.Limit(float64(most)/period.Seconds()), most)
		r.buckets.Add(key, bucket)
	}
	return bucket.AllowN(now, 1)
}
