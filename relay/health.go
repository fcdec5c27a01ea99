package relay

import (
	"context"
	"slices"
	"time"

	"messrelay/relay/internal/ledger"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
)

func (s *Session) health(ctx context.Context) (Health, error) {
	t, err := s.tenant()
	if err != nil {
		return Health{}, err
	}
	t.awaitChecks(ctx, (*tenant.Destination).IsChannel)
	h := Health{Tenant: t.Name, Actor: s.caller.Actor, Role: s.caller.Role, ReadOnly: s.caller.ReadOnly, Destinations: []Part{}, Mirrors: []Part{}}
	var queues map[string]queue
	if !s.confined(t) {
		h.Mirrors = t.mirrorHealth(ctx)
		if queues, err = t.queues(ctx); err != nil {
			return Health{}, err
		}
	}
	for _, d := range t.SortedDestinations() {
		part := health(d)
		switch q := queues[d.Name]; {
		case q.long() && part.Problem == "":
			part.Problem = q.advice()
		case q.slow():
			part.Warnings = append(slices.Clip(part.Warnings), q.advice())
		}
		h.Destinations = append(h.Destinations, part)
	}
	if t.startErr != nil {
		h.Destinations = append(h.Destinations, Part{Name: "tenant", Problem: "it could not start, and is being tried again: " + t.startErr.Error()})
	}
	h.Destinations = append(h.Destinations, t.peopleHealth()...)
	return h, nil
}

func health(d *tenant.Destination) Part {
	part := Part{Name: d.Name, Problem: d.Problem(), Warnings: d.Place().Warnings}
	switch status := d.Link.Status(); {
	case status.Problem == "" || status.Problem == part.Problem:
	case !status.Online && part.Problem == "":
		part.Problem = status.Problem
	default:
		part.Warnings = append(slices.Clip(part.Warnings), status.Problem)
	}
	return part
}

// problems leaves out the files' for a confined caller, as they name any thread.
func (s *Session) problems(t *running) []string {
	var problems []string
	for _, d := range t.SortedDestinations() {
		if part := health(d); part.Problem != "" {
			problems = append(problems, part.Name+": "+part.Problem)
		}
	}
	if s.confined(t) {
		return problems
	}
	return append(problems, t.fileProblems()...)
}

// checkPatience is how long a call waits to learn whether a destination works,
// just after the daemon has started.
const checkPatience = 2 * time.Second

// awaitChecks lets a result tell of a wrong token, rather than the next one.
func (t *running) awaitChecks(ctx context.Context, wanted func(*tenant.Destination) bool) {
	ctx, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	for _, d := range t.Destinations {
		if wanted(d) {
			d.AwaitCheck(ctx)
		}
	}
}

// awaitFirstChecks is awaitChecks for the destinations of the new ones among records.
func (t *running) awaitFirstChecks(ctx context.Context, records []store.Record) {
	t.awaitChecks(ctx, func(d *tenant.Destination) bool {
		return slices.ContainsFunc(records, func(r store.Record) bool {
			_, there := ledger.DeliveryTo(r, d.Name)
			return there && r.Revision == 1
		})
	})
}
