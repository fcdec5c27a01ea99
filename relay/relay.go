package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/jonboulle/clockwork"
	"golang.org/x/sync/errgroup"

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
	// closing ends those, links and the sweeper.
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

// Configure starts, changes and stops tenants to match a Setup. Waits go on, and
// so does all that has not changed. After a mistake in the Setup, nothing has.
func (r *Relay) Configure(s Setup) error {
	r.configuring.Lock()
	defer r.configuring.Unlock()
	if r.closing.Err() != nil {
		return errClosing
	}
	groups := leaseGroups(s)
	// What cannot be claimed now is served on standby, until contend gets it.
	changed, _ := r.claim(groups)
	r.outdated = r.outdated || changed
	if err := r.arrange(s, groups, true); err != nil {
		return err
	}
	r.awaitSync()
	return nil
}

// arrange serves a Setup under the leases that are held. Unless it is fresh, it is
// the one that is served already, and no file is read again.
func (r *Relay) arrange(s Setup, groups [][]string, fresh bool) error {
	duties := r.replica.duties(groups)
	links := r.linksFor(s.Connections, duties)
	tenants := map[store.Tenant]*running{}
	var mistakes []error
	for _, name := range slices.Sorted(maps.Keys(s.Tenants)) {
		next, services := r.tenants[store.Tenant(name)], r.services
		services.Duty, services.PublicURL = duties[tenantLease(name)], s.PublicURL
		if !fresh {
			services.Loaded = next.Loaded
		}
		if next == nil || next.unstarted || next.Duty != services.Duty || fresh && !next.serves(s, links) {
			t, err := tenant.New(store.Tenant(name), s.Tenants[name], links, services)
			if err != nil {
				mistakes = append(mistakes, fmt.Errorf("tenant %s: %w", name, err))
				continue
			}
			next = newRunning(t, &r.feed, &r.presence)
			next.mirrorTo(s.Trees[name], r.tenants[t.Name])
		}
		tenants[store.Tenant(name)] = next
	}
	if len(mistakes) > 0 {
		return errors.Join(mistakes...)
	}
	r.mu.Lock()
	r.setup, r.replica.groups = s, groups
	r.mu.Unlock()
	defer r.configured.Raise()
	err := r.switchTo(tenants, slices.Collect(maps.Values(links)))
	if r.outdated = err != nil; r.outdated && r.replica.cluster != nil {
		r.complain("a tenant will be started again", err)
		return nil
	}
	return err
}

func (r *Relay) linksFor(connections map[string]Connection, duties map[string]tenant.Duty) map[string]*tenant.Link {
	links := map[string]*tenant.Link{}
	for name, c := range connections {
		links[name] = &tenant.Link{Duty: duties[connectionLease(name)], Name: name, Type: c.Type, Platform: c.Platform}
		for link := range r.links {
			if link.Platform == c.Platform && link.Duty == links[name].Duty {
				links[name] = link
			}
		}
	}
	return links
}

const startsAtOnce = 8

func (r *Relay) switchTo(tenants map[store.Tenant]*running, links []*tenant.Link) error {
	// Links stop first: an event that found no tenant would be acknowledged and lost.
	var stopping sync.WaitGroup
	for link, stop := range r.links {
		if !slices.Contains(links, link) {
			stopping.Go(stop)
			delete(r.links, link)
		}
	}
	var leaving []*running
	for name, old := range r.tenants {
		if tenants[name] != old {
			leaving = append(leaving, old)
			stopping.Go(old.stopWork)
			for _, m := range old.mirrors {
				if tenants[name].mirrorOf(m.Tree) != m {
					stopping.Go(m.Close)
				}
			}
		}
	}
	stopping.Wait()

	// A takeover should not wait for each tenant's reads in turn.
	var starting errgroup.Group
	starting.SetLimit(startsAtOnce)
	var failure error
	r.switchboard.Rewire(func() (intakes []*intake.Intake) {
		for _, old := range leaving {
			old.intake.Stop()
		}
		for name, t := range tenants {
			if r.tenants[name] != t {
				starting.Go(t.start)
			}
			if !t.Standby() {
				intakes = append(intakes, t.intake)
			}
		}
		failure = starting.Wait()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.tenants = tenants
		return intakes
	})
	for _, old := range leaving {
		close(old.replaced)
	}
	for _, link := range links {
		r.runLink(link)
	}
	return failure
}

func (r *Relay) runLink(link *tenant.Link) {
	if r.links[link] != nil {
		return
	}
	ctx, cancel := context.WithCancel(link.Tenure())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if link.Standby() {
			return
		}
		handler := r.switchboard.Handler(link, r.services.Log)
		if err := link.Platform.Run(ctx, handler); err != nil && ctx.Err() == nil {
			handler.Status(channels.Status{Problem: err.Error()})
		}
	}()
	if r.links == nil {
		r.links = map[*tenant.Link]func(){}
	}
	r.links[link] = func() {
		cancel()
		<-stopped
		link.Retire()
	}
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
