package intake

import (
	"context"
	"slices"

	"messrelay/channels"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

func (d *destination) hear(ctx context.Context, r store.Record, reply channels.Reply) error {
	e := fromReply(reply, r.Thread.Ref, d.planner.Now())
	if delivery, _ := planner.DeliveryTo(r, d.at.Name); slices.Contains(delivery.Heard, e.ID) {
		return nil
	}
	if d.surveying() != nil {
		// The survey may not have come to this thread yet.
		d.markChanged(e.Ref, waitsForPerson(r.Thread))
	}
	// An earlier reply to this card may still be buffered.
	d.flushBuffer()
	err := d.accept(ctx, e)
	if err == nil {
		d.heardLive(e.Sent)
	}
	return err
}

// accept returns once an event has been applied, or stored to be.
func (d *destination) accept(ctx context.Context, e *event) error {
	if len(e.Files) == 0 && d.isClear(e.Ref) {
		if allowed, err := d.allowsNow(ctx, e.who()); err == nil {
			return d.apply(ctx, e, allowed, downloads{})
		}
	}
	if err := d.store(ctx, e); err != nil {
		return err
	}
	d.enqueue(e)
	return nil
}

func (d *destination) store(ctx context.Context, e *event) error {
	e.stored = true
	return d.commit(ctx, store.Change{Arrive: d.arrivals(e)})
}

func (d *destination) commit(ctx context.Context, change store.Change) error {
	_, err := d.planner.Store.Commit(ctx, d.planner.Name, change.Write())
	return err
}
