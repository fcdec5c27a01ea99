package bolt

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"

	"go.etcd.io/bbolt"

	"messrelay/store"
	"messrelay/store/internal/backend"
)

// txn is a bbolt transaction. The writer's is shared by the jobs of one commit.
type txn struct {
	*bbolt.Tx
	store   *Store
	changed bool
	// failure is that of the first write that bbolt refused. Nothing may be committed after it.
	failure error
}

// place is one tenant's table.
type place struct {
	// tenant is the name of the tenant's bucket.
	tenant string
	table  table
}

func (s *Store) newTxn(tx *bbolt.Tx) *txn {
	return &txn{Tx: tx, store: s}
}

func (tx *txn) space(tenant store.Tenant) space {
	return space{tx, tenant, string(backend.NameKey(string(tenant)))}
}

// tenants returns the names of their buckets.
func (tx *txn) tenants() (names []string) {
	c := tx.Bucket(tenantsBucket).Cursor()
	for name, _ := c.First(); name != nil; name, _ = c.Next() {
		names = append(names, string(name))
	}
	return names
}

// bucket is nil until the table has been written to.
func (tx *txn) bucket(p place) *bbolt.Bucket {
	if tenant := tx.Bucket(tenantsBucket).Bucket([]byte(p.tenant)); tenant != nil {
		return tenant.Bucket([]byte(p.table))
	}
	return nil
}

// write stores a value, or removes the key if that is nil.
func (tx *txn) write(p place, key, value []byte) error {
	tenant, err := tx.Bucket(tenantsBucket).CreateBucketIfNotExists([]byte(p.tenant))
	if err != nil {
		return err
	}
	b, err := tenant.CreateBucketIfNotExists([]byte(p.table))
	if err != nil {
		return err
	}
	// Most tables grow at their end, where bbolt would leave each page half empty.
	tx.changed, b.FillPercent = true, 0.9
	if value == nil {
		return b.Delete(key)
	}
	return b.Put(key, value)
}

// space is one tenant's part of a txn. The bytes that it returns last as long as that.
type space struct {
	tx     *txn
	tenant store.Tenant
	name   string
}

func (s space) get(t table, key []byte) []byte {
	if b := s.tx.bucket(place{s.name, t}); b != nil {
		return b.Get(key)
	}
	return nil
}

// set stores a value, or removes the key if that is nil. It keeps both slices.
// It writes nothing if the table already agrees.
func (s space) set(t table, key, value []byte) {
	if old := s.get(t, key); (old == nil) != (value == nil) || !bytes.Equal(old, value) {
		s.tx.failure = cmp.Or(s.tx.failure, s.tx.write(place{s.name, t}, key, value))
	}
}

// under yields in order the entries whose keys have a prefix.
func (s space) under(t table, prefix []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for key, value := range s.from(t, prefix) {
			if !bytes.HasPrefix(key, prefix) || !yield(key, value) {
				return
			}
		}
	}
}

// from yields a table's entries in order, starting at a key.
func (s space) from(t table, start []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		b := s.tx.bucket(place{s.name, t})
		if b == nil {
			return
		}
		c := b.Cursor()
		for key, value := c.Seek(start); key != nil && yield(key, value); {
			key, value = c.Next()
		}
	}
}

// before yields the keys below end, or all if that is empty, highest first.
func (s space) before(t table, end []byte) iter.Seq[[]byte] {
	return func(yield func(key []byte) bool) {
		b := s.tx.bucket(place{s.name, t})
		if b == nil {
			return
		}
		c := b.Cursor()
		key, _ := c.Last()
		if len(end) > 0 && bytes.Compare(key, end) >= 0 {
			c.Seek(end)
			key, _ = c.Prev()
		}
		for key != nil && yield(key) {
			key, _ = c.Prev()
		}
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
