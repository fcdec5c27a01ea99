//go:build linux

package soak

import (
	"context"
	"slices"

	"messrelay/internal/api"
	"messrelay/internal/testing/sim/telegramsim"
	"messrelay/mess"
	"messrelay/relay/deliveries"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

// lacksHistory reports whether the relay cannot find out what became of a post. A card
// is then uncertain, and a remark is sent again.
func (t *tenant) lacksHistory() bool {
	_, is := t.chat.(*telegramsim.Server)
	return is
}

// settleUncertain looks in the chat for a request's uncertain card, as an admin is told to.
func (t *tenant) settleUncertain(ctx context.Context, request mark, ref mess.Ref) {
	if !t.lacksHistory() {
		return
	}
	// A failure leaves the card uncertain, which the checker finds.
	_, _ = call(ctx, t.fleet, t.admin(), func(c *api.Client) (none deliveries.Dispatch, _ error) {
		view, err := ops.Get.Call(ctx, c, requests.Lookup{Ref: string(ref)})
		if !slices.ContainsFunc(view.Deliveries, func(d requests.Delivery) bool { return d.State == store.Uncertain }) {
			return none, err
		}
		how := deliveries.Settlement{Ref: string(ref), As: deliveries.Missing}
		if card, stands := t.seen(request); stands {
			how.As, how.Link = deliveries.Arrived, card.ID
		}
		return ops.Settle.Call(ctx, c, how)
	})
}
