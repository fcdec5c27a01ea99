package bolt

import (
	"bytes"
	"cmp"
	"iter"
	"strings"

	"github.com/google/btree"
)

// place is one tenant's table.
type place struct {
	// tenant is the name of the tenant's bucket.
	tenant string
	table  table
}

// edit sets a key, or removes it if the value is nil.
type edit struct {
	place
	key, value []byte
	// frame is the number of the log's frame that holds it.
	frame uint64
}

func (e *edit) before(other *edit) bool {
	if e.place == other.place {
		return bytes.Compare(e.key, other.key) < 0
	}
	return cmp.Or(strings.Compare(e.tenant, other.tenant), strings.Compare(string(e.table), string(other.table))) < 0
}

// recent holds the edits that the log has and relay.db may not. Every read
// looks here first. One that readers can see is never changed, but cloned.
type recent struct {
	edits *btree.BTreeG[*edit]
	// It holds the frames after copied, up to last.
	copied, last uint64
}

func newRecent(copied uint64) *recent {
	const degree = 16
	return &recent{edits: btree.NewG(degree, (*edit).before), copied: copied, last: copied}
}

// next returns a cheap copy, to take the edits of the next frame.
func (r *recent) next() *recent {
	return &recent{edits: r.edits.Clone(), copied: r.copied, last: r.last + 1}
}

// since leaves out the frames that relay.db now has.
func (r *recent) since(copied uint64) *recent {
	rest := newRecent(copied)
	rest.last = r.last
	for e := range r.all() {
		if e.frame > copied {
			rest.edits.ReplaceOrInsert(e)
		}
	}
	return rest
}

func (r *recent) all() iter.Seq[*edit] {
	return func(yield func(*edit) bool) { r.edits.Ascend(yield) }
}

// from yields a table's edits in order, starting at a key.
func (r *recent) from(p place, start []byte) iter.Seq[*edit] {
	return func(yield func(*edit) bool) {
		r.edits.AscendGreaterOrEqual(&edit{place: p, key: start}, func(e *edit) bool { return e.place == p && yield(e) })
	}
}

// before yields a table's edits below end, or all if that is empty, highest first.
func (r *recent) before(p place, end []byte) iter.Seq[*edit] {
	bound := &edit{place: p, key: end}
	if len(end) == 0 {
		bound.table += "\x00"
	}
	return func(yield func(*edit) bool) {
		r.edits.DescendLessOrEqual(bound, func(e *edit) bool { return !e.before(bound) || e.place == p && yield(e) })
	}
}

// The ways in which entries can be walked, as bytes.Compare gives them.
const (
	upwards   = -1
	downwards = 1
)

// overlaid yields the stored entries as the edits leave them. Both must be sorted
// in one direction. stored returns a nil key at its end.
func overlaid(stored func() (key, value []byte), edits iter.Seq[*edit], direction int) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		key, value := stored()
		for e := range edits {
			for ; key != nil && bytes.Compare(key, e.key) == direction; key, value = stored() {
				if !yield(key, value) {
					return
				}
			}
			if bytes.Equal(key, e.key) {
				key, value = stored()
			}
			if e.value != nil && !yield(e.key, e.value) {
				return
			}
		}
		for key != nil && yield(key, value) {
			key, value = stored()
		}
	}
}
