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
			if lease := queue[0]; !grouped[lease] {
				grouped[lease] = true
				group, queue = append(group, lease), append(queue, neighbours[lease]...)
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
	term    store.Term
	held    map[string]bool
	// groups are those of the Setup that is served.
	groups [][]string
}

// duties says, by lease, what this process does. Part of a group is of no use.
func (p *replica) duties(groups [][]string) map[string]tenant.Duty {
	duties := map[string]tenant.Duty{}
	for _, group := range groups {
		duty := tenant.Duty{Cluster: p.cluster}
		if !slices.ContainsFunc(group, func(lease string) bool { return !p.held[lease] }) {
			duty.Term = p.term
		}
		for _, lease := range group {
			duties[lease] = duty
		}
	}
	return duties
}

// claim takes the leases that are free, and reports whether what is held has changed.
func (r *Relay) claim(groups [][]string) (changed bool, err error) {
	p := &r.replica
	if p.cluster == nil {
		return false, nil
	}
	defer func() {
		if changed {
			r.services.Log.Info("the leases of this replica changed", "held", len(p.held))
		}
	}()
	if p.term == nil || p.term.Err() != nil {
		term, err := p.cluster.Join(r.closing, r.answerReplica)
		if err != nil {
			return false, err
		}
		rejoined := p.term != nil
		changed, p.term, p.held = true, term, nil
		// The last term's work must have stopped before any is claimed again.
		if rejoined {
			return true, nil
		}
	}
	held, err := p.term.Claim(r.closing, groups)
	if err == nil && !maps.Equal(held, p.held) {
		changed, p.held = true, held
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
	duties := p.duties(p.groups)
	spare := slices.DeleteFunc(slices.Collect(maps.Keys(p.held)), func(lease string) bool { return duties[lease].Term != nil })
	if len(spare) > 0 {
		// Even a Release that fails may have been carried out. If not, the next Claim says so.
		maps.DeleteFunc(p.held, func(lease string, _ bool) bool { return duties[lease].Term == nil })
		r.complain("cannot give up a lease", p.term.Release(r.closing, spare))
	}
}
