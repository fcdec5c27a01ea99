package store

import (
	"context"
	"time"
)

// Cluster is a Store that several replicas share. Any of them may read and write,
// but work that must be done once has a name, and is done by the replica that has
// claimed that name under its Lease. A Store that is no Cluster has one process,
// which does it all.
type Cluster interface {
	Store

	// Join begins a Lease, and ends this process's last one. answer takes what
	// others Ask, from many goroutines.
	Join(ctx context.Context, answer func(ctx context.Context, question []byte) []byte) (Lease, error)
	// Ask puts a question to the replica that has claimed some work. It refuses as
	// mess.Unavailable if there is none, or once that one's Lease or ctx has ended.
	Ask(ctx context.Context, work string, question []byte) ([]byte, error)
	// Spend takes calls, at most a Burst, from an allowance, and says how long they must wait.
	// If that is over longestWait it takes nothing.
	Spend(ctx context.Context, a Allowance, calls int, longestWait time.Duration) (wait time.Duration, err error)

	// Pin shows a value to the other replicas, a moment later, whenever this one has
	// a Lease. nil takes it down. It never blocks.
	Pin(tenant Tenant, key string, value []byte)
	// Pinned returns what another replica has pinned, or nil. It never blocks.
	Pinned(tenant Tenant, key string) []byte
	// WatchPins calls notify with each key that another replica changes. notify must
	// not block.
	WatchPins(tenant Tenant, notify func(key string)) (stop func())
}

// Lease lasts while a replica's heartbeats reach the store. Its claims end with it.
//
// As a context, it is done before another replica can claim its work: when it could
// not be renewed in time, or the store was lost. Err looks at the clock, so it is
// right even just after the process has been paused.
type Lease interface {
	context.Context

	// Census frees the work of the replicas that have died, and says how things then stand.
	Census(ctx context.Context) (Census, error)
	// Claim takes what is free of some work, up to a number, and returns what it took.
	Claim(ctx context.Context, work []string, most int) ([]string, error)
	Release(ctx context.Context, work []string) error
	// Fenced is the store, but refuses a Commit as mess.Unavailable once the Lease is over.
	Fenced() Store
	// End lets others claim its work at once.
	End()
}

// Census is a Cluster as one of its replicas finds it.
type Census struct {
	// Replicas counts those that have a Lease, this one too.
	Replicas int
	// Ours is the work that this one has claimed, and Theirs what the others have.
	Ours, Theirs map[string]bool
}

// Allowance is a token bucket that all replicas draw on.
type Allowance struct {
	Name string
	// It gains a call Every so often, and holds up to Burst.
	Every time.Duration
	Burst int
}
