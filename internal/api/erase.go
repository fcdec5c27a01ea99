package api

import (
	"context"

	"messrelay/relay"
)

func erase(c call) error { return c.answer(c.session().Erase(c.Context(), c.PathValue("ref"))) }

// Erase removes the words and files of a message or a thread.
func (c *Client) Erase(ctx context.Context, ref string) (relay.Erased, error) {
	if ref == "" {
		return relay.Erased{}, errNoRef
	}
	return postJSON[relay.Erased](ctx, c, c.path("threads", ref, "erase"), "", struct{}{})
}
