package routing

import (
	"time"

	"messrelay/config"
	"messrelay/store"
)

// forPrompt sends a prompt to those who answer prompts, whatever the routes and the hour: they
// have left an agent running. No webhook gets it, as commands hold secrets.
func forPrompt(c config.Tenant, r store.Record, now time.Time) Plan {
	people, places := map[string]config.Executor{}, map[string]config.Channel{}
	for name, e := range c.Executors {
		e.Webhooks, e.MinPriority, e.QuietHours = nil, "", config.QuietHours{}
		people[name] = e
	}
	for name, channel := range c.Channels {
		channel.MinPriority, channel.QuietHours = "", config.QuietHours{}
		places[name] = channel
	}
	c.Executors, c.Channels = people, places
	p := planner{Plan: Plan{Route: -1}, config: c, record: r, now: now}
	p.visit(c.Prompts.To, Stop{Why: Named, Due: openSince(r)})
	if len(c.Prompts.To) == 0 {
		p.visitAdminDevices(Stop{Why: Named, Due: openSince(r)})
	}
	return p.Plan
}
