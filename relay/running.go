package relay

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"messrelay/relay/internal/feed"
	"messrelay/relay/internal/intake"
	"messrelay/relay/internal/ledger"
	"messrelay/relay/internal/mirror"
	"messrelay/relay/internal/outbox"
	"messrelay/relay/internal/tenant"
	"messrelay/relay/internal/timers"
)

// running is a tenant with the workers that serve it.
type running struct {
	*ledger.Ledger
	feed     *feed.Feed
	presence *feed.Presence
	outbox   *outbox.Outbox
	intake   *intake.Intake

	trees   Trees
	mirrors []*mirror.Mirror
	people  people
	guests  *outbox.Guests

	cancel  context.CancelFunc
	working sync.WaitGroup
	// startErr is set if start has failed.
	startErr error
	// replaced is closed once a reload has put another in its place, or none.
	replaced chan struct{}
}

func newRunning(t *tenant.Tenant, changes *feed.Feed, presence *feed.Presence) *running {
	r := &running{Ledger: ledger.New(t), feed: changes, presence: presence, replaced: make(chan struct{})}
	r.outbox = outbox.New(r.Ledger, t.Destinations)
	r.guests = &outbox.Guests{Ledger: r.Ledger, Feed: changes}
	r.intake = intake.New(r.Ledger, r.outbox)
	return r
}

// serves reports whether the tenant can go on as it is. With templates of its
// own it cannot, because their files may have changed.
func (r *running) serves(s Setup, links map[string]*tenant.Link) bool {
	c := s.Tenants[string(r.Name)]
	for _, d := range r.Destinations {
		if !d.Config.IsWebhook() && links[d.Config.Connection] != d.Link || d.Config.Templates != "" {
			return false
		}
	}
	return c.Templates == "" && reflect.DeepEqual(r.Config, c) && r.trees == s.Trees[string(r.Name)] && r.PublicURL == s.PublicURL
}

func (r *running) start() error {
	var ctx context.Context
	ctx, r.cancel = context.WithCancel(r.Tenure())
	if r.Cluster != nil {
		r.followReplicas(ctx)
	}
	err := errors.Join(r.watchTokens(ctx), r.loadRules(ctx))
	if !r.Standby() {
		err = errors.Join(err, r.outbox.Start(ctx, r.feed, r.intake), r.intake.Start(ctx))
		r.working.Go(func() { r.guests.Run(ctx) })
	}
	err = errors.Join(err, r.loadPeople(ctx))
	for _, m := range r.mirrors {
		m.Serve(r.Ledger)
	}
	clock := &timers.Timers{Ledger: r.Ledger, Feed: r.feed, CatchUp: r.intake.CatchUp}
	r.working.Go(func() {
		if r.followPeople(ctx); !r.Standby() {
			clock.Run(ctx)
		}
	})
	if r.startErr = err; err != nil {
		return fmt.Errorf("starting tenant %s: %w", r.Name, err)
	}
	return nil
}

// stopWork stops all but the intake, which takes events until it is replaced.
func (r *running) stopWork() {
	r.cancel()
	r.outbox.Stop()
	r.working.Wait()
	r.people.stop()
}

func (r *running) idle(ctx context.Context) bool {
	usage, err := r.Store.Usage(ctx, r.Name)
	guests, guestsErr := r.guests.Busy(ctx)
	return err == nil && guestsErr == nil && usage.Open+len(guests) == 0 && r.outbox.Idle() && r.people.idle() && r.intake.Idle() &&
		!slices.ContainsFunc(r.mirrors, func(m *mirror.Mirror) bool { return !m.Idle() })
}
