package postgres

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"

	"messrelay/mess"
	"messrelay/store"
	"messrelay/store/internal/backend"
)

func toArrival(row pgx.CollectableRow) (a store.Arrival, _ error) {
	data, err := pgx.RowTo[[]byte](row)
	if err != nil {
		return a, err
	}
	err = json.Unmarshal(data, &a)
	return a, damaged(err)
}

// orAll makes the limit zero one that SQL reads as none.
func orAll(limit int) *int {
	if limit <= 0 {
		return nil
	}
	return &limit
}

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, tenant store.Tenant, ref mess.Ref) (store.Record, error) {
	return only(s.records(ctx, byRef, tenant, []byte(ref)))
}

// Find implements store.Store.
func (s *Store) Find(ctx context.Context, tenant store.Tenant, alias string) (store.Record, error) {
	return only(s.records(ctx, byAlias, tenant, backend.NameKey(alias)))
}

// Changes implements store.Store.
func (s *Store) Changes(ctx context.Context, tenant store.Tenant, after store.Seq, limit int) ([]store.Record, error) {
	return s.records(ctx, `FROM threads WHERE tenant = $1 AND seq > $2 ORDER BY seq LIMIT $3`, tenant, after, orAll(limit))
}

// Alarms implements store.Store.
func (s *Store) Alarms(ctx context.Context, tenant store.Tenant, limit int) ([]store.Alarm, error) {
	return collect(ctx, s, func(row pgx.CollectableRow) (a store.Alarm, _ error) {
		var ref []byte
		err := row.Scan(&ref, &a.At)
		return store.Alarm{Ref: mess.Ref(ref), At: a.At.UTC()}, err
	}, `SELECT ref, wake_at FROM threads WHERE tenant = $1 AND wake_at IS NOT NULL ORDER BY wake_at, ref LIMIT $2`, tenant, orAll(limit))
}

// Arrivals implements store.Store.
func (s *Store) Arrivals(ctx context.Context, tenant store.Tenant) ([]store.Arrival, error) {
	waiting, err := collect(ctx, s, toArrival, `SELECT arrival FROM arrivals WHERE tenant = $1 ORDER BY key`, tenant)
	backend.SortArrivals(waiting)
	return waiting, err
}

type pair struct{ Key, Value []byte }

// State implements store.Store.
func (s *Store) State(ctx context.Context, tenant store.Tenant, prefix string) (map[string][]byte, error) {
	pairs, err := collect(ctx, s, pgx.RowToStructByPos[pair],
		`SELECT name, value FROM state WHERE tenant = $1 AND name >= $2 AND name < $3`, tenant, []byte(prefix), past(prefix))
	entries := map[string][]byte{}
	for _, p := range pairs {
		entries[string(p.Key)] = p.Value
	}
	return entries, err
}

// past sorts after all UTF-8 that has a prefix, and before all else that follows it.
func past(prefix string) []byte { return []byte(prefix + "\xff") }

// Usage implements store.Store.
func (s *Store) Usage(ctx context.Context, tenant store.Tenant) (store.Usage, error) {
	return only(collect(ctx, s, pgx.RowToStructByPos[store.Usage],
		`SELECT coalesce(max(open_threads), 0), coalesce(max(blob_bytes), 0) FROM tenants WHERE name = $1`, tenant))
}

// Size implements store.Store.
func (s *Store) Size(ctx context.Context, tenant store.Tenant) (int64, error) {
	return only(collect(ctx, s, pgx.RowTo[int64], `SELECT coalesce(sum(bytes), 0) FROM (
		SELECT length(head) FROM threads WHERE tenant = $1 UNION ALL
		SELECT length(data) FROM parts WHERE tenant = $1 UNION ALL
		SELECT length(name) + length(value) FROM state WHERE tenant = $1 UNION ALL
		SELECT length(result) FROM receipts WHERE tenant = $1 UNION ALL
		SELECT length(arrival) FROM arrivals WHERE tenant = $1) AS sizes (bytes)`, tenant))
}
