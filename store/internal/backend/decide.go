package backend

import (
	"encoding/json"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"unicode/utf8"

	"messrelay/mess"
	"messrelay/store"
)

// maxKey bounds refs and state keys, which are stored whole to be found by prefix.
const maxKey = 1024

// Decided is a Change that has passed every check that needs no storage.
type Decided struct {
	store.Change
	// PutJSON and ArriveJSON hold the JSON of each of Put and Arrive.
	PutJSON, ArriveJSON [][]byte
	// Read holds the records that the write read, as they were.
	Read map[mess.Ref]store.Record
}

// Decide asks a write for its Change, and numbers its records from after last.
// A panic is returned as an error.
func Decide(w store.Write, snapshot store.Snapshot, last store.Seq) (d Decided, err error) {
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("a write panicked, and nothing of it was stored: %v\n%s", problem, debug.Stack())
		}
	}()
	// The write is free to change the snapshot's maps.
	d.Read = maps.Clone(snapshot.Records)
	for _, r := range snapshot.Aliased {
		d.Read[r.Thread.Ref] = r
	}
	if d.Change, err = w.Decide(snapshot); err != nil {
		return d, err
	}
	err = d.encode(last)
	return d, err
}

func (d *Decided) encode(seq store.Seq) error {
	d.Put = slices.Clone(d.Put)
	for i := range d.Put {
		ref := d.Put[i].Thread.Ref
		if err := checkKey("ref", string(ref)); err != nil {
			return err
		}
		seq++
		d.Put[i] = shareable(d.Put[i])
		d.Put[i].Seq = seq
		data, err := json.Marshal(d.Put[i])
		if err != nil {
			return fmt.Errorf("cannot store %s: %w", ref, err)
		}
		d.PutJSON = append(d.PutJSON, data)
	}
	for _, ref := range d.Drop {
		if _, wasRead := d.Read[ref]; !wasRead {
			return fmt.Errorf("a write must read %s before dropping it", ref)
		}
	}
	for _, a := range d.Arrive {
		data, err := json.Marshal(a)
		if err != nil {
			return fmt.Errorf("cannot store the chat event %s: %w", a.ID, err)
		}
		d.ArriveJSON = append(d.ArriveJSON, data)
	}
	for key := range d.State {
		if err := checkKey("state key", key); err != nil {
			return err
		}
	}
	return nil
}

func checkKey(kind, key string) error {
	if key == "" || len(key) > maxKey || !utf8.ValidString(key) {
		return fmt.Errorf("a %s must be 1 to %d bytes of UTF-8, and %.40q is not", kind, maxKey, key)
	}
	return nil
}

// Opened is how many more threads are open once r has replaced old. Either is
// zero if there is no such record.
func Opened(old, r store.Record) int {
	switch was, is := old.Seq != 0 && store.Open.Has(old), r.Seq != 0 && store.Open.Has(r); {
	case is && !was:
		return 1
	case was && !is:
		return -1
	}
	return 0
}

// TakenAliases returns the aliases that r has and old had not.
func TakenAliases(old, r store.Record) []string {
	return slices.DeleteFunc(slices.Clone(r.Aliases), func(alias string) bool { return slices.Contains(old.Aliases, alias) })
}

func decodeRecord(data []byte) (r store.Record, err error) {
	if err := json.Unmarshal(data, &r); err != nil {
		return store.Record{}, err
	}
	return shareable(r), nil
}

// shareable leaves no spare room in a record's slices, where two callers that
// append would write to the same memory.
func shareable(r store.Record) store.Record {
	r.Aliases, r.Needs, r.NeededBy = slices.Clip(r.Aliases), slices.Clip(r.Needs), slices.Clip(r.NeededBy)
	r.Deliveries = slices.Clip(slices.Clone(r.Deliveries))
	for i, d := range r.Deliveries {
		r.Deliveries[i].Tasks, r.Deliveries[i].Heard = slices.Clip(d.Tasks), slices.Clip(d.Heard)
	}
	return r
}
