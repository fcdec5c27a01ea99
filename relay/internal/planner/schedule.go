package planner

import (
	"context"
	"slices"
	"time"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/internal/routing"
	"messrelay/store"
)

// FollowUpLife is how long a follow-up is new in the inbox, and replies to it are looked for after an outage.
const FollowUpLife = 7 * 24 * time.Hour

// Schedule queues a request's first cards, and sets when the record next needs
// attention. All else that is due is left to Ring.
func (l *Planner) Schedule(r store.Record, now time.Time) store.Record {
	t := r.Thread
	r.WakeAt = time.Time{}
	if t.Status.Final() && len(r.NeededBy) > 0 || r.Unscrubbed {
		wake(&r, now)
	}
	if end := t.Updated.Add(FollowUpLife); t.AwaitsReply() && end.After(now) {
		wake(&r, end)
	}
	if r.Kind == store.Note && t.Status != mess.Cancelled && r.Webhook.URL == "" && (r.Revision == 1 || len(r.Deliveries) == 0) {
		return l.scheduleNote(r, now)
	}
	if t.Status != mess.Pending {
		nudge, release := l.silence(r, now)
		wake(&r, nudge, release)
		return r
	}

	wake(&r, t.Expires)
	if r.AwaitingApproval() {
		return l.notifyAdmins(l.askAdmins(r, now), now)
	}
	// Where no card stands, no reply can have been missed.
	unasked := r.Announced.IsZero() || len(r.Deliveries) == 0
	if r.Announced.IsZero() {
		if len(r.Needs) > 0 || r.Untied {
			return r
		}
		if start := t.Request().NotBefore; start.After(now) {
			wake(&r, start)
			return r
		}
		r.Announced = now
	}
	plan, ok := l.Plan(r, now)
	if !ok {
		return r
	}
	if unasked {
		r = l.queueCards(r, plan, now)
	}
	for _, stop := range Unreached(r, plan) {
		wake(&r, stop.At)
	}
	for _, d := range r.Deliveries {
		wake(&r, plan.Reminder(r, d, now))
	}
	return r
}

func wake(r *store.Record, times ...time.Time) {
	for _, at := range times {
		r.WakeAt = mess.Sooner(r.WakeAt, at)
	}
}

// Ring does all that is due. Replies that were missed must have been applied.
func (l *Planner) Ring(r store.Record, now time.Time) store.Record {
	r = l.Lapse(l.breakSilence(r, now), now, now)
	if plan, ok := l.Plan(r, now); ok {
		r = l.queueCards(l.remind(r, plan, now), plan, now)
	}
	return l.Schedule(r, now)
}

// Plan says where a request goes, if it is one that people are being asked.
func (l *Planner) Plan(r store.Record, now time.Time) (routing.Plan, bool) {
	t := r.Thread
	if t.Status != mess.Pending || r.Announced.IsZero() || r.Quiet || !t.Expires.IsZero() && !t.Expires.After(now) {
		return routing.Plan{}, false
	}
	return routing.New(l.Routing(), r, now), true
}

// Unreached returns the stops that are still owed a card.
func Unreached(r store.Record, plan routing.Plan) []routing.Stop {
	return slices.DeleteFunc(slices.Clone(plan.Stops), func(s routing.Stop) bool {
		d, reached := DeliveryTo(r, s.Destination)
		return s.Declined || reached && !d.ForAdmin
	})
}

// maxRetold is how much of the conversation so far a late card repeats.
const maxRetold = 10

func (l *Planner) queueCards(r store.Record, plan routing.Plan, now time.Time) store.Record {
	for _, stop := range Unreached(r, plan) {
		if stop.At.After(now) {
			continue
		}
		var told []store.Task
		for _, m := range r.Thread.Messages[1:] {
			if m.ID != "" && worthShowing(r.Thread, m) {
				told = append(told, store.Task{Message: m.ID})
			}
		}
		r = WithDelivery(r, store.Delivery{
			Destination: stop.Destination, Key: newKey(), State: store.Queued, Queued: now, Asked: now,
			Tasks: Keyed(told[max(0, len(told)-maxRetold):]...),
		})
	}
	return r
}

// Reroute sets the timers of open requests by routes or people that have changed.
func (l *Planner) Reroute(ctx context.Context) error {
	open, _, err := l.Store.List(ctx, l.Name, store.Query{Set: store.Open})
	for _, r := range slices.Backward(open) {
		now := l.Now()
		due := !r.WakeAt.IsZero() && !r.WakeAt.After(now)
		if planned := l.Schedule(r, now); due || planned.WakeAt.Equal(r.WakeAt) && len(planned.Deliveries) == len(r.Deliveries) {
			continue
		}
		if _, err := l.Update(ctx, r.Thread.Ref, func(r store.Record) (store.Record, error) { return l.Schedule(r, now), nil }); err != nil {
			return err
		}
	}
	return err
}

// SetExtraRoutes sets routes that are tried after the config's own.
func (l *Planner) SetExtraRoutes(routes []config.Route) { l.extraRoutes.Store(&routes) }

// SetExecutors sets all who count for routing, the config's own included.
func (l *Planner) SetExecutors(all map[string]config.Executor) { l.executors.Store(&all) }

// Routing is the config with the routes and executors that come from elsewhere.
func (l *Planner) Routing() config.Tenant {
	c := l.Config
	if extra := l.extraRoutes.Load(); extra != nil {
		c.Routes = slices.Concat(c.Routes, *extra)
	}
	if all := l.executors.Load(); all != nil {
		c.Executors = *all
	}
	return c
}
