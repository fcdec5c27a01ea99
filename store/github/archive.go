package github

import (
	"context"
	"path"

	"messrelay/store"
)

// Archived implements store.Tree.
func (t *Tree) Archived(ctx context.Context) (names []string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var walk func(dir, id string, inside bool) error
	walk = func(dir, id string, inside bool) error {
		nodes, err := t.children(ctx, dir, id)
		for _, n := range nodes {
			if inside && !n.isDir {
				names = append(names, n.name)
			}
			if archive := inside || n.name == store.ArchiveDir; err == nil && n.isDir && (archive || dir == "." && n.name == store.ExchangeDir) {
				err = walk(path.Join(dir, n.name), n.id, archive)
			}
		}
		return err
	}
	// Our own commits leave the archive alone, so the root that was last listed will do.
	err = walk(".", t.listings.byDir["."].id, false)
	return names, err
}
