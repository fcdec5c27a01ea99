package running

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/internal/feed"
	"messrelay/relay/internal/planner"
	"messrelay/relay/mail"
	"messrelay/store"
)

// tokenWatch spares most calls a read of the tenant's tokens.
type tokenWatch struct {
	clearing sync.Mutex
	// next is when the tokens must be read again. Nil is at once, and zero is never.
	next    atomic.Pointer[time.Time]
	changed feed.Signal
	people  atomic.Pointer[[]auth.Token]
}

// PeoplesTokens returns auth.Ended.People as of the last change to the tokens.
func (t *Tenant) PeoplesTokens() []auth.Token {
	if people := t.tokens.people.Load(); people != nil {
		return *people
	}
	return nil
}

func (w *tokenWatch) lookAgain() {
	w.next.Store(new(time.Unix(0, 0)))
	w.changed.Raise()
}

// ClearEndedTokensSoon is for a caller that ClearEndedTokens might have to stop.
func (t *Tenant) ClearEndedTokensSoon() { t.tokens.lookAgain() }

func (w *tokenWatch) due(now time.Time) bool {
	next := w.next.Load()
	return next == nil || !next.IsZero() && !now.Before(*next)
}

// watchTokens clears up after the tokens that have auth.Ended, and then after each that
// expires, until ctx ends. It polls, because a timer stands still while a laptop sleeps.
func (t *Tenant) watchTokens(ctx context.Context) error {
	err := t.ClearEndedTokens(ctx)
	t.life.working.Go(func() {
		for pause := time.Second; ; {
			var poll <-chan time.Time
			if next := t.tokens.next.Load(); next == nil || !next.IsZero() {
				poll = time.After(pause)
			}
			select {
			case <-ctx.Done():
				return
			case <-t.tokens.changed:
				continue
			case <-poll:
			}
			pause = time.Second
			if err := t.ClearEndedTokens(ctx); err != nil && ctx.Err() == nil {
				t.Log.Error("cannot remove what an ended token set up", "error", err)
				pause = time.Minute
			}
		}
	})
	return err
}

// ClearEndedTokens removes whatever expired and revoked tokens set up. Each step can be
// repeated, and a token is marked only after the last, so a crash leaves nothing behind.
func (t *Tenant) ClearEndedTokens(ctx context.Context) error {
	if !t.tokens.due(t.Clock.Now()) {
		return nil
	}
	t.tokens.clearing.Lock()
	defer t.tokens.clearing.Unlock()
	was := t.tokens.next.Load()
	if !t.tokens.due(t.Clock.Now()) {
		return nil
	}
	e, err := t.Auth.Ended(ctx, t.Name)
	if err != nil {
		return err
	}
	if t.tokens.people.Store(&e.People); len(e.IDs) > 0 {
		err = t.clear(ctx, e)
	}
	if err == nil {
		t.tokens.next.CompareAndSwap(was, &e.Next)
	}
	return err
}

func (t *Tenant) clear(ctx context.Context, e auth.Ended) error {
	err := errors.Join(t.clearSettings(ctx, e), t.clearNotes(ctx, e))
	for _, token := range e.Last {
		if token.Role != mess.ExecutorRole {
			err = errors.Join(err, mail.Dismiss(ctx, t.Planner, token.Name))
		}
	}
	if err != nil {
		return err
	}
	return t.Auth.MarkCleared(ctx, t.Name, e)
}

// clearNotes cancels the unsent notes for webhooks that the tokens gave, and forgets the URLs.
func (t *Tenant) clearNotes(ctx context.Context, e auth.Ended) error {
	return t.updateEach(ctx, []store.Query{{Kind: store.Note, Set: store.Undelivered}, {Kind: store.Note, Set: store.Stuck}}, func(r store.Record) (store.Record, bool) {
		// A stored note need not name its token.
		bySender := r.Webhook.Token == "" && slices.ContainsFunc(e.Last, func(token auth.Token) bool { return token.Name == r.Thread.Requestor })
		if !r.Webhook.Foreign || !e.Has(r.Webhook.Token) && !bySender {
			return r, false
		}
		r.Thread.Status, r.Webhook, r.Deliveries = mess.Cancelled, store.Webhook{}, nil
		r.Revision++
		return r, true
	})
}

