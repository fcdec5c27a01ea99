package deliveries

import (
	"context"
	"strings"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// Settlement says what to do about a thread's failed or uncertain cards.
type Settlement struct {
	Ref string `json:"-" path:"ref" op:"ref"`
	// Destination picks one card. Without it, all that As applies to are meant.
	Destination string `json:"destination,omitempty"`
	As          Remedy `json:"as"`
	// Link, with Arrived, leads to the card. Until that or a click shows where it
	// stands, it is not edited and replies to it are not heard.
	Link string `json:"link,omitempty"`
	// Key is as in requests.Sending.
	Key string `json:"-" op:"key"`
}

// Remedy is a way to settle a delivery.
type Remedy string

// The remedies. Only an admin, who can look at the channel, settles an uncertain card.
const (
	// Retry sends a failed card again.
	Retry Remedy = "retry"
	// Arrived says that an uncertain card stands.
	Arrived Remedy = "arrived"
	// Missing says that an uncertain card does not, and sends it again.
	Missing Remedy = "missing"
)

var remedies = map[Remedy]struct{ from, to store.DeliveryState }{
	Retry:   {store.Failed, store.Queued},
	Arrived: {store.Uncertain, store.Delivered},
	Missing: {store.Uncertain, store.Queued},
}

// Settle sends a failed card again, or decides about an uncertain one.
func (s Service) Settle(ctx context.Context, how Settlement) (Dispatch, error) {
	if _, known := remedies[how.As]; !known {
		return Dispatch{}, mess.Refuse(mess.Invalid, "as must be %s, %s or %s", Retry, Arrived, Missing)
	}
	if how.Link != "" && how.As != Arrived {
		return Dispatch{}, mess.Refuse(mess.Invalid, "a link goes only with %s", Arrived)
	}
	r, err := s.FindSent(ctx, how.Ref)
	if err != nil {
		return Dispatch{}, err
	}
	ref := r.Thread.Ref
	if !s.Caller.ActsFor(r.Thread.Requestor) {
		return Dispatch{}, mess.Refuse(mess.Forbidden, "%s is someone else's; only they or an admin can send it again", ref)
	}
	var post store.Post
	if how.Link != "" {
		if how.Destination, post, err = s.follow(ctx, r, how); err != nil {
			return Dispatch{}, err
		}
	}
	committed, err := s.Store.Commit(ctx, s.Name, s.Once("settle", how.Key, s.Journalled("settle", store.Write{
		Refs: []mess.Ref{ref},
		Decide: func(snapshot store.Snapshot) (store.Change, error) {
			settled, err := how.apply(snapshot.Records[ref], post, s.Now())
			return store.Change{Put: []store.Record{settled}, Result: []byte(ref)}, err
		},
	})))
	if err != nil {
		return Dispatch{}, err
	}
	return s.Settled(ctx, how, committed)
}

// Settled tells what the commit of a settlement did.
func (s Service) Settled(ctx context.Context, how Settlement, c store.Committed) (Dispatch, error) {
	r, err := s.Written(ctx, c, mess.Ref(c.Result), how.Ref)
	if err != nil {
		return Dispatch{}, err
	}
	return s.dispatch(r), nil
}

// follow returns the destination, and the place in it, to which a settlement's link leads.
func (s Service) follow(ctx context.Context, r store.Record, how Settlement) (destination string, post store.Post, err error) {
	err = mess.Refuse(mess.Invalid, "%s has no card in a chat that the link could lead to", r.Thread.Ref)
	for _, d := range r.Deliveries {
		to := s.Destination(d.Destination)
		if to == nil || how.Destination != "" && d.Destination != how.Destination {
			continue
		}
		if post, err = to.Locate(ctx, strings.TrimSpace(how.Link)); err != nil {
			continue
		}
		if other, missing := s.Store.Find(ctx, s.Name, planner.PostAlias(to.Name, post.ID)); missing == nil && other.Thread.Ref != r.Thread.Ref {
			return "", post, mess.Refuse(mess.Invalid, "that link leads to the card of %s; copy the link of %s", other.Thread.Ref, r.Thread.Ref)
		}
		return to.Name, post, nil
	}
	return "", post, err
}

func (how Settlement) apply(r store.Record, post store.Post, now time.Time) (store.Record, error) {
	remedy, settled := remedies[how.As], false
	var others []string
	for _, d := range r.Deliveries {
		switch {
		case how.Destination != "" && d.Destination != how.Destination:
		case post.ID != "" && d.Unplaced():
			r, settled = planner.Placed(r, d, post, now), true
		case d.State == remedy.from:
			d.State, d.Problem, d.Queued, d.Vouched = remedy.to, "", now, how.As == Arrived
			r, settled = planner.WithDelivery(r, d), true
		default:
			others = append(others, d.Destination+" is "+string(d.State)+" ("+advice(r.Thread.Ref, d)+")")
		}
	}
	switch {
	case settled:
		return r, nil
	case len(others) == 0 && how.Destination != "":
		return r, mess.Refuse(mess.NotFound, "%s has no card for %q; leave the destination out, or name one that its deliveries show", r.Thread.Ref, how.Destination)
	case len(others) == 0:
		return r, mess.Refuse(mess.Invalid, "%s has no card in any chat", r.Thread.Ref)
	}
	return r, mess.Refuse(mess.Invalid, "no delivery of %s is %s, so nothing was changed: %s", r.Thread.Ref, remedy.from, strings.Join(others, "; "))
}

func advice(ref mess.Ref, d store.Delivery) string {
	switch d.State {
	case store.Delivered:
		return "sending it again would make a double"
	case store.Uncertain:
		return "it may have arrived, so a person must look, and then run `mess-relay deliveries " + string(ref) + "` with --arrived or --missing"
	case store.Failed:
		return "it did not arrive, and can be retried"
	}
	return "the outbox keeps trying by itself"
}
