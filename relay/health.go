package relay

import (
	"context"

	"messrelay/relay/internal/running"
	"messrelay/store"
)

// Way is the state of a destination, and of the connection that serves it.
type Way struct {
	// Connection is empty for a webhook.
	Destination, Connection string
	// Works is unset while cards cannot be posted, and Online while no events arrive.
	Works, Online bool
}

// Watched lists the tenants of the file, and the stored ones that are awake with their work
// here. The other stored ones may be thousands, and have nothing to report.
func (r *Relay) Watched() (names []store.Tenant) {
	for name, t := range r.served() {
		if !t.MaySleep() || t.Awake() && !t.Standby() {
			names = append(names, name)
		}
	}
	return names
}

// Ways lists a tenant's destinations by name, without waiting for a check.
func (r *Relay) Ways(name store.Tenant) []Way {
	t := r.find(name)
	if t == nil {
		return nil
	}
	var ways []Way
	for _, d := range t.SortedDestinations() {
		way := Way{Destination: d.Name, Works: d.Problem() == ""}
		if d.OneWay() == nil {
			way.Connection, way.Online = d.Link.Name, d.Status().Online
		}
		ways = append(ways, way)
	}
	return ways
}

// Backlog is running.Backlog of all tenants.
func (r *Relay) Backlog(ctx context.Context) (longest string, everywhere bool, err error) {
	return running.Backlog(ctx, r.served())
}
