package bolt

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"maps"
	"slices"

	"go.etcd.io/bbolt"

	"messrelay/store"
	"messrelay/store/internal/backend"
)

// txn is the store at one moment: relay.db, with the recent edits on top. The
// writer's is shared by the jobs of one commit.
type txn struct {
	file    *bbolt.Tx
	recent  *recent
	store   *Store
	buckets map[place]*bbolt.Bucket
	// edits are those that this txn has made.
	edits []*edit
	// broken is the first edit that was refused. Nothing may be committed after it.
	broken error
}

func (s *Store) newTxn(file *bbolt.Tx, r *recent) *txn {
	return &txn{file: file, recent: r, store: s, buckets: map[place]*bbolt.Bucket{}}
}

func (tx *txn) space(tenant store.Tenant) space {
	return space{tx, tenant, string(backend.NameKey(string(tenant)))}
}

// tenants returns the names of their buckets.
func (tx *txn) tenants() []string {
	names := map[string]bool{}
	for e := range tx.recent.all() {
		names[e.tenant] = true
	}
	c := tx.file.Bucket(tenantsBucket).Cursor()
	for name, _ := c.First(); name != nil; name, _ = c.Next() {
		names[string(name)] = true
	}
	return slices.Sorted(maps.Keys(names))
}

// bucket is nil until a checkpoint has written to the table.
func (tx *txn) bucket(p place) *bbolt.Bucket {
	b, known := tx.buckets[p]
	if !known {
		if tenant := tx.file.Bucket(tenantsBucket).Bucket([]byte(p.tenant)); tenant != nil {
			b = tenant.Bucket([]byte(p.table))
		}
		tx.buckets[p] = b
	}
	return b
}

// space is one tenant's part of a txn. The bytes that it returns last as long as that.
type space struct {
	tx     *txn
	tenant store.Tenant
	name   string
}

func (s space) get(t table, key []byte) []byte {
	p := place{s.name, t}
	if e, edited := s.tx.recent.edits.Get(&edit{place: p, key: key}); edited {
		return e.value
	}
	if b := s.tx.bucket(p); b != nil {
		return b.Get(key)
	}
	return nil
}

// set stores a value, or removes the key if that is nil. It keeps both slices.
// It makes no edit if the table already agrees.
func (s space) set(t table, key, value []byte) {
	if old := s.get(t, key); (old == nil) != (value == nil) || !bytes.Equal(old, value) {
		s.change(t, key, value)
	}
}

// change is set for a caller who knows that the table does not agree.
func (s space) change(t table, key, value []byte) {
	// What bbolt would refuse must not get into the log, where it would stay for good.
	if len(key) == 0 || len(key) > bbolt.MaxKeySize || len(value) > bbolt.MaxValueSize {
		s.tx.broken = fmt.Errorf("the table of %s cannot take a key of %d bytes with a value of %d", t, len(key), len(value))
		return
	}
	e := &edit{place{s.name, t}, key, value, s.tx.recent.last}
	s.tx.recent.edits.ReplaceOrInsert(e)
	s.tx.edits = append(s.tx.edits, e)
}

// from yields a table's entries in order, starting at a key.
func (s space) from(t table, start []byte) iter.Seq2[[]byte, []byte] {
	p := place{s.name, t}
	seek := func(c *bbolt.Cursor) (key, value []byte) { return c.Seek(start) }
	return overlaid(walk(s.tx.bucket(p), seek, (*bbolt.Cursor).Next), s.tx.recent.from(p, start), upwards)
}

// under yields the entries whose keys have a prefix.
func (s space) under(t table, prefix []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for key, value := range s.from(t, prefix) {
			if !bytes.HasPrefix(key, prefix) || !yield(key, value) {
				return
			}
		}
	}
}

// before yields the keys below end, or all if that is empty, highest first.
func (s space) before(t table, end []byte) iter.Seq[[]byte] {
	p := place{s.name, t}
	seek := func(c *bbolt.Cursor) (key, value []byte) {
		if key, value = c.Last(); len(end) == 0 || bytes.Compare(key, end) < 0 {
			return key, value
		}
		c.Seek(end)
		return c.Prev()
	}
	return func(yield func(key []byte) bool) {
		for key := range overlaid(walk(s.tx.bucket(p), seek, (*bbolt.Cursor).Prev), s.tx.recent.before(p, end), downwards) {
			if !yield(key) {
				return
			}
		}
	}
}

type move func(*bbolt.Cursor) (key, value []byte)

// walk returns one of a bucket's entries at each call, and a nil key at their end.
func walk(b *bbolt.Bucket, first, then move) func() (key, value []byte) {
	if b == nil {
		return func() (key, value []byte) { return nil, nil }
	}
	c, step := b.Cursor(), first
	return func() (key, value []byte) {
		key, value = step(c)
		step = then
		return key, value
	}
}

func (s space) number(t table, key []byte) int64 {
	if value := s.get(t, key); value != nil {
		return int64(binary.BigEndian.Uint64(value))
	}
	return 0
}

func (s space) add(counter []byte, amount int64) {
	if amount != 0 {
		s.set(counters, counter, numberKey(s.number(counters, counter)+amount))
	}
}

func (s space) usage() store.Usage {
	return store.Usage{Open: int(s.number(counters, openCount)), BlobBytes: s.number(counters, blobBytes)}
}
