package intake

import (
	"context"

	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// place takes a click or a reply as proof of where an unconfirmed card stands. They count
// even if that fails.
func (d *destination) place(ctx context.Context, r store.Record, key, message string) {
	unconfirmed := func(r store.Record) (store.Delivery, bool) {
		delivery, _ := planner.DeliveryTo(r, d.at.Name)
		return delivery, delivery.Key == key && (delivery.Unplaced() || delivery.Sending && delivery.Post.ID == "")
	}
	if _, is := unconfirmed(r); !is || message == "" {
		return
	}
	lookup, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	post, err := d.at.Locate(lookup, message)
	if err == nil {
		_, err = d.planner.Update(ctx, r.Thread.Ref, func(r store.Record) (store.Record, error) {
			if delivery, is := unconfirmed(r); is {
				return planner.Placed(r, delivery, post, d.planner.Now()), nil
			}
			return r, planner.ErrUnchanged
		})
	}
	if err != nil {
		d.planner.Log.Warn("cannot tell where a card stands", "ref", r.Thread.Ref, "destination", d.at.Name, "problem", err)
	}
}
