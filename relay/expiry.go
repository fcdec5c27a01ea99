package relay

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/office"
	"messrelay/store"
)

// tokenWatch spares most calls a read of the tenant's tokens.
type tokenWatch struct {
	clearing sync.Mutex
	// next is when the tokens must be read again. Nil is at once, and zero is never.
	next atomic.Pointer[time.Time]
}

func (w *tokenWatch) lookAgain() { w.next.Store(new(time.Unix(0, 0))) }

func (w *tokenWatch) due(now time.Time) bool {
	next := w.next.Load()
	return next == nil || !next.IsZero() && !now.Before(*next)
}

// watchTokens clears up after the tokens that have ended, and then after each that
// expires, until ctx ends. It polls, because a timer stands still while a laptop sleeps.
func (t *running) watchTokens(ctx context.Context) error {
	err := t.clearEndedTokens(ctx)
	t.working.Go(func() {
		for pause := time.Second; ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
			pause = time.Second
			if err := t.clearEndedTokens(ctx); err != nil && ctx.Err() == nil {
				t.Log.Error("cannot remove what an ended token set up", "error", err)
				pause = time.Minute
			}
		}
	})
	return err
}

// ended is the tokens that have ended since the last clearing.
type ended struct {
	tokens []storedToken
	// last holds those of them whose name has no token left.
	last []storedToken
}

func (e ended) has(id string) bool {
	return slices.ContainsFunc(e.tokens, func(t storedToken) bool { return t.ID == id })
}

// clearEndedTokens removes whatever expired and revoked tokens set up. Each step can be
// repeated, and a token is marked only after the last, so a crash leaves nothing behind.
func (t *running) clearEndedTokens(ctx context.Context) error {
	watch := &t.people.tokens
	if !watch.due(t.Clock.Now()) {
		return nil
	}
	watch.clearing.Lock()
	defer watch.clearing.Unlock()
	was, now := watch.next.Load(), t.Clock.Now()
	if !watch.due(now) {
		return nil
	}
	tokens, err := readTokens(ctx, t.Store, t.Name, "")
	var e ended
	var next time.Time
	for _, token := range tokens {
		switch replaces := func(other storedToken) bool { return other.Name == token.Name && other.Valid(now) }; {
		case token.Valid(now):
			next = sooner(next, token.Expires)
		case token.Cleared:
		case slices.ContainsFunc(tokens, replaces):
			e.tokens = append(e.tokens, token)
		default:
			e.tokens, e.last = append(e.tokens, token), append(e.last, token)
		}
	}
	if err == nil && len(e.tokens) > 0 {
		err = t.clear(ctx, e)
	}
	if err == nil {
		watch.next.CompareAndSwap(was, &next)
	}
	return err
}

func (t *running) clear(ctx context.Context, e ended) error {
	err := errors.Join(t.clearSettings(ctx, e), t.clearNotes(ctx, e))
	for _, token := range e.last {
		if token.Role != mess.ExecutorRole {
			err = errors.Join(err, office.Dismiss(ctx, t.Ledger, token.Name))
		}
	}
	if err != nil {
		return err
	}
	var keys []string
	for _, token := range e.tokens {
		keys = append(keys, tokenPrefix+token.ID)
	}
	_, err = t.Store.Commit(ctx, t.Name, store.Write{StateKeys: keys, Decide: func(s store.Snapshot) (store.Change, error) {
		change := store.Change{State: map[string][]byte{}}
		for key, data := range s.State {
			var token storedToken
			if err := json.Unmarshal(data, &token); err != nil {
				return change, err
			}
			token.Cleared = true
			change.State[key], _ = json.Marshal(token) // It has just been decoded.
		}
		return change, nil
	}})
	return err
}

// clearNotes cancels the unsent notes for webhooks that the tokens gave, and forgets the URLs.
func (t *running) clearNotes(ctx context.Context, e ended) error {
	return t.updateEach(ctx, []store.Query{{Kind: store.Note, Set: store.Undelivered}, {Kind: store.Note, Set: store.Stuck}}, func(r store.Record) (store.Record, bool) {
		// A stored note need not name its token.
		bySender := r.Webhook.Token == "" && slices.ContainsFunc(e.last, func(token storedToken) bool { return token.Name == r.Thread.Requestor })
		if !r.Webhook.Foreign || !e.has(r.Webhook.Token) && !bySender {
			return r, false
		}
		r.Thread.Status, r.Webhook, r.Deliveries = mess.Cancelled, store.Webhook{}, nil
		r.Revision++
		return r, true
	})
}
