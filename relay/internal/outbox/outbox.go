// Package outbox makes every card match its thread.
//
// Each destination has a lane, so that a slow or broken one delays no other. A
// lane has a job for each thread with unfinished work there. A job posts its
// card (post.go), is looked for if that may already have happened (doubt.go),
// and then edits the card and writes in its conversation (upkeep.go, notes.go).
// Every call to a platform passes calls.go, and health.go holds new cards back
// while their destination is broken. oneway.go and guests.go are for webhooks.
package outbox

import (
	"context"
	"sync"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/feed"
	"messrelay/relay/internal/ledger"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
)

// Outbox delivers one tenant's cards.
type Outbox struct {
	ledger      *ledger.Ledger
	lanes       map[string]*lane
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
func New(l *ledger.Ledger, destinations map[string]*tenant.Destination) *Outbox {
	ctx, abort := context.WithCancel(l.Tenure())
	o := &Outbox{ledger: l, lanes: map[string]*lane{}, abort: abort, unsubscribe: func() {}}
	for name, destination := range destinations {
		o.lanes[name] = newLane(ctx, l, destination, &o.working)
	}
	return o
}

// Start takes up the work that is in the store, and all that follows.
func (o *Outbox) Start(ctx context.Context, changes *feed.Feed, listener Listener) error {
	if len(o.lanes) == 0 {
		return nil
	}
	o.unsubscribe = changes.Subscribe(o.ledger.Name, "", func(r store.Record) {
		for _, lane := range o.lanes {
			lane.offer(r)
		}
	})
	backlog, _, err := o.ledger.Store.List(ctx, o.ledger.Name, store.Query{Kind: store.AnyKind, Set: store.Undelivered})
	if err != nil {
		return err
	}
	for _, lane := range o.lanes {
		lane.start(backlog, listener)
	}
	return nil
}

// Unsettled reports whether a card may stand at a destination whose place the
// store does not know yet.
func (o *Outbox) Unsettled(destination string) bool { return o.lanes[destination].unsettled() }

// InDoubt reports whether a thread's card is being posted or looked for.
func (o *Outbox) InDoubt(destination string, ref mess.Ref) bool {
	l := o.lanes[destination]
	l.mu.Lock()
	defer l.mu.Unlock()
	j := l.jobs[ref]
	return j != nil && (j.running || j.cardDoubt.open && (l.health.ok || !l.health.known))
}

// Recheck tries a broken destination again now.
func (o *Outbox) Recheck(destination string) {
	l := o.lanes[destination]
	l.mu.Lock()
	defer l.mu.Unlock()
	l.checkSoon()
	l.dispatch()
}

// NoteGap says that events were missed. A card that is being posted may have had
// replies among them, so it is reported as found once it is stored.
func (o *Outbox) NoteGap(destination string) {
	l := o.lanes[destination]
	l.mu.Lock()
	defer l.mu.Unlock()
	l.gapInPost = true
}

// LookForDoubles looks for a second copy of a thread's card, soon and a while later.
func (o *Outbox) LookForDoubles(destination string, ref mess.Ref, queued time.Time) {
	if l := o.lanes[destination]; l != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.lookForDoubles(ref, store.Delivery{Queued: queued})
	}
}

// Idle reports whether nothing is left to deliver.
func (o *Outbox) Idle() bool {
	for _, lane := range o.lanes {
		if !lane.idle() {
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
	for _, lane := range o.lanes {
		lane.stop()
	}
	impatience := time.AfterFunc(stopGrace, o.abort)
	o.working.Wait()
	impatience.Stop()
	o.abort()
	for _, lane := range o.lanes {
		lane.to.Retire()
	}
}
