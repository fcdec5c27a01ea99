package postgres

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"messrelay/store/internal/backend"
)

// A migration's version is its place among these by name. One that has been
// released never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

// firstRelease is the version of the first tables that were released.
const firstRelease = 2

// migrationLock is "mess" in ASCII.
const migrationLock = 0x6d657373

// migrate applies the migrations that are missing, all or none, and returns the
// store's ID.
func migrate(ctx context.Context, pool *pgxpool.Pool) (id string, err error) {
	files, _ := fs.Glob(migrations, "migrations/*.sql") // The pattern is valid.
	err = pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, fmt.Sprintf(`SELECT pg_advisory_xact_lock(%d);
			CREATE TABLE IF NOT EXISTS migrations (version integer PRIMARY KEY, applied timestamptz NOT NULL DEFAULT now())`, migrationLock)); err != nil {
			return cannotCreate(err)
		}
		var version int
		if err := tx.QueryRow(ctx, `SELECT coalesce(max(version), 0) FROM migrations`).Scan(&version); err != nil {
			return err
		}
		if version > len(files) {
			return fmt.Errorf("they have version %d, and this mess-relay knows up to %d; upgrade mess-relay", version, len(files))
		}
		if version >= firstRelease && version < len(files) {
			if err := requireNoReplica(ctx, tx); err != nil {
				return fmt.Errorf("this version must change them, but %w", err)
			}
		}
		for _, file := range files[version:] {
			version++
			sql, _ := migrations.ReadFile(file) // It has just been listed.
			if _, err := tx.Exec(ctx, fmt.Sprintf("%s; INSERT INTO migrations VALUES (%d)", sql, version)); err != nil {
				return fmt.Errorf("%s: %w", file, cannotCreate(err))
			}
		}
		if _, err := tx.Exec(ctx, `INSERT INTO identity VALUES ($1) ON CONFLICT DO NOTHING`, backend.NewID()); err != nil {
			return err
		}
		return tx.QueryRow(ctx, `SELECT id FROM identity`).Scan(&id)
	})
	if err != nil {
		return "", fmt.Errorf("cannot use the store's tables: %w", err)
	}
	return id, nil
}

// requireNoReplica also keeps any from joining until the transaction has ended.
func requireNoReplica(ctx context.Context, tx pgx.Tx) error {
	if _, err := tx.Exec(ctx, `LOCK replicas`); err != nil {
		return err
	}
	var served bool
	if err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM replicas WHERE expires > now())`).Scan(&served); err != nil || !served {
		return err
	}
	return errors.New("a replica is serving this database; stop them all, and try again in a few seconds")
}

func cannotCreate(cause error) error {
	return fmt.Errorf("%w; mess-relay needs a database of its own, or a schema that exists, in which its user may create tables", cause)
}
