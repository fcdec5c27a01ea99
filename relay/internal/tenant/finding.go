package tenant

import (
	"sync"

	"messrelay/store"
)

// finding is a value that only the replica with the lease can learn. The others read
// what it shares.
type finding[T any] struct {
	mu    sync.Mutex
	value T
}

// pin says where a finding is shared. A link's is under no tenant.
type pin struct {
	lease      Lease
	tenant     store.Tenant
	kind, name string
}

func (p pin) key() string { return p.kind + p.name }

func (p pin) remove() { Unshare(p.lease, p.tenant, p.key()) }

func (f *finding[T]) get(at pin) T {
	if at.lease.Standby() {
		return Shared[T](at.lease, at.tenant, at.key())
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.value
}

func (f *finding[T]) swap(at pin, value T) (old T) {
	f.mu.Lock()
	defer f.mu.Unlock()
	old, f.value = f.value, value
	Share(at.lease, at.tenant, at.key(), value)
	return old
}
