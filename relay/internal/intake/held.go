package intake

import (
	"context"
	"errors"
	"slices"
	"time"

	"messrelay/mess"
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
		return d.commit(d.ctx, store.Change{Settle: []string{d.arrivalID(e)}}) == nil
	})
}

// replaceDeleted acts on the deletions that were of our cards. One may overtake
// the answer to its post, so the others are kept until every post is settled.
func (d *desk) replaceDeleted(ctx context.Context) {
	d.heldMu.Lock()
	defer d.heldMu.Unlock()
	if len(d.deleted) == 0 {
		return
	}
	unsettled := d.outbox.Unsettled(d.at.Name)
	d.deleted = slices.DeleteFunc(d.deleted, func(id string) bool {
		r, err := d.ledger.Store.Find(ctx, d.ledger.Name, ledger.PostAlias(d.at.Name, id))
		if errors.Is(err, store.ErrNotFound) {
			return !unsettled
		}
		if err == nil {
			err = d.cardLost(ctx, r.Thread.Ref, id)
		}
		if err != nil {
			d.ledger.Log.Error("cannot replace a deleted card", "destination", d.at.Name, "error", err)
		}
		return true
	})
}

func (d *desk) cardLost(ctx context.Context, ref mess.Ref, postID string) error {
	_, err := d.ledger.Update(ctx, ref, func(r store.Record) (store.Record, error) {
		return ledger.CardLost(r, d.at.Name, postID, d.ledger.Now())
	})
	return err
}
