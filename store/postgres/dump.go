package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"messrelay/mess"
	"messrelay/store"
	"messrelay/store/internal/backend"
)

// longIdleTimeout lets a transaction wait while a backup file is slowly read or written.
const longIdleTimeout = `SET LOCAL idle_in_transaction_session_timeout = '10min'`

type reader struct {
	sql  string
	read func(pgx.Rows, *store.Item) error
}

func (s *Store) dumpRecord(row pgx.Rows, item *store.Item) error {
	tenant, stored, err := scanRecord(row, s.cache)
	item.Tenant, item.Record = tenant, &stored.Record
	return err
}

// readers make an item of each row of the other tables from which the rest follows.
var readers = []reader{
	{`SELECT name, seq FROM tenants WHERE seq > 0 ORDER BY 1`, func(row pgx.Rows, item *store.Item) error {
		return row.Scan(&item.Tenant, &item.Seq)
	}},
	{`SELECT tenant, alias, ref FROM aliases ORDER BY 1, 2`, func(row pgx.Rows, item *store.Item) error {
		var key, ref []byte
		err := row.Scan(&item.Tenant, &key, &ref)
		item.Alias = &store.AliasItem{Key: key, Ref: mess.Ref(ref)}
		return err
	}},
	{`SELECT tenant, day, highest FROM serials ORDER BY 1, 2`, func(row pgx.Rows, item *store.Item) error {
		item.Serial = &store.SerialItem{}
		return row.Scan(&item.Tenant, &item.Serial.Day, &item.Serial.Highest)
	}},
	{`SELECT tenant, key, expires, result FROM receipts ORDER BY 1, 2`, func(row pgx.Rows, item *store.Item) error {
		r := &store.ReceiptItem{}
		err := row.Scan(&item.Tenant, &r.Key, &r.Expires, &r.Result)
		item.Receipt, r.Expires = r, r.Expires.UTC()
		return err
	}},
	{`SELECT tenant, arrival FROM arrivals ORDER BY 1, key`, func(row pgx.Rows, item *store.Item) error {
		var data []byte
		if err := row.Scan(&item.Tenant, &data); err != nil {
			return err
		}
		return damaged(json.Unmarshal(data, &item.Arrival))
	}},
	{`SELECT tenant, name, value FROM state ORDER BY 1, 2`, func(row pgx.Rows, item *store.Item) error {
		var p pair
		err := row.Scan(&item.Tenant, &p.Key, &p.Value)
		item.State = &store.StateItem{Key: string(p.Key), Value: p.Value}
		return err
	}},
}

// Dump implements store.Maintenance.
func (s *Store) Dump(ctx context.Context, each func(store.Item) error) error {
	var blobs []storedBlob
	err := pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) (err error) {
		if _, err := tx.Exec(ctx, longIdleTimeout); err != nil {
			return err
		}
		for _, reader := range append([]reader{{selectWhole + `FROM threads ORDER BY 1, 2`, s.dumpRecord}}, readers...) {
			rows, _ := tx.Query(ctx, reader.sql) // The rows carry the error.
			if err := dumpRows(rows, reader.read, each); err != nil {
				return err
			}
		}
		rows, _ := tx.Query(ctx, `SELECT tenant, encode(sha256, 'hex'), size FROM blobs WHERE sha256 IS NOT NULL ORDER BY 1, sha256`)
		blobs, err = pgx.CollectRows(rows, pgx.RowToStructByPos[storedBlob])
		return err
	})
	for _, b := range blobs {
		if err == nil {
			err = s.dumpBlob(ctx, b, each)
		}
	}
	return err
}

type storedBlob struct {
	Tenant store.Tenant
	SHA256 string
	Size   int64
}

