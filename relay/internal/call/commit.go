package call

import (
	"context"
	"errors"
	"strconv"

	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// Journalled is auth.Service.Journalled for the caller.
func (c *Call) Journalled(action string, w store.Write, targets ...string) store.Write {
	return c.Auth.Journalled(c.Caller, action, w, targets...)
}

// Once makes a write happen one time for each idempotency key that the caller gives. The
// scope keeps one operation's keys apart from another's.
func (c *Call) Once(scope, key string, w store.Write) store.Write {
	if key != "" {
		w.Key, w.KeyExpires = scope+":"+strconv.Quote(c.Caller.Actor.ID)+key, c.Now().Add(planner.KeyLife)
	}
	return w
}

var errNewKey = errors.New("the key has not been used")

// FirstCommit returns the commit that was made under a key. It fails if there was none.
func (c *Call) FirstCommit(ctx context.Context, scope, key string) (store.Committed, error) {
	nothing := store.Write{Decide: func(store.Snapshot) (store.Change, error) { return store.Change{}, errNewKey }}
	return c.Store.Commit(ctx, c.Name, c.Once(scope, key, nothing))
}

// Stored returns a record as a commit left it.
func (c *Call) Stored(ctx context.Context, committed store.Committed, ref mess.Ref) (store.Record, error) {
	for _, r := range committed.Records {
		if r.Thread.Ref == ref {
			return r, nil
		}
	}
	return c.Store.Get(ctx, c.Name, ref)
}

// Written returns the record that a commit was about. name finds it if the commit does not say.
func (c *Call) Written(ctx context.Context, committed store.Committed, ref mess.Ref, name string) (store.Record, error) {
	if ref != "" {
		return c.Stored(ctx, committed, ref)
	}
	return c.FindSent(ctx, name)
}
