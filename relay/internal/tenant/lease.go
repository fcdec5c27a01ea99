package tenant

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"reflect"
	"time"

	"messrelay/mess"
	"messrelay/store"
)

// Lease says whether this process does a tenant's or a link's work: its cards,
// chat events, timers and mirrors. With the zero value it is alone, and does.
type Lease struct {
	// Cluster is nil unless replicas share the store.
	Cluster store.Cluster
	// Current is nil unless this replica has the lease.
	Current store.Lease
	// Suspended is set for a tenant whose work nobody does.
	Suspended bool
}

// Standby reports whether the work is another replica's, or nobody's. Calls are still served.
func (d Lease) Standby() bool { return d.Suspended || d.Cluster != nil && d.Current == nil }

// LeaseContext ends when the work must. Ask its Err before each act that cannot be undone.
func (d Lease) LeaseContext() context.Context {
	if d.Current == nil {
		return context.Background()
	}
	return d.Current
}

// Share shows a value to the other replicas, if there are any. Zero costs them nothing.
func Share[T any](d Lease, tenant store.Tenant, key string, value T) {
	if reflect.ValueOf(value).IsZero() {
		Unshare(d, tenant, key)
	} else if d.Cluster != nil {
		data, _ := json.Marshal(value) // Plain values always encode.
		d.Cluster.Pin(tenant, key, data)
	}
}

// Unshare undoes Share.
func Unshare(d Lease, tenant store.Tenant, key string) {
	if d.Cluster != nil {
		d.Cluster.Pin(tenant, key, nil)
	}
}

// Shared returns what another replica shares, or zero.
func Shared[T any](d Lease, tenant store.Tenant, key string) (value T) {
	if d.Cluster != nil {
		_ = json.Unmarshal(d.Cluster.Pinned(tenant, key), &value) // Nothing is no JSON.
	}
	return value
}

// StrayKey starts the key of each Stray.
const StrayKey = "stray/"

// Stray is a card that a replica was posting when its lease ended. If that was by
// a pause, the card may stand only now, long after its successor has posted another.
type Stray struct {
	Destination string    `json:"destination"`
	Ref         mess.Ref  `json:"ref"`
	Queued      time.Time `json:"queued"`
}

// strayLife leaves the replica time to get back to the store.
const strayLife = time.Hour

// ReportStray tells whoever now does the work to look for a double.
func (d *Destination) ReportStray(ref mess.Ref, queued time.Time) {
	lease, name, key := d.tenant.Lease, d.tenant.Name, StrayKey+rand.Text()
	Share(lease, name, key, Stray{d.Name, ref, queued})
	time.AfterFunc(strayLife, func() { Unshare(lease, name, key) })
}
