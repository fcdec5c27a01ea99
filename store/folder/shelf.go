package folder

import (
	"context"
	"maps"
	"slices"

	"messrelay/store"
)

// Checksums implements store.Tree. It leaves out a day with a file so new that an edit might not change its stamp.
func (t *Tree) Checksums(context.Context) (store.Shelves, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	sums, unsure := store.Shelves{}, map[string]bool{"": true}
	for entry, files := range t.known {
		day, stamps := store.ShelfOf(entry), t.stamps[entry]
		if len(stamps) != len(files) || slices.ContainsFunc(stamps, func(s stamp) bool { return !s.stable }) {
			unsure[day] = true
			continue
		}
		for i, f := range files {
			sums.Add(day, f.Path, stamps[i].String())
		}
	}
	maps.DeleteFunc(sums, func(day string, _ uint64) bool { return unsure[day] })
	return sums, nil
}

// Shelve implements store.Tree.
func (t *Tree) Shelve(shelves store.Shelves) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, day := range t.shelves.Differing(shelves) {
		delete(t.disturbed, day)
		t.watch.addDirty(map[string]bool{wholeFolder: true})
	}
	t.shelves, t.hashed = maps.Clone(shelves), t.hashed || t.scanned
	t.known, t.stamps = store.Unshelved(shelves, t.known), store.Unshelved(shelves, t.stamps)
}

// Disturbed implements store.Tree.
func (t *Tree) Disturbed() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.disturbed))
}

func (t *Tree) disturb(day string) {
	t.disturbed[day] = true
	t.watch.signal()
}
