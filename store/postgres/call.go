package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"messrelay/mess"
	"messrelay/store"
)

var errUnavailable = mess.Refuse(mess.Unavailable, "the relay cannot reach its database; try again in a moment")

// call talks to the server, for no longer than callTimeout, and explains its failure.
func (s *Store) call(ctx context.Context, talk func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, callTimeout)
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

// collect returns all the rows of a query.
func collect[T any](ctx context.Context, s *Store, scan pgx.RowToFunc[T], sql string, args ...any) (all []T, err error) {
	err = s.call(ctx, func(ctx context.Context) error {
		rows, _ := s.pool.Query(ctx, sql, args...) // The rows carry the error.
		all, err = pgx.CollectRows(rows, scan)
		return err
	})
	return all, err
}

// only returns a query's first row, or store.ErrNotFound.
func only[T any](rows []T, err error) (none T, _ error) {
	switch {
	case err != nil:
		return none, err
	case len(rows) == 0:
		return none, store.ErrNotFound
	}
	return rows[0], nil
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
