package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"messrelay/config"
	"messrelay/internal/backup"
	"messrelay/internal/daemon/rundir"
	"messrelay/store"
	"messrelay/store/bolt"
)

func storeFile(dir rundir.Dir) string { return filepath.Join(string(dir), "relay.db") }

// OpenStore opens the store that a config names. It refuses an empty one where
// a store has been, as the cards of the old one would stop working unnoticed.
func OpenStore(ctx context.Context, cfg config.Config, log *slog.Logger) (store.Store, error) {
	dir := rundir.In(cfg.Dir)
	mark, marked, err := dir.ReadStoreMark()
	if err != nil {
		return nil, err
	}
	switch {
	case !cfg.Store.IsZero():
	case mark.PostgreSQL:
		return nil, fmt.Errorf("the store of %s is in PostgreSQL, and its address is not set: set MESS_STORE, or store in the config file. "+
			"To do without that database, run `mess-relay restore FILE` or delete %s", cfg.Dir, dir.StoreMarkFile())
	case !hasBytes(storeFile(dir)) && len(remains(dir)) > 0:
		if _, err := os.Stat(storeFile(dir)); err == nil {
			return nil, lostStore(dir, storeFile(dir)+" is damaged, and empty")
		}
		return nil, lostStore(dir, storeFile(dir)+" is missing")
	}
	db, err := openBackend(ctx, cfg, log)
	// Naming a first database is a choice, and leaves relay.db as it is.
	if err != nil || !marked || mark.ID == db.ID() || !cfg.Store.IsZero() && !mark.PostgreSQL {
		return db, err
	}
	// Another store that holds something was restored, perhaps by another replica.
	errHasItems := errors.New("the store has items")
	switch err = db.Dump(ctx, func(store.Item) error { return errHasItems }); {
	case errors.Is(err, errHasItems):
		return db, nil
	case err != nil:
	case cfg.Store.IsZero():
		err = lostStore(dir, storeFile(dir)+" is empty")
	default:
		err = lostStore(dir, "the PostgreSQL database is empty")
	}
	return nil, errors.Join(err, db.Close())
}

// HasHadStore reports whether a store was ever made in a MESS_DIR, or served from it.
func HasHadStore(messDir string) bool {
	dir := rundir.In(messDir)
	return hasBytes(storeFile(dir)) || len(remains(dir)) > 0
}

// remains lists what a store has left beside its file.
func remains(dir rundir.Dir) []string {
	return slices.DeleteFunc([]string{dir.StoreMarkFile(), filepath.Join(string(dir), "blobs")}, func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
}

func hasBytes(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() > 0
}

func lostStore(dir rundir.Dir, what string) error {
	file := "FILE"
	if hasBytes(rescueFile(dir)) {
		what, file = what+", but the daemon saved all that it held", rescueFile(dir)
	}
	return fmt.Errorf("the store is lost: %s. Put it back, or restore a backup with `mess-relay restore %s`. To start afresh, move away %s",
		what, file, strings.Join(remains(dir), " and "))
}

// Restore loads a backup into the store that a config names, which may be lost.
// No daemon may be running.
func Restore(ctx context.Context, cfg config.Config, from io.Reader, o backup.Options) error {
	dir := rundir.In(cfg.Dir)
	if info, err := os.Stat(storeFile(dir)); err == nil && info.Size() == 0 && cfg.Store.IsZero() {
		if err := os.Remove(storeFile(dir)); err != nil {
			return err
		}
	}
	log := slog.New(slog.DiscardHandler)
	db, err := openBackend(ctx, cfg, log)
	if o.Replace && errors.Is(err, bolt.ErrDamaged) {
		if err = bolt.SetAside(string(dir)); err == nil {
			db, err = openBackend(ctx, cfg, log)
		}
	}
	if err != nil {
		return err
	}
	defer db.Close()
	if err := backup.Restore(ctx, from, db, o); err != nil || !cfg.Store.IsZero() {
		return err
	}
	// The next daemon marks the restored store.
	if err := os.Remove(dir.StoreMarkFile()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
