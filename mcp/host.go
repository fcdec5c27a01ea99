package mcp

import (
	"context"

	wire "github.com/mark3labs/mcp-go/mcp"

	"messrelay/mess"
	"messrelay/relay/requests"
)

// Host knows the coding agent that has started the server.
type Host interface {
	// Workplace says where a call comes from, given the client's name for itself and the
	// conversation, if the call names one. It is zero for a client that is no known host.
	Workplace(client, conversation string) requests.Workplace
	// Shown is told after each call how much of each thread the conversation has seen.
	Shown(requests.Workplace, map[mess.Ref]int) error
}

func (c *connection) noteClient(info *wire.Implementation) {
	if info != nil {
		c.client.Store(&info.Name)
	}
}

func (c *connection) workplace(ctx context.Context) requests.Workplace {
	client := c.client.Load()
	if c.Host == nil || client == nil {
		return requests.Workplace{}
	}
	return c.Host.Workplace(*client, conversationOf(ctx))
}

// reportShown keeps the agent from being woken for what it has seen.
func (c *connection) reportShown(ctx context.Context) {
	if at := c.workplace(ctx); at.Conversation != "" {
		if err := c.Host.Shown(at, c.cursor.seen(ctx, "")); err != nil {
			c.Log.Warn("answers will not wake this conversation", "error", err)
		}
	}
}