func dumpRows(rows pgx.Rows, read func(pgx.Rows, *store.Item) error, each func(store.Item) error) error {
	defer rows.Close()
	for rows.Next() {
		var item store.Item
		if err := read(rows, &item); err != nil {
			return err
		}
		if err := each(item); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (s *Store) dumpBlob(ctx context.Context, b storedBlob, each func(store.Item) error) error {
	content, err := s.OpenBlob(ctx, b.Tenant, b.SHA256)
	switch {
	case errors.Is(err, store.ErrBlobDamaged):
		return fmt.Errorf("the attachment %s of the tenant %s is damaged (it does not match its hash); upload it again, or erase its message", b.SHA256, b.Tenant)
	case errors.Is(err, store.ErrNotFound):
		return nil // It has been removed since the dump began.
	case err != nil:
		return err
	}
	defer content.Close()
	return each(store.Item{Tenant: b.Tenant, Blob: &store.BlobItem{SHA256: b.SHA256, Size: b.Size, Content: content}})
}

// loadStep is how many statements a Load sends at a time.
const loadStep = 100

// Load implements store.Maintenance.
func (s *Store) Load(ctx context.Context, l store.Loading) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if err := clearForLoad(ctx, tx, l.Replace); err != nil {
			return err
		}
		u := &update{batch: &pgx.Batch{}}
		for item, err := range l.Items {
			if u.tenant = item.Tenant; err == nil {
				err = u.load(ctx, tx, item)
			}
			if err == nil && u.batch.Len() >= loadStep {
				err, u.batch = tx.SendBatch(ctx, u.batch).Close(), &pgx.Batch{}
			}
			if err != nil {
				return err
			}
		}
		u.batch.Queue(`UPDATE identity SET id = $1`, l.ID)
		u.batch.Queue(`INSERT INTO tenants (name) SELECT DISTINCT tenant FROM blobs ON CONFLICT DO NOTHING`)
		u.batch.Queue(`UPDATE tenants SET
			open_threads = (SELECT count(*) FROM threads WHERE tenant = tenants.name AND open),
			blob_bytes = (SELECT coalesce(sum(size), 0) FROM blobs WHERE tenant = tenants.name)`)
		return tx.SendBatch(ctx, u.batch).Close()
	})
}

func clearForLoad(ctx context.Context, tx pgx.Tx, replace bool) error {
	if err := requireNoReplica(ctx, tx); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, longIdleTimeout+`; LOCK tenants`); err != nil {
		return err
	}
	var used bool
	if err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM tenants) OR EXISTS (SELECT FROM state)`).Scan(&used); err != nil {
		return err
	}
	if used && !replace {
		return store.ErrNotEmpty
	}
	_, err := tx.Exec(ctx, fmt.Sprintf(`TRUNCATE tenants, chunks, %s`, strings.Join(tenantTables, ", ")))
	return err
}

func (u *update) load(ctx context.Context, tx pgx.Tx, item store.Item) (err error) {
	var data []byte
	switch {
	case item.Record != nil:
		encoded, err := backend.Encode(backend.Stored{}, *item.Record)
		if err != nil {
			return err
		}
		u.writeRecord(insertThread, encoded)
	case item.Alias != nil:
		u.queue(upsertAliases, [][]byte{item.Alias.Key}, []byte(item.Alias.Ref))
	case item.Serial != nil:
		u.queue(upsertSerial, item.Serial.Day, item.Serial.Highest)
	case item.Receipt != nil:
		u.queue(insertReceipt, item.Receipt.Key, item.Receipt.Expires, item.Receipt.Result)
	case item.Arrival != nil:
		data, err = json.Marshal(item.Arrival)
		u.queue(upsertArrival, backend.NameKey(item.Arrival.ID), data)
	case item.State != nil:
		u.queue(upsertStates, [][]byte{[]byte(item.State.Key)}, [][]byte{item.State.Value})
	case item.Blob != nil:
		return u.loadBlob(ctx, tx, item.Blob)
	default:
		u.queue(`INSERT INTO tenants (name, seq) VALUES ($1, $2)`, item.Seq)
	}
	return err
}

func (u *update) loadBlob(ctx context.Context, tx pgx.Tx, b *store.BlobItem) error {
	var id int64
	if err := tx.QueryRow(ctx, insertBlob, u.tenant).Scan(&id); err != nil {
		return err
	}
	digest, size, err := inChunks(b.Content, func(number int, chunk []byte) error {
		_, err := tx.Exec(ctx, insertChunk, id, number, chunk)
		return err
	})
	u.queue(finishBlob, id, digest, size)
	return err
}
