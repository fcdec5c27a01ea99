package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"messrelay/mess"
	"messrelay/store"
	"messrelay/store/internal/backend"
)

// Records are first read by their heads alone, which is enough for short threads and
// for those in the cache. Otherwise the same query runs again with the parts, since
// one statement sees heads and parts that belong together.
const (
	selectHeads = `SELECT tenant, ref, head, NULL::bytea[] `
	selectWhole = `SELECT tenant, ref, head,
		ARRAY(SELECT data FROM parts p WHERE p.tenant = threads.tenant AND p.ref = threads.ref ORDER BY number) `

	byRef   = `FROM threads WHERE tenant = $1 AND ref = $2`
	byAlias = `FROM aliases JOIN threads USING (tenant, ref) WHERE tenant = $1 AND alias = $2`
)

var errNeedsParts = errors.New("the record's parts were not read")

// scanRecord reads a row of selectHeads or selectWhole.
func scanRecord(row pgx.CollectableRow, cache *backend.Cache) (tenant store.Tenant, _ backend.Stored, _ error) {
	var ref, head []byte
	var parts [][]byte
	if err := row.Scan(&tenant, &ref, &head, &parts); err != nil {
		return "", backend.Stored{}, err
	}
	s, err := cache.Decode(tenant, mess.Ref(ref), head, func(int) ([][]byte, error) {
		if parts == nil {
			return nil, errNeedsParts
		}
		return parts, nil
	})
	if !errors.Is(err, errNeedsParts) {
		err = damaged(err)
	}
	return tenant, s, err
}

// records returns those that a query finds, given from its FROM on.
func (s *Store) records(ctx context.Context, from string, args ...any) (all []store.Record, err error) {
	scan := func(row pgx.CollectableRow) (store.Record, error) {
		_, stored, err := scanRecord(row, s.cache)
		return stored.Record, err
	}
	err = s.call(ctx, func(ctx context.Context) error {
		rows, _ := s.pool.Query(ctx, selectHeads+from, args...) // The rows carry the error.
		if all, err = pgx.CollectRows(rows, scan); errors.Is(err, errNeedsParts) {
			rows, _ = s.pool.Query(ctx, selectWhole+from, args...)
			all, err = pgx.CollectRows(rows, scan)
		}
		return err
	})
	return all, err
}

// readRecord queues a query for one record, and calls found if there is one.
func (u *update) readRecord(cache *backend.Cache, from string, key []byte, found func(backend.Stored)) {
	var take func(pgx.Rows) error
	take = func(rows pgx.Rows) error {
		if !rows.Next() {
			return rows.Err()
		}
		_, stored, err := scanRecord(rows, cache)
		if errors.Is(err, errNeedsParts) {
			u.queue(selectWhole+from, key).Query(take)
			return nil
		}
		if err == nil {
			found(stored)
		}
		return err
	}
	u.queue(selectHeads+from, key).Query(take)
}

// writeRecord queues the statements that store a record, with insertThread or updateThread.
func (u *update) writeRecord(sql string, e backend.Encoded) {
	ref := []byte(e.Thread.Ref)
	u.queue(sql, threadRow(e.Record, e.Head)...)
	if e.Rewrite {
		u.queue(`DELETE FROM parts WHERE tenant = $1 AND ref = $2`, ref)
	}
	if e.Part != nil {
		u.queue(`INSERT INTO parts VALUES ($1, $2, $3, $4)`, ref, e.Parts.Count, e.Part)
	}
}
