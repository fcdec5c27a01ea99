package planner

import (
	"slices"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/action"
	"messrelay/relay/internal/routing"
	"messrelay/store"
	"messrelay/templates"
)

// Decide is action.Decide for a record, in which a decline may leave the request
// open. onCard names the destination where the person acted, if there is one.
func (l *Planner) Decide(r store.Record, in action.Input, onCard string) (store.Record, action.Result) {
	in.Zone = l.Config.Zone
	if r.Kind == store.Prompt {
		return r, l.decidePrompt(r, in, onCard)
	}
	if l.DecidedElsewhere(r) && r.Thread.Request().Approvals > 0 {
		return r, action.Result{Thread: r.Thread, Notice: templates.NotAllowed, Refused: mess.Forbidden}
	}
	result := action.Decide(r.Thread, in)
	r, result.Thread = l.KeepOpen(r, result.Thread, in.Role, onCard, l.Now())
	if result.Notice == templates.Declined && !result.Thread.Status.Final() {
		result.Notice = templates.LeftOpen
	}
	return r, result
}

// DecidedElsewhere reports whether a record is the copy of one that another relay has posted.
func (l *Planner) DecidedElsewhere(r store.Record) bool {
	return r.Quiet && r.Thread.Origin != "" && r.Thread.Origin != l.Store.ID()
}

// KeepOpen takes the thread that one message has made of a record's. If that
// declines it while others have yet to, it speaks only for its sender and for
// the card that they used.
func (l *Planner) KeepOpen(r store.Record, next mess.Thread, role mess.Role, onCard string, now time.Time) (store.Record, mess.Thread) {
	m, terms := next.Messages[len(next.Messages)-1], next.Request().Terms
	if r.Thread.Status.Final() || next.Status != mess.Declined || r.Announced.IsZero() || r.Quiet || terms.Approvals > 0 {
		return r, next
	}
	declined := r
	declined.Declines = append(slices.Clip(r.Declines), store.Decline{By: m.From.ID, Destination: onCard, At: now})
	if !l.othersMayTake(declined, m.From, role, onCard, now) {
		return r, next
	}

	m = m.AsOwnDecline()
	if r.Thread.Status != mess.Pending {
		m.Items = append(m.Items, mess.StatusItem(mess.Pending, ""))
	}
	before := r.Thread
	before.Attachments = next.Attachments
	open, err := mess.Apply(before, m, mess.ExecutorRole)
	if err != nil { // An admin has overruled the holder, or the thread is full.
		return r, next
	}
	return declined, open
}

func (l *Planner) othersMayTake(r store.Record, decliner mess.Actor, role mess.Role, onCard string, now time.Time) bool {
	if named := r.Thread.Request().People; len(named) > 0 {
		return slices.ContainsFunc(named, func(person string) bool {
			return !slices.ContainsFunc(r.Declines, func(d store.Decline) bool { return d.By == person })
		})
	}
	plan := routing.New(l.Routing(), r, now)
	// Somebody who was not asked speaks for the channels, but only an admin for other people.
	forAll := onCard == "" && !plan.Asks(decliner.ID) && (role == mess.AdminRole || !plan.AwaitsPerson())
	return !forAll && plan.Awaits()
}
