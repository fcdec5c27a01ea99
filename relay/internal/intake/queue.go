package intake

import (
	"cmp"
	"context"
	"slices"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/planner"
)

// queue holds one thread's stored events, by when they were sent.
type queue struct {
	events  []*event
	current *event
	// stuckSince is when reading what it has missed began to fail, if that still does.
	stuckSince time.Time
	// empty is closed once all have been applied.
	empty chan struct{}
}

// isClear reports whether nothing has to come before a thread's next event.
// Once the destination has stopped, its queues are in the store alone.
func (d *destination) isClear(ref mess.Ref) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, behind := d.behind[ref]
	return !behind && d.queues[ref] == nil && d.ctx.Err() == nil
}

func (q *queue) replies() (ids []string) {
	for _, e := range append(slices.Clip(q.events), q.current) {
		if e != nil && e.isReply() {
			ids = append(ids, e.ID, e.Also)
		}
	}
	return ids
}

// queuedReplies returns the IDs of a thread's replies that wait to be applied.
func (d *destination) queuedReplies(ref mess.Ref) []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if q := d.queues[ref]; q != nil {
		return q.replies()
	}
	return nil
}

// queueWith returns the thread in whose queue a reply waits, or "".
func (d *destination) queueWith(replyID string) mess.Ref {
	d.mu.Lock()
	defer d.mu.Unlock()
	for ref, q := range d.queues {
		if slices.Contains(q.replies(), replyID) {
			return ref
		}
	}
	return ""
}

// enqueue puts stored events of one thread in its queue.
func (d *destination) enqueue(events ...*event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(events) == 0 || d.ctx.Err() != nil {
		return
	}
	ref := events[0].Ref
	q := d.queues[ref]
	if q == nil {
		q = &queue{empty: make(chan struct{})}
		d.queues[ref] = q
		d.working.Go(func() { d.serve(ref, q) })
	}
	for _, e := range events {
		same := func(other *event) bool { return other != nil && other.ID == e.ID }
		if !same(q.current) && !slices.ContainsFunc(q.events, same) {
			q.insert(e)
		}
	}
}

// insert puts an event before the first that was sent after it.
func (q *queue) insert(e *event) {
	at := slices.IndexFunc(q.events, func(other *event) bool {
		if e.isReply() && other.Deleted == e.ReplyID {
			return true
		}
		if !e.Stamp.IsZero() && !other.Stamp.IsZero() {
			// Discord's stamps are in milliseconds, and its IDs order the replies within one.
			return cmp.Or(other.Stamp.Compare(e.Stamp), cmp.Compare(other.ReplyID, e.ReplyID)) > 0
		}
		return other.Sent.After(e.Sent)
	})
	if at < 0 {
		at = len(q.events)
	}
	q.events = slices.Insert(q.events, at, e)
}

const (
	// orderTimeout is how long a queue waits for the replies that came before it.
	orderTimeout = time.Minute
	historyPause = time.Second
	retryPause   = 2 * time.Second
)

func (d *destination) serve(ref mess.Ref, q *queue) {
	defer close(q.empty)
	for e := d.next(ref, q); e != nil; e = d.next(ref, q) {
		for err := d.complete(e); err != nil && d.ctx.Err() == nil; err = d.complete(e) {
			d.planner.Log.Error("a chat event is stored, and will be tried again", "ref", ref, "error", err)
			d.sleep(max(retryPause, channels.Classify(err).RetryAfter))
		}
	}
}

// awaitMissed puts the replies that a thread has missed in its queue. If history cannot
// be read for a while, the queue moves on and keepUp brings them later, out of order.
// An overdue request keeps waiting: applying a later event would expire it, although
// a missed reply may have answered it in time.
func (d *destination) awaitMissed(ref mess.Ref, q *queue) {
	// Another gap may open during a read, so one that succeeds does not end this.
	for d.isBehind(ref) && d.ctx.Err() == nil {
		// A read that gave up sooner on a busy bot would waste its turn, and make the bot busier.
		began := d.planner.Clock.Now()
		ctx, cancel := context.WithTimeout(d.ctx, orderTimeout)
		err := d.fetch(ctx, ref)
		cancel()
		if err == nil {
			continue
		}
		if q.stuckSince.IsZero() {
			q.stuckSince = began
		}
		if d.planner.Clock.Since(q.stuckSince)+channels.Classify(err).RetryAfter >= orderTimeout && !d.isOverdue(ref) {
			return
		}
		d.sleep(historyPause)
	}
	q.stuckSince = time.Time{}
}

func (d *destination) isOverdue(ref mess.Ref) bool {
	r, err := d.planner.Store.Get(d.ctx, d.planner.Name, ref)
	return err == nil && planner.Overdue(r.Thread, d.planner.Now())
}

// next returns the queue's next event, or closes the queue.
func (d *destination) next(ref mess.Ref, q *queue) *event {
	d.awaitMissed(ref, q)
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(q.events) == 0 || d.ctx.Err() != nil {
		delete(d.queues, ref)
		return nil
	}
	q.current, q.events = q.events[0], q.events[1:]
	return q.current
}

func (d *destination) complete(e *event) error {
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

func (d *destination) sleep(pause time.Duration) {
	timer := d.planner.Clock.NewTimer(pause)
	defer timer.Stop()
	select {
	case <-timer.Chan():
	case <-d.ctx.Done():
	}
}
