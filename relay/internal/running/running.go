// Package running is one tenant while it is served: its workers and mirrors, the
// people and rules that it has loaded, and its health. The relay starts and stops it,
// and the services act on it.
package running

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"messrelay/config"
	"messrelay/relay/auth"
	"messrelay/relay/internal/feed"
	"messrelay/relay/internal/intake"
	"messrelay/relay/internal/mirror"
	"messrelay/relay/internal/outbox"
	"messrelay/relay/internal/planner"
	"messrelay/relay/internal/tenant"
	"messrelay/relay/internal/timers"
)

// Shared is what the tenants of one relay have in common, beside their tenant.Services.
type Shared struct {
	Feed     *feed.Feed
	Presence *feed.Presence
	Auth     *auth.Service
}

// Tenant is a tenant with the workers that serve it.
type Tenant struct {
	*planner.Planner
	Shared
	Intake  *intake.Intake
	Mirrors []*mirror.Mirror
	// AdHoc posts the notes that name a webhook of their own.
	AdHoc *outbox.AdHocWebhooks
	// StartErr is set if Start has failed.
	StartErr error
	// Replaced is closed once a reload has put another in its place, or none.
	Replaced chan struct{}

	outbox *outbox.Outbox
	trees  Trees
	people people
	tokens tokenWatch

	cancel  context.CancelFunc
	working sync.WaitGroup
}

// New makes a tenant that has yet to Start. old is the one that it replaces, or nil.
func New(settings *tenant.Tenant, shared Shared, trees Trees, old *Tenant) *Tenant {
	t := &Tenant{Planner: planner.New(settings), Shared: shared, Replaced: make(chan struct{})}
	t.people.deviceEnded = feed.NewSignal()
	t.outbox = outbox.New(t.Planner, t.Destinations)
	t.AdHoc = &outbox.AdHocWebhooks{Planner: t.Planner, Feed: t.Feed}
	t.Intake = intake.New(t.Planner, t.outbox)
	t.mirrorTo(trees, old)
	return t
}

// HasSettings reports whether the tenant was made from the same settings and templates.
func (t *Tenant) HasSettings(c config.Tenant) bool { return reflect.DeepEqual(t.Config, c) }

// Serves reports whether the tenant can go on as it is.
func (t *Tenant) Serves(c config.Tenant, trees Trees, publicURL string, links map[string]*tenant.Link) bool {
	for _, d := range t.Destinations {
		if !d.Config.IsWebhook() && links[d.Config.Connection] != d.Link {
			return false
		}
	}
	return t.HasSettings(c) && t.trees == trees && t.PublicURL == publicURL
}

// Start runs the workers. Even after a failure, they need a StopWork.
func (t *Tenant) Start() error {
	var ctx context.Context
	ctx, t.cancel = context.WithCancel(t.LeaseContext())
	if t.Cluster != nil {
		t.followReplicas(ctx)
	}
	err := errors.Join(t.watchTokens(ctx), t.loadRules(ctx))
	if !t.Standby() {
		err = errors.Join(err, t.outbox.Start(ctx, t.Feed, t.Intake), t.Intake.Start(ctx))
		t.working.Go(func() { t.AdHoc.Run(ctx) })
		t.working.Go(func() { t.withdrawAbandoned(ctx) })
	}
	err = errors.Join(err, t.loadPeople(ctx))
	for _, m := range t.Mirrors {
		m.Serve(t.Planner)
	}
	clock := &timers.Timers{Planner: t.Planner, Feed: t.Feed, CatchUp: t.Intake.CatchUp}
	t.working.Go(func() {
		if t.followPeople(ctx); !t.Standby() {
			t.working.Go(func() { t.followDevices(ctx) })
			clock.Run(ctx)
		}
	})
	if t.StartErr = err; err != nil {
		return fmt.Errorf("starting tenant %s: %w", t.Name, err)
	}
	return nil
}

// StopWork stops all but the intake, which takes events until it is replaced.
func (t *Tenant) StopWork() {
	t.cancel()
	t.outbox.Stop()
	t.working.Wait()
	t.people.stop()
}

// Idle reports whether there is no open thread or unfinished work, and nobody is away.
func (t *Tenant) Idle(ctx context.Context) bool {
	usage, err := t.Store.Usage(ctx, t.Name)
	busy, busyErr := t.AdHoc.Busy(ctx)
	away, awayErr := t.Away(ctx)
	return errors.Join(err, busyErr, awayErr) == nil && !away && usage.Open+len(busy) == 0 && t.outbox.Idle() && t.people.idle() && t.Intake.Idle() &&
		!slices.ContainsFunc(t.Mirrors, func(m *mirror.Mirror) bool { return !m.Idle() })
}

// followReplicas acts on what the others share about the tenant, until ctx ends.
func (t *Tenant) followReplicas(ctx context.Context) {
	settings := feed.NewSignal()
	stop := t.Cluster.WatchPins(t.Name, func(key string) {
		switch {
		case key == settingsKey:
			settings.Raise()
		case strings.HasPrefix(key, tenant.StrayKey):
			if stray := tenant.Shared[tenant.Stray](t.Lease, t.Name, key); !t.Standby() {
				t.outbox.LookForDoubles(stray.Destination, stray.Ref, stray.Queued)
			}
		default:
			t.Presence.Hear(t.Name, key)
		}
	})
	t.working.Go(func() {
		defer stop()
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-settings:
				if t.loadSettings(ctx) != nil {
					time.AfterFunc(reloadPause, settings.Raise)
				}
			}
		}
	})
}

// reloadPause is how soon settings that could not be read are tried again.
const reloadPause = 400 * time.Millisecond
