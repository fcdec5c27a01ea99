package planner

import (
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/routing"
	"messrelay/store"
	"messrelay/templates"
)

func (l *Planner) remind(r store.Record, plan routing.Plan, now time.Time) store.Record {
	for _, d := range r.Deliveries {
		if due := plan.Reminder(r, d, now); due.IsZero() || due.After(now) {
			continue
		}
		d.Reminded = now
		switch to := l.Destination(d.Destination); {
		case to == nil:
		case d.State == store.Uncertain && to.OneWay() == nil:
			// There may be no card to put a reminder under, so the card is the reminder. Both
			// copies have one key, and so both work.
			d.State, d.Problem, d.Queued = store.Queued, "", now
		case d.Post.ID != "": // A card that has yet to appear will be reminder enough.
			words := to.Templates.Notice(templates.Reminder, r.Thread, templates.Detail{})
			Queue(&d, now, store.Task{Notice: words, For: to.Config.User, While: mess.Pending})
		}
		r = WithDelivery(r, d)
	}
	return r
}

func (l *Planner) silence(r store.Record, now time.Time) (nudge, release time.Time) {
	// A claim is for the relay that made the request's cards to mind.
	if r.Quiet {
		return nudge, release
	}
	return routing.Silence(l.Routing(), r, now)
}

// breakSilence nudges a holder who has gone quiet, or releases their request.
func (l *Planner) breakSilence(r store.Record, now time.Time) store.Record {
	switch nudge, release := l.silence(r, now); {
	case nudge.Equal(now):
		r.Nudged = now
		nearest := l.nearestCard(r)
		for _, d := range r.Deliveries {
			to := l.Destination(d.Destination)
			if d.Destination == nearest || to != nil && to.Device && to.Executor == r.Thread.Executor.ID {
				words := to.Templates.Notice(templates.Nudge, r.Thread, templates.Detail{})
				Queue(&d, now, store.Task{Notice: words, For: l.UserOf(to.Link.Type, r.Thread.Executor), While: r.Thread.Status})
				r = WithDelivery(r, d)
			}
		}
	case release.Equal(now):
		why := l.Templates.Notice(templates.WentSilent, r.Thread, templates.Detail{})
		m := mess.Message{From: mess.Exchange, Received: now, Re: string(r.Thread.Ref), Items: []mess.Item{mess.StatusItem(mess.Pending, why)}}
		next, err := mess.Apply(r.Thread, m, mess.AdminRole)
		if err != nil { // The thread is full, and only an ending fits.
			return l.End(r, mess.StatusItem(mess.Failed, why), now, now)
		}
		return l.Advance(r, next, "", now)
	}
	return r
}

// nearestCard names the destination of the one card, beside their devices, under which the
// holder is likeliest to see a nudge: their own, or else one where they can be pinged.
func (l *Planner) nearestCard(r store.Record) (nearest string) {
	best := 0
	for _, d := range r.Deliveries {
		to, rank := l.Destination(d.Destination), 0
		switch {
		case to == nil || to.Device || d.Post.ID == "":
		case to.Executor == r.Thread.Executor.ID:
			rank = 3
		case to.Executor != "":
		case l.UserOf(to.Link.Type, r.Thread.Executor) != "":
			rank = 2
		default:
			rank = 1
		}
		if rank > best {
			nearest, best = d.Destination, rank
		}
	}
	return nearest
}
