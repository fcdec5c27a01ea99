package mcp

import (
	"context"

	wire "github.com/mark3labs/mcp-go/mcp"

	"messrelay/internal/plaintext"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

// maxListed bounds one thread among many.
const maxListed = 3 << 10

func (c *connection) status(ctx context.Context, args arguments) ([]wire.Content, error) {
	if args.ref() == "" {
		return c.listActive(ctx, args.word("cursor"))
	}
	view, err := ops.Read.Call(ctx, c.Exchange, requests.Lookup{Ref: args.ref()})
	if err != nil {
		return nil, err
	}
	f, t, cursor := c.newFence(), view.Thread, args.word("cursor")
	head := f.state(t)
	if cursor == "" {
		head = c.flagged(ctx, f.summary(view, maxHead), view)
		c.cursor.listed(ctx, view)
	}
	page, err := f.page(head, cursor, messages(t, t.Messages))
	return result(page), err
}

func (f fence) state(t mess.Thread) mess.Value {
	return mess.Map(field("ref", f.name(string(t.Ref))), field("status", f.name(string(t.Standing()))))
}

func (c *connection) flagged(ctx context.Context, summary mess.Value, v requests.View) mess.Value {
	return summary.With("hasUpdates", mess.Bool(v.Revision > c.cursor.at(ctx, v.Thread.Ref).listed))
}

func (c *connection) listActive(ctx context.Context, cursor string) ([]wire.Content, error) {
	f := c.newFence()
	for limit := maxRows; ; {
		page, err := ops.List.Call(ctx, c.Exchange, requests.Query{Set: store.Active, Notes: true, Cursor: cursor, Limit: limit})
		if err != nil {
			return nil, err
		}
		remarks := f.problemRemarks(page.Problems)
		rows := fill(roomBeside(mess.Texts(remarks...)), page.Threads, func(v requests.View) mess.Value {
			return c.flagged(ctx, f.summary(v, maxListed), v)
		})
		// Only the relay can make a cursor, so ask it for just the rows that fit.
		if len(rows) < len(page.Threads) && limit > 1 {
			limit = max(1, min(len(rows), limit-1))
			continue
		}
		for _, v := range page.Threads[:len(rows)] {
			c.cursor.listed(ctx, v)
		}
		if len(rows) == 0 {
			remarks = append(remarks, "No request is open or unread.")
		}
		if page.Next != "" {
			remarks = append(remarks, continuedRemark(page.Next))
		}
		return result(mess.List(rows...), remarks...), nil
	}
}

// problemRemarks says the relay's problems where a list has no key for them.
func (f fence) problemRemarks(problems []string) []string {
	if len(problems) == 0 {
		return nil
	}
	remarks := []string{f.opening(fromRelay)}
	for _, problem := range first(mess.Texts(problems...).Items(), maxProblems) {
		remarks = append(remarks, "problem: "+plaintext.Line(cut(problem.Scalar(), maxProblemBytes)))
	}
	return append(remarks, f.closing())
}
