package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"messrelay/store"
)

// A token bucket is one number, the time at which it will be full again. Spending moves
// that on, and must not move it further ahead than the bucket is deep.
const (
	spend = `INSERT INTO allowances AS a VALUES ($1, now() + $2)
		ON CONFLICT (name) DO UPDATE SET full_at = greatest(a.full_at, now()) + $2 WHERE greatest(a.full_at, now()) + $2 <= now() + $3`
	untilFull = `SELECT full_at - now() FROM allowances WHERE name = $1`
)

// Spend implements store.Cluster.
func (s *Store) Spend(ctx context.Context, a store.Allowance, calls int, longestWait time.Duration) (wait time.Duration, err error) {
	cost, depth := time.Duration(calls)*a.Every, time.Duration(a.Burst)*a.Every
	batch, spent := &pgx.Batch{}, false
	batch.Queue(spend+` RETURNING true`, a.Name, cost, depth+longestWait).Query(func(rows pgx.Rows) error {
		spent = rows.Next()
		return nil
	})
	batch.Queue(untilFull, a.Name).QueryRow(func(row pgx.Row) error { return row.Scan(&wait) })
	if err = s.send(ctx, batch); !spent {
		wait += cost
	}
	return max(0, wait-depth), err
}
