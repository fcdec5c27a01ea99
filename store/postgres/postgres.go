// Package postgres is the store that several replicas share.
//
// A write locks its tenant's row, reads, decides and writes, in two round trips
// (commit.go). So a tenant's Seq grows in commit order, and a replica that has
// heard everything up to one can catch up from there (watch.go). Notifications
// only say where to look (listen.go, hints.go).
//
// A replica renews one row each second, its term, and all its leases and pins hang
// on that row (term.go, pins.go).
package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/store"
	"messrelay/store/internal/backend"
)

const (
	// patience is how long a call waits for a server that does not answer.
	patience        = 15 * time.Second
	connectPatience = 5 * time.Second
	// longestIdleLock ends the transaction of a replica that was paused or cut
	// off while it held a tenant's lock.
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
	cache    backend.Cache

	// term is the latest, which may be over.
	term  atomic.Pointer[term]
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
	s := &Store{log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)), hints: hints{ready: newSignal()}}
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
	if err := s.pool.Ping(ctx); err != nil {
		return fmt.Errorf("cannot reach the store; check MESS_STORE, or store in the config file, and that PostgreSQL runs: %w", err)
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

func poolConfig(url secret.Text) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url.Reveal())
	if err != nil || url.IsZero() {
		// The parser's error can quote the password.
		return nil, errors.New("the store's address cannot be used: it must look like postgres://user:password@host/database, " +
			"with any odd character of the password %-escaped, and name only files and options that exist")
	}
	if !strings.Contains(url.Reveal(), "pool_max_conns=") {
		config.MaxConns = defaultPoolSize
	}
	conn := config.ConnConfig
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, connectPatience)
	// The name tells this process's connections from those of every other.
	conn.RuntimeParams["application_name"] = "mess-relay " + rand.Text()[:12]
	conn.RuntimeParams["idle_in_transaction_session_timeout"] = strconv.FormatInt(longestIdleLock.Milliseconds(), 10)
	// A read that follows a lock must see what the lock's last holder wrote.
	conn.RuntimeParams["default_transaction_isolation"] = "read committed"
	return config, nil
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

var errUnavailable = mess.Refuse(mess.Unavailable, "the relay cannot reach its database; try again in a moment")

// call talks to the server, for no longer than patience, and explains its failure.
func (s *Store) call(ctx context.Context, talk func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return s.explain(ctx, talk(limited))
}

func (s *Store) exec(ctx context.Context, sql string, args ...any) error {
	return s.call(ctx, func(ctx context.Context) error {
		_, err := s.pool.Exec(ctx, sql, args...)
		return err
	})
}

// send runs a batch as one transaction.
func (s *Store) send(ctx context.Context, batch *pgx.Batch) error {
	return s.call(ctx, func(ctx context.Context) error { return s.pool.SendBatch(ctx, batch).Close() })
}

// passing holds the starts of the SQLSTATEs that a retry can mend: a lost
// connection, a deadlock, a server that is full, stopping, starting or a standby.
var passing = []string{"08", "25P03", "25006", "40", "53", "55P03", "57"}

// explain makes an outage a refusal that says to retry. The cause, which names
// the server, is for the log alone.
func (s *Store) explain(ctx context.Context, err error) error {
	if err == nil || errors.Is(err, store.ErrNotFound) || errors.Is(err, errDamaged) || mess.CodeOf(err) != "" {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok && !connecting && !hasAnyPrefix(refused.Code, passing) {
		return fmt.Errorf("the store refused a statement: %w", err)
	}
	s.log.Debug("a call to the store failed", "error", err)
	return errUnavailable
}

func hasAnyPrefix(text string, prefixes []string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

var errDamaged = errors.New("the store is damaged; restore it from a backup")

func damaged(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%w (%w)", errDamaged, cause)
}
