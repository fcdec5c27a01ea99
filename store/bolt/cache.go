package bolt

import (
	"bytes"
	"sync"

	"messrelay/mess"
	"messrelay/store"
)

// cacheBytes bounds the JSON in the cache. Its records take a few times that.
const cacheBytes = 2 << 20

// cache saves decoding a record that was lately read or written. An entry is used
// only if its bytes are what the caller's transaction holds, so none is ever stale.
type cache struct {
	mu      sync.Mutex
	entries map[cacheKey]*cached
	bytes   int
}

type cacheKey struct {
	tenant store.Tenant
	ref    mess.Ref
}

type cached struct {
	sealed []byte
	record store.Record
}

func (c *cache) decode(key cacheKey, data []byte) (store.Record, error) {
	c.mu.Lock()
	entry := c.entries[key]
	c.mu.Unlock()
	if entry != nil && bytes.Equal(entry.sealed, data) {
		return entry.record, nil
	}
	r, err := decodeSealed(data)
	if err != nil {
		return r, err
	}
	c.keep(key, &cached{bytes.Clone(data), r})
	return r, nil
}

func (c *cache) keep(key cacheKey, entry *cached) {
	if len(entry.sealed) > cacheBytes/4 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[cacheKey]*cached{}
	}
	c.drop(key)
	c.bytes += len(entry.sealed)
	// A map's order is random, which is a good enough choice of what to evict.
	for other := range c.entries {
		if c.bytes <= cacheBytes {
			break
		}
		c.drop(other)
	}
	c.entries[key] = entry
}

func (c *cache) drop(key cacheKey) {
	if entry := c.entries[key]; entry != nil {
		c.bytes -= len(entry.sealed)
		delete(c.entries, key)
	}
}
