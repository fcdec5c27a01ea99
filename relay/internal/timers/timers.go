// Package timers acts on threads when their time comes: it announces, reminds,
// escalates, nudges, releases, expires and scrubs. The times are in the store, so they
// survive a restart.
package timers

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/feed"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

const (
	// longestNap is short because a timer stands still while a laptop sleeps.
	longestNap = 5 * time.Second
	// Before a timer fires, the replies that were sent before it are fetched.
	// After longestDelay it fires without them.
	retryPause   = 2 * time.Second
	longestDelay = 15 * time.Minute
	batch        = 100
)

// Timers runs one tenant's timers.
type Timers struct {
	Planner *planner.Planner
	Feed    *feed.Feed
	// CatchUp applies the replies to a thread that have not reached us. It gives up by itself.
	CatchUp func(context.Context, store.Record) error

	delayed map[mess.Ref]delay
}

// delay is a timer that waits for replies: since when, and until its next try.
type delay struct{ since, next time.Time }

// Run returns when ctx ends.
func (t *Timers) Run(ctx context.Context) {
	l := t.Planner
	t.delayed = map[mess.Ref]delay{}
	changed := feed.NewSignal()
	defer t.Feed.Subscribe(l.Name, "", func(r store.Record) {
		if !r.WakeAt.IsZero() {
			changed.Raise()
		}
	})()
	if err := l.Reroute(ctx); err != nil && ctx.Err() == nil {
		l.Log.Error("cannot apply the routes to open requests", "error", err)
	}

	for ctx.Err() == nil {
		next, err := t.fireDue(ctx)
		if err != nil && ctx.Err() == nil {
			l.Log.Error("a timer will be tried again", "error", err)
			next = l.Clock.Now().Add(retryPause)
		}
		t.nap(ctx, next, changed)
	}
}

func (t *Timers) nap(ctx context.Context, until time.Time, changed feed.Signal) {
	var ring <-chan time.Time
	if !until.IsZero() {
		timer := t.Planner.Clock.NewTimer(min(longestNap, t.Planner.Clock.Until(until)))
		defer timer.Stop()
		ring = timer.Chan()
	}
	select {
	case <-ctx.Done():
	case <-changed:
	case <-ring:
	}
}

// fireDue returns when to look again, or zero if nothing is set.
func (t *Timers) fireDue(ctx context.Context) (next time.Time, err error) {
	l := t.Planner
	alarms, err := l.Store.Alarms(ctx, l.Name, len(t.delayed)+batch)
	if err != nil {
		return next, err
	}
	maps.DeleteFunc(t.delayed, func(ref mess.Ref, _ delay) bool {
		return !slices.ContainsFunc(alarms, func(a store.Alarm) bool { return a.Ref == ref })
	})
	sooner := func(at time.Time) {
		if next.IsZero() || at.Before(next) {
			next = at
		}
	}
	for _, alarm := range alarms {
		now := l.Now()
		if alarm.At.After(now) {
			sooner(alarm.At)
			break
		}
		if !t.delayed[alarm.Ref].next.After(now) {
			if err := t.fire(ctx, alarm.Ref); err != nil {
				return next, err
			}
		}
		if d, ok := t.delayed[alarm.Ref]; ok {
			now = d.next
		}
		sooner(now)
	}
	return next, nil
}

func (t *Timers) fire(ctx context.Context, ref mess.Ref) error {
	l := t.Planner
	r, err := l.Store.Get(ctx, l.Name, ref)
	if err != nil {
		return err
	}
	if err := l.Scrub(ctx, r); err != nil {
		return err
	}
	if !r.Thread.Status.Final() && !t.caughtUp(ctx, r) {
		return ctx.Err()
	}
	delete(t.delayed, ref)

	var told []mess.Ref
	if r.Thread.Status.Final() {
		told = r.NeededBy
	}
	for _, dependent := range told {
		if err := t.review(ctx, dependent); err != nil {
			return err
		}
	}
	_, err = l.Update(ctx, ref, func(r store.Record) (store.Record, error) {
		now := l.Now()
		r.NeededBy = slices.DeleteFunc(slices.Clone(r.NeededBy), func(ref mess.Ref) bool { return slices.Contains(told, ref) })
		return l.Ring(r, now), nil
	})
	return err
}

func (t *Timers) caughtUp(ctx context.Context, r store.Record) bool {
	err := t.CatchUp(ctx, r)
	if err == nil {
		return true
	}
	now := t.Planner.Now()
	d, known := t.delayed[r.Thread.Ref]
	if !known {
		d.since = now
		t.Planner.Log.Info("a timer waits for replies that may have been missed", "ref", r.Thread.Ref, "problem", err)
	}
	d.next = now.Add(retryPause)
	t.delayed[r.Thread.Ref] = d
	return now.Sub(d.since) > longestDelay && ctx.Err() == nil
}

// review looks again at a request of which a dependency has ended.
func (t *Timers) review(ctx context.Context, ref mess.Ref) error {
	l := t.Planner
	r, err := l.Store.Get(ctx, l.Name, ref)
	if errors.Is(err, store.ErrNotFound) { // It ended first, and has been purged.
		return nil
	} else if err != nil {
		return err
	}
	_, err = l.Store.Commit(ctx, l.Name, store.Write{
		Refs: append([]mess.Ref{ref}, r.Needs...),
		Decide: func(s store.Snapshot) (store.Change, error) {
			if s.Records[ref].Seq == 0 {
				return store.Change{}, store.ErrNotFound
			}
			now := l.Now()
			return store.Change{Put: []store.Record{l.Schedule(l.Depend(s.Records[ref], s.Records, now), now)}}, nil
		},
	})
	return err
}
