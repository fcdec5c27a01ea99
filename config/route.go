package config

import (
	"cmp"
	"slices"
	"time"
)

// Timing says when people are chased. Its zero fields mean never.
type Timing struct {
	// Remind holds how long after an unclaimed card each reminder comes, in order.
	Remind []time.Duration
	// Nudge and Release count from the last word of whoever holds a request.
	Nudge, Release time.Duration
}

// DirectName names an executor's direct messages on one platform.
func DirectName(executor string, platform Platform) string {
	return executor + "@" + string(platform)
}

var (
	routeKeys  = append([]string{"match", "to", "escalate"}, timingKeys...)
	timingKeys = []string{"remind_after", "nudge_after", "release_after"}
	matchKeys  = []string{"min_priority", "capability", "agent"}
	stepKeys   = []string{"after", "to"}
	quietKeys  = []string{"start", "end", "timezone"}
)

// timing reads the keys that a tenant and a route share, on top of p.
func (s section) timing(p Timing) Timing {
	if remind := s.get("remind_after"); remind.node != nil {
		p.Remind = nil
		for _, item := range remind.list() {
			if after := item.interval(0); after > 0 {
				p.Remind = append(p.Remind, after)
			}
		}
		slices.Sort(p.Remind)
	}
	nudge, release := s.get("nudge_after"), s.get("release_after")
	p.Nudge, p.Release = nudge.interval(p.Nudge), release.interval(p.Release)
	if (nudge.given() || release.given()) && p.Release > 0 && p.Release <= p.Nudge {
		release.fail("must be longer than nudge_after, so that the nudge comes first")
	}
	return p
}

func (s setting) quietHours(zone *time.Location) QuietHours {
	keys := s.section(quietKeys)
	if !keys.given() {
		return QuietHours{}
	}
	return QuietHours{
		Start: read(keys.get("start").required("a time like 22:00"), 0, parseTimeOfDay),
		End:   read(keys.get("end").required("a time like 07:00"), 0, parseTimeOfDay),
		Zone:  read(keys.get("timezone"), zone, parseZone),
	}
}

// targets lists the names that a route may send to.
func targets(t Tenant) []string {
	all := append(t.unbridged(), names(t.Executors)...)
	for name, e := range t.Executors {
		for platform := range e.Accounts {
			all = append(all, DirectName(name, platform))
		}
	}
	slices.Sort(all)
	return all
}

func route(s setting, t Tenant) Route {
	to := func(keys section) (chosen []string) {
		for _, item := range keys.get("to").required("channels or executors, by name").list() {
			chosen = append(chosen, item.choose("channel or executor", targets(t)))
		}
		return chosen
	}
	keys := s.section(routeKeys)
	r := Route{To: to(keys), Match: match(keys.get("match"))}
	for _, item := range keys.get("escalate").list() {
		step := item.section(stepKeys)
		r.Escalate = append(r.Escalate, Step{
			After: read(step.get("after").required("a duration like 5m"), 0, parseDuration),
			To:    to(step),
		})
	}
	slices.SortStableFunc(r.Escalate, func(a, b Step) int { return cmp.Compare(a.After, b.After) })
	if slices.ContainsFunc(timingKeys, func(key string) bool { return keys.get(key).node != nil }) {
		r.Timing = new(keys.timing(t.Timing))
	}
	return r
}

func match(s setting) Match {
	keys := s.section(matchKeys)
	return Match{
		MinPriority:  read(keys.get("min_priority"), "", parsePriority),
		Capabilities: keys.get("capability").texts(),
		Agents:       keys.get("agent").texts(),
	}
}
