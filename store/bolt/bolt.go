// Package bolt is the store for one machine: a bbolt file, relay.db, and beside
// it a folder of attachments named by their hashes. One process has it open at
// a time.
//
// Each tenant has a bucket of tables (layout.go, space.go). Writers that come at once
// share one bbolt transaction (writer.go), and are answered when it is on the disk.
package bolt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"go.etcd.io/bbolt"

	"messrelay/store"
	"messrelay/store/internal/backend"
)

// Options says where a store is.
type Options struct {
	// Dir is made if it does not exist.
	Dir string
	// Log, if set, is told of damage that does not keep the store from opening.
	Log *slog.Logger
}

var errClosed = errors.New("the store is closed")

// The store's names in its folder.
const fileName, blobsName = "relay.db", "blobs"

// Store is a store.Store in a folder.
type Store struct {
	log      *slog.Logger
	path     string
	id       string
	blobs    blobFolder
	cache    *backend.Cache
	watchers backend.Watchers[store.Record]
	scrubs   *backend.Pacer

	// Locks are taken in this order.

	// removing keeps Compact and Scrub from starting during a Dump. They would wait for
	// it at swapping, and every other read would then wait behind them.
	removing sync.RWMutex
	// placing is locked to give a blob's file its name, or to remove it.
	placing sync.Mutex
	// writing is locked for each write to db.
	writing sync.Mutex
	// swapping is shared by all reads. Replacing db and file needs it, and writing.
	swapping sync.RWMutex

	db   *bbolt.DB
	file *os.File
	// written is set, under writing, by the first commit.
	written bool

	jobs    chan *job
	closing chan struct{}
	working sync.WaitGroup
	close   func() error
}

var _ store.Store = (*Store)(nil)

// Open opens the store in a folder, or makes one. A file that it refuses is left
// as it was.
func Open(o Options) (*Store, error) {
	if o.Dir == "" {
		return nil, errors.New("the store needs a folder")
	}
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the store's folder: %w", err)
	}
	s := &Store{
		log:     cmp.Or(o.Log, slog.New(slog.DiscardHandler)),
		path:    filepath.Join(o.Dir, fileName),
		blobs:   blobFolder(filepath.Join(o.Dir, blobsName)),
		cache:   backend.NewCache(),
		scrubs:  backend.NewPacer(),
		jobs:    make(chan *job),
		closing: make(chan struct{}),
	}
	if err := s.guarded(s.openFile); err != nil {
		return nil, err
	}
	// The lock is ours, so anything unfinished was left by a crash.
	if err := errors.Join(s.blobs.prepare(), os.RemoveAll(s.draftPath()), removeLog(o.Dir), syncFolder(o.Dir)); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot prepare the store's folder: %w", err), s.db.Close())
	}

	s.working.Go(s.writeLoop)
	s.close = sync.OnceValue(func() error {
		close(s.closing)
		s.working.Wait()
		s.removing.Lock()
		defer s.removing.Unlock()
		s.writing.Lock()
		defer s.writing.Unlock()
		if s.written {
			_ = s.guarded(func() error { return evenHeaders(s.db) }) // All is durable without it.
		}
		return s.db.Close()
	})
	return s, nil
}

// ID implements store.Store.
func (s *Store) ID() string { return s.id }

// Watch implements store.Store. Watchers hear of a write before its Commit returns.
func (s *Store) Watch(notify func(store.Tenant, store.Record)) (stop func()) {
	return s.watchers.Add(notify)
}

// Close lets the writes that have begun finish, and refuses the rest.
func (s *Store) Close() error { return s.close() }

// view reads one tenant's data. read must not wait for anything: an open
// transaction can stall the writer.
func (s *Store) view(ctx context.Context, tenant store.Tenant, read func(space) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.swapping.RLock()
	defer s.swapping.RUnlock()
	return s.guarded(func() error {
		return s.db.View(func(tx *bbolt.Tx) error { return read(s.newTxn(tx).space(tenant)) })
	})
}
