package intake

import (
	"context"
	"errors"
	"slices"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// replaceDeleted acts on the deletions that were of our cards. One may overtake
// the answer to its post, so the others are kept until every post is settled.
func (d *destination) replaceDeleted(ctx context.Context) {
	d.bufferMu.Lock()
	defer d.bufferMu.Unlock()
	if len(d.deleted) == 0 {
		return
	}
	unsettled := d.outbox.Unsettled(d.at.Name)
	d.deleted = slices.DeleteFunc(d.deleted, func(id string) bool {
		r, err := d.planner.Store.Find(ctx, d.planner.Name, planner.PostAlias(d.at.Name, id))
		if errors.Is(err, store.ErrNotFound) {
			return !unsettled
		}
		if err == nil {
			err = d.cardLost(ctx, r.Thread.Ref, id)
		}
		if err != nil {
			d.planner.Log.Error("cannot replace a deleted card", "destination", d.at.Name, "error", err)
		}
		return true
	})
}

func (d *destination) cardLost(ctx context.Context, ref mess.Ref, postID string) error {
	_, err := d.planner.Update(ctx, ref, func(r store.Record) (store.Record, error) {
		return planner.CardLost(r, d.at.Name, postID, d.planner.Now())
	})
	return err
}

// checkCards looks at the open cards after a gap, for thumbs and for those that have gone.
func (d *destination) checkCards(s *survey) error {
	open, err := d.openRecords(d.ctx)
	if err != nil {
		return err
	}
	byChannel := map[string][]store.Record{}
	for _, r := range open {
		if !s.thumbsRead {
			if err := d.fetchThumbs(d.background, r); err != nil {
				return err
			}
		}
		if delivery, _ := planner.DeliveryTo(r, d.at.Name); delivery.Post.ID != "" {
			byChannel[delivery.Post.Channel] = append(byChannel[delivery.Post.Channel], r)
		}
	}
	s.thumbsRead = true
	for channel, records := range byChannel {
		if err := d.checkCardsIn(channel, records); err != nil {
			return err
		}
	}
	return nil
}

// checkCardsIn takes records newest first.
func (d *destination) checkCardsIn(channel string, open []store.Record) error {
	oldest := open[len(open)-1].Thread.Created
	found, err := channels.HistoryOf(d.at.Link.Platform).FindCards(d.background, channel, oldest.Add(-time.Minute))
	abandoned := err != nil && channels.Classify(err).Kind == channels.Broken && d.hasMovedFrom(channel)
	if err != nil && !abandoned {
		return ifMendable(err)
	}
	for _, r := range open {
		switch was, _ := planner.DeliveryTo(r, d.at.Name); {
		case abandoned:
			err = d.cardLost(d.ctx, r.Thread.Ref, was.Post.ID)
		case !slices.ContainsFunc(found, func(f channels.Found) bool { return f.Post.ID == was.Post.ID }):
			// Absence from history proves nothing, but an edit finds out.
			_, err = d.planner.Update(d.ctx, r.Thread.Ref, func(r store.Record) (store.Record, error) {
				delivery, _ := planner.DeliveryTo(r, d.at.Name)
				if delivery.Post.ID != was.Post.ID {
					return r, planner.ErrUnchanged
				}
				delivery.Shown = ""
				planner.Queue(&delivery, d.planner.Now())
				return planner.WithDelivery(r, delivery), nil
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// hasMovedFrom reports whether the destination now works in another channel. Its cards
// follow only if the bot is shut out of the old one, where nobody could answer them.
func (d *destination) hasMovedFrom(channel string) bool {
	const checkTimeout = 5 * time.Second
	ctx, cancel := context.WithTimeout(d.ctx, checkTimeout)
	defer cancel()
	d.at.AwaitCheck(ctx)
	current := d.at.Place().Channel
	return current != "" && current != channel && d.at.Problem() == ""
}

// ifMendable drops the error of a check that is not worth trying again.
func ifMendable(err error) error {
	if channels.MayMend(err) {
		return err
	}
	return nil
}
