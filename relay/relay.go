// Package relay puts the parts together. It starts and stops tenants, and gives each
// principal a Session on which to call the operations of package ops.
//
// The packages below it never import it. Doors may use those outside internal: auth,
// directory, ops and the services.
package relay

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/plaintext"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/directory"
	"messrelay/relay/internal/call"
	"messrelay/relay/internal/feed"
	"messrelay/relay/internal/intake"
	"messrelay/relay/internal/journal"
	"messrelay/relay/internal/running"
	"messrelay/relay/internal/tenant"
	"messrelay/relay/signup"
	"messrelay/relay/vault"
	"messrelay/store"
)

// Options is what a Relay is made of. Only Store is required.
type Options struct {
	Store store.Store
	// Vault is the Store's. It is needed once there is a device, or a webhook that no config has.
	Vault *vault.Vault
	Clock clockwork.Clock
	Log   *slog.Logger
	// OnDemand is set for a daemon that a client started. It may be gone when
	// somebody clicks, so its cards say that a reply works too.
	OnDemand bool
	// OpenWebhook makes the adapter of a webhook. Without it there can be none.
	OpenWebhook func(config.Webhook) (channels.OneWay, error)
	// OpenDevice makes that of a browser which takes notifications.
	OpenDevice func(channels.Device) (channels.OneWay, error)
	// Local describes the tokens of the daemon's own machine.
	Local auth.Local
	// Directory is what the operations on tenants act on. It must be the one that calls Configure.
	Directory *directory.Directory
}

// Setup is what a Relay serves.
type Setup struct {
	Tenants map[string]config.Tenant
	// Implied is the tenant of a local client that names none. It need not be served.
	Implied string
	// Mistakes say why tenants of the config are missing from Tenants, or out of date there.
	Mistakes    config.Mistakes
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
	// Auth checks credentials.
	Auth *auth.Service
	// Signup is nil without a Directory.
	Signup *signup.Service

	directory *directory.Directory
	services  tenant.Services
	feed      feed.Feed
	presence  feed.Presence
	router    intake.Router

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

	// configuring is held through a Configure or a Close, and guards replica. Whoever changes
	// what mu guards holds both.
	configuring sync.Mutex
	// receiving holds how to stop each link that runs here.
	receiving map[*tenant.Link]func()
	replica   replica
	// outdated is set while what runs does not match the leases.
	outdated bool
	// failed is set if some tenant could not start.
	failed atomic.Bool

	mu sync.RWMutex
	// tenants is nil until the first Setup, which the rest is from.
	tenants            tenants
	links              map[string]*tenant.Link
	implied, publicURL string
	mistakes           config.Mistakes
}

// New makes a Relay with no tenants.
func New(o Options) *Relay {
	r := &Relay{directory: o.Directory, services: tenant.Services{Store: o.Store, Vault: o.Vault, Clock: o.Clock, Log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)), OnDemand: o.OnDemand}}
	r.services.OpenWebhook, r.services.OpenDevice, r.services.Crowded = o.OpenWebhook, o.OpenDevice, r.crowded
	if o.Clock == nil {
		r.services.Clock = clockwork.NewRealClock()
	}
	r.closing, r.close = context.WithCancel(context.Background())
	r.draining, r.drain = context.WithCancel(r.closing)
	r.services.Journal = journal.New(o.Store, r.services.Clock, r.services.Log)
	r.Auth = &auth.Service{Store: o.Store, Vault: o.Vault, Clock: r.services.Clock, Journal: r.services.Journal, Local: o.Local, Tenants: r.Tenants, Several: r.crowded, Choose: r.choose, People: r.people}
	r.offerSignup()
	r.configured, r.receiving, r.services.FoundChannel = feed.NewSignal(), map[*tenant.Link]func(){}, r.router.Reindex
	r.router.Store, r.router.Clock = o.Store, r.services.Clock
	r.unwatch = o.Store.Watch(r.feed.Publish)
	r.working.Go(r.sweep)
	if cluster, shared := o.Store.(store.Cluster); shared {
		r.replica.cluster, r.presence.Cluster = cluster, cluster
		r.working.Go(r.contend)
	}
	return r
}

