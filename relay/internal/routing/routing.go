// Package routing says where a request goes, when and why, and when people are
// chased about it. It does no I/O and reads no clock.
package routing

import (
	"maps"
	"slices"
	"strings"
	"time"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/store"
)

// Plan is where an unclaimed request goes.
type Plan struct {
	// Route is the index of the route that matched, or -1.
	Route  int
	Timing config.Timing
	// Stops are in order of their steps. No two have the same destination.
	Stops []Stop
	Skips []Skip
	// Unmatched is set if the request requires what nobody is known to have.
	Unmatched bool
}

// Stop is a destination that a request reaches if it is still unclaimed At.
type Stop struct {
	Destination string
	// Executor is whom the destination belongs to, unless it is a channel.
	Executor string
	// Step is 0 at first, and counts escalations from 1.
	Step int
	Why  Why
	// Due is when the step comes, or now if that has passed. At is Due, or the end of quiet hours.
	Due, At  time.Time
	Declined bool
	// began is when the step comes, even if that has passed.
	began time.Time
	quiet config.QuietHours
	// aside is set on a webhook whose step also has someone who can answer, and on the
	// device of someone who is not named. The request does not stay open for its decline.
	aside bool
}

// Why is the reason for a Stop.
type Why string

// The reasons.
const (
	Named   Why = "named"
	Capable Why = "capable"
	Default Why = "default"
	// Addressed is named by the request's own to.
	Addressed Why = "addressed"
	// Subscribed is an executor's webhook or device, for a request that no route or need directs.
	Subscribed Why = "subscribed"
)

// Skip is a channel or executor that was considered, and gets nothing.
type Skip struct {
	Name string
	// Lacks holds what they would need; or else MinPriority is above the
	// request's; or else nothing reaches them.
	Lacks       []string
	MinPriority mess.Priority
}

// New plans for a record that has been announced.
func New(c config.Tenant, r store.Record, now time.Time) Plan {
	if r.Kind == store.Prompt {
		return forPrompt(c, r, now)
	}
	c.Channels = RequestChannels(c)
	p := planner{config: c, record: r, now: now, requires: Requires(r.Thread)}
	var route config.Route
	p.Route, route = routeOf(c, r.Thread)
	p.Timing = *route.Timing
	p.Unmatched = len(p.capable()) == 0 && len(lacking(route.Match.Capabilities, p.requires)) > 0

	start := openSince(r)
	if terms := r.Thread.Request().Terms; terms.Addressed() {
		p.visitNamed(terms, Stop{Why: Addressed, Due: start})
		return p.Plan
	}
	p.visit(route.To, Stop{Why: Named, Due: start})
	if len(p.Stops) == 0 && len(p.requires) > 0 {
		p.visit(p.capable(), Stop{Why: Capable, Due: start})
	}
	if len(p.Stops) == 0 {
		p.visit(p.defaults(), Stop{Why: Default, Due: start})
		if p.Route < 0 && len(p.requires) == 0 {
			p.visit(p.subscribers(), Stop{Why: Subscribed, Due: start})
		}
		p.visitDevices(Stop{Why: Subscribed, Due: start})
	}
	for i, step := range route.Escalate {
		// Once all have declined there is nobody to wait for. Later steps keep their gaps.
		if at, all := p.allDeclined(); all && at.Before(start.Add(step.After)) {
			start = at.Add(-step.After)
		}
		p.visit(step.To, Stop{Step: i + 1, Why: Named, Due: start.Add(step.After)})
	}
	return p.Plan
}

// routeOf returns the first route that matches and its index, or an empty one
// and -1. Its Timing is never nil.
func routeOf(c config.Tenant, t mess.Thread) (int, config.Route) {
	var route config.Route
	i := slices.IndexFunc(c.Routes, func(r config.Route) bool { return Matches(r.Match, t) })
	if t.Request().Addressed() {
		i = -1
	}
	if i >= 0 {
		route = c.Routes[i]
	}
	if route.Timing == nil {
		route.Timing = &c.Timing
	}
	return i, route
}

// Matches reports whether a request is among those that m picks.
func Matches(m config.Match, t mess.Thread) bool { return len(Mismatches(m, t)) == 0 }

// Mismatches says why a route does not take a request, if it does not.
func Mismatches(m config.Match, t mess.Thread) []string {
	var wants []string
	if t.Priority.Rank() < m.MinPriority.Rank() {
		wants = append(wants, "priority "+string(m.MinPriority)+" or above")
	}
	if len(m.Agents) > 0 && !slices.Contains(m.Agents, t.Requestor) {
		wants = append(wants, "agent "+strings.Join(m.Agents, " or "))
	}
	if len(m.Capabilities) > 0 && len(lacking(Requires(t), m.Capabilities)) == len(m.Capabilities) {
		wants = append(wants, "capability "+strings.Join(m.Capabilities, " or "))
	}
	return wants
}

// Requires names the capabilities that a request requires.
func Requires(t mess.Thread) []string {
	var names []string
	for _, need := range t.Request().Requires {
		names = append(names, need.Name)
	}
	return names
}

