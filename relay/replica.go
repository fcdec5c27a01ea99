package relay

import (
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"messrelay/relay/internal/peer"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
)

// Where replicas share the store, each tenant and each connection has a lease. A
// tenant's timers wait for its chats' history, and a connection's rate limits are
// kept in one place, so those that use each other are claimed together.

// leaseGroups returns the leases that go together.
func leaseGroups(s Setup) [][]string {
	neighbours := map[string][]string{}
	for name := range s.Connections {
		neighbours[peer.ConnectionLease(name)] = nil
	}
	for name, t := range s.Tenants {
		own := peer.TenantLease(name)
		neighbours[own] = nil
		for _, connection := range t.ConnectionNames() {
			other := peer.ConnectionLease(connection)
			neighbours[own], neighbours[other] = append(neighbours[own], other), append(neighbours[other], own)
		}
	}
	var groups [][]string
	grouped := map[string]bool{}
	for first := range neighbours {
		var group []string
		for queue := []string{first}; len(queue) > 0; queue = queue[1:] {
			if name := queue[0]; !grouped[name] {
				grouped[name] = true
				group, queue = append(group, name), append(queue, neighbours[name]...)
			}
		}
		if group != nil {
			groups = append(groups, group)
		}
	}
	return groups
}

// replica is a Relay's standing among others. Relay.configuring guards it.
type replica struct {
	// cluster is nil if there can be no others.
	cluster store.Cluster
	lease   store.Lease
	owned   map[string]bool
	// groups are those of the Setup that is served.
	groups [][]string
}

// leases says, by name, which work this process does. Part of a group is of no use.
func (p *replica) leases(groups [][]string) map[string]tenant.Lease {
	leases := map[string]tenant.Lease{}
	for _, group := range groups {
		lease := tenant.Lease{Cluster: p.cluster}
		if !slices.ContainsFunc(group, func(name string) bool { return !p.owned[name] }) {
			lease.Current = p.lease
		}
		for _, name := range group {
			leases[name] = lease
		}
	}
	return leases
}

// claim takes the leases that are free, and reports whether what it owns has changed.
func (r *Relay) claim(groups [][]string) (changed bool, err error) {
	p := &r.replica
	if p.cluster == nil {
		return false, nil
	}
	defer func() {
		if changed {
			r.services.Log.Info("the leases of this replica changed", "held", len(p.owned))
		}
	}()
	if p.lease == nil || p.lease.Err() != nil {
		lease, err := p.cluster.Join(r.closing, r.answerReplica)
		if err != nil {
			return false, err
		}
		rejoined := p.lease != nil
		changed, p.lease, p.owned = true, lease, nil
		// The last lease's work must have stopped before any is claimed again.
		if rejoined {
			return true, nil
		}
	}
	owned, err := p.lease.Claim(r.closing, groups)
	if err == nil && !maps.Equal(owned, p.owned) {
		changed, p.owned = true, owned
	}
	return changed, err
}

// claimPause is real time, as leases are.
const claimPause = 400 * time.Millisecond

// contend keeps this replica's work in step with its leases, until the Relay closes.
func (r *Relay) contend() {
	for {
		// The jitter parts two replicas that each got half of a group.
		select {
		case <-time.After(claimPause + rand.N(claimPause/4)):
		case <-r.closing.Done():
			return
		}
		r.configuring.Lock()
		if r.closing.Err() == nil {
			r.takeTurn()
		}
		r.configuring.Unlock()
	}
}

func (r *Relay) takeTurn() {
	p := &r.replica
	changed, err := r.claim(p.groups)
	if changed || err == nil && r.outdated {
		r.complain("cannot take up the work of a lease", r.arrange(r.setup, p.groups))
	}
	if err != nil {
		r.services.Log.Debug("cannot claim leases", "error", err)
		return
	}
	leases := p.leases(p.groups)
	spare := slices.DeleteFunc(slices.Collect(maps.Keys(p.owned)), func(name string) bool { return leases[name].Current != nil })
	if len(spare) > 0 {
		// Even a Release that fails may have been carried out. If not, the next Claim says so.
		maps.DeleteFunc(p.owned, func(name string, _ bool) bool { return leases[name].Current == nil })
		r.complain("cannot give up a lease", p.lease.Release(r.closing, spare))
	}
}
