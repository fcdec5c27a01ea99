// Package bolt is the store for one machine: a bbolt file, relay.db, and beside
// it a folder of attachments named by their hashes. One process has it open at
// a time.
//
// A commit is made durable in a write-ahead log (wal.go), and is read from memory
// (recent.go) until a checkpoint has copied it to relay.db (checkpoint.go). The
// rest of the package sees the two as one set of tables (space.go, layout.go).
// Closing the store leaves everything in relay.db. After a crash, the log is
// read back (replay.go).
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
	"sync/atomic"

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

// Store is a store.Store in a folder.
type Store struct {
	db       *bbolt.DB
	log      *slog.Logger
	path     string
	id       string
	blobs    blobFolder
	cache    backend.Cache
	watchers backend.Watchers[store.Record]

	// removing is held by what must wait for all reads, so that it does not hold up
	// new ones while a Dump reads. placing is held to give a blob its name.
	removing sync.RWMutex
	placing  sync.Mutex
	// swapping is held by Compact while it replaces db.
	swapping sync.RWMutex

	// writing guards these, though recent may be read without it.
	writing    sync.Mutex
	recent     atomic.Pointer[recent]
	wal        *wal
	checkpoint *checkpoint
	// mustFlush is set after a crash or a failed write, until relay.db has caught up.
	mustFlush bool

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
		path:    filepath.Join(o.Dir, "relay.db"),
		blobs:   blobFolder(filepath.Join(o.Dir, "blobs")),
		jobs:    make(chan *job),
		closing: make(chan struct{}),
	}
	if err := s.guarded(s.openFile); err != nil {
		return nil, err
	}
	// The lock is ours, so any unfinished blob was left by a crash.
	if err := errors.Join(s.blobs.prepare(), syncFolder(o.Dir)); err != nil {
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
		err := s.flush()
		if err != nil {
			err = fmt.Errorf("the last writes stay in %s, which the next start needs: %w", s.wal, err)
		}
		return errors.Join(err, s.wal.close(), s.db.Close())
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
		tx, err := s.begin()
		if err != nil {
			return err
		}
		defer tx.file.Rollback() //nolint:errcheck // It only ends a read.
		return read(tx.space(tenant))
	})
}

func (s *Store) begin() (*txn, error) {
	for {
		copied := s.recent.Load().copied
		file, err := s.db.Begin(false)
		if err != nil {
			return nil, err
		}
		// If a checkpoint has just ended, file may lack what recent has dropped.
		if r := s.recent.Load(); r.copied == copied {
			return s.newTxn(file, r), nil
		}
		if err := file.Rollback(); err != nil {
			return nil, err
		}
	}
}
