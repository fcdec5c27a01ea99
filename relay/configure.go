package relay

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/relay/internal/call"
	"messrelay/relay/internal/intake"
	"messrelay/relay/internal/peer"
	"messrelay/relay/internal/running"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
)

// Configure starts, changes and stops tenants to match a Setup. Waits go on, and
// so does all that has not changed. After an error, nothing has; it is config.Mistakes if
// only some tenants are at fault. A tenant that the store keeps from starting is no
// error and is tried again, unless this is the first Setup on a file.
func (r *Relay) Configure(s Setup) error {
	r.configuring.Lock()
	defer r.configuring.Unlock()
	if r.closing.Err() != nil {
		return call.ErrClosing
	}
	groups := leaseGroups(s)
	// What cannot be claimed now is served on standby, until contend gets it.
	changed, _ := r.claim(groups)
	r.outdated = r.outdated || changed
	if err := r.arrange(s, groups); err != nil {
		return err
	}
	r.awaitSync()
	return nil
}

// syncTimeout is how long a start waits for the files that are there already.
const syncTimeout = time.Second

// awaitSync lets the first call see the threads that other tools have left.
func (r *Relay) awaitSync() {
	ctx, cancel := context.WithTimeout(r.closing, syncTimeout)
	defer cancel()
	for _, t := range r.tenants {
		t.AwaitSync(ctx)
	}
}

// arrange serves a Setup under the leases that this replica has.
func (r *Relay) arrange(s Setup, groups [][]string) error {
	leases := r.replica.leases(groups)
	links := r.linksFor(s.Connections, leases)
	tenants := map[store.Tenant]*running.Tenant{}
	made := map[store.Tenant]*tenant.Tenant{}
	mistakes := config.Mistakes{}
	for _, name := range slices.Sorted(maps.Keys(s.Tenants)) {
		next, services := r.tenants[store.Tenant(name)], r.services
		services.Lease, services.PublicURL = leases[peer.TenantLease(name)], s.PublicURL
		// Its template files may since have got a mistake, so they are read only for new settings.
		if next != nil && next.HasSettings(s.Tenants[name]) {
			services.Loaded = next.Loaded
		}
		if next == nil || next.StartErr != nil || next.Lease != services.Lease || !next.Serves(s.Tenants[name], s.Trees[name], s.PublicURL, links) {
			t, err := tenant.New(store.Tenant(name), s.Tenants[name], links, services)
			if err != nil {
				mistakes[name] = fmt.Errorf("tenant %s: %w", name, err)
			}
			made[store.Tenant(name)] = t
		}
		tenants[store.Tenant(name)] = next
	}
	if len(mistakes) > 0 {
		return mistakes
	}
	for name, t := range made {
		tenants[name] = running.New(t, running.Shared{Feed: &r.feed, Presence: &r.presence, Auth: r.Auth}, s.Trees[string(name)], r.tenants[name])
	}
	first := r.tenants == nil
	r.mu.Lock()
	r.setup, r.replica.groups = s, groups
	r.mu.Unlock()
	defer r.configured.Raise()
	err := r.switchTo(tenants, slices.Collect(maps.Values(links)))
	if r.outdated = err != nil; err == nil || first && r.replica.cluster == nil {
		return err
	}
	// The Setup is in force, and going back would need the same store.
	r.complain("a tenant will be started again", err)
	if r.replica.cluster == nil {
		r.services.Clock.AfterFunc(restartPause, r.startAgain)
	}
	return nil
}

const restartPause = 5 * time.Second

// startAgain does for a lone daemon what contend does for a replica.
func (r *Relay) startAgain() {
	r.configuring.Lock()
	defer r.configuring.Unlock()
	if r.closing.Err() == nil && r.outdated {
		r.complain("cannot start a tenant", r.arrange(r.setup, r.replica.groups))
	}
}

// HasClients reports whether any client has a call or a stream open.
func (r *Relay) HasClients() bool { return !r.presence.Empty() }

func (r *Relay) linksFor(connections map[string]Connection, leases map[string]tenant.Lease) map[string]*tenant.Link {
	links := map[string]*tenant.Link{}
	for name, c := range connections {
		links[name] = &tenant.Link{Lease: leases[peer.ConnectionLease(name)], Name: name, Type: c.Type, Platform: c.Platform}
		for link := range r.links {
			if link.Platform == c.Platform && link.Lease == links[name].Lease {
				links[name] = link
			}
		}
	}
	return links
}

const startsAtOnce = 8

func (r *Relay) switchTo(tenants map[store.Tenant]*running.Tenant, links []*tenant.Link) error {
	// Links stop first: an event that found no tenant would be acknowledged and lost.
	var stopping sync.WaitGroup
	for link, stop := range r.links {
		if !slices.Contains(links, link) {
			stopping.Go(stop)
			delete(r.links, link)
		}
	}
	var leaving []*running.Tenant
	for name, old := range r.tenants {
		if tenants[name] != old {
			leaving = append(leaving, old)
			stopping.Go(old.StopWork)
			for _, m := range old.Mirrors {
				if tenants[name].MirrorOf(m.Tree) != m {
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
	r.router.Rewire(func() (intakes []*intake.Intake) {
		for _, old := range leaving {
			old.Intake.Stop()
		}
		for name, t := range tenants {
			if r.tenants[name] != t {
				starting.Go(t.Start)
			}
			if !t.Standby() {
				intakes = append(intakes, t.Intake)
			}
		}
		failure = starting.Wait()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.tenants = tenants
		return intakes
	})
	for _, old := range leaving {
		close(old.Replaced)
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
	ctx, cancel := context.WithCancel(link.LeaseContext())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if link.Standby() {
			return
		}
		handler := r.router.Handler(link, r.services.Log)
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
