package console

import (
	"net/http"

	"messrelay/relay/deliveries"
	"messrelay/relay/ops"
)

type deliveriesPage struct {
	deliveries.Dispatches
	// Tried is a settlement that was refused, with its Problem.
	Tried   deliveries.Settlement
	Problem string
}

func (v visit) showDeliveries() error { return v.deliveries(http.StatusOK, deliveriesPage{}) }

func (v visit) deliveries(status int, page deliveriesPage) (err error) {
	if page.Dispatches, err = ops.Undelivered.Call(v.Context(), v.relay, deliveries.Lookup{}); err != nil {
		return err
	}
	return v.render(status, "deliveries", page)
}

func (v visit) settle() error {
	how := deliveries.Settlement{Ref: v.typed("ref"), Destination: v.typed("destination"), As: deliveries.Remedy(v.typed("as"))}
	notice := "The card is on its way again."
	if how.As == deliveries.Arrived {
		how.Link, notice = v.typed("link"), "The card counts as delivered."
	}
	if _, err := ops.Settle.Call(v.Context(), v.relay, how); err != nil {
		status, problem := v.Explain(err)
		return v.deliveries(status, deliveriesPage{Tried: how, Problem: problem})
	}
	return v.done("/deliveries", notice)
}
