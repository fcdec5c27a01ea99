package intake

import (
	"context"
	"errors"
	"slices"
	"time"

	"messrelay/relay/internal/ledger"
	"messrelay/store"
)

// hold keeps a reply until it is known whether it is to one of our cards.
func (d *desk) hold(ctx context.Context, e *event) error {
	if err := d.store(ctx, e); err != nil {
		return err
	}
	d.resume(e)
	d.releaseHeld()
	return nil
}

// resume takes up an event that is in the store.
func (d *desk) resume(e *event) {
	if e.Deleted != "" {
		d.noteDeletion(e)
	}
	if e.Ref != "" {
		d.join(e)
		return
	}
	d.heldMu.Lock()
	defer d.heldMu.Unlock()
	d.held = append(d.held, e)
}

// longestHold bounds the wait in a channel that is never quiet. A card that is
// found later still has its history read.
const longestHold = 10 * time.Minute

// releaseHeld passes on the held replies that were to our cards, and drops
// those that cannot have been.
func (d *desk) releaseHeld() {
	d.heldMu.Lock()
	defer d.heldMu.Unlock()
	if len(d.held) == 0 {
		return
	}
	unsettled := d.outbox.Unsettled(d.at.Name)
	d.held = slices.DeleteFunc(d.held, func(e *event) bool {
		r, err := d.ledger.Store.Find(d.ctx, d.ledger.Name, ledger.PostAlias(d.at.Name, e.Root))
		switch {
		case err == nil:
			e.Ref = r.Thread.Ref
			d.join(e)
			return true
		case !errors.Is(err, store.ErrNotFound), unsettled && d.ledger.Clock.Since(e.Sent) < longestHold:
			return false
		}
		if e.stray != nil {
			d.answerStray(*e.stray)
		}
		return d.commit(d.ctx, store.Change{Settle: []string{d.arrivalID(e)}}) == nil
	})
}

// dropHeld forgets a held reply that has been deleted.
func (d *desk) dropHeld(ctx context.Context, replyID string) (err error) {
	d.heldMu.Lock()
	defer d.heldMu.Unlock()
	d.held = slices.DeleteFunc(d.held, func(e *event) bool {
		if e.ReplyID != replyID || err != nil {
			return false
		}
		err = d.commit(ctx, store.Change{Settle: []string{d.arrivalID(e)}})
		return err == nil
	})
	return err
}
