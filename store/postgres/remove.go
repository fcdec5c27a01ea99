package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"messrelay/store"
)

// tenantTables are those with a tenant column. Chunks go with their blobs.
var tenantTables = []string{"threads", "parts", "aliases", "serials", "receipts", "arrivals", "state", "blobs"}

// Sweep implements store.Store. It also removes the uploads that a crash cut short.
func (s *Store) Sweep(ctx context.Context, now time.Time) error {
	if err := s.exec(ctx, `DELETE FROM receipts WHERE expires <= $1`, now); err != nil {
		return err
	}
	if err := s.exec(ctx, `DELETE FROM allowances WHERE full_at < now()`); err != nil {
		return err
	}
	return s.exec(ctx, `DELETE FROM blobs WHERE sha256 IS NULL AND stored < now() - interval '1 day'`)
}

// sweepStep is how many blobs one transaction removes, so that other writes get a turn.
const sweepStep = 20

// SweepBlobs implements store.Maintenance.
func (s *Store) SweepBlobs(ctx context.Context, tenant store.Tenant, before time.Time, keep map[string]bool) (freed int64, err error) {
	ids, err := collect(ctx, s, pgx.RowTo[int64], `SELECT id FROM blobs WHERE tenant = $1 AND stored < $2 AND sha256 IS NOT NULL
		AND encode(sha256, 'hex') <> ALL($3)`, tenant, before, slices.AppendSeq([]string{}, maps.Keys(keep)))
	if err != nil {
		return 0, err
	}
	return s.removeBlobs(ctx, tenant, ids, before)
}

// removeBlobs spares those that have been put again since a time.
func (s *Store) removeBlobs(ctx context.Context, tenant store.Tenant, ids []int64, before time.Time) (freed int64, err error) {
	for some := range slices.Chunk(ids, sweepStep) {
		var bytes int64
		err := s.update(ctx, tenant, func(u *update) {
			u.queue(`WITH gone AS (DELETE FROM blobs WHERE tenant = $1 AND id = ANY($2) AND stored < $3 RETURNING size)
				SELECT coalesce(sum(size), 0)::bigint FROM gone`, some, before).QueryRow(func(row pgx.Row) error { return row.Scan(&bytes) })
		}, func(u *update) error {
			u.queue(addBlobBytes, -bytes)
			return nil
		})
		if err != nil {
			return freed, err
		}
		freed += bytes
	}
	return freed, nil
}

// farFuture is later than any blob was put, whatever the server's clock says.
var farFuture = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

// Scrub implements store.Maintenance. A vacuum removes the old versions of rows without
// blocking anyone. When their bytes are overwritten is up to the server.
func (s *Store) Scrub(ctx context.Context, tenant store.Tenant, blobs []string) error {
	ids, err := collect(ctx, s, pgx.RowTo[int64], `SELECT id FROM blobs WHERE tenant = $1 AND encode(sha256, 'hex') = ANY($2)`, tenant, blobs)
	if err != nil {
		return err
	}
	if _, err := s.removeBlobs(ctx, tenant, ids, farFuture); err != nil {
		return err
	}
	return s.scrubs.Do(ctx, func(ctx context.Context) error {
		// Truncating would lock a table.
		_, err := s.pool.Exec(ctx, `VACUUM (SKIP_LOCKED, TRUNCATE false) chunks, `+strings.Join(tenantTables, ", "))
		return s.explain(ctx, err)
	})
}

// Erase implements store.Maintenance. The tenant's name and Seq stay, since replicas
// that run go on from there.
func (s *Store) Erase(ctx context.Context, tenant store.Tenant) error {
	freed, err := s.SweepBlobs(ctx, tenant, farFuture, nil)
	if err != nil {
		return err
	}
	found := freed > 0
	return s.update(ctx, tenant, func(u *update) {
		for _, table := range tenantTables {
			u.queue(`DELETE FROM ` + table + ` WHERE tenant = $1`).Exec(func(tag pgconn.CommandTag) error {
				found = found || tag.RowsAffected() > 0
				return nil
			})
		}
	}, func(u *update) error {
		if !found {
			return store.ErrNotFound
		}
		u.queue(`UPDATE tenants SET open_threads = 0, blob_bytes = 0 WHERE name = $1`)
		return nil
	})
}

// largestRewrite bounds how long a rewrite keeps everyone out of a table.
const largestRewrite = 256 << 20

// Compact implements store.Maintenance. A vacuum makes the room free for new rows, and
// gives back what is at a table's end. A table that is then more than half empty
// is rewritten, if that is quick.
func (s *Store) Compact(ctx context.Context) error {
	for table, column := range map[string]string{"threads": "head", "parts": "data", "chunks": "data"} {
		var size, used int64
		_, err := s.pool.Exec(ctx, `VACUUM `+table)
		if err == nil {
			err = s.pool.QueryRow(ctx, fmt.Sprintf(`SELECT pg_table_size('%s'), coalesce(sum(pg_column_size(%s)), 0) FROM %[1]s`, table, column)).Scan(&size, &used)
		}
		if err == nil && used < largestRewrite && size > 2*used {
			// This passes over a table that is in use, as it is during a backup.
			_, err = s.pool.Exec(ctx, `VACUUM (FULL, SKIP_LOCKED) `+table)
		}
		if err != nil {
			return s.explain(ctx, err)
		}
	}
	return nil
}
