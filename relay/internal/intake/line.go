package intake

import (
	"context"
	"slices"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/ledger"
)

// line holds one thread's stored events, by when they were sent.
type line struct {
	events  []*event
	current *event
	// stuckSince is when reading what it has missed began to fail, if that still does.
	stuckSince time.Time
	// empty is closed once all have been applied.
	empty chan struct{}
}

// isClear reports whether nothing has to come before a thread's next event.
// Once the desk has stopped, its lines are in the store alone.
func (d *desk) isClear(ref mess.Ref) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, behind := d.behind[ref]
	return !behind && d.lines[ref] == nil && d.ctx.Err() == nil
}

func (l *line) replies() (ids []string) {
	for _, e := range append(slices.Clip(l.events), l.current) {
		if e != nil && e.isReply() {
			ids = append(ids, e.ID, e.Also)
		}
	}
	return ids
}

// repliesInLine returns the IDs of a thread's replies that wait to be applied.
func (d *desk) repliesInLine(ref mess.Ref) []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if l := d.lines[ref]; l != nil {
		return l.replies()
	}
	return nil
}

// lineWith returns the thread in whose line a reply waits, or "".
func (d *desk) lineWith(replyID string) mess.Ref {
	d.mu.Lock()
	defer d.mu.Unlock()
	for ref, l := range d.lines {
		if slices.Contains(l.replies(), replyID) {
			return ref
		}
	}
	return ""
}

// join puts stored events of one thread in its line.
func (d *desk) join(events ...*event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(events) == 0 || d.ctx.Err() != nil {
		return
	}
	ref := events[0].Ref
	l := d.lines[ref]
	if l == nil {
		l = &line{empty: make(chan struct{})}
		d.lines[ref] = l
		d.working.Go(func() { d.serve(ref, l) })
	}
	for _, e := range events {
		same := func(other *event) bool { return other != nil && other.ID == e.ID }
		if !same(l.current) && !slices.ContainsFunc(l.events, same) {
			l.insert(e)
		}
	}
}

// insert puts an event before the first that was sent after it.
func (l *line) insert(e *event) {
	at := slices.IndexFunc(l.events, func(other *event) bool {
		if e.isReply() && other.Deleted == e.ReplyID {
			return true
		}
		if !e.Stamp.IsZero() && !other.Stamp.IsZero() {
			return other.Stamp.After(e.Stamp)
		}
		return other.Sent.After(e.Sent)
	})
	if at < 0 {
		at = len(l.events)
	}
	l.events = slices.Insert(l.events, at, e)
}

const (
	// orderPatience is how long a line waits for the replies that came before it.
	orderPatience = time.Minute
	// historyPatience bounds one try at reading them.
	historyPatience = 5 * time.Second
	historyPause    = time.Second
	retryPause      = 2 * time.Second
)

func (d *desk) serve(ref mess.Ref, l *line) {
	defer close(l.empty)
	for e := d.next(ref, l); e != nil; e = d.next(ref, l) {
		for err := d.complete(e); err != nil && d.ctx.Err() == nil; err = d.complete(e) {
			d.ledger.Log.Error("a chat event is stored, and will be tried again", "ref", ref, "error", err)
			d.sleep(max(retryPause, channels.Classify(err).RetryAfter))
		}
	}
}

// awaitMissed puts the replies that a thread has missed in its line. If history
// stays out of reach, keepUp brings them later: out of order, but not lost. Past
// a deadline order matters more, since a late event would expire a request that
// was answered in time. Then the line waits, at most until the timer gives up.
func (d *desk) awaitMissed(ref mess.Ref, l *line) {
	// Another gap may open during a read, so one that succeeds does not end this.
	for d.isBehind(ref) && d.ctx.Err() == nil {
		ctx, cancel := context.WithTimeout(d.ctx, historyPatience)
		err := d.fetch(ctx, ref)
		cancel()
		if err == nil {
			continue
		}
		if l.stuckSince.IsZero() {
			l.stuckSince = d.ledger.Clock.Now()
		}
		if d.ledger.Clock.Since(l.stuckSince)+channels.Classify(err).RetryAfter >= orderPatience && !d.isOverdue(ref) {
			return
		}
		d.sleep(historyPause)
	}
	l.stuckSince = time.Time{}
}

func (d *desk) isOverdue(ref mess.Ref) bool {
	r, err := d.ledger.Store.Get(d.ctx, d.ledger.Name, ref)
	return err == nil && ledger.Overdue(r.Thread, d.ledger.Now())
}

// next returns the line's next event, or closes the line.
func (d *desk) next(ref mess.Ref, l *line) *event {
	d.awaitMissed(ref, l)
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(l.events) == 0 || d.ctx.Err() != nil {
		delete(d.lines, ref)
		return nil
	}
	l.current, l.events = l.events[0], l.events[1:]
	return l.current
}

func (d *desk) complete(e *event) error {
	if e.Deleted != "" {
		return d.applyDeletion(e)
	}
	allowed, err := d.allows(d.ctx, e.who())
	if err != nil {
		return err
	}
	var got downloads
	if allowed {
		if got, err = d.download(e.Files); err != nil {
			return err
		}
	}
	return d.apply(d.ctx, e, allowed, got)
}

func (d *desk) sleep(pause time.Duration) {
	timer := d.ledger.Clock.NewTimer(pause)
	defer timer.Stop()
	select {
	case <-timer.Chan():
	case <-d.ctx.Done():
	}
}
