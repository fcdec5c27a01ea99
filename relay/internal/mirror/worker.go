package mirror

import (
	"context"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/ledger"
	"messrelay/store"
)

// worker is all that only the mirror's goroutine touches.
type worker struct {
	*Mirror
	// Ledger stays the same through a round.
	*ledger.Ledger
	*index

	catalog map[string]catalogFile
	// unread lists the paths of the entries to be read, in that order.
	unread []string
	stuck  map[mess.Ref]stuck
	// batchLimit is lowered while the thread that spoils a batch is looked for.
	batchLimit int
	encoder    encoder

	loaded, scanned, synced bool
	scanWanted              bool
	lastScan                time.Time
	// tied says that no request is known to wait for tieAll.
	tied bool
	// found is how many entries the first scan left to read.
	found            int
	lastProgress     time.Time
	reading, writing failure
	pace             pace
	// heard is the last plea to hurry that has had its try.
	heard int64
	// looked is the last wish for a scan that has had its try, and scannedFor the last that was met.
	looked, scannedFor int64

	warnings  []string
	described time.Time
}

func newWorker(m *Mirror) *worker {
	return &worker{
		Mirror: m, index: newIndex(m.Location), pace: newPace(m.Remote), scanWanted: true,
		catalog: map[string]catalogFile{}, stuck: map[mess.Ref]stuck{}, batchLimit: batchThreads,
	}
}

func (w *worker) run(ctx context.Context) {
	for ctx.Err() == nil {
		w.Ledger = w.ledger.Load()
		w.round(ctx)
		if err := w.save(context.WithoutCancel(ctx), w.Ledger); err != nil {
			w.log().Error("cannot store how far the mirror has got", "error", err)
		}
		w.publish()
		w.nap(ctx)
	}
}

// round does a slice of reading and a batch of writing, so that neither starves the other.
func (w *worker) round(ctx context.Context) {
	if pleas := w.pleas.Load(); pleas > w.heard {
		w.heard, w.reading.retry, w.writing.retry = pleas, time.Time{}, time.Time{}
	}
	if looks := w.looks.Load(); looks > w.looked {
		w.looked, w.scanWanted, w.reading.retry = looks, true, time.Time{}
	}
	if w.Clock.Now().Before(w.reading.retry) {
		return
	}
	if w.note(ctx, &w.reading, w.takeIn(ctx)); w.reading.err != nil {
		if w.loaded {
			_ = w.pull(ctx) // It only tells whether there is work, and is done again before a write.
		}
		return
	}
	if at := w.writeTime(); !at.IsZero() && !at.After(w.Clock.Now()) {
		w.note(ctx, &w.writing, w.writeOut(ctx))
	}
}

func (w *worker) takeIn(ctx context.Context) error {
	if !w.loaded {
		if err := w.load(ctx); err != nil {
			return err
		}
		w.publishCatalog()
	}
	if at := w.pollTime(); w.scanWanted || !at.IsZero() && !at.After(w.Clock.Now()) {
		if err := w.scan(ctx); err != nil {
			return err
		}
	}
	if w.Remote && (w.describeWanted.Swap(false) || w.described.IsZero()) {
		w.describe(ctx)
	}
	return w.readSome(ctx)
}

// note keeps the outcome of a try, and logs when it differs from the last.
func (w *worker) note(ctx context.Context, f *failure, err error) {
	if ctx.Err() != nil {
		return
	}
	before := *f
	*f = f.after(err, w.Clock.Now())
	w.scanWanted = w.scanWanted || err != nil
	switch {
	case f.lasting() && (!before.lasting() || f.fault != before.fault):
		w.log().Warn("the mirror is held up, and will try again", "problem", err)
	case err == nil && before.lasting():
		w.log().Info("the mirror works again")
	}
}

// pollTime is when to look for others' changes unasked, or zero.
func (w *worker) pollTime() time.Time {
	if poll := w.Config.GitHub.Poll; w.Remote && poll > 0 {
		return w.lastScan.Add(poll)
	}
	return time.Time{}
}

// writeTime is when to write next, or zero.
func (w *worker) writeTime() time.Time {
	now := w.Clock.Now()
	w.pace.observe(store.Seq(w.latest.Load()), time.Unix(0, w.latestAt.Load()))
	at := now
	switch {
	case w.caughtUp && w.pace.seen <= w.cursor && !w.anyWritable():
		// What came during a pull is written already. Gathering it, with no timer set, would shut out the feed.
		w.pace.gathered()
		return w.nextRetry()
	case w.waiters.Load() == 0 && w.writing.err == nil:
		at = w.pace.next(now)
	}
	return latest(at, w.writing.retry)
}

func (w *worker) nap(ctx context.Context) {
	w.gathering.Store(false)
	until := earliest(w.pollTime(), w.writeTime())
	w.gathering.Store(!w.pace.first.IsZero())
	if w.scanWanted || len(w.unread) > 0 || w.reading.err != nil {
		until = w.Clock.Now()
	}
	var ring <-chan time.Time
	if !until.IsZero() {
		timer := w.Clock.NewTimer(w.Clock.Until(latest(until, w.reading.retry)))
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

// earliest passes over a zero time.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
