package relay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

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
	first, wanted := r.tenants == nil, map[string]*config.Tenant{}
	for name := range r.tenants {
		wanted[string(name)] = nil
	}
	for name, c := range s.Tenants {
		wanted[name] = &c
	}
	r.claimFor(wanted, connectionLeases(s.Connections))
	links := r.linksFor(s.Connections)
	changed, err := r.prepare(wanted, s.Trees, links, s.PublicURL)
	if err != nil {
		return err
	}

	// Links stop first and start last: an event that found no tenant would be acknowledged and lost.
	r.stopLinks(links)
	r.mu.Lock()
	r.links, r.implied, r.mistakes, r.publicURL = links, s.Implied, s.Mistakes, s.PublicURL
	r.mu.Unlock()
	r.switchTo(changed)
	r.runLinks(links)
	if lease := r.replica.lease; first && lease != nil && lease.Err() != nil {
		r.takeTurn()
	}
	r.configured.Raise()
	if first && r.replica.cluster == nil {
		for _, t := range changed {
			err = errors.Join(err, t.StartErr())
		}
	}
	r.awaitSync(changed)
	return err
}

// Change is Configure for some tenants, with nil for one that has gone. The others cost it nothing.
func (r *Relay) Change(tenants map[string]*config.Tenant, trees map[string]Trees) error {
	r.configuring.Lock()
	defer r.configuring.Unlock()
	if r.closing.Err() != nil {
		return call.ErrClosing
	}
	r.claimFor(tenants, connectionLeases(r.links))
	changed, err := r.prepare(tenants, trees, r.links, r.publicURL)
	if err != nil {
		return err
	}
	r.switchTo(changed)
	for _, t := range changed {
		// Its channels are checked, and its open requests routed anew.
		if t != nil && !t.Standby() {
			t.Wake()
		}
	}
	return nil
}

// claimFor takes the free leases that tenants are about to need, so that they work at once. A replica
// that starts takes only its share. What cannot be claimed now is served on standby.
func (r *Relay) claimFor(tenants map[string]*config.Tenant, connections []string) {
	groups := map[string]bool{}
	for name, c := range tenants {
		if c != nil {
			groups[peer.TenantLease(name)] = true
		}
	}
	names := slices.Sorted(maps.Keys(groups))
	if r.tenants != nil {
		_, _ = r.claim(slices.Sorted(maps.Keys(r.replica.groups)), append(connections, names...))
	} else if _, _ = r.claim(names, connections); r.replica.lease != nil && len(r.replica.owned) == 0 {
		// The others would free its share, which would lie idle for as long as it loads. It joins again after that.
		r.replica.lease.End()
	}
}

// syncTimeout is how long a start waits for the files that are there already.
const syncTimeout = time.Second

// awaitSync lets the first call see the threads that other tools have left.
func (r *Relay) awaitSync(started tenants) {
	ctx, cancel := context.WithTimeout(r.closing, syncTimeout)
	defer cancel()
	for _, t := range started {
		if t != nil {
			t.AwaitSync(ctx)
		}
	}
}

// tenants are by name. In a change, nil is one that has gone.
type tenants = map[store.Tenant]*running.Tenant

// prepare makes those of the wanted tenants that cannot go on as they are.
func (r *Relay) prepare(wanted map[string]*config.Tenant, trees map[string]Trees, links map[string]*tenant.Link, publicURL string) (tenants, error) {
	changed, mistakes := tenants{}, config.Mistakes{}
	for key, c := range wanted {
		name := store.Tenant(key)
		switch old := r.tenants[name]; {
		case c == nil && old != nil:
			changed[name] = nil
		case c == nil, old != nil && old.StartErr() == nil && old.Lease == r.leaseFor(name, *c) && old.Serves(*c, trees[key], publicURL, links):
		default:
			var err error
			if changed[name], err = r.newTenant(name, *c, trees[key], links, publicURL); err != nil {
				mistakes[key] = fmt.Errorf("tenant %s: %w", name, err)
			}
		}
	}
	if len(mistakes) > 0 {
		return nil, mistakes
	}
	return changed, nil
}

