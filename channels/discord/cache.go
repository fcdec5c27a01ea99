package discord

import "sync"

const cacheSize = 8192

// cache is a map that stays small by forgetting what has not been used for
// longest, half at a time. The zero value is ready.
type cache[V any] struct {
	mu            sync.Mutex
	recent, older map[string]V
}

func (c *cache[V]) get(key string) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.find(key)
}

func (c *cache[V]) put(key string, value V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.store(key, value)
}

// getOrPut returns the value under key, and whether it was there already.
func (c *cache[V]) getOrPut(key string, fresh V) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if value, ok := c.find(key); ok {
		return value, true
	}
	c.store(key, fresh)
	return fresh, false
}

func (c *cache[V]) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent, c.older = nil, nil
}

func (c *cache[V]) find(key string) (V, bool) {
	value, ok := c.recent[key]
	if !ok {
		if value, ok = c.older[key]; ok {
			c.store(key, value)
		}
	}
	return value, ok
}

func (c *cache[V]) store(key string, value V) {
	if c.recent == nil || len(c.recent) >= cacheSize {
		c.recent, c.older = map[string]V{}, c.recent
	}
	c.recent[key] = value
}
