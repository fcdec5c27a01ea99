package postgres

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"

	"messrelay/store"
)

type pinKey struct {
	tenant store.Tenant
	key    string
}

// pins holds a tenant's, by key and by the lease that pinned them.
type pins map[string]map[int64][]byte

// board has a copy of every pin, so that nobody waits for one.
type board struct {
	changed signal

	mu     sync.Mutex
	ours   map[pinKey][]byte
	unsent map[pinKey]bool
	theirs map[store.Tenant]pins
}

// Pin implements store.Cluster.
func (s *Store) Pin(tenant store.Tenant, key string, value []byte) {
	b, k := &s.board, pinKey{tenant, key}
	b.mu.Lock()
	defer b.mu.Unlock()
	if old, pinned := b.ours[k]; pinned == (value != nil) && bytes.Equal(old, value) {
		return
	}
	if b.ours[k] = value; value == nil {
		delete(b.ours, k)
	}
	b.unsent[k] = true
	b.changed.raise()
}

// Pinned implements store.Cluster. Of several values, it returns the newest lease's.
func (s *Store) Pinned(tenant store.Tenant, key string) (value []byte) {
	s.board.mu.Lock()
	defer s.board.mu.Unlock()
	newest := int64(0)
	for lease, pinned := range s.board.theirs[tenant][key] {
		if lease > newest {
			newest, value = lease, pinned
		}
	}
	return value
}

// WatchPins implements store.Cluster.
func (s *Store) WatchPins(tenant store.Tenant, notify func(string)) (stop func()) {
	return s.local(tenant).pinWatchers.Add(func(_ store.Tenant, key string) { notify(key) })
}

// repin has all of our pins sent, for a new lease.
func (b *board) repin() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for k := range b.ours {
		b.unsent[k] = true
	}
	b.changed.raise()
}

func (s *Store) sendPins() error {
	b, batch := &s.board, &pgx.Batch{}
	b.mu.Lock()
	l, unsent := s.lease.Load(), b.unsent
	b.unsent = map[pinKey]bool{}
	// Without a lease there is nothing to do: the next starts with all that is pinned then.
	for k := range unsent {
		if l == nil || l.Err() != nil {
			break
		}
		if value := b.ours[k]; value != nil {
			batch.Queue(`INSERT INTO pins VALUES ($1, $2, $3, $4) ON CONFLICT (tenant, key, replica) DO UPDATE SET value = $4`, k.tenant, []byte(k.key), l.id, value)
		} else {
			batch.Queue(`DELETE FROM pins WHERE tenant = $1 AND key = $2 AND replica = $3`, k.tenant, []byte(k.key), l.id)
		}
		batch.Queue(notify, s.channel, notice(pinsChanged, l.id, k.tenant))
	}
	b.mu.Unlock()
	if batch.Len() == 0 {
		return nil
	}

	err := s.send(s.closing, batch)
	if err != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		maps.Copy(b.unsent, unsent)
	}
	return err
}

// readPins brings the copy of some tenants' pins up to date, or with nil of all.
func (s *Store) readPins(ctx context.Context, tenants []store.Tenant) error {
	sql, args := `SELECT tenant, key, replica, value FROM pins JOIN replicas ON id = replica WHERE application <> current_setting('application_name')`, []any{}
	if tenants != nil {
		sql, args = sql+` AND tenant = ANY($1)`, append(args, tenants)
	}
	rows, err := collect(ctx, s, pgx.RowToStructByPos[struct {
		Tenant store.Tenant
		Key    []byte
		Lease  int64
		Value  []byte
	}], sql, args...)
	if err != nil {
		return err
	}
	found := map[store.Tenant]pins{}
	for _, row := range rows {
		if found[row.Tenant] == nil {
			found[row.Tenant] = pins{}
		}
		if found[row.Tenant][string(row.Key)] == nil {
			found[row.Tenant][string(row.Key)] = map[int64][]byte{}
		}
		found[row.Tenant][string(row.Key)][row.Lease] = row.Value
	}
	if tenants == nil {
		// Only this goroutine changes theirs.
		tenants = slices.AppendSeq(slices.Collect(maps.Keys(found)), maps.Keys(s.board.theirs))
	}
	for _, tenant := range tenants {
		s.local(tenant).pinWatchers.Tell(tenant, s.board.replace(tenant, found[tenant])...)
	}
	return nil
}

// replace returns the keys that have changed.
func (b *board) replace(tenant store.Tenant, now pins) (changed []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	before := b.theirs[tenant]
	b.theirs[tenant] = now
	for key := range before {
		if now[key] == nil {
			changed = append(changed, key)
		}
	}
	for key := range now {
		if !maps.EqualFunc(before[key], now[key], bytes.Equal) {
			changed = append(changed, key)
		}
	}
	return changed
}
