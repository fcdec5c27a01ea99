package launch

import (
	"context"

	"messrelay/internal/api"
	"messrelay/relay"
)

// Erase removes the words and files of a message or a thread. It needs Options.Owner.
func (e *Exchange) Erase(ctx context.Context, ref string) (relay.Erased, error) {
	return call(ctx, e, func(c *api.Client) (relay.Erased, error) { return c.Erase(ctx, ref) })
}
