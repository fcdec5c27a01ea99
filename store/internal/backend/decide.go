package backend

import (
	"encoding/json"
	"fmt"
	"runtime/debug"
	"slices"
	"unicode/utf8"

	"messrelay/mess"
	"messrelay/store"
)

// maxKey bounds refs and state keys, which are stored whole to be found by prefix.
const maxKey = 1024

// NewSnapshot makes an empty one, for a backend to fill.
func NewSnapshot() store.Snapshot {
	return store.Snapshot{Records: map[mess.Ref]store.Record{}, Aliased: map[string]store.Record{}, State: map[string][]byte{}}
}

// Decided is a Change that has passed every check that needs no storage.
type Decided struct {
	store.Change
	// Replacing has an entry for each of Put, and Dropping for each of Drop.
	Replacing []Replacement
	Dropping  []Stored
	// ArriveJSON holds the JSON of each of Arrive.
	ArriveJSON [][]byte
}

// Replacement is a record to write, and the one before it. That is zero unless it was read.
type Replacement struct {
	Old Stored
	Encoded
}

// Decide asks a write for its Change, and numbers its records from after last.
// stored has the records of the snapshot, and is used up. A panic is returned as an error.
func Decide(w store.Write, snapshot store.Snapshot, stored map[mess.Ref]Stored, last store.Seq) (d Decided, err error) {
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("a write panicked, and nothing of it was stored: %v\n%s", problem, debug.Stack())
		}
	}()
	if d.Change, err = w.Decide(snapshot); err != nil {
		return d, err
	}
	err = d.encode(stored, last)
	return d, err
}

func (d *Decided) encode(read map[mess.Ref]Stored, seq store.Seq) error {
	for _, ref := range d.Drop {
		if _, wasRead := read[ref]; !wasRead {
			return fmt.Errorf("a write must read %s before dropping it", ref)
		}
	}
	d.Put = slices.Clone(d.Put)
	for i := range d.Put {
		ref := d.Put[i].Thread.Ref
		if err := checkKey("ref", string(ref)); err != nil {
			return err
		}
		seq++
		d.Put[i] = shareable(d.Put[i])
		d.Put[i].Seq = seq
		encoded, err := Encode(read[ref], d.Put[i])
		if err != nil {
			return fmt.Errorf("cannot store %s: %w", ref, err)
		}
		d.Replacing = append(d.Replacing, Replacement{read[ref], encoded})
		read[ref] = encoded.Stored
	}
	for _, ref := range d.Drop {
		if old, left := read[ref]; left {
			d.Dropping = append(d.Dropping, old)
			delete(read, ref)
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
	// A long thread has an alias for each reply, so do not search for those that kept their place.
	kept := 0
	for kept < min(len(old.Aliases), len(r.Aliases)) && old.Aliases[kept] == r.Aliases[kept] {
		kept++
	}
	return slices.DeleteFunc(slices.Clone(r.Aliases[kept:]), func(alias string) bool { return slices.Contains(old.Aliases, alias) })
}

// shareable leaves no spare room in a record's slices, where two callers that
// append would write to the same memory.
func shareable(r store.Record) store.Record {
	r.Aliases, r.Needs, r.NeededBy = slices.Clip(r.Aliases), slices.Clip(r.Needs), slices.Clip(r.NeededBy)
	r.Sources = slices.Clip(r.Sources)
	r.Deliveries = slices.Clip(slices.Clone(r.Deliveries))
	for i, d := range r.Deliveries {
		r.Deliveries[i].Tasks, r.Deliveries[i].Heard = slices.Clip(d.Tasks), slices.Clip(d.Heard)
	}
	return r
}
