package postgres

import (
	"time"

	"messrelay/store"
	"messrelay/store/internal/backend"
)

const (
	threadColumns = `(seq, position, status, requestor, executor, updated, wake_at, open, active, undelivered, stuck, kind, head)`
	threadValues  = `$3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15`
	// The primary key refuses a record that exists and was not read.
	insertThread = `INSERT INTO threads VALUES ($1, $2, ` + threadValues + `)`
	updateThread = `UPDATE threads SET ` + threadColumns + ` = (` + threadValues + `) WHERE tenant = $1 AND ref = $2`

	insertReceipt = `INSERT INTO receipts VALUES ($1, $2, $3, $4)`
	upsertAliases = `INSERT INTO aliases SELECT DISTINCT $1, unnest($2::bytea[]), $3::bytea ON CONFLICT (tenant, alias) DO UPDATE SET ref = $3`
	upsertSerial  = `INSERT INTO serials VALUES ($1, $2, $3) ON CONFLICT (tenant, day) DO UPDATE SET highest = $3 WHERE serials.highest < $3`
	upsertArrival = `INSERT INTO arrivals VALUES ($1, $2, $3) ON CONFLICT (tenant, key) DO UPDATE SET arrival = $3`
	upsertStates  = `INSERT INTO state SELECT $1, unnest($2::bytea[]), unnest($3::bytea[]) ON CONFLICT (tenant, name) DO UPDATE SET value = excluded.value`
)

// threadRow holds a row of threads, but for its tenant.
func threadRow(r store.Record, data []byte) []any {
	var wakeAt *time.Time
	if !r.WakeAt.IsZero() {
		wakeAt = &r.WakeAt
	}
	t := r.Thread
	return []any{
		[]byte(t.Ref), r.Seq, backend.OrderKey(r), string(t.Status), []byte(t.Requestor), []byte(t.Executor.ID), t.Updated, wakeAt,
		store.Open.Has(r), store.Active.Has(r), store.Undelivered.Has(r), store.Stuck.Has(r), string(r.Kind), data,
	}
}
