package github

import (
	"context"
	"maps"
	"slices"

	"messrelay/store"
)

// Checksums implements store.Tree. They are made of the entries' git IDs, so that
// checking a shelf takes no look inside its entries.
func (t *Tree) Checksums(ctx context.Context) (store.Shelves, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, sums, err := t.list(ctx, t.head.tree)
	return sums, err
}

// Shelve implements store.Tree.
func (t *Tree) Shelve(shelves store.Shelves) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, day := range t.shelves.Differing(shelves) {
		t.disturbed = slices.DeleteFunc(t.disturbed, func(other string) bool { return other == day })
		t.relist = true
	}
	t.shelves, t.known = maps.Clone(shelves), store.Unshelved(shelves, t.known)
	t.listings.forget(shelves)
}

// Disturbed implements store.Tree.
func (t *Tree) Disturbed() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.disturbed)
}
