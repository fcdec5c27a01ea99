package mcp

import (
	"fmt"
	"sync/atomic"

	wire "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// Claude Code's preview of channels, by which a server starts a turn. It excludes
// protocol 2026-07-28, so current versions get no push. Nothing acknowledges a push,
// so one moves no cursor and marks nothing as read.
const (
	channelCapability = "claude/channel"
	channelMethod     = "notifications/claude/channel"
)

// pusher tells a client of answers that no call of its own is waiting for.
type pusher struct {
	// to is nil unless the transport can push.
	to *session
	// wanted is set once the client has shaken hands, which is how Claude Code takes channels.
	wanted atomic.Bool
	// pushed holds the last revision of each thread that was looked at.
	pushed map[mess.Ref]int
}

func (c *connection) pushes() bool {
	return c.pusher.to != nil && c.offers(config.DeliveryTools) && c.offers(config.MessTools)
}

func (c *connection) pushOption() server.ServerOption {
	if !c.pushes() {
		return func(*server.MCPServer) {}
	}
	c.pusher.pushed = map[mess.Ref]int{}
	return server.WithExperimental(map[string]any{channelCapability: struct{}{}})
}

// push names a thread of this connection's and its status. What people wrote stays
// out, because a push is not fenced. Only follow calls it.
func (c *connection) push(change requests.Change) {
	p := &c.pusher
	seen := c.cursor.furthest(change.Ref)
	since := max(seen, p.pushed[change.Ref])
	if !p.wanted.Load() || seen == 0 || change.Revision <= since || !isPlainToken(string(change.Ref)) {
		return
	}
	// A wait that takes no time brings only what is new.
	waited, err := ops.Wait.Call(c.life, c.Exchange, requests.Wait{Ref: string(change.Ref), Seen: map[mess.Ref]int{change.Ref: since}, Abridge: 1})
	if err != nil || len(waited.Threads) == 0 {
		return
	}
	view := waited.Threads[0]
	t := view.Thread
	p.pushed[t.Ref] = view.Revision
	if _, news := view.News(since); !news || t.Requestor != c.Agent || !isPlainToken(string(t.Standing())) {
		return
	}
	select {
	case p.to.notifications <- wire.JSONRPCNotification{JSONRPC: wire.JSONRPC_VERSION, Notification: wire.Notification{
		Method: channelMethod,
		Params: wire.NotificationParams{AdditionalFields: map[string]any{
			"content": fmt.Sprintf("%s has news, and is %s. Unless you have seen it, call mess_status with this ref.", t.Ref, string(t.Standing())),
			"meta":    map[string]string{"ref": string(t.Ref), "status": string(t.Standing())},
		}},
	}}:
	default: // A client that has stopped reading must not hold up the relay.
	}
}
