package backend

import (
	"sync"

	"messrelay/store"
)

// generationBytes bounds the JSON in each half of a Cache. Its records take a few times that.
const generationBytes = 1 << 20

// Cache saves decoding a record that was lately read or written. It finds one by
// the whole of its JSON, so none is ever stale. The zero value is ready.
type Cache struct {
	mu sync.Mutex
	// When young is full it becomes old, and what was old and unused is forgotten.
	young, old map[string]store.Record
	bytes      int
}

// Decode reads a record that callers may share.
func (c *Cache) Decode(data []byte) (r store.Record, err error) {
	c.mu.Lock()
	r, isYoung := c.young[string(data)]
	aged, isOld := c.old[string(data)]
	c.mu.Unlock()
	switch {
	case isYoung:
		return r, nil
	case isOld:
		r = aged
	default:
		if r, err = decodeRecord(data); err != nil {
			return r, err
		}
	}
	c.Keep(data, r)
	return r, nil
}

// Keep is told of a record and its JSON.
func (c *Cache) Keep(data []byte, r store.Record) {
	if len(data) > generationBytes {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.young == nil || c.bytes+len(data) > generationBytes {
		c.old, c.young, c.bytes = c.young, map[string]store.Record{}, 0
	}
	c.young[string(data)] = r
	c.bytes += len(data)
}
