// Package postgres is the store that several replicas share.
//
// A write (commit.go) is a transaction that locks the tenant's row, reads, decides and
// writes, in two round trips (update.go). So a tenant's Seq grows in commit order, and
// a replica that has heard everything up to one can catch up from there (watch.go).
// Notifications only say where to look (listen.go, hints.go).
//
// A replica renews one row each second, its lease, and all its claims and pins hang
// on that row (lease.go, pins.go). Replicas ask each other questions (questions.go),
// and share rate limits (allowances.go).
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"messrelay/internal/secret"
	"messrelay/store"
	"messrelay/store/internal/backend"
)

const (
	// callTimeout is how long a call waits for a server that does not answer.
	callTimeout    = 15 * time.Second
	connectTimeout = 5 * time.Second
	// longestIdleLock ends the transaction of a replica that was paused or cut
	// off while it had a tenant's lock.
	longestIdleLock = 4 * time.Second
	defaultPoolSize = 10
)

// Options says where a store is. Only URL is required.
type Options struct {
	// URL is a postgres:// address. Its database must exist.
	URL secret.Text
	// Log is told when the server is lost and found again.
	Log *slog.Logger
}

// Store is a store.Cluster in a PostgreSQL database.
type Store struct {
	pool *pgxpool.Pool
	log  *slog.Logger
	id   string
	// channel carries notifications. Its name keeps apart stores in two schemas of one database.
	channel string

	// tenants holds a *local for each store.Tenant.
	tenants  sync.Map
	watchers backend.Watchers[store.Record]
	hints    hints
	cache    *backend.Cache
	scrubs   *backend.Pacer

	// lease is the latest, which may be over.
	lease atomic.Pointer[lease]
	board board
	// asked holds a signal for the ID of each question that awaits its answer.
	asked sync.Map

	closing context.Context
	close   context.CancelFunc
	working sync.WaitGroup
}

var _ store.Cluster = (*Store)(nil)

// Open connects, and brings the tables up to date. Any number of processes may
// do so at once.
func Open(ctx context.Context, o Options) (*Store, error) {
	config, err := poolConfig(o.URL)
	if err != nil {
		return nil, err
	}
	s := &Store{log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)), cache: backend.NewCache(), scrubs: backend.NewPacer(), hints: hints{ready: newSignal()}}
	s.board = board{changed: newSignal(), ours: map[pinKey][]byte{}, unsent: map[pinKey]bool{}, theirs: map[store.Tenant]pins{}}
	if s.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, err
	}
	s.closing, s.close = context.WithCancel(context.Background())
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) start(ctx context.Context) (err error) {
	if err := checkSessions(ctx, &s.pool.Config().ConnConfig.Config); err != nil {
		return err
	}
	if err := s.pool.Ping(ctx); err != nil {
		return unreachable(err)
	}
	if s.id, err = migrate(ctx, s.pool); err != nil {
		return err
	}
	if err := s.pool.QueryRow(ctx, `SELECT 'mess_' || 'identity'::regclass::oid`).Scan(&s.channel); err != nil {
		return s.explain(ctx, err)
	}
	conn, err := s.subscribe(ctx)
	if err != nil {
		return fmt.Errorf("cannot listen to the store: %w", err)
	}
	s.working.Go(func() { s.listen(conn) })
	seqs, err := s.seqs(ctx)
	for tenant, seq := range seqs {
		s.local(tenant).heard = seq
	}
	if err == nil {
		err = s.readPins(ctx, nil)
	}
	s.working.Go(func() { s.whenever(s.hints.ready, s.followHints) })
	s.working.Go(func() { s.whenever(s.board.changed, s.sendPins) })
	return err
}

// ID implements store.Store.
func (s *Store) ID() string { return s.id }

// Close lets the calls that have begun finish, and refuses the rest.
func (s *Store) Close() error {
	s.close()
	s.working.Wait()
	s.pool.Close()
	return nil
}
