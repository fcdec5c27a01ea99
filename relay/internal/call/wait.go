package call

import (
	"context"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/mess"
	"messrelay/relay/internal/feed"
	"messrelay/store"
)

// MaxWait is the longest that one Wait lasts.
const MaxWait = 12 * time.Hour

// Await calls look at once, after each change that concerns the caller, and a last time at
// the timeout, until it is done. With a ref, only that thread's changes count. concerns runs
// inside a commit's announcement, so it must be quick and leave the Call alone.
func (c *Call) Await(ctx context.Context, timeout time.Duration, ref mess.Ref, concerns func(store.Record) bool, look func() (done bool, err error)) error {
	timer := c.Timer(timeout)
	defer timer.Stop()
	changed := feed.NewSignal()
	defer c.Feed.Subscribe(c.Name, ref, func(r store.Record) {
		if concerns(r) {
			changed.Raise()
		}
	})()
	for timedOut := false; ; {
		done, err := look()
		if done || timedOut || err != nil {
			return err
		}
		if timedOut, err = c.Block(ctx, changed, nil, timer.Chan()); err != nil {
			return err
		}
	}
}

// Timer times a wait, of at most MaxWait.
func (c *Call) Timer(timeout time.Duration) clockwork.Timer {
	return c.Clock.NewTimer(min(max(timeout, 0), MaxWait))
}

// Block returns when a channel receives, or a reload has replaced the tenant; the Call then
// goes on with the new one. It fails if the caller, the tenant or the relay has gone.
func (c *Call) Block(ctx context.Context, changed, left <-chan struct{}, timeout <-chan time.Time) (timedOut bool, err error) {
	select {
	case <-changed:
	case <-left:
	case <-c.Replaced:
	case <-timeout:
		timedOut = true
	case <-c.Draining.Done():
		return false, ErrClosing
	case <-ctx.Done():
		return false, ctx.Err()
	}
	t, err := c.Current()
	if err == nil {
		c.Tenant = t
	}
	return timedOut, err
}

// Attend counts the caller's connection as alive until leave is called.
func (c *Call) Attend() (leave func()) {
	if c.Caller.Connection == "" {
		return func() {}
	}
	return c.Presence.Attend(c.Name, c.Caller.Connection)
}
