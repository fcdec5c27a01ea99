package requests

import (
	"context"

	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/internal/call"
	"messrelay/relay/internal/feed"
	"messrelay/store"
)

// Change says that a thread, or only the delivery of its cards, has moved on.
type Change struct {
	Ref      mess.Ref    `json:"ref"`
	Status   mess.Status `json:"status"`
	Revision int         `json:"revision"`
}

// Following asks for a stream of changes.
type Following struct {
	// From is the last value that an earlier stream passed to Reached, or zero to begin now.
	From    store.Seq
	Changed func(Change)
	// Reached, if set, is told where the next stream should begin so as to miss nothing: as
	// soon as this one stands, and after each change.
	Reached func(store.Seq)
}

// Follow reports changes until ctx ends. While it runs, the caller's connection counts as
// alive. A slow reader, or one that has been away, gets only each thread's latest.
func (s Service) Follow(ctx context.Context, f Following) (none struct{}, err error) {
	defer s.Attend()()
	next, err := s.nextSeq(ctx)
	if err != nil {
		return none, err
	}
	// A restore can put the store behind its follower.
	if f.From > 0 {
		next = min(next, f.From)
	}
	if f.Reached == nil {
		f.Reached = func(store.Seq) {}
	}
	report := func(records []store.Record) {
		for _, r := range records {
			if r.Seq < next {
				continue
			}
			if next = r.Seq + 1; s.follows(r) {
				f.Changed(Change{Ref: r.Thread.Ref, Status: r.Thread.Status, Revision: r.Revision})
				f.Reached(next)
			}
		}
	}

	changes := feed.NewMailbox()
	defer s.Feed.Subscribe(s.Name, "", changes.Put)()
	f.Reached(next)
	for more := true; more; {
		missed, err := s.Store.Changes(ctx, s.Name, next-1, call.DefaultPage)
		if err != nil {
			return none, err
		}
		report(missed)
		more = len(missed) == call.DefaultPage
	}
	for {
		if _, err := s.Block(ctx, changes.Ready, nil, nil); err != nil {
			return none, err
		}
		report(changes.Take())
	}
}

// nextSeq is above that of every record that the tenant has.
func (s Service) nextSeq(ctx context.Context) (store.Seq, error) {
	latest, _, err := s.Store.List(ctx, s.Name, store.Query{Kind: store.AnyKind, BySeq: true, Limit: 1})
	if len(latest) == 0 {
		return 1, err
	}
	return latest[0].Seq + 1, err
}

func (s Service) follows(r store.Record) bool {
	return s.Sees(r) && (r.Kind != store.Note || s.Caller.Door == auth.WebDoor || r.Thread.Requestor == s.Caller.Actor.ID)
}
