// Package planner works out all that must be stored with a change to a thread:
// its revision, the work for its cards, and its next timer. Every door builds
// its one commit with it.
package planner

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
)

// KeyLife is how long a write can be repeated without taking effect twice.
const KeyLife = 24 * time.Hour

// Planner works out the changes to one tenant's records.
type Planner struct {
	*tenant.Tenant
	extraRoutes atomic.Pointer[[]config.Route]
	executors   atomic.Pointer[map[string]config.Executor]
}

// New makes a tenant's Planner.
func New(t *tenant.Tenant) *Planner { return &Planner{Tenant: t} }

// Now is the time to store: whole milliseconds, as other MESS tools keep it.
func (l *Planner) Now() time.Time { return l.Clock.Now().UTC().Truncate(time.Millisecond) }

// Advance returns the record with its thread moved on. shownAt names the
// destination where the new messages can already be read, if there is one.
func (l *Planner) Advance(r store.Record, next mess.Thread, shownAt string, now time.Time) store.Record {
	before := r.Thread
	r.Thread = next
	r.Revision++
	r.Deliveries = slices.Clone(r.Deliveries)
	for i := range r.Deliveries {
		d := &r.Deliveries[i]
		var tasks []store.Task
		to := l.Destination(d.Destination)
		judged := !r.AwaitingApproval() && d.Destination == l.Config.Approval.Channel
		closed := judged || to != nil && !next.Status.Final() && to.Sees(next).Status.Final()
		for _, m := range newMessages(before, next) {
			if d.Destination != shownAt && !closed && worthShowing(next, m) {
				tasks = append(tasks, store.Task{Message: m.ID, For: l.userToPing(d.Destination, before, m)})
			}
		}
		Queue(d, now, tasks...)
	}
	return l.Schedule(r, now)
}

func newMessages(before, next mess.Thread) []mess.Message {
	// Unless a merge has come between, the old ones keep their places.
	kept := 0
	for kept < min(len(before.Messages), len(next.Messages)) && before.Messages[kept].ID == next.Messages[kept].ID {
		kept++
	}
	known := map[string]bool{"": true} // A request or an acknowledgement has no ID.
	for _, m := range before.Messages[kept:] {
		known[m.ID] = true
	}
	return slices.DeleteFunc(slices.Clone(next.Messages[kept:]), func(m mess.Message) bool { return known[m.ID] })
}

// worthShowing leaves out a bare claim, release or Done: the card says those.
func worthShowing(t mess.Thread, m mess.Message) bool {
	if t.IsPrompt() {
		return false // The card says how it ended.
	}
	if m.Overruled && m.GivesGoAhead() {
		return false // It would make someone act.
	}
	return m.From.ID == t.Requestor || m.From == mess.Exchange || m.Status() == mess.Cancelled || m.Has(mess.DeclineKind) || len(m.Content()) > 0
}

// userToPing picks whom the agent's words are for: the one who asked it
// something, or else the one who has the request.
func (l *Planner) userToPing(destination string, before mess.Thread, m mess.Message) string {
	d := l.Destination(destination)
	takenAway := m.Status() == mess.Cancelled || m.Status() == mess.Pending && m.From == mess.Exchange
	if d == nil || !m.Has(mess.AnswerKind, mess.ReplyKind) && !takenAway {
		return ""
	}
	person := before.Executor
	if question, ok := before.Question(); ok {
		person = question.From
	} else if outcome, ok := before.Outcome(); ok && person.ID == "" {
		person = outcome.From
	}
	return l.UserOf(d.Link.Type, person)
}

// Overdue reports whether a request is unclaimed, with a deadline no later than at.
func Overdue(t mess.Thread, at time.Time) bool {
	return t.Status == mess.Pending && !t.Expires.IsZero() && !t.Expires.After(at)
}

// Lapse expires a request that was still unclaimed at its deadline, if that is
// no later than at.
func (l *Planner) Lapse(r store.Record, at, now time.Time) store.Record {
	t := r.Thread
	if !Overdue(t, at) {
		return r
	}
	item := mess.StatusItem(mess.Expired, "")
	item.Body = item.Body.With("expired_at", mess.Time(t.Expires))
	return l.End(r, item, t.Expires, now)
}

// End gives an open thread a final status in the exchange's name.
func (l *Planner) End(r store.Record, status mess.Item, at, now time.Time) store.Record {
	m := mess.Message{From: mess.Exchange, Received: at, Re: string(r.Thread.Ref), Items: []mess.Item{status}}
	next, err := mess.Apply(r.Thread, m, mess.AdminRole)
	if err != nil { // It has ended already.
		return r
	}
	return l.Advance(r, next, "", now)
}

// ErrUnchanged from an Update's function stores nothing, and is no failure.
var ErrUnchanged = errors.New("unchanged")

// Update changes one record, and returns it as it then stands. change follows
// the rules of store.Write.Decide.
func (l *Planner) Update(ctx context.Context, ref mess.Ref, change func(store.Record) (store.Record, error)) (store.Record, error) {
	var found store.Record
	committed, err := l.Store.Commit(ctx, l.Name, store.Write{
		Refs: []mess.Ref{ref},
		Decide: func(s store.Snapshot) (store.Change, error) {
			var ok bool
			if found, ok = s.Records[ref]; !ok {
				return store.Change{}, store.ErrNotFound
			}
			changed, err := change(found)
			return store.Change{Put: []store.Record{changed}}, err
		},
	})
	switch {
	case errors.Is(err, ErrUnchanged):
		return found, nil
	case err != nil:
		return store.Record{}, err
	}
	return committed.Records[0], nil
}
