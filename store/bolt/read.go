package bolt

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"messrelay/mess"
	"messrelay/store"
	"messrelay/store/internal/backend"
)

func (s space) stored(ref mess.Ref) (stored backend.Stored, _ error) {
	sealed := s.get(records, []byte(ref))
	if sealed == nil {
		return stored, store.ErrNotFound
	}
	head, err := unseal(sealed)
	if err == nil {
		stored, err = s.tx.store.cache.Decode(s.tenant, ref, head, func(count int) (all [][]byte, _ error) {
			for number := 1; number <= count; number++ {
				all = append(all, s.get(parts, partKey(ref, number)))
			}
			return all, nil
		})
	}
	if err != nil {
		return stored, s.tx.store.damaged(fmt.Errorf("thread %s: %w", ref, err))
	}
	return stored, nil
}

func (s space) record(ref mess.Ref) (store.Record, error) {
	stored, err := s.stored(ref)
	return stored.Record, err
}

// refOf is empty, which names no record, for an alias that none has.
func (s space) refOf(alias string) mess.Ref { return mess.Ref(s.get(aliases, backend.NameKey(alias))) }

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, tenant store.Tenant, ref mess.Ref) (r store.Record, err error) {
	err = s.view(ctx, tenant, func(in space) error {
		r, err = in.record(ref)
		return err
	})
	return r, err
}

// Find implements store.Store.
func (s *Store) Find(ctx context.Context, tenant store.Tenant, alias string) (r store.Record, err error) {
	err = s.view(ctx, tenant, func(in space) error {
		r, err = in.record(in.refOf(alias))
		return err
	})
	return r, err
}

// Changes implements store.Store.
func (s *Store) Changes(ctx context.Context, tenant store.Tenant, after store.Seq, limit int) (changed []store.Record, err error) {
	err = s.view(ctx, tenant, func(in space) error {
		for _, ref := range in.from(changes, append(numberKey(after), 0)) {
			if backend.Full(len(changed), limit) {
				break
			}
			r, err := in.record(mess.Ref(ref))
			if err != nil {
				return err
			}
			changed = append(changed, r)
		}
		return nil
	})
	return changed, err
}

// Alarms implements store.Store.
func (s *Store) Alarms(ctx context.Context, tenant store.Tenant, limit int) (due []store.Alarm, err error) {
	err = s.view(ctx, tenant, func(in space) error {
		for key := range in.from(alarms, nil) {
			if backend.Full(len(due), limit) {
				break
			}
			at, ref := backend.SplitTimeKey(key)
			due = append(due, store.Alarm{Ref: mess.Ref(ref), At: at})
		}
		return nil
	})
	return due, err
}

// Arrivals implements store.Store.
func (s *Store) Arrivals(ctx context.Context, tenant store.Tenant) (waiting []store.Arrival, err error) {
	err = s.view(ctx, tenant, func(in space) error {
		for _, data := range in.from(arrivals, nil) {
			var a store.Arrival
			if err := json.Unmarshal(data, &a); err != nil {
				return s.damaged(fmt.Errorf("a chat event: %w", err))
			}
			waiting = append(waiting, a)
		}
		return nil
	})
	backend.SortArrivals(waiting)
	return waiting, err
}

// State implements store.Store.
func (s *Store) State(ctx context.Context, tenant store.Tenant, prefix string) (map[string][]byte, error) {
	entries := map[string][]byte{}
	err := s.view(ctx, tenant, func(in space) error {
		for key, value := range in.under(state, []byte(prefix)) {
			entries[string(key)] = bytes.Clone(value)
		}
		return nil
	})
	return entries, err
}

// Usage implements store.Store.
func (s *Store) Usage(ctx context.Context, tenant store.Tenant) (usage store.Usage, err error) {
	err = s.view(ctx, tenant, func(in space) error {
		usage = in.usage()
		return nil
	})
	return usage, err
}
