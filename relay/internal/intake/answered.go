package intake

import (
	"context"
	"errors"
	"slices"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// isSure reports whether a message that only follows a card can be taken to answer it. It
// cannot if anything else waits in that chat, and consent is never guessed.
func (d *destination) isSure(ctx context.Context, r store.Record, id string, sameChat []*destination) (bool, error) {
	if delivery, _ := planner.DeliveryTo(r, d.at.Name); slices.Contains(delivery.Heard, id) {
		return true, nil // It has come again.
	}
	if r.Thread.Prompt().NeedsAllowing() || r.Thread.Request().Approvals > 0 || d.at.ForApprovals() {
		return false, nil
	}
	for _, other := range sameChat {
		records, err := other.listening(ctx)
		if err != nil || slices.ContainsFunc(other.withCard(records), func(rival store.Record) bool {
			same := other.planner == d.planner && rival.Thread.Ref == r.Thread.Ref
			return !same && waitsForPerson(rival.Thread) && rival.Thread.Prompt() != mess.WaitingPrompt
		}) {
			return false, err
		}
	}
	return true, nil
}

// findHeard returns where a message went when it was first heard, if anywhere.
func findHeard(ctx context.Context, destinations []*destination, id string) (*destination, store.Record, error) {
	for _, d := range destinations {
		// Search the queues before the store: a reply that leaves its queue meanwhile is then stored.
		if ref := d.queueWith(id); ref != "" {
			if r, err := d.planner.Store.Get(ctx, d.planner.Name, ref); !errors.Is(err, store.ErrNotFound) {
				return d, r, err
			}
		}
	}
	return find(ctx, destinations, planner.ReplyAlias, id)
}

// findAnswered returns the record that a reply is for, and the destination of its card.
func findAnswered(ctx context.Context, destinations []*destination, reply channels.Reply) (*destination, store.Record, error) {
	if !reply.Edited.IsZero() && (reply.Root == "" || reply.Implied) {
		return findHeard(ctx, destinations, reply.ID)
	}
	d, r, err := find(ctx, destinations, planner.PostAlias, reply.Root)
	if d == nil && reply.Card != "" {
		if d, r, err = find(ctx, destinations, planner.CardAlias, reply.Card); d != nil && err == nil {
			d.place(ctx, r, reply.Card, reply.Root)
		}
	}
	return d, r, err
}