// lacking returns those of wanted that are not in have, in any letter case.
func lacking(have, wanted []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(want string) bool {
		return slices.ContainsFunc(have, func(had string) bool { return strings.EqualFold(had, want) })
	})
}

// openSince is when the request was announced, or last released.
func openSince(r store.Record) time.Time {
	for _, e := range slices.Backward(r.Thread.History) {
		if e.Action == "released" {
			return mess.Later(r.Announced, e.At)
		}
	}
	return r.Announced
}

type planner struct {
	Plan
	config   config.Tenant
	record   store.Record
	requires []string
	now      time.Time
}

func (p *planner) capable() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.config.Executors)), func(name string) bool {
		return len(lacking(p.config.Executors[name].Capabilities, p.requires)) > 0
	})
}

func (p *planner) subscribers() []string {
	return slices.DeleteFunc(p.capable(), func(name string) bool { return len(p.config.Executors[name].Webhooks) == 0 })
}

// defaults are the channels of the route that matches everything, or else all.
func (p *planner) defaults() []string {
	channels := slices.Sorted(maps.Keys(p.config.Channels))
	for _, r := range p.config.Routes {
		if m := r.Match; m.MinPriority.Rank() <= mess.Background.Rank() && len(m.Agents)+len(m.Capabilities) == 0 {
			named := slices.DeleteFunc(slices.Clone(r.To), func(name string) bool { return !slices.Contains(channels, name) })
			if len(named) > 0 {
				return named
			}
		}
	}
	return channels
}

func (p *planner) begin(step Stop) Stop {
	step.began, step.Due = step.Due, mess.Later(step.Due, p.now)
	return step
}

// visit adds the stops of one step.
func (p *planner) visit(names []string, step Stop) {
	step = p.begin(step)
	var used []string
	for _, stop := range p.Stops {
		used = append(used, p.connectionOf(stop))
	}
	for _, name := range names {
		if c, ok := p.config.Channels[name]; !ok {
			p.visitExecutor(name, step, used)
		} else if p.takes(name, c.MinPriority) {
			p.add(step, name, c.QuietHours)
		}
	}
	p.setAside(step.Step)
}

// visitExecutor writes to a person on one platform, so that they are asked once:
// the one named, or else one whose connection no earlier step has used. Their
// webhooks and devices all hear of it.
func (p *planner) visitExecutor(name string, step Stop, used []string) {
	platform := ""
	if _, whole := p.config.Executors[name]; !whole {
		name, platform, _ = strings.Cut(name, "@")
	}
	e := p.config.Executors[name]
	if lacks := lacking(e.Capabilities, p.requires); len(lacks) > 0 {
		p.skip(Skip{Name: name, Lacks: lacks})
		return
	}
	if !p.takes(name, e.MinPriority) {
		return
	}
	var fresh, stale []string
	for _, at := range slices.Sorted(maps.Keys(e.Accounts)) {
		switch connection, destination := e.Accounts[at].Connection, config.DirectName(name, at); {
		case connection == "" || platform != "" && platform != string(at) || p.reaches(destination):
		case slices.Contains(used, connection):
			stale = append(stale, destination)
		default:
			fresh = append(fresh, destination)
		}
	}
	step.Executor = name
	again := platform == "" && slices.ContainsFunc(p.Stops, func(s Stop) bool { return s.Step == step.Step && s.Executor == name })
	if accounts := slices.Concat(fresh, stale); len(accounts) > 0 && step.Why != Subscribed && !again {
		p.add(step, accounts[0], e.QuietHours)
	}
	if platform == "" {
		for _, destination := range slices.Sorted(maps.Keys(e.Webhooks)) {
			p.add(step, destination, e.QuietHours)
		}
		p.addDevices(name, step, false)
	}
	if !slices.ContainsFunc(p.Stops, func(s Stop) bool { return s.Executor == name }) {
		p.skip(Skip{Name: name})
	}
}

func (p *planner) connectionOf(stop Stop) string {
	for platform, account := range p.config.Executors[stop.Executor].Accounts {
		if config.DirectName(stop.Executor, platform) == stop.Destination {
			return account.Connection
		}
	}
	return p.config.Channels[stop.Destination].Connection
}

func (p *planner) takes(name string, least mess.Priority) bool {
	below := p.record.Thread.Priority.Rank() < least.Rank()
	if below {
		p.skip(Skip{Name: name, MinPriority: least})
	}
	return !below
}

func (p *planner) skip(s Skip) {
	if !slices.ContainsFunc(p.Skips, func(other Skip) bool { return other.Name == s.Name }) {
		p.Skips = append(p.Skips, s)
	}
}

func (p *planner) reaches(destination string) bool {
	return slices.ContainsFunc(p.Stops, func(s Stop) bool { return s.Destination == destination })
}

func (p *planner) add(stop Stop, destination string, quiet config.QuietHours) {
	if p.reaches(destination) {
		return
	}
	stop.Destination, stop.quiet, stop.At = destination, quiet, firstChance(quiet, p.record.Thread.Priority, stop.Due)
	_, stop.Declined = p.declinedAt(stop)
	p.Stops = append(p.Stops, stop)
}
