package slack

import (
	"maps"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
)

// memo remembers values for a while.
type memo[V any] struct {
	clock clockwork.Clock
	life  time.Duration

	mu      sync.Mutex
	entries map[string]memoEntry[V]
	swept   time.Time
}

type memoEntry[V any] struct {
	value V
	added time.Time
}

func newMemo[V any](clock clockwork.Clock, life time.Duration) *memo[V] {
	return &memo[V]{clock: clock, life: life, entries: map[string]memoEntry[V]{}}
}

func (m *memo[V]) stale(since time.Time) bool { return m.clock.Since(since) > m.life }

func (m *memo[V]) get(key string) (value V, known bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if entry, known := m.entries[key]; known && !m.stale(entry.added) {
		return entry.value, true
	}
	return value, false
}

// load returns the remembered value, or else fetches and remembers it.
func (m *memo[V]) load(key string, fetch func() (V, error)) (V, error) {
	if value, known := m.get(key); known {
		return value, nil
	}
	value, err := fetch()
	if err == nil {
		m.add(key, value)
	}
	return value, err
}

// add remembers a value, and reports whether its key is new.
func (m *memo[V]) add(key string, value V) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stale(m.swept) {
		maps.DeleteFunc(m.entries, func(_ string, e memoEntry[V]) bool { return m.stale(e.added) })
		m.swept = m.clock.Now()
	}
	if entry, known := m.entries[key]; known && !m.stale(entry.added) {
		return false
	}
	m.entries[key] = memoEntry[V]{value, m.clock.Now()}
	return true
}

// set remembers a value in place of any other.
func (m *memo[V]) set(key string, value V) {
	m.forget(key)
	m.add(key, value)
}

func (m *memo[V]) forget(key string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.entries, key)
}
