package slack

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jonboulle/clockwork"
)

// How long each kind of cached value is believed.
const (
	// Most people answer a few times a week, and a tap should cost no look-up.
	profileLife  = 7 * 24 * time.Hour
	membersLife  = time.Minute
	absenceLife  = 5 * time.Second
	readingLife  = 5 * time.Minute
	presenceLife = 5 * time.Minute
)

// dated is a cached value that goes stale. The library's expiring cache is of no use
// here: it takes no clock, and its goroutine never ends.
type dated[V any] struct {
	value V
	at    time.Time
}

// recall returns a cached value that is younger than life.
func recall[V any](clock clockwork.Clock, cache *lru.Cache[string, dated[V]], life time.Duration, key string) (value V, fresh bool) {
	if entry, known := cache.Get(key); known && clock.Since(entry.at) <= life {
		return entry.value, true
	}
	return value, false
}

// recallOr is recall, but fetches and caches what is missing.
func recallOr[V any](clock clockwork.Clock, cache *lru.Cache[string, dated[V]], life time.Duration, key string, fetch func() (V, error)) (V, error) {
	if value, fresh := recall(clock, cache, life, key); fresh {
		return value, nil
	}
	value, err := fetch()
	if err == nil {
		cache.Add(key, dated[V]{value, clock.Now()})
	}
	return value, err
}
