package routing

import (
	"maps"
	"slices"
	"time"

	"messrelay/config"
	"messrelay/store"
)

// ForApproval returns the devices that hear of a request which is held for an admin.
func ForApproval(c config.Tenant, r store.Record, now time.Time) []Stop {
	p := planner{config: c, record: r, now: now}
	p.visitAdminDevices(Stop{Why: Named, Due: r.Thread.Created})
	return p.Stops
}

// addDevices adds a person's devices to a step. One that is newer than the step is left
// out, or turning notifications on would bring one for every open request.
func (p *planner) addDevices(name string, step Stop, adminOnly bool) {
	e := p.config.Executors[name]
	step.Executor = name
	for _, destination := range slices.Sorted(maps.Keys(e.Devices)) {
		if d := e.Devices[destination]; !d.Since.After(step.began) && (d.Admin || !adminOnly) {
			p.add(step, destination, e.QuietHours)
		}
	}
}

// visitDevices tells everyone of a request that goes to the default channels, as
// everyone would see it there. That names nobody, so it waits for no decline of theirs.
func (p *planner) visitDevices(step Stop) {
	step = p.begin(step)
	step.aside = true
	for _, name := range slices.Sorted(maps.Keys(p.config.Executors)) {
		if e := p.config.Executors[name]; len(e.Devices) > 0 && p.takes(name, e.MinPriority) {
			p.addDevices(name, step, false)
		}
	}
}

// visitAdminDevices tells the browsers that are signed in with the right to approve.
func (p *planner) visitAdminDevices(step Stop) {
	for _, name := range slices.Sorted(maps.Keys(p.config.Executors)) {
		p.addDevices(name, p.begin(step), true)
	}
}