// clearSettings removes the profiles, webhooks and rules that end with some tokens, and
// what was queued for those webhooks.
func (t *Tenant) clearSettings(ctx context.Context, e auth.Ended) error {
	hadWebhooks, err := t.ownWebhooks(ctx)
	if err != nil {
		return err
	}
	origins, err := t.Store.State(ctx, t.Name, OriginPrefix)
	if err != nil {
		return err
	}
	var keys, shutOut []string
	for key := range origins {
		keys = append(keys, strings.TrimPrefix(key, OriginPrefix))
	}
	for _, token := range e.Last {
		if token.Role == mess.ExecutorRole {
			shutOut = append(shutOut, ExecutorsPrefix+token.Name)
		}
	}
	keys = append(keys, shutOut...)
	w := store.Write{Decide: func(s store.Snapshot) (store.Change, error) {
		change := store.Change{State: map[string][]byte{}}
		for _, key := range keys {
			switch by := DecodeOrigin(s.State[OriginPrefix+key]); {
			case e.Has(by.Whole), slices.Contains(shutOut, key):
				change.State[key], change.State[OriginPrefix+key] = nil, nil
			case e.Has(by.Webhooks):
				var profile mess.Value
				if err := json.Unmarshal(s.State[key], &profile); err != nil {
					return change, err
				}
				change.State[key], change.State[OriginPrefix+key] = profile.Without("notifications").PlainJSON(), Origin{Whole: by.Whole}.Encode()
			}
		}
		return change, nil
	}}
	for _, key := range keys {
		w.StateKeys = append(w.StateKeys, key, OriginPrefix+key)
	}
	if _, err := t.Store.Commit(ctx, t.Name, w); err != nil {
		return err
	}
	if err := t.SettingsChanged(ctx); err != nil {
		return err
	}

	left, err := t.ownWebhooks(ctx)
	gone := slices.DeleteFunc(hadWebhooks, func(name string) bool { return slices.Contains(left, name) })
	if err != nil || len(gone) == 0 {
		return err
	}
	return t.dropDeliveries(ctx, func(d store.Delivery) bool { return slices.Contains(gone, d.Destination) })
}

// dropDeliveries removes those to destinations that are gone, and routes their requests anew.
func (t *Tenant) dropDeliveries(ctx context.Context, gone func(store.Delivery) bool) error {
	return t.updateEach(ctx, []store.Query{{Set: store.Open}, {Kind: store.AnyKind, Set: store.Undelivered}, {Kind: store.AnyKind, Set: store.Stuck}},
		func(r store.Record) (store.Record, bool) {
			if !slices.ContainsFunc(r.Deliveries, gone) {
				return r, false
			}
			r.Deliveries = slices.DeleteFunc(slices.Clone(r.Deliveries), gone)
			return t.Schedule(r, t.Now()), true
		})
}

// ownWebhooks names the destinations that executors have, given their stored profiles.
func (t *Tenant) ownWebhooks(ctx context.Context) (names []string, err error) {
	profiles, err := t.profiles(ctx)
	c, _ := t.Config.WithProfiles(profiles)
	for _, e := range c.Executors {
		names = slices.AppendSeq(names, maps.Keys(e.Webhooks))
	}
	return names, err
}

// updateEach stores what change makes of the records that the queries find, if it reports a change.
func (t *Tenant) updateEach(ctx context.Context, queries []store.Query, change func(store.Record) (store.Record, bool)) error {
	for _, q := range queries {
		records, _, err := t.Store.List(ctx, t.Name, q)
		if err != nil {
			return err
		}
		for _, r := range records {
			if _, changed := change(r); !changed {
				continue
			}
			_, err := t.Update(ctx, r.Thread.Ref, func(r store.Record) (store.Record, error) {
				if next, changed := change(r); changed {
					return next, nil
				}
				return r, planner.ErrUnchanged
			})
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return err
			}
		}
	}
	return nil
}