func (r *Relay) leaseFor(name store.Tenant, c config.Tenant) tenant.Lease {
	if c.Suspended != "" {
		return tenant.Lease{Cluster: r.replica.cluster, Suspended: true}
	}
	return r.replica.leaseOf(peer.TenantLease(name))
}

func (r *Relay) newTenant(name store.Tenant, c config.Tenant, trees Trees, links map[string]*tenant.Link, publicURL string) (*running.Tenant, error) {
	old, services := r.tenants[name], r.services
	services.Lease, services.PublicURL = r.leaseFor(name, c), publicURL
	// Its template files may since have got a mistake, so they are read only for new settings.
	if old != nil && old.HasSettings(c) {
		services.Loaded = old.Loaded
	}
	settings, err := tenant.New(name, c, links, services)
	if err != nil {
		return nil, err
	}
	return running.New(settings, running.Shared{Feed: &r.feed, Presence: &r.presence, Router: &r.router, Auth: r.Auth, Failed: r.noteFailure}, trees, old), nil
}

// restart puts a new tenant, with the same settings, in the place of each that is outdated.
func (r *Relay) restart(outdated func(*running.Tenant) bool) {
	changed := tenants{}
	for name, old := range r.tenants {
		if !outdated(old) {
			continue
		}
		if t, err := r.newTenant(name, old.Config, old.Trees, r.links, r.publicURL); err == nil {
			changed[name] = t
		} else {
			changed[name] = nil
			r.complain("cannot restart the tenant "+string(name), err)
		}
	}
	if len(changed) > 0 {
		r.switchTo(changed)
	}
}

const startsAtOnce = 4

func (r *Relay) switchTo(changed tenants) {
	var stopping sync.WaitGroup
	leaving, intakes := []*running.Tenant{}, map[store.Tenant]*intake.Intake{}
	for name, t := range changed {
		if old := r.tenants[name]; old != nil {
			leaving = append(leaving, old)
			stopping.Go(old.Stop)
			for _, m := range old.Mirrors {
				if t.MirrorOf(m.Tree) != m {
					stopping.Go(m.Close)
				}
			}
		}
	}
	stopping.Wait()

	for name, t := range changed {
		if intakes[name] = nil; t != nil {
			t.Succeed(r.tenants[name])
			intakes[name] = t.Intake
		}
	}
	r.router.Route(intakes)
	r.publish(changed)
	for _, old := range leaving {
		close(old.Replaced)
	}
	// Starting thousands takes seconds. One that is needed meanwhile wakes out of turn.
	for _, t := range changed {
		if t != nil {
			t.WakeOnRecords()
		}
	}
	var starting errgroup.Group
	starting.SetLimit(startsAtOnce)
	for _, t := range changed {
		if t != nil {
			starting.Go(func() error { t.Start(); return nil })
		}
	}
	_ = starting.Wait()
}

// publish lets calls find the changed tenants.
func (r *Relay) publish(changed tenants) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tenants == nil {
		r.tenants, r.replica.groups = tenants{}, map[string]int{}
	}
	groups := r.replica.groups
	for name, t := range changed {
		group := peer.TenantLease(name)
		if r.tenants[name] != nil {
			groups[group]--
		}
		if delete(r.tenants, name); t != nil {
			r.tenants[name] = t
			groups[group]++
		}
		if groups[group] == 0 {
			delete(groups, group)
		}
	}
}

const restartPause = 5 * time.Second

// noteFailure has a tenant that could not start tried again. A replica does that at its next turn.
func (r *Relay) noteFailure(t *running.Tenant) {
	if t.LeaseContext().Err() == nil {
		r.complain("a tenant will be started again", t.StartErr())
	}
	if !r.failed.Swap(true) && r.replica.cluster == nil {
		r.services.Clock.AfterFunc(restartPause, func() { r.whileOpen(r.restartFailed) })
	}
}

func (r *Relay) restartFailed() {
	if r.failed.Swap(false) {
		r.restart(func(t *running.Tenant) bool { return t.StartErr() != nil })
	}
}

// whileOpen does what changes the tenants, unless the Relay has closed.
func (r *Relay) whileOpen(change func()) {
	r.configuring.Lock()
	defer r.configuring.Unlock()
	if r.closing.Err() == nil && r.tenants != nil {
		change()
	}
}
