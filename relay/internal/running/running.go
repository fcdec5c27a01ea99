// Package running is one tenant while it is served: its workers and mirrors, the
// people and rules that it has loaded, and its health. The relay starts and stops it,
// and the services act on it.
package running

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"messrelay/config"
	"messrelay/relay/auth"
	"messrelay/relay/internal/feed"
	"messrelay/relay/internal/intake"
	"messrelay/relay/internal/mirror"
	"messrelay/relay/internal/outbox"
	"messrelay/relay/internal/planner"
	"messrelay/relay/internal/tenant"
)

// Shared is what the tenants of one relay have in common, beside their tenant.Services.
type Shared struct {
	Feed     *feed.Feed
	Presence *feed.Presence
	Router   *intake.Router
	Auth     *auth.Service
	// Failed is told of a tenant that has a StartErr.
	Failed func(*Tenant)
}

// Tenant is a tenant with the workers that serve it.
type Tenant struct {
	*planner.Planner
	Shared
	Intake  *intake.Intake
	Mirrors []*mirror.Mirror
	// AdHoc posts the notes that name a webhook of their own.
	AdHoc *outbox.AdHocWebhooks
	Trees Trees
	// Replaced is closed once a reload has put another in its place, or none.
	Replaced chan struct{}

	outbox *outbox.Outbox
	people people
	tokens tokenWatch
	life   life
	// settingsChanged is raised when another replica has stored some.
	settingsChanged feed.Signal
}

// New makes a tenant that does nothing before Succeed. old is the one that it replaces, or nil.
func New(settings *tenant.Tenant, shared Shared, trees Trees, old *Tenant) *Tenant {
	t := &Tenant{Planner: planner.New(settings), Shared: shared, Replaced: make(chan struct{})}
	t.people.deviceEnded, t.tokens.changed, t.settingsChanged = feed.NewSignal(), feed.NewSignal(), feed.NewSignal()
	t.outbox = outbox.New(t.Planner, t.Destinations)
	t.AdHoc = &outbox.AdHocWebhooks{Planner: t.Planner, Feed: t.Feed}
	t.Intake = intake.New(t.Planner, t.outbox, t.Router, t.Wake)
	t.mirrorTo(trees, old)
	return t
}

// HasSettings reports whether the tenant was made from the same settings and templates.
func (t *Tenant) HasSettings(c config.Tenant) bool { return reflect.DeepEqual(t.Config, c) }

// Serves reports whether the tenant can go on as it is.
func (t *Tenant) Serves(c config.Tenant, trees Trees, publicURL string, links map[string]*tenant.Link) bool {
	for _, d := range t.Destinations {
		if !d.Config.IsWebhook() && links[d.Config.Connection] != d.Link.Whole() {
			return false
		}
	}
	return t.HasSettings(c) && t.Trees == trees && t.PublicURL == publicURL
}

// Idle reports whether there is no open thread or unfinished work, and nobody is away.
func (t *Tenant) Idle(ctx context.Context) bool {
	usage, err := t.Store.Usage(ctx, t.Name)
	busy, busyErr := t.AdHoc.Busy(ctx)
	away, awayErr := t.Away(ctx)
	return errors.Join(err, busyErr, awayErr) == nil && !away && usage.Open+len(busy) == 0 && t.outbox.Idle() && t.people.idle() && t.Intake.Idle() &&
		!slices.ContainsFunc(t.Mirrors, func(m *mirror.Mirror) bool { return !m.Idle() })
}

// Delivering reports whether this replica has cards of the tenant to post or edit.
func (t *Tenant) Delivering() bool { return !t.outbox.Idle() }
