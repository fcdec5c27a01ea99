// Package tenant holds one tenant's settings in the form that the relay works
// with: its destinations, their health, and who its people are. lease.go says which
// replica does its work, and finding.go how the others learn what that one finds.
package tenant

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/internal/journal"
	"messrelay/relay/vault"
	"messrelay/store"
	"messrelay/templates"
)

// Services are what all tenants share.
type Services struct {
	Lease
	Store   store.Store
	Clock   clockwork.Clock
	Log     *slog.Logger
	Journal *journal.Journal
	Vault   *vault.Vault
	// OnDemand is set for a daemon that a client started, which may be gone when
	// somebody clicks.
	OnDemand bool
	// OpenWebhook, OpenDevice and PublicURL serve the destinations that are one-way.
	OpenWebhook func(config.Webhook) (channels.OneWay, error)
	OpenDevice  func(channels.Device) (channels.OneWay, error)
	PublicURL   string
	// Crowded reports whether there are several tenants, whose refs are alike.
	Crowded func() bool
	// FoundChannel is told of each addition to the Channels of a tenant's destinations.
	FoundChannel func(store.Tenant)
	// Membership is auth.Service.Membership, for the tenants that signed up.
	Membership func(context.Context, store.Tenant, auth.Member, auth.Trust) (channels.Membership, error)
	// Overfull is told of a stored tenant with twice the text that it may have. It must not block.
	Overfull func(store.Tenant)
	// Loaded holds the templates that need not be read again, by their folders.
	Loaded map[string]*templates.Set
}

// Tenant is fixed until its config changes, when a new one takes its place.
type Tenant struct {
	Services
	Name         store.Tenant
	Config       config.Tenant
	Templates    *templates.Set
	Destinations map[string]*Destination
	foreign      atomic.Pointer[map[string]*Destination]
}

// New loads a tenant's templates and joins its channels to their links.
func New(name store.Tenant, c config.Tenant, links map[string]*Link, services Services) (*Tenant, error) {
	services.Log = services.Log.With("tenant", name)
	if services.Current != nil {
		services.Store = services.Current.Fenced()
	}
	if services.Loaded == nil {
		services.Loaded = map[string]*templates.Set{}
	}
	t := &Tenant{Services: services, Name: name, Config: c, Destinations: map[string]*Destination{}}
	if c.Limits.Text > 0 {
		t.Store = &textQuota{Store: t.Store, tenant: t}
	}
	var err error
	if t.Templates, err = t.loadTemplates(c.Templates); err != nil {
		return nil, err
	}
	for channelName, channel := range c.Channels {
		if err := t.addDestination(channelName, "", channel, links); err != nil {
			return nil, err
		}
	}
	for executor, e := range c.Executors {
		for name, w := range e.Webhooks {
			if err := t.addDestination(name, executor, config.Channel{Webhook: w}, nil); err != nil {
				return nil, err
			}
		}
		for platform, account := range e.Accounts {
			if account.Connection == "" {
				continue
			}
			channel := config.Channel{Connection: account.Connection, User: account.User, CompleteOnReply: config.Hinted}
			if err := t.addDestination(config.DirectName(executor, platform), executor, channel, links); err != nil {
				return nil, err
			}
		}
	}
	return t, nil
}

func (t *Tenant) addDestination(name, executor string, channel config.Channel, links map[string]*Link) (err error) {
	t.Destinations[name], err = t.NewDestination(name, executor, channel, links)
	return err
}

// NewDestination makes one that is not yet among the tenant's.
func (t *Tenant) NewDestination(name, executor string, channel config.Channel, links map[string]*Link) (_ *Destination, err error) {
	d := &Destination{Name: name, Executor: executor, Config: channel, Link: links[channel.Connection], Templates: t.Templates, tenant: t, checked: make(chan struct{})}
	switch {
	case channel.IsWebhook():
		d.Link, err = t.webhookLink(name, channel.Webhook)
	case d.Link == nil:
		err = fmt.Errorf("%s names the connection %q, which does not exist", name, channel.Connection)
	default:
		d.Link = d.Link.in(t.Config.Home)
	}
	if err == nil && channel.Templates != "" {
		d.Templates, err = t.loadTemplates(t.Config.Templates, channel.Templates)
	}
	return d, err
}

func (t *Tenant) loadTemplates(dirs ...string) (_ *templates.Set, err error) {
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return dir == "" })
	key := fmt.Sprintf("%q", dirs)
	if t.Loaded[key] == nil {
		t.Loaded[key], err = templates.Load(templates.Options{Dirs: dirs, Zone: t.Config.Zone, Log: t.Log})
	}
	return t.Loaded[key], err
}

// SortedDestinations lists the destinations by name.
func (t *Tenant) SortedDestinations() []*Destination {
	return slices.SortedFunc(maps.Values(t.Destinations), func(a, b *Destination) int { return strings.Compare(a.Name, b.Name) })
}

// UserOf undoes auth.InChat. It returns "" for someone who is not on the platform.
func (t *Tenant) UserOf(platform config.Platform, actor mess.Actor) string {
	if user, ok := strings.CutPrefix(actor.ID, string(platform)+":"); ok && userID.MatchString(user) {
		return user
	}
	return t.Config.Executors[actor.ID].Accounts[platform].User
}

// An actor's ID may come from a thread file, and goes into a mention unescaped.
var userID = regexp.MustCompile(`^[A-Za-z0-9]+$`)
