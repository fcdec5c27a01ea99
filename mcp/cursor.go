package mcp

import (
	"context"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	wire "github.com/mark3labs/mcp-go/mcp"

	"messrelay/mess"
	"messrelay/relay/requests"
)

// conversationKey holds the conversation that a call belongs to, for a client
// that serves several through one connection.
type conversationKey struct{}

func inConversation(ctx context.Context, meta *wire.Meta) context.Context {
	if meta == nil {
		return ctx
	}
	id, _ := meta.AdditionalFields["threadId"].(string)
	return context.WithValue(ctx, conversationKey{}, prefix(id, maxNameBytes))
}

func conversationOf(ctx context.Context) string {
	id, _ := ctx.Value(conversationKey{}).(string)
	return id
}

// maxConversations bounds a cursor. One that is forgotten is at worst shown a change again.
const maxConversations = 256

// cursor remembers how much of each thread each conversation has been shown.
type cursor struct {
	mu sync.Mutex
	// marks are by conversation.
	marks *simplelru.LRU[string, map[mess.Ref]mark]
}

func newCursor() *cursor {
	marks, _ := simplelru.NewLRU[string, map[mess.Ref]mark](maxConversations, nil) // It fails only without a size.
	return &cursor{marks: marks}
}

// mark holds revisions of one thread.
type mark struct {
	// seen is the last that the agent knows of. Waits return past it.
	seen int
	// listed is the last that mess_status showed, which its hasUpdates goes by.
	listed int
}

func (c *cursor) at(ctx context.Context, ref mess.Ref) mark {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.of(ctx)[ref]
}

// furthest is the last revision that any conversation has seen.
func (c *cursor) furthest(ref mess.Ref) (revision int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, marks := range c.marks.Values() {
		revision = max(revision, marks[ref].seen)
	}
	return revision
}

// seen returns what a wait on ref needs. Only the relay can tell which thread a
// short name means, so that gets every mark.
func (c *cursor) seen(ctx context.Context, ref string) map[mess.Ref]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	marks := c.of(ctx)
	if m, known := marks[mess.Ref(ref)]; known {
		return map[mess.Ref]int{mess.Ref(ref): m.seen}
	}
	all := make(map[mess.Ref]int, len(marks))
	for ref, m := range marks {
		all[ref] = m.seen
	}
	return all
}

func (c *cursor) shown(ctx context.Context, v requests.View) {
	c.advance(ctx, v.Thread.Ref, mark{seen: v.Revision})
}

func (c *cursor) listed(ctx context.Context, v requests.View) {
	c.advance(ctx, v.Thread.Ref, mark{seen: v.Revision, listed: v.Revision})
}

// sent steps over the agent's own message, unless that would hide someone else's.
func (c *cursor) sent(ctx context.Context, s requests.Sent) {
	if c.at(ctx, s.Thread.Ref).seen == s.Before {
		c.shown(ctx, s.View)
	}
}

func (c *cursor) advance(ctx context.Context, ref mess.Ref, to mark) {
	if ctx.Err() != nil {
		return // The result of a cancelled call reaches nobody.
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	marks := c.of(ctx)
	marks[ref] = mark{max(marks[ref].seen, to.seen), max(marks[ref].listed, to.listed)}
}

func (c *cursor) of(ctx context.Context) map[mess.Ref]mark {
	marks, known := c.marks.Get(conversationOf(ctx))
	if !known {
		marks = map[mess.Ref]mark{}
		c.marks.Add(conversationOf(ctx), marks)
	}
	return marks
}
