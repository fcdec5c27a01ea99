package daemon

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/internal/daemon/rundir"
	"messrelay/mess"
	"messrelay/store"
)

// diskFaults are matched as text, which is all that bbolt and PostgreSQL pass on.
var diskFaults = []string{"no space left on device", "not enough space", "quota exceeded", "file too large", "read-only"}

// faultLife lets a daemon that is sent no calls, being unready, become ready again.
const faultLife = 30 * time.Second

// writes remembers whether the last write failed for want of a disk.
type writes struct {
	clock clockwork.Clock
	last  atomic.Pointer[writeFault]
}

type writeFault struct {
	cause string
	at    time.Time
}

func (w *writes) note(err error) {
	// Any other refusal may quote what a caller typed.
	if code := mess.CodeOf(err); err == nil || code != "" && code != mess.Unavailable {
		return
	}
	for _, cause := range diskFaults {
		if strings.Contains(strings.ToLower(err.Error()), cause) {
			w.last.Store(&writeFault{cause, w.clock.Now()})
		}
	}
}

func (w *writes) fault() error {
	if last := w.last.Load(); last != nil && w.clock.Since(last.at) < faultLife {
		return rundir.CannotWrite(errors.New(last.cause))
	}
	return nil
}

// observe returns db, with its writes noted.
func (w *writes) observe(db store.Store) store.Store {
	if cluster, shared := db.(store.Cluster); shared {
		return observedCluster{cluster, observedStore{db, w}}
	}
	return observedStore{db, w}
}

type observedStore struct {
	store.Store
	writes *writes
}

func (s observedStore) Commit(ctx context.Context, tenant store.Tenant, w store.Write) (store.Committed, error) {
	committed, err := s.Store.Commit(ctx, tenant, w)
	if s.writes.note(err); len(committed.Records) > 0 {
		s.writes.last.Store(nil)
	}
	return committed, err
}

type observedCluster struct {
	store.Cluster
	observed observedStore
}

func (c observedCluster) Commit(ctx context.Context, tenant store.Tenant, w store.Write) (store.Committed, error) {
	return c.observed.Commit(ctx, tenant, w)
}

// Join is a write too, and the only one that a replica tries while it has no Lease.
func (c observedCluster) Join(ctx context.Context, answer func(context.Context, []byte) []byte) (store.Lease, error) {
	lease, err := c.Cluster.Join(ctx, answer)
	if c.observed.writes.note(err); err != nil {
		return nil, err
	}
	return &observedLease{lease, c.observed.writes}, nil
}

type observedLease struct {
	store.Lease
	writes *writes
}

func (t *observedLease) Fenced() store.Store { return observedStore{t.Lease.Fenced(), t.writes} }
