// Package intake turns what people do in chat into MESS messages: each event
// once, in the order of its thread, and none lost.
//
// handler.go takes an event on the replica that receives it, and router.go finds its destination.
// What that must do is a task (task.go) for the replica that does the tenant's work, which acknowledges the event only once it is
// stored (accept.go, click.go). Most events are applied at once (apply.go). One that must
// wait for a download (download.go) or for missed replies joins its thread's queue
// (queue.go). A reply that arrives before we know our own card's ID is buffered (buffer.go).
//
// After a gap in the connection, missed.go picks the destinations that must read, and leaves
// some to sweeper.go. For each (gap.go, progress.go), the platform is asked what changed
// (survey.go), those threads are read (catchup.go), and the open cards are checked (lostcards.go).
package intake

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/feed"
	"messrelay/relay/internal/outbox"
	"messrelay/relay/internal/planner"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
)

// Intake takes in one tenant's chat events.
type Intake struct {
	planner      *planner.Planner
	destinations map[string]*destination
	cancel       context.CancelFunc
	working      sync.WaitGroup
	// wake starts the tenant if it sleeps, and is false if it has stopped instead.
	wake func() bool
	// tasks is read-locked by each that runs, so that Stop lets them finish.
	tasks sync.RWMutex
}

// destination takes in the events of one channel or direct conversation.
type destination struct {
	// background is ctx, for the calls of a catch-up.
	ctx, background context.Context

	router  *Router
	planner *planner.Planner
	outbox  *outbox.Outbox
	at      *tenant.Destination
	working *sync.WaitGroup
	// room is nil unless the destination is bridged to one.
	room *room

	mu     sync.Mutex
	queues map[mess.Ref]*queue
	// behind holds the threads that may have missed something. gaps counts the additions
	// to it, so that a read which began before one does not clear it.
	behind map[mess.Ref]lag
	gaps   int
	gap    feed.Signal
	// survey is set from a gap until all that it hid has been fetched.
	survey *survey
	// delayed is set while the catch-up waits out a failure or a rate limit.
	delayed   atomic.Bool
	deletions []deletion
	// unlisted is set if the store could not say which threads are behind.
	unlisted atomic.Bool
	// readAgain is when history may next be read.
	readAgain time.Time

	progress atomic.Pointer[progress]
	// progressMu orders the changes to progress.
	progressMu sync.Mutex

	// cursorMu keeps a history's cursor from being read before the replies that
	// it has passed are in their queue.
	cursorMu sync.Mutex

	bufferMu sync.Mutex
	// buffered are replies to posts that may yet turn out to be our cards.
	buffered []*event
	// deleted are the IDs of deleted posts that may yet turn out to be our cards.
	deleted []string
}

// New makes an Intake that does nothing until it is started.
func New(l *planner.Planner, o *outbox.Outbox, router *Router, wake func() bool) *Intake {
	ctx, cancel := context.WithCancel(l.LeaseContext())
	in := &Intake{planner: l, destinations: map[string]*destination{}, cancel: cancel, wake: wake}
	for name, at := range l.Destinations {
		in.destinations[name] = &destination{
			ctx: ctx, background: channels.Background(ctx), router: router, planner: l, outbox: o, at: at, working: &in.working,
			queues: map[mess.Ref]*queue{}, behind: map[mess.Ref]lag{}, gap: feed.NewSignal(),
		}
		in.destinations[name].progress.Store(&progress{})
		in.destinations[name].room = newRoom(in.destinations[name])
	}
	return in
}

// HasWork reports whether an earlier run has left any for an Intake that has not started.
func (in *Intake) HasWork(ctx context.Context) (bool, error) {
	for _, d := range in.destinations {
		if d.at.OneWay() != nil {
			continue
		}
		if err := d.loadProgress(ctx); err != nil || d.progress.Load().Behind {
			return err == nil, err
		}
	}
	arrivals, err := in.planner.Store.Arrivals(ctx, in.planner.Name)
	return len(arrivals) > 0, err
}

// Start takes up the events that an earlier run stored.
func (in *Intake) Start(ctx context.Context) error {
	if len(in.destinations) == 0 {
		return nil
	}
	arrivals, err := in.planner.Store.Arrivals(ctx, in.planner.Name)
	if err != nil {
		return err
	}
	stored := map[string][]*event{}
	for _, arrival := range arrivals {
		e := &event{stored: true}
		if err := json.Unmarshal(arrival.Event, e); err != nil {
			return fmt.Errorf("reading the stored chat event %s: %w", arrival.ID, err)
		}
		stored[arrival.Destination] = append(stored[arrival.Destination], e)
	}
	// One for a destination that has gone stays stored, in case it comes back.
	for name, d := range in.destinations {
		if err := d.start(ctx, stored[name]); err != nil {
			return err
		}
	}
	return nil
}

func (d *destination) start(ctx context.Context, stored []*event) error {
	// History's cursor has passed the stored replies, so they must be in the queue before it is read.
	d.cursorMu.Lock()
	defer d.cursorMu.Unlock()
	if d.at.OneWay() != nil {
		return nil
	}
	err := d.loadProgress(ctx)
	if err == nil && d.room != nil {
		d.room.opened, err = d.room.bridge.Opened(ctx)
	}
	if err != nil {
		return err
	}
	d.working.Go(d.keepUp)
	// Stored events do not wait for the connection, and may follow missed ones.
	if len(stored) > 0 || d.progress.Load().Behind {
		d.fallBehind()
	}
	for _, e := range stored {
		d.resume(e)
	}
	d.flushBuffer()
	return nil
}

// spawn runs work in the background, unless the destination has stopped.
func (d *destination) spawn(work func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ctx.Err() == nil {
		d.working.Go(work)
	}
}

// Stop leaves what is unfinished in the store, for the next run.
func (in *Intake) Stop() {
	in.tasks.Lock()
	in.cancel()
	in.tasks.Unlock()
	for _, d := range in.destinations {
		// Work starts under this lock, so none starts after it has been taken here.
		d.mu.Lock()
		clear(d.behind)
		d.mu.Unlock()
	}
	in.working.Wait()
}

// Idle reports whether no event is waiting to be fetched or applied.
func (in *Intake) Idle() bool {
	for _, d := range in.destinations {
		d.mu.Lock()
		busy := len(d.queues) > 0 || d.survey != nil
		d.mu.Unlock()
		if busy {
			return false
		}
	}
	return true
}

// PostSettled implements outbox.Listener.
func (in *Intake) PostSettled(destination string) {
	d := in.destinations[destination]
	d.noteChannel(d.at.Place().Channel)
	d.flushBuffer()
	d.replaceDeleted(d.ctx)
}

// CardFound implements outbox.Listener.
func (in *Intake) CardFound(destination string, ref mess.Ref, adopt func() error) error {
	d := in.destinations[destination]
	// Every reply takes this lock, so none finds the card before it is marked.
	d.bufferMu.Lock()
	defer d.bufferMu.Unlock()
	defer d.markFound(ref)
	return adopt()
}

// CatchUp returns once all that people have written under a thread's cards has
// been applied.
func (in *Intake) CatchUp(ctx context.Context, r store.Record) error {
	for _, delivery := range r.Deliveries {
		if d := in.destinations[delivery.Destination]; d != nil && d.at.OneWay() == nil {
			if err := d.catchUpNow(ctx, r, delivery); err != nil {
				return err
			}
		}
	}
	return nil
}
