package mirror

import (
	"context"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// worker is the state that only the mirror's goroutine uses.
type worker struct {
	*Mirror
	// Planner stays the same through a round.
	*planner.Planner
	*index

	catalog map[string]catalogFile
	// unread lists the paths of the entries to be read, in that order.
	unread []string
	stuck  map[mess.Ref]stuck
	// batchLimit is lowered to find, by halving, the thread for which a batch is refused.
	batchLimit int
	encoder    encoder

	loaded, scanned, synced bool
	scanWanted              bool
	lastScan, nextShelving  time.Time
	// dependenciesResolved is false while a request from a file may have an unresolved depends_on.
	dependenciesResolved bool
	// found is how many entries the first scan left to read.
	found            int
	lastProgress     time.Time
	reading, writing failure
	debounce         debounce
	// flushesTried is the number of the last flush request that was acted on.
	flushesTried int64
	// scansTried is the number of the last scan request that was acted on, and scansDone of the last that succeeded.
	scansTried, scansDone int64

	warnings  []string
	described time.Time
}

func newWorker(m *Mirror) *worker {
	return &worker{
		Mirror: m, index: newIndex(m.Location), debounce: newDebounce(m.Remote), scanWanted: true,
		catalog: map[string]catalogFile{}, stuck: map[mess.Ref]stuck{}, batchLimit: batchThreads,
	}
}

func (w *worker) run(ctx context.Context) {
	for ctx.Err() == nil {
		w.Planner = w.planner.Load()
		w.round(ctx)
		if err := w.save(context.WithoutCancel(ctx), w.Planner); err != nil {
			w.log().Error("cannot store how far the mirror has got", "error", err)
		}
		w.publish()
		w.sleep(ctx)
	}
}

// round does a slice of reading and a batch of writing, so that neither starves the other.
func (w *worker) round(ctx context.Context) {
	if flushRequests := w.flushRequests.Load(); flushRequests > w.flushesTried {
		w.flushesTried, w.reading.retry, w.writing.retry = flushRequests, time.Time{}, time.Time{}
	}
	if scanRequests := w.scanRequests.Load(); scanRequests > w.scansTried {
		w.scansTried, w.scanWanted, w.reading.retry = scanRequests, true, time.Time{}
	}
	if w.Clock.Now().Before(w.reading.retry) {
		return
	}
	if w.recordAttempt(ctx, &w.reading, w.readIn(ctx)); w.reading.err != nil {
		if w.loaded {
			_ = w.collectChanges(ctx) // This only keeps the report current, and is repeated before a write.
		}
		return
	}
	if w.due(w.writeTime()) {
		w.recordAttempt(ctx, &w.writing, w.writeOut(ctx))
	}
	if w.due(w.shelveTime()) {
		w.recordAttempt(ctx, &w.reading, w.shelve(ctx))
	}
}

func (w *worker) due(at time.Time) bool { return !at.IsZero() && !at.After(w.Clock.Now()) }

func (w *worker) readIn(ctx context.Context) error {
	if !w.loaded {
		if err := w.load(ctx); err != nil {
			return err
		}
		w.publishCatalog()
	}
	if err := w.ConfirmAdmin(ctx, w.Config.GitHub.AddedBy, "token"); err != nil {
		return &store.TreeError{Fault: store.Broken, Cause: err.Error()}
	}
	if w.scanWanted || w.due(w.pollTime()) {
		if err := w.scan(ctx); err != nil {
			return err
		}
	}
	if w.Remote && (w.describeWanted.Swap(false) || w.described.IsZero()) {
		w.describe(ctx)
	}
	return w.readSome(ctx)
}

// recordAttempt sets the backoff, and logs when a failure starts or ends.
func (w *worker) recordAttempt(ctx context.Context, f *failure, err error) {
	if ctx.Err() != nil {
		return
	}
	before := *f
	*f = f.after(err, w.Clock.Now())
	w.scanWanted = w.scanWanted || err != nil
	switch {
	case f.persistent() && (!before.persistent() || f.fault != before.fault):
		w.log().Warn("the mirror is held up, and will try again", "problem", err)
	case err == nil && before.persistent():
		w.log().Info("the mirror works again")
	}
}

// pollTime is when to poll the repository next, or zero.
func (w *worker) pollTime() time.Time {
	if poll := w.Config.GitHub.Poll; w.Remote && poll > 0 {
		return w.lastScan.Add(poll)
	}
	return time.Time{}
}

// writeTime is when to write next, or zero.
func (w *worker) writeTime() time.Time {
	now := w.Clock.Now()
	w.debounce.observe(store.Seq(w.latest.Load()), time.Unix(0, w.latestAt.Load()))
	at := now
	switch {
	case w.caughtUp && w.debounce.seen <= w.cursor && !w.anyWritable():
		// Nothing is left to write. Were the debounce left running with no timer, no change would wake the worker.
		w.debounce.reset()
		return w.nextRetry()
	case w.waiters.Load() == 0 && w.writing.err == nil:
		at = w.debounce.next(now)
	}
	return mess.Later(at, w.writing.retry)
}

func (w *worker) sleep(ctx context.Context) {
	w.debouncing.Store(false)
	until := mess.Sooner(mess.Sooner(w.pollTime(), w.shelveTime()), w.writeTime())
	w.debouncing.Store(!w.debounce.first.IsZero())
	if w.scanWanted || len(w.unread) > 0 || w.reading.err != nil {
		until = w.Clock.Now()
	}
	var ring <-chan time.Time
	if !until.IsZero() {
		timer := w.Clock.NewTimer(w.Clock.Until(mess.Later(until, w.reading.retry)))
		defer timer.Stop()
		ring = timer.Chan()
	}
	select {
	case <-ctx.Done():
	case <-ring:
	case <-w.wake:
	case <-w.Tree.Wake():
		w.scanWanted = true
	}
}
