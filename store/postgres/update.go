package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"messrelay/store"
)

// update is a transaction that holds a tenant's lock.
type update struct {
	tenant store.Tenant
	// seq and usage are known once the reads have been made.
	seq   store.Seq
	usage store.Usage
	// put holds the records that the writes store, and opened is how many more are then open.
	put    []store.Record
	opened int
	// batch holds the statements of the next round trip.
	batch *pgx.Batch
}

// queue adds a statement whose first argument is the tenant.
func (u *update) queue(sql string, args ...any) *pgx.QueuedQuery {
	return u.batch.Queue(sql, append([]any{u.tenant}, args...)...)
}

// update locks a tenant and sends what read queues, and then what write queues
// with the commit. An error from write is returned as it is, and stores nothing.
func (s *Store) update(ctx context.Context, tenant store.Tenant, read func(*update), write func(*update) error) error {
	var refusal error
	err := s.call(ctx, func(ctx context.Context) error {
		// Writers queue here, so that a busy tenant takes one connection, not all.
		local := s.local(tenant)
		select {
		case local.writing <- struct{}{}:
			defer func() { <-local.writing }()
		case <-ctx.Done():
			return ctx.Err()
		}
		u := &update{tenant: tenant, batch: &pgx.Batch{}}
		err := s.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
			u.lock()
			// The answer to one read may queue another.
			for read(u); u.batch.Len() > 0; {
				reads := u.batch
				u.batch = &pgx.Batch{}
				if err := conn.SendBatch(ctx, reads).Close(); err != nil {
					return err
				}
			}
			if refusal = write(u); refusal != nil {
				u.batch, u.put = &pgx.Batch{}, nil
				u.batch.Queue(`ROLLBACK`)
			} else {
				if seq := u.seq + store.Seq(len(u.put)); seq != u.seq || u.opened != 0 {
					if len(u.put) > 0 { // Otherwise seq is an earlier write's, whose notification is still needed.
						local.telling.Store(uint64(seq))
					}
					u.queue(`UPDATE tenants SET seq = $2, open_threads = open_threads + $3 WHERE name = $1 RETURNING pg_notify($4, $5)`,
						seq, u.opened, s.channel, notice(threadsChanged, seq, tenant))
				}
				u.batch.Queue(`COMMIT`)
			}
			// From here the caller cannot leave: it must learn whether this was stored.
			ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
			defer cancel()
			return conn.SendBatch(ending, u.batch).Close()
		})
		told := err == nil && s.tell(ctx, tenant, u.put) == nil
		if local.telling.Swap(0) != 0 && !told {
			s.hints.miss() // It may be stored, and its notification passed over.
		}
		return err
	})
	if refusal != nil {
		return refusal
	}
	return err
}

func (u *update) lock() {
	u.batch.Queue(`BEGIN`)
	u.queue(`INSERT INTO tenants (name) VALUES ($1) ON CONFLICT DO NOTHING`)
	u.queue(`SELECT seq, open_threads, blob_bytes FROM tenants WHERE name = $1 FOR UPDATE`).QueryRow(func(row pgx.Row) error {
		return row.Scan(&u.seq, &u.usage.Open, &u.usage.BlobBytes)
	})
}

// ifFound passes on the one column of each row that a query finds.
func ifFound(query *pgx.QueuedQuery, use func([]byte)) {
	query.Query(func(rows pgx.Rows) error {
		var value []byte
		_, err := pgx.ForEachRow(rows, []any{&value}, func() error {
			use(value)
			return nil
		})
		return err
	})
}
