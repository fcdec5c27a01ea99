package launch

import (
	"context"

	"messrelay/internal/api"
	"messrelay/relay"
)

// CancelAll withdraws an agent's open requests and unsent notes.
func (e *Exchange) CancelAll(ctx context.Context, what relay.Cancellation) (relay.Cancelled, error) {
	return call(ctx, e, func(c *api.Client) (relay.Cancelled, error) { return c.CancelAll(ctx, what) })
}
