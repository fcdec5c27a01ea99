package intake

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/jonboulle/clockwork"
	"golang.org/x/sync/errgroup"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
)

// Router finds the tenant of the channel that an event happened in, whichever replica does
// that tenant's work. What an event claims about itself never picks a tenant.
type Router struct {
	// These are set before use, for what a connection keeps of its gaps.
	Store store.Store
	Clock clockwork.Clock

	// Signup may be nil.
	Signup func(connection string) Signup

	mu      sync.RWMutex
	tenants map[store.Tenant]routed
	// index holds lists that never change.
	index map[address][]*destination
	// operators holds the tenants that did not sign up.
	operators map[store.Tenant]*Intake
}

// routed is a tenant's intake, and the addresses under which the index has its destinations.
type routed struct {
	*Intake
	addresses []address
}

// address is a channel, a person or a signed-up server on a connection.
type address struct{ connection, channel, user, server string }

// Route gives tenants' events to these intakes from now on, or with nil to none. A
// suspended tenant gets none either, as no replica would take them.
func (s *Router) Route(intakes map[store.Tenant]*Intake) {
	s.mu.Lock()
	defer s.mu.Unlock()
	first := s.tenants == nil
	if first {
		s.tenants, s.index, s.operators = map[store.Tenant]routed{}, map[address][]*destination{}, map[store.Tenant]*Intake{}
	}
	var returned []*destination
	for _, name := range slices.Sorted(maps.Keys(intakes)) {
		old := s.tenants[name]
		s.route(name, intakes[name])
		s.tenants[name].count(1)
		old.count(-1)
		returned = append(returned, s.tenants[name].newSince(old)...)
	}
	if !first {
		go readReturned(returned)
	}
}

// newSince returns the destinations with a history that were elsewhere before, or nowhere.
func (r routed) newSince(old routed) (found []*destination) {
	if r.Intake == nil {
		return nil
	}
	for name, d := range r.destinations {
		same := old.Intake != nil && old.destinations[name] != nil && reflect.DeepEqual(old.destinations[name].at.Config, d.at.Config)
		if !same && channels.HasHistory(d.at.Link.Platform) {
			found = append(found, d)
		}
	}
	return found
}

func (r routed) count(change int64) {
	if r.Intake == nil {
		return
	}
	links := map[*tenant.Link]bool{}
	for _, d := range r.destinations {
		links[d.at.Link.Whole()] = true
	}
	for link := range links {
		link.Count(change)
	}
}

// Reindex is called when one of a tenant's destinations has found another channel.
func (s *Router) Reindex(name store.Tenant) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.route(name, s.tenants[name].Intake)
}

func (s *Router) route(name store.Tenant, in *Intake) {
	for _, a := range s.tenants[name].addresses {
		if s.index[a] = slices.DeleteFunc(slices.Clone(s.index[a]), func(d *destination) bool { return d.planner.Name == name }); len(s.index[a]) == 0 {
			delete(s.index, a)
		}
	}
	delete(s.operators, name)
	if delete(s.tenants, name); in == nil || in.planner.Suspended {
		return
	}
	home := in.planner.Config.Home
	if home.Space == "" {
		s.operators[name] = in
	}
	entry := routed{Intake: in}
	for _, at := range in.planner.SortedDestinations() {
		for _, a := range addressesOf(at, home) {
			s.index[a] = append(slices.Clip(s.index[a]), in.destinations[at.Name])
			entry.addresses = append(entry.addresses, a)
		}
	}
	s.tenants[name] = entry
}

func addressesOf(at *tenant.Destination, home config.Home) (all []address) {
	if at.Link.Name == home.Connection && at.OneWay() == nil {
		all = append(all, address{connection: home.Connection, server: home.Space})
	}
	for _, channel := range at.Channels() {
		all = append(all, address{connection: at.Link.Name, channel: channel})
	}
	if user := at.Address().User; user != "" {
		all = append(all, address{connection: at.Link.Name, user: user})
	}
	return all
}

