// Package deliveries is the service that shows the outbox, and steps in where it has given up.
package deliveries

import (
	"context"
	"slices"
	"time"

	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/internal/call"
	"messrelay/relay/requests"
	"messrelay/store"
)

// Service has the operations on deliveries, for one call.
type Service struct{ *call.Call }

// Dispatches is a report on the outbox.
type Dispatches struct {
	// Threads holds at most 50, and More is set if there are others.
	Threads []Dispatch `json:"threads"`
	More    bool       `json:"more,omitempty"`
}

// Dispatch is how far a request or a note has got. It holds nobody's words.
type Dispatch struct {
	Ref  mess.Ref   `json:"ref"`
	Kind store.Kind `json:"kind,omitempty"`
	// Status is empty unless it is a request, or was cancelled.
	Status  mess.Status `json:"status,omitempty"`
	From    string      `json:"from"`
	Created time.Time   `json:"created"`
	// Answered is set once someone has responded or decided. No delivery sets it.
	Answered   bool                `json:"answered"`
	Deliveries []requests.Delivery `json:"deliveries"`
	Withheld   string              `json:"withheld,omitempty"`
}

// Lookup names a request or a note, or with no Ref all that have not arrived.
type Lookup struct {
	Ref string `path:"ref" op:"ref"`
}

// Dispatches reports on one request or note. Without a ref it reports on those
// with a card that is failed or uncertain, and then on those still on their way.
func (s Service) Dispatches(ctx context.Context, l Lookup) (Dispatches, error) {
	if l.Ref == "" {
		return s.unfinished(ctx)
	}
	r, err := s.FindSent(ctx, l.Ref)
	if err != nil {
		return Dispatches{}, err
	}
	return Dispatches{Threads: []Dispatch{s.dispatch(r)}}, nil
}

func (s Service) unfinished(ctx context.Context) (Dispatches, error) {
	report := Dispatches{Threads: []Dispatch{}}
	q := store.Query{Kind: store.AnyKind, Limit: call.DefaultPage}
	if !s.Caller.Can(auth.Administer) {
		q.Requestor = s.Caller.Actor.ID
	}
	for _, q.Set = range []store.Set{store.Stuck, store.Undelivered} {
		records, next, err := s.Store.List(ctx, s.Name, q)
		if err != nil {
			return Dispatches{}, err
		}
		report.More = report.More || next != ""
		for _, r := range records {
			if (q.Set == store.Stuck || !store.Stuck.Has(r)) && (r.Kind != store.Prompt || s.Sees(r)) {
				report.Threads = append(report.Threads, s.dispatch(r))
			}
		}
	}
	if len(report.Threads) > call.DefaultPage {
		report.Threads, report.More = report.Threads[:call.DefaultPage], true
	}
	return report, nil
}

func (s Service) dispatch(r store.Record) Dispatch {
	thread, view := r.Thread, requests.ViewOf(s.Call, r)
	d := Dispatch{
		Ref: thread.Ref, Kind: r.Kind, From: thread.Requestor, Created: thread.Created,
		Deliveries: append([]requests.Delivery{}, view.Deliveries...), Withheld: view.Withheld,
		Answered: slices.ContainsFunc(thread.Messages, func(m mess.Message) bool {
			return m.From.ID != thread.Requestor && m.From != mess.Exchange && (m.Has(mess.ResponseKind) || m.Status().Final())
		}),
	}
	if r.Kind == store.Request || thread.Status == mess.Cancelled {
		d.Status = thread.Status
	}
	return d
}
