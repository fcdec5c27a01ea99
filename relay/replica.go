package relay

import (
	"maps"
	"slices"
	"time"

	"messrelay/relay/internal/peer"
	"messrelay/relay/internal/running"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
)

// Where replicas share the store, each connection has a lease, and so has each group of tenants.
// The groups are spread evenly. A connection stays where it is until its replica ends, since clicks
// fail while it reconnects.

// Leases run on real time.
const (
	turnPause = 400 * time.Millisecond
	// groupsPerTurn keeps a handover short for each tenant, and makes a replica that keeps
	// restarting move few.
	groupsPerTurn = 2
	// A group that stays free for orphanAge is taken even beyond a fair share, as some replica is
	// stuck or has another config. To offer it again before orphanCalm would only leave it idle.
	orphanAge  = 5 * time.Second
	orphanCalm = time.Minute
)

// replica is a Relay's standing among others. Relay.configuring guards it.
type replica struct {
	// cluster is nil if there can be no others.
	cluster store.Cluster
	lease   store.Lease
	owned   map[string]bool
	// groups counts the tenants under each lease that has any.
	groups map[string]int
	// freeSince is when each group that nobody has was first found so.
	freeSince map[string]time.Time
	calmUntil time.Time
}

// leaseOf says whether this process does some work.
func (p *replica) leaseOf(work string) tenant.Lease {
	lease := tenant.Lease{Cluster: p.cluster}
	if p.owned[work] {
		lease.Current = p.lease
	}
	return lease
}

// plan is what one turn does.
type plan struct {
	// take are claimed if they are still free, and offered only as far as there is room.
	take, offered []string
	room          int
	release       []string
}

// plan works towards a fair share of the groups. wanted is work to have whatever the share.
func (p *replica) plan(c store.Census, groups, wanted []string, now time.Time) (next plan) {
	free := func(work string) bool { return !c.Ours[work] && !c.Theirs[work] }
	for _, work := range wanted {
		if free(work) {
			next.take = append(next.take, work)
		}
	}
	var ours []string
	freeSince := map[string]time.Time{}
	for _, group := range groups {
		since, known := p.freeSince[group]
		switch {
		case c.Ours[group]:
			ours = append(ours, group)
		case !free(group):
		case known && now.Sub(since) > orphanAge:
			next.take, p.calmUntil = append(next.take, group), now.Add(orphanCalm)
		default:
			if next.offered, freeSince[group] = append(next.offered, group), since; !known {
				freeSince[group] = now
			}
		}
	}
	p.freeSince = freeSince
	fair := (len(groups) + c.Replicas - 1) / c.Replicas
	// No more is let go while the others have yet to pick up the last.
	if next.room = fair - len(ours); next.room < 0 && len(next.offered) <= groupsPerTurn && now.After(p.calmUntil) {
		next.release = ours[:min(-next.room, groupsPerTurn)]
	}
	for work := range c.Ours {
		if !slices.Contains(groups, work) && !slices.Contains(wanted, work) {
			next.release = append(slices.Clip(next.release), work)
		}
	}
	return next
}

// claim takes this replica's share of what is free, and returns what it should give up.
func (r *Relay) claim(groups, wanted []string) (surplus []string, err error) {
	p := &r.replica
	if p.cluster == nil {
		return nil, nil
	}
	if p.lease == nil || p.lease.Err() != nil {
		// The last lease's work must have stopped before any is claimed again.
		p.freeSince = nil
		r.own(nil)
		r.followLeases()
		lease, err := p.cluster.Join(r.closing, r.answerReplica)
		if err != nil {
			return nil, err
		}
		p.lease = lease
	}
	census, err := p.lease.Census(r.closing)
	if err != nil {
		return nil, err
	}
	next := p.plan(census, groups, wanted, time.Now())
	claim := func(work []string, most int) {
		if err == nil && len(work) > 0 && most > 0 {
			work, err = p.lease.Claim(r.closing, work, most)
			for _, name := range work {
				census.Ours[name] = true
			}
		}
	}
	claim(next.take, len(next.take))
	claim(next.offered, next.room)
	r.own(census.Ours)
	return next.release, err
}

func (r *Relay) own(work map[string]bool) {
	if !maps.Equal(work, r.replica.owned) {
		r.replica.owned, r.outdated = work, true
		r.services.Log.Info("the leases of this replica changed", "held", len(work))
	}
}

// contend keeps this replica's work in step with its leases, until the Relay closes.
func (r *Relay) contend() {
	for {
		select {
		case <-time.After(turnPause):
		case <-r.closing.Done():
			return
		}
		r.whileOpen(r.takeTurn)
	}
}

func (r *Relay) takeTurn() {
	p := &r.replica
	surplus, err := r.claim(slices.Sorted(maps.Keys(p.groups)), connectionLeases(r.links))
	if err != nil {
		r.services.Log.Debug("cannot claim leases", "error", err)
	}
	kept := maps.Clone(p.owned)
	maps.DeleteFunc(kept, func(work string, _ bool) bool { return slices.Contains(surplus, work) })
	if r.own(kept); r.outdated {
		r.followLeases()
	}
	if len(surplus) > 0 {
		// If this fails, the next census says so, and the work starts again.
		r.complain("cannot give up a lease", p.lease.Release(r.closing, surplus))
	}
	if err == nil {
		r.restartFailed()
	}
}

// followLeases starts and stops the work whose lease has changed.
func (r *Relay) followLeases() {
	r.outdated = false
	r.stopLinks(r.links)
	// Events wait for their tenants, so connecting need not.
	r.runLinks(r.links)
	r.restart(func(t *running.Tenant) bool { return t.Lease != r.leaseFor(t.Name, t.Config) })
}

func connectionLeases[V any](connections map[string]V) (leases []string) {
	for name := range connections {
		leases = append(leases, peer.ConnectionLease(name))
	}
	return leases
}

// Share is how much of the work one replica does.
type Share struct {
	// Tenants counts those whose work it does, and Awake those of them that have workers.
	Tenants, Awake int
	// Connections says, of each, whether it receives the events.
	Connections map[string]bool
}

// Share returns this process's, which is everything unless there are replicas.
func (r *Relay) Share() Share {
	r.mu.RLock()
	defer r.mu.RUnlock()
	share := Share{Connections: map[string]bool{}}
	for _, t := range r.tenants {
		if !t.Standby() {
			if share.Tenants++; t.Awake() {
				share.Awake++
			}
		}
	}
	for name, link := range r.links {
		share.Connections[name] = !link.Lease().Standby()
	}
	return share
}
