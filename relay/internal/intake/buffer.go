package intake

import (
	"context"
	"errors"
	"slices"
	"time"

	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// buffer keeps a reply until it is known whether it is to one of our cards.
func (d *destination) buffer(ctx context.Context, e *event) error {
	if err := d.store(ctx, e); err != nil {
		return err
	}
	d.resume(e)
	d.flushBuffer()
	return nil
}

// resume takes up an event that is in the store.
func (d *destination) resume(e *event) {
	if e.Deleted != "" {
		d.noteDeletion(e)
	}
	if e.Ref != "" {
		d.enqueue(e)
		return
	}
	d.bufferMu.Lock()
	defer d.bufferMu.Unlock()
	d.buffered = append(d.buffered, e)
}

// bufferTimeout bounds the wait in a channel where some post is always under way. A card that is
// found later still has its history read.
const bufferTimeout = 10 * time.Minute

// flushBuffer passes on the buffered replies that were to our cards, and drops
// those that cannot have been.
func (d *destination) flushBuffer() {
	d.bufferMu.Lock()
	defer d.bufferMu.Unlock()
	if len(d.buffered) == 0 {
		return
	}
	unsettled := d.outbox.Unsettled(d.at.Name)
	d.buffered = slices.DeleteFunc(d.buffered, func(e *event) bool {
		r, err := d.planner.Store.Find(d.ctx, d.planner.Name, planner.PostAlias(d.at.Name, e.Root))
		switch {
		case err == nil:
			e.Ref = r.Thread.Ref
			d.enqueue(e)
			return true
		case !errors.Is(err, store.ErrNotFound), unsettled && d.planner.Clock.Since(e.Sent) < bufferTimeout:
			return false
		}
		if e.stray != nil {
			d.answerStray(*e.stray)
		}
		return d.commit(d.ctx, store.Change{Settle: []string{d.arrivalID(e)}}) == nil
	})
}

// dropBuffered forgets a buffered reply that has been deleted.
func (d *destination) dropBuffered(ctx context.Context, replyID string) (err error) {
	d.bufferMu.Lock()
	defer d.bufferMu.Unlock()
	d.buffered = slices.DeleteFunc(d.buffered, func(e *event) bool {
		if e.ReplyID != replyID || err != nil {
			return false
		}
		err = d.commit(ctx, store.Change{Settle: []string{d.arrivalID(e)}})
		return err == nil
	})
	return err
}
