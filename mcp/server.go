// Package mcp offers the relay's operations to an agent, as the tools and resources
// of the Model Context Protocol.
//
// Every result is YAML of bounded size, in which whatever the agent did not
// write itself is cleaned and fenced (fence.go).
//
// Tools are declared in the tools_*.go files, and grouped in toolsets.go. They build
// their results from values.go and paging.go. The transports are stdio.go, with
// lines.go and session.go, and the http*.go files, with keepalive.go.
package mcp

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"
	wire "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"messrelay/config"
	"messrelay/internal/notify"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

// Options describe one agent's connection. Only Exchange is required.
type Options struct {
	Exchange ops.Conn
	// Version is the server's, as clients are told it.
	Version string
	// Agent is the name under which Exchange acts. Only its words go unfenced.
	Agent string
	// Host is nil unless the server runs beside its client.
	Host Host
	// Toolsets are the default ones unless given.
	Toolsets []config.Toolset
	// PublicURL is empty unless the agent comes from afar with an issued token, and has a way back.
	PublicURL string
	// Notes holds the client's rules for the send tool.
	Notes notify.Format
	// ReadOnly offers only the tools that read.
	ReadOnly bool
	// SaveDir takes the attachments that no result can carry. Without one they
	// are only described.
	SaveDir string
	// Sandbox is nil unless the server runs beside its client. Without one, no path is read.
	Sandbox *Sandbox
	Clock   clockwork.Clock
	Log     *slog.Logger
}

// connection is all that is kept for one caller. It knows no transport.
type connection struct {
	Options
	cursor        *cursor
	subscriptions subscriptions
	pusher        pusher
	// client is what the MCP client calls itself.
	client atomic.Pointer[string]
	// handles is set where the connection may be that of several clients.
	handles *handles
	// life ends when the caller has gone, and every wait with it.
	life context.Context
}

func newConnection(life context.Context, o Options) *connection {
	if o.Clock == nil {
		o.Clock = clockwork.NewRealClock()
	}
	if o.Log == nil {
		o.Log = slog.New(slog.DiscardHandler)
	}
	return &connection{Options: o, life: life, cursor: newCursor()}
}

func (c *connection) server(more ...server.ServerOption) *server.MCPServer {
	sets, hooks := c.toolsets(), c.subscriptionHooks()
	hooks.AddAfterInitialize(func(_ context.Context, _ any, r *wire.InitializeRequest, _ *wire.InitializeResult) {
		c.noteClient(&r.Params.ClientInfo)
		c.pusher.wanted.Store(c.pushes())
	})
	s := server.NewMCPServer("mess-relay", c.Version, append(more,
		server.WithInstructions(instructionsOf(sets)),
		server.WithToolCapabilities(false),
		server.WithResourceCapabilities(true, false),
		server.WithHooks(hooks),
		c.pushOption(),
		server.WithToolFilter(c.offered),
	)...)
	for _, set := range sets {
		for _, t := range set.tools {
			s.AddTool(t.definition(), c.handler(t))
		}
	}
	c.addResources(s)
	return s
}

// offered leaves the tools that write out of a read-only caller's list.
func (c *connection) offered(_ context.Context, tools []wire.Tool) []wire.Tool {
	return slices.DeleteFunc(slices.Clone(tools), func(t wire.Tool) bool { return c.ReadOnly && !*t.Annotations.ReadOnlyHint })
}

// follow feeds the subscriptions, and shows the relay that the connection is alive.
func (c *connection) follow() {
	var from store.Seq
	for pause := time.Second; ; pause = min(2*pause, time.Minute) {
		err := c.stream(c.life, &from, func(change requests.Change) {
			c.subscriptions.announce(change)
			c.push(change)
		})
		if c.life.Err() != nil {
			return
		}
		c.Log.Warn("cannot follow the relay's changes", "error", err, "retry_in", pause)
		select {
		case <-c.life.Done():
			return
		case <-c.Clock.After(pause):
		}
	}
}

// stream follows the relay from a position, which it moves on. Without one, it looks up
// what has become of the subscriptions that were made before it.
func (c *connection) stream(ctx context.Context, from *store.Seq, changed func(requests.Change)) error {
	_, err := ops.Follow.Call(ctx, c.Exchange, requests.Following{From: *from, Changed: changed, Reached: func(next store.Seq) {
		if *from == 0 {
			c.reviewSubscriptions(ctx)
		}
		*from = next
	}})
	return err
}
