package running

import (
	"context"
	"maps"
	"slices"
	"time"

	"messrelay/relay/internal/planner"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
)

// Part is the health of a destination or a mirror.
type Part struct {
	Name string `json:"name"`
	// Problem is what stops it working, and Warnings what limits it. Each has its fix.
	Problem  string   `json:"problem,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Parts reports on the destinations. whole adds the mirrors and the queues, which may name
// any thread or agent.
func (t *Tenant) Parts(ctx context.Context, whole bool) (destinations, mirrors []Part, err error) {
	t.awaitChecks(ctx, (*tenant.Destination).IsChannel)
	destinations, mirrors = []Part{}, []Part{}
	var queues map[string]queue
	if whole {
		mirrors = t.mirrorHealth(ctx)
		if queues, err = t.queues(ctx); err != nil {
			return nil, nil, err
		}
	}
	for _, d := range t.SortedDestinations() {
		part := health(d)
		if t.Standby() && d.Place().Channel == "" {
			// The tenant may be asleep where its work is done.
			last, _ := d.RecallCheck(ctx)
			part.Warnings = append(last.Place.Warnings, part.Warnings...)
		}
		switch q := queues[d.Name]; {
		case q.long() && part.Problem == "":
			part.Problem = q.advice()
		case q.slow():
			part.Warnings = append(slices.Clip(part.Warnings), q.advice())
		}
		destinations = append(destinations, part)
	}
	if err := t.StartErr(); err != nil {
		destinations = append(destinations, Part{Name: "tenant", Problem: "it could not start, and is being tried again: " + err.Error()})
	}
	return append(destinations, t.peopleHealth()...), mirrors, nil
}

func health(d *tenant.Destination) Part {
	part := Part{Name: d.Name, Problem: d.Problem(), Warnings: d.Place().Warnings}
	switch status := d.Status(); {
	case status.Problem == "" || status.Problem == part.Problem:
	case !status.Online && part.Problem == "":
		part.Problem = status.Problem
	default:
		part.Warnings = append(slices.Clip(part.Warnings), status.Problem)
	}
	return part
}

func (t *Tenant) mirrorHealth(ctx context.Context) []Part {
	ctx, cancel := context.WithTimeout(ctx, CheckTimeout)
	defer cancel()
	parts := []Part{}
	for _, m := range t.Mirrors {
		warnings := m.Warnings(ctx)
		parts = append(parts, Part{Name: m.Name(), Problem: m.Problem(), Warnings: warnings})
	}
	if problems := t.ownCapabilities().Problems; len(problems) > 0 {
		parts = append(parts, Part{Name: store.CapabilitiesDir, Warnings: problems})
	}
	return parts
}

// peopleHealth tells of the executors' own webhooks and devices, and what is wrong with their profiles.
func (t *Tenant) peopleHealth() []Part {
	var parts []Part
	foreign := t.Foreign()
	for _, name := range slices.Sorted(maps.Keys(foreign)) {
		parts = append(parts, health(foreign[name]))
	}
	if warnings := t.PeopleWarnings(); len(warnings) > 0 {
		parts = append(parts, Part{Name: "executors", Warnings: warnings})
	}
	return parts
}

// CheckTimeout is how long a call waits to learn whether a destination works,
// just after the daemon has started.
const CheckTimeout = 2 * time.Second

// awaitChecks lets a result tell of a wrong token, rather than the next one.
func (t *Tenant) awaitChecks(ctx context.Context, wanted func(*tenant.Destination) bool) {
	ctx, cancel := context.WithTimeout(ctx, CheckTimeout)
	defer cancel()
	for _, d := range t.Destinations {
		if wanted(d) {
			d.AwaitCheck(ctx)
		}
	}
}

// AwaitFirstChecks is awaitChecks for the destinations of the new ones among records.
func (t *Tenant) AwaitFirstChecks(ctx context.Context, records []store.Record) {
	t.awaitChecks(ctx, func(d *tenant.Destination) bool {
		return slices.ContainsFunc(records, func(r store.Record) bool {
			_, there := planner.DeliveryTo(r, d.Name)
			return there && r.Revision == 1
		})
	})
}
