package mirror

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"messrelay/mess"
	"messrelay/store"
)

const (
	changesPage = 500
	// A batch takes no further thread once it has so many, or so many bytes.
	batchThreads = 200
	batchBytes   = 16 << 20
)

// writeOut writes one batch of the threads that have changed.
func (w *worker) writeOut(ctx context.Context) error {
	backlog := len(w.dirty)
	err := w.collectChanges(ctx)
	if w.debounce.behind = backlog > batchThreads && len(w.dirty) == backlog; err != nil || !w.anyWritable() {
		return err
	}
	// Scan first: on GitHub that is free, while a conflict wastes three calls of the rate limit.
	if err := w.scan(ctx); err != nil {
		return err
	}
	if err := w.readSome(ctx); err != nil {
		return err
	}
	b, err := w.nextBatch(ctx)
	if err != nil || len(b.plans) == 0 {
		return err
	}
	if err := w.LeaseContext().Err(); err != nil {
		return err
	}
	batch := b.batch()
	err = w.Tree.Apply(ctx, batch)
	if w.isolateFailure(b, err) {
		return nil
	}
	if err != nil {
		return err
	}
	// While batches are halved to find a refused thread, commits do not count towards the rate.
	if w.batchLimit == batchThreads || len(b.plans) < w.batchLimit {
		w.batchLimit = batchThreads
		w.debounce.commits.AllowN(w.Clock.Now(), 1)
	}
	return w.wrote(b, batch)
}

// collectChanges marks the threads that have changed since the cursor.
func (w *worker) collectChanges(ctx context.Context) error {
	w.debounce.reset()
	for {
		records, err := w.Store.Changes(ctx, w.Planner.Name, w.cursor, changesPage)
		if err != nil {
			return err
		}
		for _, r := range records {
			if w.cursor = r.Seq; r.Kind == store.Request && !w.current(r) {
				w.markDirty(r.Thread.Ref)
			}
			if s, postponed := w.stuck[r.Thread.Ref]; postponed && r.Revision > s.revision {
				w.stuck[r.Thread.Ref] = stuck{why: s.why}
			}
		}
		if len(records) < changesPage {
			w.caughtUp = true
			return nil
		}
	}
}

func (w *worker) writable(ref mess.Ref) bool {
	return !w.stuck[ref].retry.After(w.Clock.Now()) && w.blockingEntry(ref) == nil
}

func (w *worker) markClean(ref mess.Ref) {
	w.clearDirty(ref)
	delete(w.stuck, ref)
}

func (w *worker) anyWritable() bool {
	for ref := range w.dirty {
		if w.writable(ref) {
			return true
		}
	}
	return false
}

// nextBatch takes the newest first, so that no backlog keeps a request waiting.
func (w *worker) nextBatch(ctx context.Context) (*pendingBatch, error) {
	b, archive := &pendingBatch{claimed: map[string]bool{}}, &archiveListing{tree: w.Tree}
	for _, ref := range slices.Backward(slices.Sorted(maps.Keys(w.dirty))) {
		if len(b.plans) >= w.batchLimit || b.bytes >= batchBytes {
			break
		}
		if !w.writable(ref) || w.shelved(ref) { // The next scan unshelves it.
			continue
		}
		r, err := w.Store.Get(ctx, w.Planner.Name, ref)
		purged := errors.Is(err, store.ErrNotFound)
		if err != nil && !purged {
			return nil, err
		}
		archived, err := w.isArchived(ctx, r, archive)
		if err != nil {
			return nil, err
		}
		if purged || archived || w.current(r) {
			w.markClean(ref)
			continue
		}
		p, err := w.plan(ctx, r, b.claimed)
		if err != nil {
			if e, fromTree := errors.AsType[*store.TreeError](err); ctx.Err() != nil || fromTree && e.Fault != store.TooLarge && e.Fault != store.Broken {
				return nil, err
			}
			w.postpone(ref, r.Revision, err)
			continue
		}
		b.add(p)
	}
	return b, nil
}

// wrote brings the index up to date with a batch that has landed.
func (w *worker) wrote(b *pendingBatch, batch store.Batch) error {
	before := map[string][]store.File{}
	for _, p := range b.plans {
		for _, at := range p.touched() {
			if e := w.entries[at]; e != nil {
				before[at] = e.files
			}
		}
	}
	after, err := batch.Outcome(before)
	if err != nil {
		return err
	}
	for _, p := range b.plans {
		for _, at := range p.touched() {
			e := w.entry(at)
			if files, changed := after[at]; changed {
				e.files = files
			}
			switch {
			case at == p.path:
				p.Digest = digestOf(e.files)
				w.setState(e, p.entryState)
			case len(e.files) == 0:
				w.remove(e)
			default:
				w.setState(e, entryState{})
			}
		}
		w.markClean(p.Ref)
	}
	return nil
}

// pendingBatch collects the plans that one store.Batch will carry out.
type pendingBatch struct {
	plans []plan
	bytes int
	// claimed holds the paths and names that its threads take.
	claimed map[string]bool
}

func (b *pendingBatch) add(p plan) {
	b.plans = append(b.plans, p)
	for _, write := range p.Writes {
		b.bytes += len(write.Data)
	}
}

func (b *pendingBatch) batch() store.Batch {
	var all store.Batch
	var lines []string
	for _, p := range b.plans {
		all.Moves, all.Writes, all.Deletes = append(all.Moves, p.Moves...), append(all.Writes, p.Writes...), append(all.Deletes, p.Deletes...)
		lines = append(lines, p.Message)
	}
	// A new request, if there is one, gives the subject. The other changes follow in the body.
	lead := max(0, slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, newRequest) }))
	all.Message = lines[lead]
	if rest := slices.Delete(lines, lead, lead+1); len(rest) > 0 {
		all.Message += "\n\n" + strings.Join(rest, "\n")
	}
	return all
}

// owner finds the thread that a path was written for.
func (b *pendingBatch) owner(file string) (plan, bool) {
	for _, p := range b.plans {
		if slices.ContainsFunc(p.touched(), func(at string) bool { return strings.HasPrefix(file+"/", at+"/") }) {
			return p, true
		}
	}
	return plan{}, false
}
