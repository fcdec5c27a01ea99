package backend

import (
	"bytes"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"messrelay/mess"
	"messrelay/store"
)

const (
	cacheRecords = 1024
	// cacheBytes bounds their JSON. Decoded, they take a few times that.
	cacheBytes = 16 << 20
)

// Cache saves decoding a record that was lately read or written. An entry is only
// used if it matches the head in the database, so none is ever stale.
type Cache struct {
	mu      sync.Mutex
	entries *simplelru.LRU[cacheKey, cacheEntry]
	bytes   int
}

type cacheKey struct {
	tenant store.Tenant
	ref    mess.Ref
}

type cacheEntry struct {
	Stored
	head []byte
}

func (e cacheEntry) size() int { return len(e.head) + e.Parts.Bytes }

// NewCache makes an empty one.
func NewCache() *Cache {
	c := &Cache{}
	c.entries, _ = simplelru.NewLRU(cacheRecords, func(_ cacheKey, e cacheEntry) { c.bytes -= e.size() }) // The size is valid.
	return c
}

// Decode reads a record that callers may share. An error from read is returned as it is.
func (c *Cache) Decode(tenant store.Tenant, ref mess.Ref, head []byte, read ReadParts) (Stored, error) {
	c.mu.Lock()
	cached, found := c.entries.Get(cacheKey{tenant, ref})
	c.mu.Unlock()
	if found && bytes.Equal(cached.head, head) {
		return cached.Stored, nil
	}
	s, err := decode(head, cached.Stored, read)
	if err == nil {
		c.Keep(tenant, bytes.Clone(head), s)
	}
	return s, err
}

// Keep is told of a record that is being written.
func (c *Cache) Keep(tenant store.Tenant, head []byte, s Stored) {
	key, entry := cacheKey{tenant, s.Thread.Ref}, cacheEntry{s, head}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	c.entries.Add(key, entry)
	for c.bytes += entry.size(); c.bytes > cacheBytes && c.entries.Len() > 1; {
		c.entries.RemoveOldest()
	}
}
