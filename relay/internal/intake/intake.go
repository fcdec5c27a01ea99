// Package intake turns what people do in chat into MESS messages: each event
// once, in the order of its thread, and none lost.
//
// The Switchboard finds the desk of an event's destination, which returns only once
// the event is stored (accept.go, click.go). One that can be applied at once is
// (apply.go). Any other joins its thread's line (line.go), behind replies that were
// missed and files that are downloading (download.go). One that overtakes the answer
// to our own post waits for it (held.go).
//
// After a gap in the connection (gap.go, progress.go), the platform is asked what changed
// (survey.go), those threads are read (catchup.go), and the open cards are checked (lostcards.go).
package intake

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/feed"
	"messrelay/relay/internal/ledger"
	"messrelay/relay/internal/outbox"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
)

// Intake takes in one tenant's chat events.
type Intake struct {
	ledger  *ledger.Ledger
	desks   map[string]*desk
	cancel  context.CancelFunc
	working sync.WaitGroup
}

// desk takes in the events of one destination.
type desk struct {
	ctx     context.Context
	ledger  *ledger.Ledger
	outbox  *outbox.Outbox
	at      *tenant.Destination
	working *sync.WaitGroup
	// room is nil unless the destination is bridged to one.
	room *room

	mu    sync.Mutex
	lines map[mess.Ref]*line
	// behind holds the threads that may have missed something, and gaps numbers their lags.
	behind map[mess.Ref]lag
	gaps   int
	gap    feed.Signal
	// survey is set from a gap until all that it hid has been fetched.
	survey *survey
	// delayed is set while the platform keeps that waiting.
	delayed   atomic.Bool
	deletions []deletion
	// unlisted is set if the store could not say which threads are behind.
	unlisted atomic.Bool
	// readAgain is when history may next be read.
	readAgain time.Time

	progress atomic.Pointer[progress]
	// progressMu is held while it is changed.
	progressMu sync.Mutex

	// cursorMu keeps a history's cursor from being read before the replies that
	// it has passed are in their line.
	cursorMu sync.Mutex

	heldMu sync.Mutex
	// held are replies to posts that may yet turn out to be our cards.
	held []*event
	// deleted are the IDs of posts that have gone, and may likewise.
	deleted []string
}

// New makes an Intake that does nothing until it is started.
func New(l *ledger.Ledger, o *outbox.Outbox) *Intake {
	ctx, cancel := context.WithCancel(l.Tenure())
	in := &Intake{ledger: l, desks: map[string]*desk{}, cancel: cancel}
	for name, destination := range l.Destinations {
		in.desks[name] = &desk{
			ctx: ctx, ledger: l, outbox: o, at: destination, working: &in.working,
			lines: map[mess.Ref]*line{}, behind: map[mess.Ref]lag{}, gap: feed.NewSignal(),
		}
		in.desks[name].progress.Store(&progress{})
		in.desks[name].room = newRoom(in.desks[name])
	}
	return in
}

// Start takes up the events that an earlier run stored.
func (in *Intake) Start(ctx context.Context) error {
	if len(in.desks) == 0 {
		return nil
	}
	arrivals, err := in.ledger.Store.Arrivals(ctx, in.ledger.Name)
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
	for name, d := range in.desks {
		if err := d.start(ctx, stored[name]); err != nil {
			return err
		}
	}
	return nil
}

func (d *desk) start(ctx context.Context, stored []*event) error {
	// History's cursor has passed the stored replies, so they must be in line before it is read.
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
	if d.at.Link.Status().Online || len(stored) > 0 {
		d.fallBehind()
	}
	for _, e := range stored {
		d.resume(e)
	}
	d.releaseHeld()
	return nil
}

// spawn runs work in the background, unless the desk has stopped.
func (d *desk) spawn(work func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ctx.Err() == nil {
		d.working.Go(work)
	}
}

// Stop leaves what is unfinished in the store, for the next run.
func (in *Intake) Stop() {
	in.cancel()
	for _, d := range in.desks {
		// Whoever holds the lock has finished starting work once it is free.
		d.mu.Lock()
		clear(d.behind)
		d.mu.Unlock()
	}
	in.working.Wait()
}

// Idle reports whether no event is waiting to be fetched or applied.
func (in *Intake) Idle() bool {
	for _, d := range in.desks {
		d.mu.Lock()
		busy := len(d.lines) > 0 || d.survey != nil
		d.mu.Unlock()
		if busy {
			return false
		}
	}
	return true
}

// PostSettled implements outbox.Listener.
func (in *Intake) PostSettled(destination string) {
	d := in.desks[destination]
	d.noteChannel(d.at.Place().Channel)
	d.releaseHeld()
	d.replaceDeleted(d.ctx)
}

// CardFound implements outbox.Listener.
func (in *Intake) CardFound(destination string, ref mess.Ref, adopt func() error) error {
	d := in.desks[destination]
	// Every reply takes this lock, so none finds the card before it is marked.
	d.heldMu.Lock()
	defer d.heldMu.Unlock()
	defer d.markChanged(ref, true)
	return adopt()
}

// CatchUp returns once all that people have written under a thread's cards has
// been applied.
func (in *Intake) CatchUp(ctx context.Context, r store.Record) error {
	for _, delivery := range r.Deliveries {
		if d := in.desks[delivery.Destination]; d != nil && d.at.OneWay() == nil {
			if err := d.catchUpNow(ctx, r.Thread.Ref, delivery); err != nil {
				return err
			}
		}
	}
	return nil
}
