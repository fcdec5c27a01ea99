package github

import (
	"context"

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
				err = walk(dir+"/"+n.name, n.id, archive)
			}
		}
		return err
	}
	if t.head.tree != "" {
		err = walk(".", t.head.tree, false)
	}
	return names, err
}
