package routing

import (
	"slices"
	"time"

	"messrelay/config"
	"messrelay/mess"
)

// Asks reports whether an executor is one of those whom the request goes to. A
// robot may have the name of its channel. Hearing on a device what everyone hears is not being asked.
func (p Plan) Asks(executor string) bool {
	return slices.ContainsFunc(p.Stops, func(s Stop) bool {
		overhears := s.Why == Subscribed && config.IsDeviceName(s.Destination)
		return !overhears && (s.Executor == executor || s.Destination == executor)
	})
}

// Awaits reports whether anyone who is or will be asked has yet to decline.
func (p Plan) Awaits() bool {
	return slices.ContainsFunc(p.Stops, Stop.awaited)
}

// AwaitsPerson is Awaits for executors alone.
func (p Plan) AwaitsPerson() bool {
	return slices.ContainsFunc(p.Stops, func(s Stop) bool { return s.awaited() && s.Executor != "" })
}

func (s Stop) awaited() bool { return !s.Declined && !s.aside }

// setAside marks the webhooks of a step that also has someone who can answer.
func (p *planner) setAside(step int) {
	passive := func(s Stop) bool { return s.Why == Subscribed || p.config.Channels[s.Destination].IsWebhook() }
	canAnswer := slices.ContainsFunc(p.Stops, func(s Stop) bool { return s.Step == step && !passive(s) })
	for i, s := range p.Stops {
		if s.Step == step {
			p.Stops[i].aside = canAnswer && passive(s)
		}
	}
}

// declinedAt returns when a stop was declined: by its executor, or on its card. A decline in
// one default channel counts for all of them, since no route asked for each.
func (p *planner) declinedAt(stop Stop) (time.Time, bool) {
	for _, d := range p.record.Declines {
		inChannel := stop.Executor == "" && (d.Destination == stop.Destination || stop.Why == Default && slices.Contains(p.defaults(), d.Destination))
		if inChannel || d.By == stop.Executor || d.By == stop.Destination {
			return d.At, true
		}
	}
	return time.Time{}, false
}

// allDeclined returns when the last of the stops so far was declined.
func (p *planner) allDeclined() (last time.Time, all bool) {
	last = openSince(p.record)
	for _, stop := range p.Stops {
		at, _ := p.declinedAt(stop)
		last = mess.Later(last, at)
	}
	return last, !p.Awaits()
}
