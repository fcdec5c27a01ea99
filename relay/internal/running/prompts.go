package running

import (
	"context"
	"errors"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/feed"
	"messrelay/store"
)

const (
	promptCheck = 500 * time.Millisecond
	// hookGrace lets a hook mend a broken connection. After a start it gets restartGrace,
	// which is longer than its pauses between tries.
	hookGrace    = 1500 * time.Millisecond
	restartGrace = 7 * time.Second
)

// AttendPrompt counts a prompt's hook as waiting until leave is called.
func (t *Tenant) AttendPrompt(ref mess.Ref) (leave func()) {
	return t.Presence.Attend(t.Name, string(ref))
}

// withdrawAbandoned withdraws each prompt whose hook no longer waits, until ctx ends. A hook
// that is killed can say nothing, but its connection closes.
func (t *Tenant) withdrawAbandoned(ctx context.Context) {
	opened := feed.NewSignal()
	defer t.Feed.Subscribe(t.Name, "", func(r store.Record) {
		if r.Kind == store.Prompt {
			opened.Raise()
		}
	})()
	deadlines := map[mess.Ref]time.Time{}
	for grace := restartGrace; ctx.Err() == nil; grace = hookGrace {
		var err error
		if deadlines, err = t.checkHooks(ctx, deadlines, grace); err != nil && ctx.Err() == nil {
			t.Log.Error("cannot withdraw an abandoned prompt", "error", err)
		}
		var again <-chan time.Time
		if len(deadlines) > 0 || err != nil {
			again = t.Clock.After(promptCheck)
		}
		select {
		case <-ctx.Done():
		case <-opened:
		case <-again:
		}
	}
}

// checkHooks takes and returns, for each open prompt, the time by which its hook must be seen again.
func (t *Tenant) checkHooks(ctx context.Context, last map[mess.Ref]time.Time, grace time.Duration) (map[mess.Ref]time.Time, error) {
	open, _, err := t.Store.List(ctx, t.Name, store.Query{Kind: store.Prompt, Set: store.Open})
	if err != nil {
		return last, err
	}
	next, now := map[mess.Ref]time.Time{}, t.Clock.Now()
	for _, r := range open {
		ref := r.Thread.Ref
		if next[ref] = last[ref]; next[ref].IsZero() || t.Presence.Alive(t.Name, string(ref)) {
			next[ref] = now.Add(grace)
		} else if now.After(next[ref]) {
			_, failed := t.WithdrawPrompt(ctx, ref)
			err = errors.Join(err, failed)
		}
	}
	return next, err
}
