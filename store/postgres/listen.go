package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	notify = `SELECT pg_notify($1, $2)`

	// heartbeatInterval is how often the listener renews the lease. On its connection, that waits
	// for no other call.
	heartbeatInterval = time.Second
	retryPause        = 250 * time.Millisecond
)

// subscribe opens the connection that notifications come on.
func (s *Store) subscribe(ctx context.Context) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if _, err := conn.Exec(ctx, `LISTEN `+s.channel); err != nil {
		_ = conn.Close(ctx)
		return nil, err
	}
	return conn, nil
}

// listen takes notifications, and reconnects, until the store is closed.
func (s *Store) listen(conn *pgx.Conn) {
	for {
		err := s.hear(conn)
		// Whatever fails meanwhile, the next lease takes up from the start.
		if l := s.lease.Load(); l != nil {
			l.cancel()
		}
		goodbye, cancel := context.WithTimeout(context.Background(), heartbeatInterval)
		_ = conn.Close(goodbye)
		cancel()
		if s.closing.Err() != nil {
			return
		}
		s.log.Error("lost the store; writes are refused until it is back", "error", err)
		for conn, err = s.subscribe(s.closing); err != nil; conn, err = s.subscribe(s.closing) {
			if s.pause(); s.closing.Err() != nil {
				return
			}
		}
		s.log.Info("the store is back")
		// The pool's connections are likely to have died with this one.
		s.pool.Reset()
		s.hints.miss()
	}
}

// hear returns why the connection is of no more use.
func (s *Store) hear(conn *pgx.Conn) error {
	for {
		if err := s.heartbeat(conn); err != nil {
			return err
		}
		if err := s.hearUntilHeartbeat(conn); err != nil {
			return err
		}
	}
}

func (s *Store) heartbeat(conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(s.closing, connectTimeout)
	defer cancel()
	if l := s.lease.Load(); l != nil && l.Err() == nil {
		return l.renew(ctx, conn)
	}
	return conn.Ping(ctx)
}

func (s *Store) hearUntilHeartbeat(conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(s.closing, heartbeatInterval)
	defer cancel()
	for ctx.Err() == nil {
		n, err := conn.WaitForNotification(ctx)
		if n != nil {
			s.take(n.Payload)
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
	return s.closing.Err()
}
