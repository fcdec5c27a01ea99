package bolt

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"messrelay/mess"
	"messrelay/store"
	"messrelay/store/internal/backend"
)

// Commit implements store.Store. A panic in Decide is returned as an error.
func (s *Store) Commit(ctx context.Context, tenant store.Tenant, w store.Write) (store.Committed, error) {
	var committed store.Committed
	err := s.update(ctx, tenant, func(in space) (put []store.Record, err error) {
		committed, err = in.commit(w)
		return committed.Records, err
	})
	if err != nil {
		return store.Committed{}, err
	}
	return committed, nil
}

func (s space) commit(w store.Write) (store.Committed, error) {
	if w.Key != "" {
		if result, found, err := s.receipt(w.Key); found || err != nil {
			return store.Committed{Result: result, Repeated: true}, err
		}
	}
	snapshot, err := s.snapshot(w)
	if err != nil {
		return store.Committed{}, err
	}
	// All that can fail comes before anything is written, since one job's writes
	// cannot be taken out of a shared transaction.
	change, err := backend.Decide(w, snapshot, store.Seq(s.number(counters, lastSeq)))
	if err != nil {
		return store.Committed{}, err
	}
	for _, r := range change.Put {
		if _, wasRead := change.Read[r.Thread.Ref]; !wasRead && s.get(records, []byte(r.Thread.Ref)) != nil {
			return store.Committed{}, fmt.Errorf("%s exists, so a write must read it before replacing it", r.Thread.Ref)
		}
	}

	s.apply(change)
	if w.Key != "" {
		s.keepReceipt(store.ReceiptItem{Key: backend.NameKey(w.Key), Expires: w.KeyExpires, Result: change.Result})
	}
	return store.Committed{Records: change.Put, Result: change.Result}, nil
}

func (s space) snapshot(w store.Write) (store.Snapshot, error) {
	snapshot := store.Snapshot{
		Records: map[mess.Ref]store.Record{}, Aliased: map[string]store.Record{}, State: map[string][]byte{}, Usage: s.usage(),
	}
	if err := errors.Join(collect(snapshot.Records, w.Refs, s.record), collect(snapshot.Aliased, w.Aliases, s.aliased)); err != nil {
		return snapshot, err
	}
	for _, key := range w.StateKeys {
		if value := s.get(state, []byte(key)); value != nil {
			snapshot.State[key] = bytes.Clone(value)
		}
	}
	if w.Day != "" {
		snapshot.NextSerial = int(s.number(serials, []byte(w.Day))) + 1
	}
	return snapshot, nil
}

func collect[Name comparable](found map[Name]store.Record, names []Name, find func(Name) (store.Record, error)) error {
	for _, name := range names {
		r, err := find(name)
		if err == nil {
			found[name] = r
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return nil
}

func (s space) apply(e backend.Decided) {
	for i, r := range e.Put {
		s.change(records, []byte(r.Thread.Ref), seal(e.PutJSON[i]))
		s.tx.store.cache.Keep(e.PutJSON[i], r)
		s.index(e.Read[r.Thread.Ref], r)
		s.takeNames(e.Read[r.Thread.Ref], r)
		e.Read[r.Thread.Ref] = r
	}
	for _, ref := range e.Drop {
		s.drop(e.Read[ref])
		delete(e.Read, ref)
	}
	for i, a := range e.Arrive {
		s.set(arrivals, backend.NameKey(a.ID), e.ArriveJSON[i])
	}
	for _, id := range e.Settle {
		s.set(arrivals, backend.NameKey(id), nil)
	}
	for key, value := range e.State {
		s.set(state, []byte(key), bytes.Clone(value))
	}
}

// index moves every index from a record's old version to r. old is zero for a new
// record, and r for one that is dropped.
func (s space) index(old, r store.Record) {
	existed, exists := old.Seq != 0, r.Seq != 0
	oldOrder, order := backend.OrderKey(old), backend.OrderKey(r)
	file := func(index table, was, is bool) {
		if was && is && bytes.Equal(oldOrder, order) {
			return
		}
		if was {
			s.change(index, oldOrder, nil)
		}
		if is {
			s.change(index, order, nothing)
		}
	}
	for set, index := range setIndexes {
		file(index, existed && set.Has(old), exists && set.Has(r))
	}
	for kind, index := range kindIndexes {
		file(index, existed && kind == old.Kind, exists && kind == r.Kind)
	}
	s.add(openCount, int64(backend.Opened(old, r)))

	if existed {
		s.change(changes, numberKey(old.Seq), nil)
	}
	if exists {
		s.change(changes, numberKey(r.Seq), []byte(r.Thread.Ref))
	}

	if !old.WakeAt.Equal(r.WakeAt) {
		s.set(alarms, backend.TimeKey(old.WakeAt, old.Thread.Ref), nil)
		if !r.WakeAt.IsZero() {
			s.set(alarms, backend.TimeKey(r.WakeAt, r.Thread.Ref), nothing)
		}
	}
}

// takeNames notes the Seq, the aliases and the serial that a record has used.
func (s space) takeNames(old, r store.Record) {
	ref := []byte(r.Thread.Ref)
	s.change(counters, lastSeq, numberKey(r.Seq))
	for _, alias := range backend.TakenAliases(old, r) {
		s.change(aliases, backend.NameKey(alias), ref)
	}
	if day, serial, ok := r.Thread.Ref.Serial(); ok && int64(serial) > s.number(serials, []byte(day)) {
		s.change(serials, []byte(day), numberKey(serial))
	}
}
