// Package outbox makes every card match its thread.
//
// Each destination has a queue, so that a slow or broken one delays no other. A
// queue has a job for each thread with unfinished work there. A job posts its
// card (post.go), searches history if the post was not confirmed (reconcile.go),
// and then edits the card and writes in its conversation (update.go, remarks.go).
// click.go makes the edit that a click causes while the person still waits.
// Every call to a platform passes calls.go, and health.go pauses new cards
// while their destination is broken. oneway.go and adhoc.go are for webhooks.
package outbox

import (
	"context"
	"sync"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/feed"
	"messrelay/relay/internal/planner"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
)

// Outbox delivers one tenant's cards.
type Outbox struct {
	// Unsent is set before Start if no earlier run can have sent what is undelivered.
	Unsent bool

	planner     *planner.Planner
	queues      map[string]*queue
	unsubscribe func()
	abort       context.CancelFunc
	working     sync.WaitGroup
}

// Listener hears of the outbox's progress. It is called with no lock held.
type Listener interface {
	// PostSettled is called when Unsettled may have become false.
	PostSettled(destination string)
	// CardFound is called for a card that stood for a while without our knowing.
	// It calls adopt, which stores where the card is, and returns its error.
	CardFound(destination string, ref mess.Ref, adopt func() error) error
}

// New makes an Outbox that does nothing until it is started.
func New(l *planner.Planner, destinations map[string]*tenant.Destination) *Outbox {
	ctx, abort := context.WithCancel(l.LeaseContext())
	o := &Outbox{planner: l, queues: map[string]*queue{}, abort: abort, unsubscribe: func() {}}
	for name, destination := range destinations {
		o.queues[name] = newQueue(ctx, l, destination, &o.working)
	}
	return o
}

// Start takes up the work that is in the store, and all that follows.
func (o *Outbox) Start(ctx context.Context, changes *feed.Feed, listener Listener) error {
	if len(o.queues) == 0 {
		return nil
	}
	o.unsubscribe = changes.Subscribe(o.planner.Name, "", func(r store.Record) {
		for _, q := range o.queues {
			q.offer(r)
		}
	})
	backlog, _, err := o.planner.Store.List(ctx, o.planner.Name, store.Query{Kind: store.AnyKind, Set: store.Undelivered})
	if err != nil {
		return err
	}
	for _, q := range o.queues {
		if !o.Unsent {
			q.start(backlog, listener)
			continue
		}
		for _, r := range backlog {
			q.offer(r)
		}
		q.start(nil, listener)
	}
	return nil
}

// Unsettled reports whether a card may stand at a destination whose place the
// store does not know yet.
func (o *Outbox) Unsettled(destination string) bool { return o.queues[destination].unsettled() }

// Unconfirmed reports whether a thread's card is being posted, or may have been.
func (o *Outbox) Unconfirmed(destination string, ref mess.Ref) bool {
	q := o.queues[destination]
	q.mu.Lock()
	defer q.mu.Unlock()
	j := q.jobs[ref]
	return j != nil && (j.running || j.card.unconfirmed && (q.health.ok || !q.health.known))
}

// Recheck tries a broken destination again now.
func (o *Outbox) Recheck(destination string) {
	q := o.queues[destination]
	q.mu.Lock()
	defer q.mu.Unlock()
	q.checkSoon()
	q.dispatch()
}

// NoteGap says that events were missed. A card that is being posted, or may have been, can have
// replies among them, so it is reported as found once it is stored.
func (o *Outbox) NoteGap(destination string) {
	q := o.queues[destination]
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, j := range q.jobs {
		j.gap = j.gap || j.delivery.Post.ID == "" && (j.running || j.card.unconfirmed)
	}
}

// HasGap reports whether a noted gap still concerns a card that the next run would simply
// post again. That run reads no replies to it unless it is told of the gap.
func (o *Outbox) HasGap(destination string) bool {
	q := o.queues[destination]
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, j := range q.jobs {
		if j.gap && j.delivery.Post.ID == "" {
			return q.to.Place().DropsRepeats
		}
	}
	return false
}

// LookForDoubles looks for a second copy of a thread's card, soon and a while later.
func (o *Outbox) LookForDoubles(destination string, ref mess.Ref, queued time.Time) {
	if q := o.queues[destination]; q != nil {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.scheduleDeduplication(ref, store.Delivery{Queued: queued})
	}
}

// Idle reports whether nothing is left to deliver.
func (o *Outbox) Idle() bool {
	for _, q := range o.queues {
		if !q.idle() {
			return false
		}
	}
	return true
}

// stopGrace is how long calls that are in flight get to finish.
const stopGrace = 3 * time.Second

// Stop starts nothing more, and waits briefly for what is in flight.
func (o *Outbox) Stop() {
	o.unsubscribe()
	for _, q := range o.queues {
		q.stop()
	}
	deadline := time.AfterFunc(stopGrace, o.abort)
	o.working.Wait()
	deadline.Stop()
	o.abort()
	for _, q := range o.queues {
		q.to.Retire()
	}
}
