package folder

import (
	"fmt"
	"hash/fnv"
	"maps"
	"slices"

	"messrelay/store"
)

var _ store.Shelver = (*Tree)(nil)

// sumOf is a file's part of its shelf's Sum. The parts are added, so their order is free.
func sumOf(path string, s stamp) store.Sum {
	hash := fnv.New64a()
	_, _ = fmt.Fprintf(hash, "%s %d %d", path, s.size, s.modified)
	return store.Sum(hash.Sum64())
}

// Sums implements store.Shelver.
func (t *Tree) Sums() map[string]store.Sum {
	t.mu.Lock()
	defer t.mu.Unlock()
	sums, unsure := map[string]store.Sum{}, map[string]bool{"": true}
	for entry, files := range t.known {
		day, stamps := store.ShelfOf(entry), t.stamps[entry]
		if len(stamps) != len(files) || slices.ContainsFunc(stamps, func(s stamp) bool { return !s.stable }) {
			unsure[day] = true
			continue
		}
		for i, f := range files {
			sums[day] += sumOf(f.Path, stamps[i])
		}
	}
	maps.DeleteFunc(sums, func(day string, _ store.Sum) bool { return unsure[day] })
	return sums
}

// SetShelves implements store.Shelver.
func (t *Tree) SetShelves(shelves map[string]store.Sum) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for day := range t.shelves {
		if _, stays := shelves[day]; !stays {
			delete(t.disturbed, day)
			t.watch.addDirty(map[string]bool{wholeFolder: true})
		}
	}
	t.shelves = maps.Clone(shelves)
	for entry := range t.known {
		if t.shelved(entry) {
			delete(t.known, entry)
			delete(t.stamps, entry)
			t.hashed = true
		}
	}
}

// Disturbed implements store.Shelver.
func (t *Tree) Disturbed() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.disturbed))
}

func (t *Tree) shelved(entry string) bool {
	_, is := t.shelves[store.ShelfOf(entry)]
	return is
}

func (t *Tree) disturb(day string) {
	t.disturbed[day] = true
	t.watch.signal()
}
