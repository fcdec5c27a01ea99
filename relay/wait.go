package relay

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"messrelay/mess"
	"messrelay/relay/internal/feed"
	"messrelay/store"
)

func (s *Session) wait(ctx context.Context, w Wait) (Waited, error) {
	timeout := s.relay.services.Clock.NewTimer(min(max(w.Timeout, 0), MaxWait))
	defer timeout.Stop()
	defer s.attend()()
	if w.Ref == "" {
		return s.waitForAny(ctx, w, timeout.Chan())
	}

	watch := &threadWatch{session: s, Wait: w, changes: feed.NewMailbox()}
	if err := aside(ctx, watch.resolve); err != nil {
		return Waited{}, err
	}
	defer s.relay.feed.Subscribe(s.caller.Tenant, mess.Ref(watch.Ref), watch.changes.Put)()
	for {
		err := aside(ctx, watch.look)
		if err != nil || watch.waited.Threads != nil {
			return watch.waited, err
		}
		if watch.timedOut, err = s.block(ctx, watch.changes.Ready, nil, timeout.Chan()); err != nil {
			return Waited{}, err
		}
	}
}

// asides bounds those stacks while the store is slow.
var asides = semaphore.NewWeighted(64)

// aside does work on a stack of its own. Reading a record takes some 20 KB of
// that, which each of thousands of waits would otherwise keep while it blocks.
func aside(ctx context.Context, work func(context.Context) error) error {
	if err := asides.Acquire(ctx, 1); err != nil {
		return err
	}
	defer asides.Release(1)
	done := make(chan error)
	go func() {
		defer func() {
			if problem := recover(); problem != nil {
				done <- fmt.Errorf("a wait panicked: %v\n%s", problem, debug.Stack())
			}
		}()
		done <- work(ctx)
	}()
	return <-done
}

// threadWatch is a wait on one thread.
type threadWatch struct {
	Wait
	session *Session
	changes *feed.Mailbox
	// looked is the Seq of the record at the last look.
	looked   store.Seq
	timedOut bool
	waited   Waited
}

// resolve puts the thread's full ref in place of whatever name was given.
func (w *threadWatch) resolve(ctx context.Context) error {
	_, r, err := w.session.find(ctx, w.Ref)
	w.Ref = string(r.Thread.Ref)
	return err
}

// look sets waited if the wait is over.
func (w *threadWatch) look(ctx context.Context) (err error) {
	var r store.Record
	// At the first look, a change may have come before the subscription began.
	if told := w.changes.Take(); len(told) > 0 && w.looked > 0 && told[0].Seq > w.looked {
		r = told[0]
	} else if _, r, err = w.session.find(ctx, w.Ref); err != nil {
		return err
	}
	w.looked = r.Seq
	if ended := w.endedBy(r, w.session.caller.Actor.ID); ended || w.timedOut {
		w.waited, err = w.session.waited([]store.Record{r}, !ended)
	}
	return err
}

func (w Wait) endedBy(r store.Record, caller string) bool {
	sentByCaller := func(h store.HeldMessage) bool { return h.Message.From.ID == caller }
	switch t := r.Thread; {
	case slices.ContainsFunc(r.Waiting(), sentByCaller): // The next move is an admin's.
	case t.AwaitsReply(), r.Kind == store.Note && t.Status != mess.Cancelled:
	case t.Status.Final() || t.Status.NeedsAgent():
		return true
	case w.ForAnswer:
		return w.isNews(r) && len(t.Answers()) > 0
	}
	return w.isNews(r)
}

func (w Wait) isNews(r store.Record) bool { return r.Revision > max(w.Seen[r.Thread.Ref], r.Read, 1) }

func (s *Session) waitForAny(ctx context.Context, w Wait, timeout <-chan time.Time) (Waited, error) {
	t, err := s.tenant()
	if err != nil {
		return Waited{}, err
	}
	me, presence := s.caller, &s.relay.presence
	changes := feed.NewMailbox()
	defer s.relay.feed.Subscribe(t.Name, "", func(r store.Record) {
		if r.Thread.Requestor == me.Actor.ID {
			changes.Put(r)
		}
	})()
	notNews := func(r store.Record) bool {
		covered := r.Owner == me.Connection || !presence.Alive(t.Name, r.Owner)
		return !covered || !store.Active.Has(r) || !w.isNews(r)
	}

	var left <-chan struct{}
	for timedOut := false; ; {
		records := changes.Take()
		// The threads of a connection that has ended become this one's.
		if latest := presence.Left(t.Name); latest != left {
			left = latest
			if records, _, err = t.Store.List(ctx, t.Name, store.Query{Kind: store.AnyKind, Set: store.Active, Requestor: me.Actor.ID}); err != nil {
				return Waited{}, err
			}
		}
		if news := slices.DeleteFunc(records, notNews); len(news) > 0 || timedOut {
			return s.waited(news[:min(len(news), defaultPage)], len(news) == 0)
		}
		if timedOut, err = s.block(ctx, changes.Ready, left, timeout); err != nil {
			return Waited{}, err
		}
	}
}

func (s *Session) waited(records []store.Record, timedOut bool) (Waited, error) {
	t, err := s.tenant()
	if err != nil {
		return Waited{}, err
	}
	return Waited{Threads: s.views(t, records), TimedOut: timedOut}, nil
}

// block returns when something has happened. It fails if the caller, the tenant
// or the relay has gone.
func (s *Session) block(ctx context.Context, changed, left <-chan struct{}, timeout <-chan time.Time) (timedOut bool, err error) {
	t, err := s.tenant()
	if err != nil {
		return false, err
	}
	select {
	case <-changed:
	case <-left:
	case <-t.replaced:
	case <-timeout:
		return true, nil
	case <-s.relay.draining.Done():
		return false, errClosing
	case <-ctx.Done():
		return false, ctx.Err()
	}
	return false, nil
}

func (s *Session) attend() (leave func()) {
	if s.caller.Connection == "" {
		return func() {}
	}
	return s.relay.presence.Attend(s.caller.Tenant, s.caller.Connection)
}

func (s *Session) follow(ctx context.Context, changed func(Change)) error {
	defer s.attend()()
	changes := feed.NewMailbox()
	defer s.relay.feed.Subscribe(s.caller.Tenant, mess.Ref(""), changes.Put)()
	for {
		if _, err := s.block(ctx, changes.Ready, nil, nil); err != nil {
			return err
		}
		t, err := s.tenant()
		if err != nil {
			return err
		}
		for _, r := range changes.Take() {
			if s.sees(t, r) && (r.Kind == store.Request || r.Thread.Requestor == s.caller.Actor.ID) {
				changed(Change{Ref: r.Thread.Ref, Status: r.Thread.Status, Revision: r.Revision})
			}
		}
	}
}

// listOnceAny lists as soon as something matches, or the query's wait is over.
func (s *Session) listOnceAny(ctx context.Context, q Query) (Page, error) {
	if q.Wait <= 0 {
		return s.list(ctx, q)
	}
	timeout := s.relay.services.Clock.NewTimer(min(q.Wait, MaxWait))
	defer timeout.Stop()
	changed := feed.NewSignal()
	defer s.relay.feed.Subscribe(s.caller.Tenant, "", func(r store.Record) {
		if q.filter().Matches(r) {
			changed.Raise()
		}
	})()
	for timedOut := false; ; {
		page, err := s.list(ctx, q)
		if err != nil || len(page.Threads) > 0 || timedOut {
			return page, err
		}
		if timedOut, err = s.block(ctx, changed, nil, timeout.Chan()); err != nil {
			return Page{}, err
		}
	}
}
