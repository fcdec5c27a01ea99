package mirror

import (
	"cmp"
	"context"

	"messrelay/mess"
	"messrelay/store"
)

// archiveListing asks a tree at most once for the threads in its archive.
type archiveListing struct {
	tree store.Tree
	refs map[mess.Ref]bool
}

func (a *archiveListing) has(ctx context.Context, ref mess.Ref) (bool, error) {
	if a.refs == nil {
		names, err := a.tree.Archived(ctx)
		if err != nil {
			return false, err
		}
		a.refs = map[mess.Ref]bool{}
		for _, name := range names {
			a.refs[mess.ArchivedRef(name)] = true
		}
	}
	return a.refs[ref], nil
}

// isArchived reports whether the MESS tools have archived a thread, and it has not changed since.
func (w *worker) isArchived(ctx context.Context, r store.Record, archive *archiveListing) (bool, error) {
	ref := r.Thread.Ref
	last, known := w.gone[ref]
	if !r.Thread.Status.Final() || len(w.copies[ref]) > 0 || known && last.Revision != r.Revision {
		return false, nil
	}
	archived, err := archive.has(ctx, cmp.Or(last.Name, ref))
	if archived && !known {
		w.markGone(entryState{Ref: ref, Revision: r.Revision})
	}
	return archived, err
}
