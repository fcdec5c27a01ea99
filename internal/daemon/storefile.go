package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"messrelay/internal/backup"
	"messrelay/internal/daemon/rundir"
	"messrelay/mess"
	"messrelay/store"
)

var errFileGone = mess.Refuse(mess.Unavailable, "relay.db was deleted or replaced while the daemon ran")

// fileStore is a store in relay.db that notices when the file is deleted or
// replaced. The system lets writes to it succeed, and drops them at exit.
type fileStore struct {
	store.Store
	dir  rundir.Dir
	stop func(cause error)

	// mu guards opened, and is held through a Compact, which replaces the file.
	mu     sync.RWMutex
	opened fs.FileInfo
}

func watchFile(db store.Store, dir rundir.Dir, stop func(error)) (*fileStore, error) {
	opened, err := os.Stat(storeFile(dir))
	return &fileStore{Store: db, dir: dir, stop: stop, opened: opened}, err
}

// check stops the daemon if the file has gone. It does not wait for a Compact.
func (s *fileStore) check() error {
	if !s.mu.TryRLock() {
		return nil
	}
	defer s.mu.RUnlock()
	now, err := os.Stat(storeFile(s.dir))
	if errors.Is(err, fs.ErrNotExist) || err == nil && (now.Size() == 0 || !os.SameFile(s.opened, now)) {
		s.stop(errFileGone)
		return errFileGone
	}
	return nil
}

func (s *fileStore) Commit(ctx context.Context, tenant store.Tenant, w store.Write) (store.Committed, error) {
	if err := s.check(); err != nil {
		return store.Committed{}, err
	}
	return s.Store.Commit(ctx, tenant, w)
}

func (s *fileStore) Compact(ctx context.Context) error {
	if err := s.check(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.Store.Compact(ctx)
	if now, statErr := os.Stat(storeFile(s.dir)); statErr == nil {
		s.opened = now
	}
	return err
}

// Close first saves what a file that has gone still holds.
func (s *fileStore) Close() error {
	gone := s.check()
	if gone == nil {
		return s.Store.Close()
	}
	defer s.Store.Close()
	if _, err := os.Stat(string(s.dir)); errors.Is(err, fs.ErrNotExist) {
		return nil // Whoever removes the whole folder wants nothing of it.
	}
	if err := s.rescue(); err != nil {
		return fmt.Errorf("%w, and what it held could not be saved: %w", gone, err)
	}
	return fmt.Errorf("%w; to have back all that it held, run `mess-relay restore --replace %s`", gone, rescueFile(s.dir))
}

func rescueFile(dir rundir.Dir) string { return filepath.Join(string(dir), "rescued.backup") }

func (s *fileStore) rescue() error {
	draft, err := os.CreateTemp(string(s.dir), ".rescue-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	err = backup.Write(context.Background(), draft, s.Store, time.Now())
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), rescueFile(s.dir))
}
