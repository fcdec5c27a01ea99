package relay

import (
	"context"
	"slices"
	"strings"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/ledger"
	"messrelay/store"
)

// Dispatcher shows the outbox, and steps in where it has given up.
//
// The interface is for this module's doors and may gain methods.
type Dispatcher interface {
	// Dispatches reports on one request or note. Without a ref it reports on those
	// with a card that is failed or uncertain, and then on those still on their way.
	Dispatches(ctx context.Context, ref string) (Dispatches, error)
	Settle(ctx context.Context, s Settlement) (Dispatch, error)
}

var _ Dispatcher = (*Session)(nil)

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
	Answered   bool       `json:"answered"`
	Deliveries []Delivery `json:"deliveries"`
	Withheld   string     `json:"withheld,omitempty"`
}

// Settlement says what to do about a thread's failed or uncertain cards.
type Settlement struct {
	Ref string `json:"-"`
	// Destination picks one card. Without it, all that As applies to are meant.
	Destination string `json:"destination,omitempty"`
	As          Remedy `json:"as"`
	// Link, with Arrived, leads to the card. Until that or a click shows where it
	// stands, it is not edited and replies to it are not heard.
	Link string `json:"link,omitempty"`
	// Key is as in Sending.
	Key string `json:"-"`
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

// Dispatches implements Dispatcher.
func (s *Session) Dispatches(ctx context.Context, ref string) (Dispatches, error) {
	return guard(ctx, s, operation{name: "deliveries", ref: ref}, func(ctx context.Context) (Dispatches, error) {
		if ref == "" {
			return s.unfinished(ctx)
		}
		t, r, err := s.findSent(ctx, ref)
		if err != nil {
			return Dispatches{}, err
		}
		return Dispatches{Threads: []Dispatch{t.dispatch(r)}}, nil
	})
}

// findSent is find, but also finds a post for those who answer for its cards.
func (s *Session) findSent(ctx context.Context, name string) (*running, store.Record, error) {
	t, r, err := s.find(ctx, name)
	if t != nil && mess.CodeOf(err) == mess.NotFound {
		if post, missing := t.Store.Get(ctx, t.Name, mess.Ref(name)); missing == nil && s.answersFor(post) {
			return t, post, nil
		}
	}
	return t, r, err
}

func (s *Session) answersFor(r store.Record) bool {
	if r.Kind == store.Mail && len(r.Deliveries) == 0 {
		return false
	}
	return s.caller.Role == mess.AdminRole || r.Thread.Requestor == s.caller.Actor.ID
}

func (s *Session) unfinished(ctx context.Context) (Dispatches, error) {
	t, err := s.tenant()
	if err != nil {
		return Dispatches{}, err
	}
	report := Dispatches{Threads: []Dispatch{}}
	q := store.Query{Kind: store.AnyKind, Limit: defaultPage}
	if s.caller.Role != mess.AdminRole {
		q.Requestor = s.caller.Actor.ID
	}
	for _, q.Set = range []store.Set{store.Stuck, store.Undelivered} {
		records, next, err := t.Store.List(ctx, t.Name, q)
		if err != nil {
			return Dispatches{}, err
		}
		report.More = report.More || next != ""
		for _, r := range records {
			if q.Set == store.Stuck || !store.Stuck.Has(r) {
				report.Threads = append(report.Threads, t.dispatch(r))
			}
		}
	}
	if len(report.Threads) > defaultPage {
		report.Threads, report.More = report.Threads[:defaultPage], true
	}
	return report, nil
}

func (t *running) dispatch(r store.Record) Dispatch {
	thread, view := r.Thread, t.view(r)
	d := Dispatch{
		Ref: thread.Ref, Kind: r.Kind, From: thread.Requestor, Created: thread.Created,
		Deliveries: append([]Delivery{}, view.Deliveries...), Withheld: view.Withheld,
		Answered: slices.ContainsFunc(thread.Messages, func(m mess.Message) bool {
			return m.From.ID != thread.Requestor && m.From != mess.Exchange && (m.Has(mess.ResponseKind) || m.Status().Final())
		}),
	}
	if r.Kind == store.Request || thread.Status == mess.Cancelled {
		d.Status = thread.Status
	}
	return d
}

// Settle implements Dispatcher.
func (s *Session) Settle(ctx context.Context, how Settlement) (Dispatch, error) {
	op := operation{name: "settle", ref: how.Ref, writes: true, admin: how.As == Arrived || how.As == Missing}
	answer := func(ctx context.Context, t *running, c store.Committed) (Dispatch, error) {
		r, err := s.written(ctx, t, c, mess.Ref(c.Result), how.Ref)
		return t.dispatch(r), err
	}
	return guardOnce(ctx, s, op, s.storedKey(op.name, how.Key), func(ctx context.Context) (Dispatch, error) {
		if _, known := remedies[how.As]; !known {
			return Dispatch{}, mess.Refuse(mess.Invalid, "as must be %s, %s or %s", Retry, Arrived, Missing)
		}
		if how.Link != "" && how.As != Arrived {
			return Dispatch{}, mess.Refuse(mess.Invalid, "a link goes only with %s", Arrived)
		}
		t, r, err := s.findSent(ctx, how.Ref)
		if err != nil {
			return Dispatch{}, err
		}
		ref := r.Thread.Ref
		if !s.answersFor(r) {
			return Dispatch{}, mess.Refuse(mess.Forbidden, "%s is someone else's; only they or an admin can send it again", ref)
		}
		var post store.Post
		if how.Link != "" {
			if how.Destination, post, err = t.follow(ctx, r, how); err != nil {
				return Dispatch{}, err
			}
		}
		committed, err := t.Store.Commit(ctx, t.Name, s.once(t, op.name, how.Key, s.journalled(op.name, store.Write{
			Refs: []mess.Ref{ref},
			Decide: func(snapshot store.Snapshot) (store.Change, error) {
				settled, err := how.apply(snapshot.Records[ref], post, t.Now())
				return store.Change{Put: []store.Record{settled}, Result: []byte(ref)}, err
			},
		})))
		if err != nil {
			return Dispatch{}, err
		}
		return answer(ctx, t, committed)
	}, answer)
}

// follow returns the destination, and the place in it, to which a settlement's link leads.
func (t *running) follow(ctx context.Context, r store.Record, how Settlement) (destination string, post store.Post, err error) {
	err = mess.Refuse(mess.Invalid, "%s has no card in a chat that the link could lead to", r.Thread.Ref)
	for _, d := range r.Deliveries {
		to := t.Destination(d.Destination)
		if to == nil || how.Destination != "" && d.Destination != how.Destination {
			continue
		}
		if post, err = to.Locate(ctx, strings.TrimSpace(how.Link)); err != nil {
			continue
		}
		if other, missing := t.Store.Find(ctx, t.Name, ledger.PostAlias(to.Name, post.ID)); missing == nil && other.Thread.Ref != r.Thread.Ref {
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
			r, settled = ledger.Placed(r, d, post, now), true
		case d.State == remedy.from:
			d.State, d.Problem, d.Queued, d.Vouched = remedy.to, "", now, how.As == Arrived
			r, settled = ledger.WithDelivery(r, d), true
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

// Stuck reports whether the outbox has given up one of the thread's cards.
func (v View) Stuck() bool {
	return slices.ContainsFunc(v.Deliveries, func(d Delivery) bool { return store.Delivery{State: d.State}.Stuck() })
}
