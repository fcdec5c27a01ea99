package mcp

import (
	"context"
	"time"

	wire "github.com/mark3labs/mcp-go/mcp"

	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

const (
	// defaultWait ends before the minute after which many clients drop a call.
	defaultWait = 50 * time.Second
	// maxAlone bounds a thread that has a result to itself.
	maxAlone = maxBody - 1<<10
)

func (c *connection) wait(ctx context.Context, args arguments) ([]wire.Content, error) {
	timeout, err := args.duration("timeout", defaultWait, relay.MaxWait)
	if err != nil {
		return nil, err
	}
	started := c.Clock.Now()
	waited, err := c.await(ctx, requests.Wait{Ref: args.ref(), Timeout: timeout})
	if err != nil {
		return nil, err
	}

	f := c.newFence()
	rows := fill(roomBeside(mess.Value{}), waited.Threads, func(v requests.View) mess.Value {
		news := v.Revision > max(1, c.cursor.at(ctx, v.Thread.Ref).seen)
		return f.summary(v, max(maxListed, maxAlone/len(waited.Threads))).With("hasUpdates", mess.Bool(news))
	})
	for _, v := range waited.Threads[:len(rows)] {
		c.cursor.shown(ctx, v)
	}

	shown := mess.Map(field("updated", mess.List(rows...)))
	if waited.TimedOut {
		shown = mess.Map(field("updated", mess.List()))
		if len(rows) > 0 {
			shown = shown.With("current", rows[0])
		}
	}
	shown = extend(shown, c.timing(started, waited)...)
	switch {
	case waited.TimedOut:
		shown = shown.With("message", mess.Text("Nothing new yet. Call mess_wait again, or do other work first; no answer gets lost."))
	case len(rows) < len(waited.Threads) || len(rows) == maxRows:
		shown = shown.With("more", mess.Text("Not every change may have fitted. Call mess_wait again for the rest."))
	}
	return result(shown), nil
}

func (c *connection) await(ctx context.Context, w requests.Wait) (requests.Waited, error) {
	ctx, cancel := c.whileAlive(ctx)
	defer cancel()
	w.Seen, w.Abridge = c.cursor.seen(ctx, w.Ref), summaryEntries
	return ops.Wait.Call(ctx, c.Exchange, w)
}

// whileAlive returns a context that also ends when the caller has gone.
func (c *connection) whileAlive(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(c.life, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

func (c *connection) timing(started time.Time, waited requests.Waited) []mess.Field {
	return []mess.Field{
		field("waited", mess.Int(int64(c.Clock.Since(started).Round(time.Second)/time.Second))),
		field("timedOut", mess.Bool(waited.TimedOut)),
	}
}