func (s *Router) lookUp(a address) []*destination {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Clone(s.index[a])
}

// current returns a destination as its tenant is served now, or nil.
func (s *Router) current(name store.Tenant, destination string) (*Intake, *destination) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if in := s.tenants[name].Intake; in != nil {
		return in, in.destinations[destination]
	}
	return nil, nil
}

// Handler is what a link's platform calls, in a Run that lasts as long as ctx.
func (s *Router) Handler(ctx context.Context, link *tenant.Link, log *slog.Logger) channels.Handler {
	h := handler{s, ctx, link, log.With("connection", link.Name), &sweeper{}, &atomic.Int64{}}
	if h.sweeper.handler = h; h.Crowded() {
		h.sweeper.lock()() // An earlier run may have left it work.
	}
	return h
}

type handler struct {
	*Router
	ctx  context.Context
	link *tenant.Link
	log  *slog.Logger

	sweeper *sweeper
	// losses counts the destinations that have yet to be told of an event which did not reach them.
	losses *atomic.Int64
}

// serves reports whether the destination's new cards go where an event happened.
func (d *destination) serves(where channels.Origin, user string) bool {
	to := d.at.Address()
	inChannel := where.Channel != "" && (to.Channel == where.Channel || d.at.Place().Channel == where.Channel)
	return inChannel || where.Direct && to.User != "" && to.User == user
}

// destinationsAt may find several: one person can be an executor of two tenants.
func (h handler) destinationsAt(where channels.Origin, user string) []*destination {
	return slices.DeleteFunc(h.destinationsWithCardsAt(where, user), func(d *destination) bool { return !d.serves(where, user) })
}

// destinationsWithCardsAt adds those that posted there before their config changed.
func (h handler) destinationsWithCardsAt(where channels.Origin, user string) (found []*destination) {
	if where.Direct {
		found = h.destinationsOf(user)
	}
	for _, d := range h.lookUp(address{connection: h.link.Name, channel: where.Channel}) {
		if !slices.Contains(found, d) {
			found = append(found, d)
		}
	}
	// Two servers that share a channel each get its events for themselves.
	return slices.DeleteFunc(found, func(d *destination) bool { return d.at.Link.Server != "" && d.at.Link.Server != where.Server })
}

// destinationsOf returns those that are a person's direct messages.
func (h handler) destinationsOf(user string) []*destination {
	return h.lookUp(address{connection: h.link.Name, user: user})
}

// all returns every destination on the link, by tenant. There may be many thousands.
func (h handler) all() (found []*destination) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, name := range slices.Sorted(maps.Keys(h.tenants)) {
		found = append(found, h.tenants[name].on(h.link)...)
	}
	return found
}

// concerning returns those that a command from outside any of them may be about, by tenant: the
// operator's, those of its own server, and the person's direct messages.
func (h handler) concerning(where channels.Origin, user string) []*destination {
	found := slices.Concat(h.lookUp(address{connection: h.link.Name, server: where.Server}), h.destinationsOf(user))
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, in := range h.operators {
		found = append(found, in.on(h.link)...)
	}
	slices.SortFunc(found, func(a, b *destination) int {
		return cmp.Or(cmp.Compare(a.planner.Name, b.planner.Name), cmp.Compare(a.at.Name, b.at.Name))
	})
	return slices.Compact(found)
}

func (in *Intake) on(link *tenant.Link) (found []*destination) {
	for _, at := range in.planner.SortedDestinations() {
		if at.Link.Name == link.Name && at.OneWay() == nil {
			found = append(found, in.destinations[at.Name])
		}
	}
	return found
}

// each does work for a few destinations at a time, and returns the first error.
func each(destinations []*destination, work func(*destination) error) error {
	const atOnce = 8
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, d := range destinations {
		group.Go(func() error { return work(d) })
	}
	return group.Wait()
}
