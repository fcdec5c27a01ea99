package api

import (
	"context"

	"messrelay/relay"
)

func cancelAll(c call) error { return answerBody(c, relay.Cancellation{}, c.session().CancelAll) }

// CancelAll withdraws an agent's open requests and unsent notes.
func (c *Client) CancelAll(ctx context.Context, what relay.Cancellation) (relay.Cancelled, error) {
	return postJSON[relay.Cancelled](ctx, c, c.path("cancel"), "", what)
}
