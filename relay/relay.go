package relay

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/internal/feed"
	"messrelay/relay/internal/gate"
	"messrelay/relay/internal/intake"
	"messrelay/relay/internal/journal"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
)

// Options is what a Relay is made of. Only Store is required.
type Options struct {
	Store store.Store
	Clock clockwork.Clock
	Log   *slog.Logger
	// OnDemand is set for a daemon that a client started. It may be gone when
	// somebody clicks, so its cards say that a reply works too.
	OnDemand bool
	// OpenWebhook makes the adapter of a webhook. Without it there can be none.
	OpenWebhook func(config.Webhook) (channels.OneWay, error)
	// Owner is the name of the person at this machine, which no agent may register.
	Owner string
}

// Setup is what a Relay serves.
type Setup struct {
	Tenants     map[string]config.Tenant
	Connections map[string]Connection
	// PublicURL is where the web inbox and REST are reached, for webhooks to link to.
	PublicURL string
	// Trees are by tenant.
	Trees map[string]Trees
}

// Connection is a bot. The Relay runs its Platform for as long as each Setup
// passes the same one.
type Connection struct {
	Type     config.Platform
	Platform channels.Platform
}

// Relay serves many tenants from one store.
type Relay struct {
	services    tenant.Services
	owner       string
	feed        feed.Feed
	presence    feed.Presence
	switchboard intake.Switchboard

	turns   gate.Turns
	gatesMu sync.Mutex
	gates   map[gateKey]*gate.Gate

	// draining ends waits.
	draining context.Context
	drain    context.CancelFunc
	// closing ends waits too, and the sweeper and the contest for leases.
	closing context.Context
	close   context.CancelFunc
	unwatch func()
	working sync.WaitGroup
	// configured wakes the sweeper.
	configured feed.Signal

	// configuring is held through a Configure or a Close, and guards links and replica.
	configuring sync.Mutex
	links       map[*tenant.Link]func()
	replica     replica
	// outdated is set while what runs does not match the leases, or has failed to start.
	outdated bool

	mu      sync.RWMutex
	setup   Setup
	tenants map[store.Tenant]*running
}

// New makes a Relay with no tenants.
func New(o Options) *Relay {
	r := &Relay{owner: o.Owner, services: tenant.Services{Store: o.Store, Clock: o.Clock, Log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)), OnDemand: o.OnDemand}}
	r.services.OpenWebhook, r.services.Crowded = o.OpenWebhook, r.crowded
	if o.Clock == nil {
		r.services.Clock = clockwork.NewRealClock()
	}
	r.closing, r.close = context.WithCancel(context.Background())
	r.draining, r.drain = context.WithCancel(r.closing)
	r.services.Journal, r.gates = journal.New(o.Store, r.services.Clock, r.services.Log), map[gateKey]*gate.Gate{}
	r.configured = feed.NewSignal()
	r.unwatch = o.Store.Watch(r.feed.Publish)
	r.working.Go(r.sweep)
	if cluster, shared := o.Store.(store.Cluster); shared {
		r.replica.cluster, r.presence.Cluster = cluster, cluster
		r.working.Go(r.contend)
	}
	return r
}

// Tenants lists the tenants by name.
func (r *Relay) Tenants() []store.Tenant {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Sorted(maps.Keys(r.tenants))
}

func (r *Relay) crowded() bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return len(r.setup.Tenants) > 1
}

// Idle reports whether there is no client, open thread or unfinished work.
func (r *Relay) Idle(ctx context.Context) bool {
	r.mu.RLock()
	tenants := r.tenants
	r.mu.RUnlock()
	for _, t := range tenants {
		if !t.idle(ctx) {
			return false
		}
	}
	return r.presence.Empty()
}

var errClosing = mess.Refuse(mess.Unavailable, "the relay is stopping; try again in a moment")

// Drain ends every wait and stream, now and from now on. Other calls go on.
func (r *Relay) Drain() { r.drain() }

// Close ends every wait, and gives what is in flight a moment to finish. What
// is left stays in the store, which the caller closes.
func (r *Relay) Close() {
	r.close()
	r.working.Wait()
	r.configuring.Lock()
	defer r.configuring.Unlock()
	_ = r.switchTo(nil, nil) // Only starting a tenant can fail.
	if term := r.replica.term; term != nil {
		term.End()
	}
	r.services.Journal.Close()
	r.unwatch()
}
