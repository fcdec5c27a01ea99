package planner

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"messrelay/mess"
	"messrelay/store"
)

// IsOutstanding reports whether a record is an open request, or a note or a post in a
// room that is on its way to people.
func IsOutstanding(r store.Record) bool {
	if r.Kind == store.Request {
		return !r.Thread.Status.Final()
	}
	coming := func(d store.Delivery) bool { return d.Post.ID == "" && d.Unfinished() }
	return r.Thread.Status != mess.Cancelled && (slices.ContainsFunc(r.Deliveries, coming) || waitsForMorning(r))
}

func waitsForMorning(r store.Record) bool {
	return r.Kind == store.Note && len(r.Deliveries) == 0 && !r.WakeAt.IsZero()
}

// Outstanding lists the records of one agent for which IsOutstanding holds.
func (l *Planner) Outstanding(ctx context.Context, agent string) ([]store.Record, error) {
	var all []store.Record
	for _, q := range []store.Query{
		{Set: store.Open, Requestor: agent},
		{Set: store.Undelivered, Requestor: agent, Kind: store.Note},
		{Set: store.Undelivered, Kind: store.Mail},
	} {
		records, _, err := l.Store.List(ctx, l.Name, q)
		if err != nil {
			return nil, err
		}
		all = append(all, records...)
	}
	// A note that waits out quiet hours is in no set, but it has a timer.
	alarms, err := l.Store.Alarms(ctx, l.Name, 0)
	for _, alarm := range alarms {
		if !strings.HasPrefix(string(alarm.Ref), mess.NotePrefix) {
			continue
		}
		if r, err := l.Store.Get(ctx, l.Name, alarm.Ref); err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		} else if waitsForMorning(r) {
			all = append(all, r)
		}
	}
	return slices.DeleteFunc(all, func(r store.Record) bool { return r.Agent() != agent || !IsOutstanding(r) }), err
}

// CancelNote keeps a note from every place where it has yet to be posted.
func CancelNote(r store.Record, now time.Time) (store.Record, error) {
	failed := func(d store.Delivery) bool { return d.Post.ID == "" && d.State == store.Failed }
	switch {
	case r.Thread.Status == mess.Cancelled:
		return r, mess.Refuse(mess.AlreadyFinal, "%s is already cancelled", r.Thread.Ref)
	case !IsOutstanding(r) && !slices.ContainsFunc(r.Deliveries, failed):
		return r, mess.Refuse(mess.AlreadyFinal, "%s has gone out, so it cannot be cancelled; to correct it, send another note", r.Thread.Ref)
	}
	r.Thread.Status, r.Thread.Updated, r.WakeAt = mess.Cancelled, now, time.Time{}
	r.Revision++
	r.Read = r.Revision
	// The outbox drops the others, since it may be posting one at this moment.
	r.Deliveries = slices.DeleteFunc(slices.Clone(r.Deliveries), failed)
	return r, nil
}

// Withdrawn reports whether a thread was cancelled before a destination had a card of
// it. Nothing that is added later brings it there.
func Withdrawn(r store.Record, destination string) bool {
	posted := func(alias string) bool { return strings.HasPrefix(alias, PostAlias(destination, "")) }
	return r.Thread.Status == mess.Cancelled && !slices.ContainsFunc(r.Aliases, posted)
}
