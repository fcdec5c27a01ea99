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
	snapshot, stored, err := s.snapshot(w)
	if err != nil {
		return store.Committed{}, err
	}
	// All that can fail comes before anything is written, since one job's writes
	// cannot be taken out of a shared transaction.
	change, err := backend.Decide(w, snapshot, stored, store.Seq(s.number(counters, lastSeq)))
	if err != nil {
		return store.Committed{}, err
	}
	for _, r := range change.Replacing {
		if r.Old.Seq == 0 && s.get(records, []byte(r.Thread.Ref)) != nil {
			return store.Committed{}, fmt.Errorf("%s exists, so a write must read it before replacing it", r.Thread.Ref)
		}
	}

	s.apply(change)
	if w.Key != "" {
		s.keepReceipt(store.ReceiptItem{Key: backend.NameKey(w.Key), Expires: w.KeyExpires, Result: change.Result})
	}
	return store.Committed{Records: change.Put, Result: change.Result}, nil
}

func (s space) snapshot(w store.Write) (_ store.Snapshot, stored map[mess.Ref]backend.Stored, err error) {
	snapshot := backend.NewSnapshot()
	snapshot.Usage, stored = s.usage(), map[mess.Ref]backend.Stored{}
	read := func(ref mess.Ref) (store.Record, bool) {
		found, failure := s.stored(ref)
		if failure == nil {
			stored[ref] = found
		} else if !errors.Is(failure, store.ErrNotFound) {
			err = failure
		}
		return found.Record, failure == nil
	}
	for _, ref := range w.Refs {
		if r, found := read(ref); found {
			snapshot.Records[ref] = r
		}
	}
	for _, alias := range w.Aliases {
		if r, found := read(s.refOf(alias)); found {
			snapshot.Aliased[alias] = r
		}
	}
	for _, key := range w.StateKeys {
		if value := s.get(state, []byte(key)); value != nil {
			snapshot.State[key] = bytes.Clone(value)
		}
	}
	if w.Day != "" {
		snapshot.NextSerial = int(s.number(serials, []byte(w.Day))) + 1
	}
	return snapshot, stored, err
}

func (s space) apply(e backend.Decided) {
	for _, r := range e.Replacing {
		s.put(r.Old, r.Encoded)
		s.tx.store.cache.Keep(s.tenant, r.Head, r.Stored)
		s.takeNames(r.Old.Record, r.Record)
	}
	for _, old := range e.Dropping {
		s.drop(old)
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

// put stores a record in place of old, which is zero for a new one.
func (s space) put(old backend.Stored, r backend.Encoded) {
	s.set(records, []byte(r.Thread.Ref), seal(r.Head))
	if r.Rewrite {
		s.dropParts(old)
	}
	if r.Part != nil {
		s.set(parts, partKey(r.Thread.Ref, r.Parts.Count), r.Part)
	}
	s.index(old.Record, r.Record)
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
			s.set(index, oldOrder, nil)
		}
		if is {
			s.set(index, order, nothing)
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
		s.set(changes, numberKey(old.Seq), nil)
	}
	if exists {
		s.set(changes, numberKey(r.Seq), []byte(r.Thread.Ref))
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
	s.set(counters, lastSeq, numberKey(r.Seq))
	for _, alias := range backend.TakenAliases(old, r) {
		s.set(aliases, backend.NameKey(alias), ref)
	}
	if day, serial, ok := r.Thread.Ref.Serial(); ok && int64(serial) > s.number(serials, []byte(day)) {
		s.set(serials, []byte(day), numberKey(serial))
	}
}
