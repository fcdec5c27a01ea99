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

// checkCards finds the open cards that were deleted, or left behind in a channel
// that is no longer the destination, while we were not listening.
func (d *desk) checkCards() {
	open, err := d.openRecords(d.ctx)
	if err != nil || len(open) == 0 {
		return
	}
	if d.at.IsChannel() {
		patience, cancel := context.WithTimeout(d.ctx, historyPatience)
		d.at.AwaitCheck(patience)
		cancel()
	}
	channel := d.at.Place().Channel
	if channel == "" {
		return
	}
	oldest := open[len(open)-1].Thread.Created
	found, err := d.at.Link.Platform.FindCards(d.ctx, channel, oldest.Add(-time.Minute))
	if err != nil {
		return
	}
	standing := map[string]bool{}
	for _, f := range found {
		standing[f.Post.ID] = true
	}
	for _, r := range open {
		switch was, _ := ledger.DeliveryTo(r, d.at.Name); {
		case was.Post.ID == "" || standing[was.Post.ID]:
		case was.Post.Channel != channel:
			err = d.cardLost(d.ctx, r.Thread.Ref, was.Post.ID)
		default:
			// Absence from history proves nothing, but an edit finds out.
			_, err = d.ledger.Update(d.ctx, r.Thread.Ref, func(r store.Record) (store.Record, error) {
				delivery, _ := ledger.DeliveryTo(r, d.at.Name)
				if delivery.Post.ID != was.Post.ID {
					return r, ledger.ErrUnchanged
				}
				delivery.Shown = ""
				ledger.Queue(&delivery, d.ledger.Now())
				return ledger.WithDelivery(r, delivery), nil
			})
		}
		if err != nil {
			return
		}
	}
}
