package postgres

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"messrelay/store"
	"messrelay/store/internal/backend"
)

// local is what this process keeps about a tenant.
type local struct {
	// writing is full while one of its writes is under way.
	writing chan struct{}
	// telling is the Seq that this write ends at. Its writer tells the watchers, so its
	// notification need not have the records read back.
	telling     atomic.Uint64
	pinWatchers backend.Watchers[string]

	// mu is locked while watchers are told, which keeps their news in order.
	mu sync.Mutex
	// heard is the Seq up to which they have been.
	heard store.Seq
}

func (s *Store) local(tenant store.Tenant) *local {
	known, ok := s.tenants.Load(tenant)
	if !ok {
		known, _ = s.tenants.LoadOrStore(tenant, &local{writing: make(chan struct{}, 1)})
	}
	return known.(*local)
}

// Watch implements store.Store. Of several quick changes that another process
// makes to one record, watchers may hear only the last.
func (s *Store) Watch(notify func(store.Tenant, store.Record)) (stop func()) {
	return s.watchers.Add(notify)
}

// tell passes on what this process has stored, after what others stored before it.
func (s *Store) tell(ctx context.Context, tenant store.Tenant, put []store.Record) error {
	if len(put) == 0 {
		return nil
	}
	last := put[len(put)-1].Seq
	l := s.local(tenant)
	l.mu.Lock()
	if l.heard+1 == put[0].Seq {
		l.heard = last
		s.watchers.Tell(tenant, put...)
	}
	l.mu.Unlock()
	return s.catchUp(ctx, tenant, last)
}

// catchUp tells watchers of all that was stored up to a Seq, if not of more.
func (s *Store) catchUp(ctx context.Context, tenant store.Tenant, upTo store.Seq) error {
	l := s.local(tenant)
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.heard < upTo {
		changed, err := s.Changes(ctx, tenant, l.heard, listStep)
		if err != nil {
			return err
		}
		if len(changed) == 0 { // They have been purged.
			l.heard = upTo
			break
		}
		l.heard = changed[len(changed)-1].Seq
		s.watchers.Tell(tenant, changed...)
	}
	return nil
}

func (s *Store) seqs(ctx context.Context) (map[store.Tenant]store.Seq, error) {
	rows, err := collect(ctx, s, pgx.RowToStructByPos[struct {
		Name store.Tenant
		Seq  store.Seq
	}], `SELECT name, seq FROM tenants`)
	seqs := map[store.Tenant]store.Seq{}
	for _, row := range rows {
		seqs[row.Name] = row.Seq
	}
	return seqs, err
}