// served returns the tenants, in a map of the caller's own.
func (r *Relay) served() map[store.Tenant]*running.Tenant {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return maps.Clone(r.tenants)
}

// find returns a tenant that may be asleep, or nil.
func (r *Relay) find(name store.Tenant) *running.Tenant {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.tenants[name]
}

// Tenants lists the tenants by name.
func (r *Relay) Tenants() []store.Tenant { return slices.Sorted(maps.Keys(r.served())) }

// tenant returns one that is awake.
func (r *Relay) tenant(name store.Tenant) (*running.Tenant, error) {
	if r.closing.Err() != nil {
		return nil, call.ErrClosing
	}
	for t := r.find(name); t != nil; t = r.find(name) {
		if t.Wake() {
			return t, nil
		}
		<-t.Replaced
	}
	return nil, mess.Refuse(mess.NotFound, "there is no tenant %q; set MESS_TENANT or --tenant to one that `mess-relay tenant list` shows", name)
}

func (r *Relay) people(name store.Tenant) (auth.People, error) {
	t, err := r.tenant(name)
	if err != nil {
		return auth.People{}, err
	}
	return auth.People{Configured: t.Config.Executors, All: t.Routing().Executors, Tokens: t.PeoplesTokens(), MaxTokens: t.Config.Limits.Tokens}, nil
}

// choose is for local clients alone, as its errors name other tenants and their mistakes.
func (r *Relay) choose(asked store.Tenant) (store.Tenant, error) {
	r.mu.RLock()
	name := cmp.Or(asked, store.Tenant(r.implied), config.DefaultTenant)
	served, mistake, several := r.tenants[name] != nil, r.mistakes[string(name)], len(r.tenants)+len(r.mistakes) > 1
	r.mu.RUnlock()
	switch {
	case served:
		return name, nil
	case mistake != nil:
		return "", mess.Refuse(mess.NotFound, "the tenant %s is not served until this is mended: %v", name, mistake)
	}
	fix := "set MESS_TENANT or --tenant to one that `mess-relay tenant list` shows"
	if all := r.Tenants(); len(all) > 0 && len(all) <= 20 {
		fix = "set MESS_TENANT or --tenant to one of " + plaintext.Join(all, ", ")
	}
	if asked != "" {
		return "", mess.Refuse(mess.NotFound, "there is no tenant %q: %s", asked, fix)
	}
	if !several {
		return "", mess.Refuse(mess.Ambiguous, "the daemon has no tenant of its own: %s", fix)
	}
	return "", mess.Refuse(mess.Ambiguous, "the daemon has several tenants: %s", fix)
}

func (r *Relay) crowded() bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return len(r.tenants) > 1
}

// Idle reports whether there is no client, open thread or unfinished work.
func (r *Relay) Idle(ctx context.Context) bool {
	for _, t := range r.served() {
		if !t.Idle(ctx) {
			return false
		}
	}
	return r.presence.Empty()
}

// HasClients reports whether any client has a call or a stream open.
func (r *Relay) HasClients() bool { return !r.presence.Empty() }

// Drain ends every wait and stream, now and from now on. Other calls go on.
func (r *Relay) Drain() { r.drain() }

// Close ends every wait, and gives what is in flight a moment to finish. What
// is left stays in the store, which the caller closes.
func (r *Relay) Close() {
	r.close()
	r.working.Wait()
	r.configuring.Lock()
	defer r.configuring.Unlock()
	gone := tenants{}
	for name := range r.tenants {
		gone[name] = nil
	}
	r.stopLinks(nil)
	r.switchTo(gone)
	if lease := r.replica.lease; lease != nil {
		lease.End()
	}
	r.services.Journal.Close()
	r.unwatch()
}
