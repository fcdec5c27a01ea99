package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"messrelay/mess"
	"messrelay/store"
	"messrelay/store/internal/backend"
)

// Commit implements store.Store. A panic in Decide is returned as an error. After
// a mess.Unavailable refusal the write may have been stored, which its Key tells.
func (s *Store) Commit(ctx context.Context, tenant store.Tenant, w store.Write) (store.Committed, error) {
	return s.commit(ctx, tenant, w, nil)
}

// errUnchanged rolls back a transaction that has nothing to store.
var errUnchanged = errors.New("nothing changed")

// commit is fenced by a lease, unless that is nil.
func (s *Store) commit(ctx context.Context, tenant store.Tenant, w store.Write, fence *lease) (store.Committed, error) {
	c := newCommit(w, s.cache, fence)
	if err := s.update(ctx, tenant, c.read, c.write); err != nil && !errors.Is(err, errUnchanged) {
		return store.Committed{}, err
	}
	return c.outcome, nil
}

// commit is a Write between its two round trips.
type commit struct {
	store.Write
	cache *backend.Cache
	fence *lease

	snapshot store.Snapshot
	stored   map[mess.Ref]backend.Stored
	outcome  store.Committed
}

func newCommit(w store.Write, cache *backend.Cache, fence *lease) *commit {
	return &commit{Write: w, cache: cache, fence: fence, snapshot: backend.NewSnapshot(), stored: map[mess.Ref]backend.Stored{}}
}

func (c *commit) read(u *update) {
	if c.fence != nil {
		c.fence.require(u)
	}
	if c.Key != "" {
		ifFound(u.queue(`SELECT result FROM receipts WHERE tenant = $1 AND key = $2`, backend.NameKey(c.Key)), func(result []byte) {
			c.outcome = store.Committed{Result: result, Repeated: true}
		})
	}
	for _, ref := range c.Refs {
		u.readRecord(c.cache, byRef, []byte(ref), func(r backend.Stored) { c.stored[ref], c.snapshot.Records[ref] = r, r.Record })
	}
	for _, alias := range c.Aliases {
		u.readRecord(c.cache, byAlias, backend.NameKey(alias), func(r backend.Stored) {
			c.stored[r.Thread.Ref], c.snapshot.Aliased[alias] = r, r.Record
		})
	}
	for _, key := range c.StateKeys {
		ifFound(u.queue(`SELECT value FROM state WHERE tenant = $1 AND name = $2`, []byte(key)), func(value []byte) { c.snapshot.State[key] = value })
	}
	if c.Day != "" {
		u.queue(`SELECT coalesce(max(highest), 0) + 1 FROM serials WHERE tenant = $1 AND day = $2`, c.Day).QueryRow(func(row pgx.Row) error {
			return row.Scan(&c.snapshot.NextSerial)
		})
	}
}

func (c *commit) write(u *update) error {
	if c.outcome.Repeated {
		return errUnchanged
	}
	c.snapshot.Usage = u.usage
	change, err := backend.Decide(c.Write, c.snapshot, c.stored, u.seq)
	if err != nil {
		return err
	}
	c.outcome = store.Committed{Records: change.Put, Result: change.Result}
	u.apply(change)
	for _, r := range change.Replacing {
		c.cache.Keep(u.tenant, r.Head, r.Stored)
	}
	if c.Key != "" {
		u.queue(insertReceipt, backend.NameKey(c.Key), c.KeyExpires, change.Result)
	}
	if u.batch.Len() == 0 {
		return errUnchanged
	}
	return nil
}

func (u *update) apply(change backend.Decided) {
	for _, r := range change.Replacing {
		u.replace(r)
		u.opened += backend.Opened(r.Old.Record, r.Record)
	}
	for _, old := range change.Dropping {
		for _, table := range []string{"threads", "parts", "aliases"} {
			u.queue(`DELETE FROM `+table+` WHERE tenant = $1 AND ref = $2`, []byte(old.Thread.Ref))
		}
		u.opened += backend.Opened(old.Record, store.Record{})
	}
	u.put = change.Put
	for i, a := range change.Arrive {
		u.queue(upsertArrival, backend.NameKey(a.ID), change.ArriveJSON[i])
	}
	for _, id := range change.Settle {
		u.queue(`DELETE FROM arrivals WHERE tenant = $1 AND key = $2`, backend.NameKey(id))
	}
	var keys, values [][]byte
	for key, value := range change.State {
		if value == nil {
			u.queue(`DELETE FROM state WHERE tenant = $1 AND name = $2`, []byte(key))
		} else {
			keys, values = append(keys, []byte(key)), append(values, value)
		}
	}
	if len(keys) > 0 {
		u.queue(upsertStates, keys, values)
	}
}

func (u *update) replace(r backend.Replacement) {
	ref := r.Thread.Ref
	if r.Old.Seq != 0 {
		u.writeRecord(updateThread, r.Encoded)
	} else {
		u.writeRecord(insertThread, r.Encoded)
		if day, serial, ok := ref.Serial(); ok {
			u.queue(upsertSerial, day, serial)
		}
	}
	var aliases [][]byte
	for _, alias := range backend.TakenAliases(r.Old.Record, r.Record) {
		aliases = append(aliases, backend.NameKey(alias))
	}
	if len(aliases) > 0 {
		u.queue(upsertAliases, aliases, []byte(ref))
	}
}
