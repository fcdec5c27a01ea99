package routing

import (
	"slices"
	"time"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/store"
)

// Reminder returns when a card of an unclaimed request is next due a reminder,
// which is not before now, or zero. Those that were missed count as one.
func (p Plan) Reminder(r store.Record, d store.Delivery, now time.Time) time.Time {
	i := slices.IndexFunc(p.Stops, func(s Stop) bool { return s.Destination == d.Destination })
	if i < 0 || p.Stops[i].Declined {
		return time.Time{}
	}
	start := mess.Later(openSince(r), d.Asked)
	for _, after := range p.Timing.Remind {
		if due := start.Add(after); due.After(d.Reminded) {
			return firstChance(p.Stops[i].quiet, r.Thread.Priority, mess.Later(due, now))
		}
	}
	return time.Time{}
}

// Silence returns when the holder of a request is nudged, or else when the
// request is taken from them. Neither is before now, and at most one is set.
func Silence(c config.Tenant, r store.Record, now time.Time) (nudge, release time.Time) {
	t := r.Thread
	// One who waits for the agent, or has said that they are waiting, is not silent.
	if !slices.Contains([]mess.Status{mess.Claimed, mess.InProgress, mess.Retrying}, t.Status) {
		return nudge, release
	}
	_, route := routeOf(c, t)
	p := route.Timing
	if p.Nudge == 0 && p.Release == 0 {
		return nudge, release
	}
	since := mess.Later(lastWord(t), t.ETA(c.Zone))
	switch {
	case p.Nudge > 0 && !r.Nudged.After(since):
		nudge = firstChance(c.Executors[t.Executor.ID].QuietHours, t.Priority, mess.Later(since.Add(p.Nudge), now))
	case p.Release > 0 && p.Nudge > 0:
		// A nudge that came late still leaves them the whole time to answer it.
		release = mess.Later(r.Nudged.Add(p.Release-p.Nudge), now)
	case p.Release > 0:
		release = mess.Later(since.Add(p.Release), now)
	}
	return nudge, release
}

// lastWord is when the holder last wrote, or got the answer that they waited for.
func lastWord(t mess.Thread) time.Time {
	var last time.Time
	if n := len(t.History); n > 0 {
		last = t.History[n-1].At
	}
	for _, m := range slices.Backward(t.Messages) {
		if m.From.ID == t.Executor.ID {
			return mess.Later(last, m.Received)
		}
	}
	return last
}
