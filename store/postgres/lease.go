package postgres

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"messrelay/mess"
	"messrelay/store"
)

const (
	// leaseLife is how long the server counts a replica as alive after its last heartbeat.
	leaseLife = 6 * time.Second
	// ownLeaseLife is how long the replica goes on working. It counts from before
	// the heartbeat was sent, so no two clocks are ever compared.
	ownLeaseLife = leaseLife - time.Second
)

var errLeaseOver = mess.Refuse(mess.Unavailable, "this replica lost touch with its database for a while; try again in a moment")

// lease is a row of the table replicas. The table leases says which work each covers.
type lease struct {
	context.Context
	cancel context.CancelFunc
	store  *Store
	id     int64
	answer func(context.Context, []byte) []byte

	deadline atomic.Pointer[time.Time]
	alarm    *time.Timer
}

// Join implements store.Cluster.
func (s *Store) Join(ctx context.Context, answer func(context.Context, []byte) []byte) (store.Lease, error) {
	if last := s.lease.Load(); last != nil {
		last.End()
	}
	asked := time.Now()
	id, err := only(collect(ctx, s, pgx.RowTo[int64],
		`INSERT INTO replicas (application, expires) VALUES (current_setting('application_name'), now() + $1) RETURNING id`, leaseLife))
	if err != nil {
		return nil, err
	}
	l := &lease{store: s, id: id, answer: answer}
	l.Context, l.cancel = context.WithCancel(s.closing)
	l.alarm = time.AfterFunc(ownLeaseLife, l.cancel)
	l.extend(asked)
	s.lease.Store(l)
	s.board.repin()
	return l, nil
}

func (l *lease) extend(asked time.Time) {
	deadline := asked.Add(ownLeaseLife)
	l.deadline.Store(&deadline)
	l.alarm.Reset(time.Until(deadline))
}

// Err does not wait for the alarm, which rings late after a pause. It asks the wall
// clock too, since the monotonic one stands still while a machine is suspended.
func (l *lease) Err() error {
	if now, deadline := time.Now(), *l.deadline.Load(); now.After(deadline) || now.Round(0).After(deadline) {
		l.cancel()
	}
	return l.Context.Err()
}

func (l *lease) renew(ctx context.Context, conn *pgx.Conn) error {
	asked := time.Now()
	tag, err := conn.Exec(ctx, `UPDATE replicas SET expires = now() + $2 WHERE id = $1 AND expires > now()`, l.id, leaseLife)
	if err != nil || tag.RowsAffected() == 0 {
		l.cancel()
	} else if l.Err() == nil {
		l.extend(asked)
	}
	return err
}

func (l *lease) End() {
	l.cancel()
	l.alarm.Stop()
	ctx, cancel := context.WithTimeout(context.Background(), heartbeatInterval)
	defer cancel()
	// If this fails, the lease expires.
	_ = l.store.exec(ctx, `WITH gone AS (DELETE FROM replicas WHERE id = $1 RETURNING 1) SELECT pg_notify($2, $3) FROM gone`,
		l.id, l.store.channel, replicaLeft)
}

const (
	// A replica that was paused in the middle of a statement is not idle, so no
	// timeout frees its locks.
	cutOffExpired = `SELECT pg_terminate_backend(pid) FROM replicas JOIN pg_stat_activity ON application_name = application
		WHERE expires < now() AND xact_start < expires AND usename = current_user AND pid <> pg_backend_pid()`
	// A fenced commit that is under way has its replica's row locked, and finishes first.
	removeExpired = `WITH gone AS (DELETE FROM replicas WHERE id IN (SELECT id FROM replicas WHERE expires < now() FOR UPDATE SKIP LOCKED) RETURNING 1)
		SELECT pg_notify($1, $2) FROM gone`
)

func (l *lease) Census(ctx context.Context) (store.Census, error) {
	c, batch := store.Census{Ours: map[string]bool{}, Theirs: map[string]bool{}}, &pgx.Batch{}
	batch.Queue(cutOffExpired)
	batch.Queue(removeExpired, l.store.channel, replicaLeft)
	batch.Queue(`SELECT count(*) + 1 FROM replicas WHERE expires > now() AND id <> $1`, l.id).QueryRow(func(row pgx.Row) error { return row.Scan(&c.Replicas) })
	batch.Queue(`SELECT name, holder FROM leases WHERE holder IS NOT NULL`).Query(func(rows pgx.Rows) error {
		var name string
		var holder int64
		_, err := pgx.ForEachRow(rows, []any{&name, &holder}, func() error {
			if holder == l.id {
				c.Ours[name] = true
			} else {
				c.Theirs[name] = true
			}
			return nil
		})
		return err
	})
	err := l.store.send(ctx, batch)
	return c, err
}

func (l *lease) Claim(ctx context.Context, work []string, most int) ([]string, error) {
	if err := l.store.exec(ctx, `INSERT INTO leases (name) SELECT unnest($1::text[]) ORDER BY 1 ON CONFLICT DO NOTHING`, work); err != nil {
		return nil, err
	}
	return collect(ctx, l.store, pgx.RowTo[string], `
		WITH free AS MATERIALIZED (SELECT name FROM leases WHERE name = ANY($1) AND holder IS NULL ORDER BY name LIMIT $3 FOR UPDATE SKIP LOCKED)
		UPDATE leases SET holder = $2 WHERE name IN (SELECT name FROM free) RETURNING name`, work, l.id, most)
}

func (l *lease) Release(ctx context.Context, work []string) error {
	return l.store.exec(ctx, `UPDATE leases SET holder = NULL WHERE holder = $1 AND name = ANY($2)`, l.id, work)
}

func (l *lease) Fenced() store.Store { return fenced{l.store, l} }

type fenced struct {
	*Store
	lease *lease
}

func (f fenced) Commit(ctx context.Context, tenant store.Tenant, w store.Write) (store.Committed, error) {
	if f.lease.Err() != nil {
		return store.Committed{}, errLeaseOver
	}
	return f.commit(ctx, tenant, w, f.lease)
}

// require fails a transaction if the lease is over, and otherwise keeps its work
// from being claimed until the transaction has ended.
func (l *lease) require(u *update) {
	u.batch.Queue(`SELECT FROM replicas WHERE id = $1 AND expires > clock_timestamp() FOR KEY SHARE`, l.id).QueryRow(func(row pgx.Row) error {
		err := row.Scan()
		if errors.Is(err, pgx.ErrNoRows) {
			l.cancel()
			return errLeaseOver
		}
		return err
	})
}
