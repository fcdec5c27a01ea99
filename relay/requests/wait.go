package requests

import (
	"context"
	"slices"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/call"
	"messrelay/relay/internal/feed"
	"messrelay/store"
)

// Wait blocks until there is something to tell. It changes nothing, so it is
// safe to abandon and to repeat.
//
// With a Ref it returns when the thread is final, needs the agent, or has a
// Revision above the one seen; but a final thread whose follow-up has had no
// reply waits for one, as a note does. Without, it returns when an open or unread thread has a
// Revision above the one seen, among the caller's threads whose connection is
// this one or has ended.
type Wait struct {
	Ref string `json:"ref,omitempty" op:"ref"`
	// Seen holds the Revision at which the caller last saw each thread. One that
	// is left out counts as seen when it was made, or last read.
	Seen map[mess.Ref]int `json:"seen,omitempty"`
	// ForAnswer, with a Ref, goes on through changes that bring no response.
	ForAnswer bool `json:"for_answer,omitempty"`
	// Abridge, if set, asks for each thread as mess.Thread.Abridged gives it with so many
	// entries, and with every message that the caller has not seen.
	Abridge int `json:"-" query:"abridge"`
	// Timeout is at most call.MaxWait.
	Timeout time.Duration `json:"-" op:"timeout"`
}

// Waited ends a Wait.
type Waited struct {
	// Threads holds at most 50. A wait on a Ref always has that thread.
	Threads  []View `json:"threads"`
	TimedOut bool   `json:"timed_out"`
}

// Wait returns once there is something to tell.
func (s Service) Wait(ctx context.Context, w Wait) (Waited, error) {
	defer s.Attend()()
	if w.Ref == "" {
		return s.waitForAny(ctx, w)
	}
	r, err := s.Find(ctx, w.Ref)
	if err != nil {
		return Waited{}, err
	}
	// From here on it goes by the full ref, since "last" may come to mean another thread.
	ref, ended := r.Thread.Ref, false
	err = s.Await(ctx, w.Timeout, ref, func(store.Record) bool { return true }, func() (done bool, err error) {
		r, err = s.Find(ctx, string(ref))
		ended = err == nil && w.endedBy(r, s.Caller.Actor.ID)
		return ended, err
	})
	if err != nil {
		return Waited{}, err
	}
	return Waited{Threads: s.told(w, r), TimedOut: !ended}, nil
}

func (s Service) told(w Wait, records ...store.Record) []View {
	views := make([]View, len(records))
	for i, r := range records {
		views[i] = s.view(r).abridged(w.Abridge, w.Seen[r.Thread.Ref])
	}
	return views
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

func (s Service) waitForAny(ctx context.Context, w Wait) (Waited, error) {
	timeout := s.Timer(w.Timeout)
	defer timeout.Stop()
	me, presence := s.Caller, s.Presence
	changes := feed.NewMailbox()
	defer s.Feed.Subscribe(s.Name, "", func(r store.Record) {
		if r.Thread.Requestor == me.Actor.ID {
			changes.Put(r)
		}
	})()
	notNews := func(r store.Record) bool {
		covered := r.Owner == me.Connection || !presence.Alive(s.Name, r.Owner)
		return !covered || r.Kind == store.Prompt || !store.Active.Has(r) || !w.isNews(r)
	}

	var left <-chan struct{}
	var err error
	for timedOut := false; ; {
		records := changes.Take()
		// The threads of a connection that has ended become this one's.
		if latest := presence.Left(s.Name); latest != left {
			left = latest
			if records, _, err = s.Store.List(ctx, s.Name, store.Query{Kind: store.AnyKind, Set: store.Active, Requestor: me.Actor.ID}); err != nil {
				return Waited{}, err
			}
		}
		if news := slices.DeleteFunc(records, notNews); len(news) > 0 || timedOut {
			return Waited{Threads: s.told(w, news[:min(len(news), call.DefaultPage)]...), TimedOut: len(news) == 0}, nil
		}
		if timedOut, err = s.Block(ctx, changes.Ready, left, timeout.Chan()); err != nil {
			return Waited{}, err
		}
	}
}
