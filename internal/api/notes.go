package api

import (
	"context"
	"net/http"

	"messrelay/relay"
)

var (
	_ relay.Notifier   = (*Client)(nil)
	_ relay.Dispatcher = (*Client)(nil)
)

func notify(c call) error {
	return answerBody(c, relay.Note{Key: c.key}, c.session().Notify)
}

func dispatches(c call) error {
	return c.answer(c.session().Dispatches(c.Context(), c.PathValue("ref")))
}

func settle(c call) error {
	return answerBody(c, relay.Settlement{Ref: c.PathValue("ref"), Key: c.key}, c.session().Settle)
}

// Notify implements relay.Notifier.
func (c *Client) Notify(ctx context.Context, n relay.Note) (relay.Sent, error) {
	return postJSON[relay.Sent](ctx, c, c.path("notes"), n.Key, n)
}

// Dispatches implements relay.Dispatcher.
func (c *Client) Dispatches(ctx context.Context, ref string) (relay.Dispatches, error) {
	path := c.path("deliveries")
	if ref != "" {
		path = c.path("threads", ref, "deliveries")
	}
	return fetch[relay.Dispatches](ctx, c, request{method: http.MethodGet, path: path})
}

// Settle implements relay.Dispatcher.
func (c *Client) Settle(ctx context.Context, s relay.Settlement) (relay.Dispatch, error) {
	if s.Ref == "" {
		return relay.Dispatch{}, errNoRef
	}
	return postJSON[relay.Dispatch](ctx, c, c.path("threads", s.Ref, "deliveries"), s.Key, s)
}
