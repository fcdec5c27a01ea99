package api

import (
	"context"

	"messrelay/relay"
)

// erasure has the ref in its body, since a message's ref holds a slash.
type erasure struct {
	Ref string `json:"ref"`
}

func erase(c call) error {
	return answerBody(c, erasure{}, func(ctx context.Context, e erasure) (relay.Erased, error) { return c.session().Erase(ctx, e.Ref) })
}

// Erase removes the words and files of a message or a thread.
func (c *Client) Erase(ctx context.Context, ref string) (relay.Erased, error) {
	return postJSON[relay.Erased](ctx, c, c.path("erasures"), "", erasure{ref})
}
