package bolt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"
)

// compactStep bounds the memory that compacting takes.
const compactStep = 16 << 20

// Compact implements store.Maintenance. bbolt never shrinks a file, so one that is
// more than half empty is copied. Reads go on meanwhile.
func (s *Store) Compact(ctx context.Context) error {
	s.removing.Lock()
	defer s.removing.Unlock()
	var size, used int64
	err := s.view(ctx, "", func(in space) error {
		stats := in.tx.Bucket(tenantsBucket).Stats()
		size, used = in.tx.Size(), int64(stats.BranchAlloc+stats.LeafAlloc)
		return nil
	})
	if err != nil {
		return err
	}
	if size < 2*used {
		return s.wipeUnusedPages(ctx)
	}
	if err := s.replaceFile(func(draft *bbolt.DB) error { return bbolt.Compact(draft, s.db, compactStep) }); err != nil {
		return fmt.Errorf("cannot compact %s: %w", s.path, err)
	}
	return nil
}

func (s *Store) draftPath() string { return s.path + ".draft" }

// replaceFile puts a new file in the place of relay.db, whole or not at all.
// Writes wait while it is filled.
func (s *Store) replaceFile(fill func(draft *bbolt.DB) error) error {
	return s.exclusively(func() error {
		if err := os.RemoveAll(s.draftPath()); err != nil {
			return err
		}
		draft, err := bbolt.Open(s.draftPath(), 0o600, &bbolt.Options{NoSync: true, FreelistType: bbolt.FreelistMapType})
		if err != nil {
			return err
		}
		defer os.Remove(s.draftPath())
		defer draft.Close()
		if err := fill(draft); err != nil {
			return err
		}
		if err := errors.Join(evenHeaders(draft), draft.Sync(), draft.Close()); err != nil {
			return err
		}

		s.swapping.Lock()
		defer s.swapping.Unlock()
		if err = s.db.Close(); err == nil {
			err = errors.Join(os.Rename(s.draftPath(), s.path), syncFolder(filepath.Dir(s.path)))
		}
		return errors.Join(err, s.connect())
	})
}

// SetAside moves the files of a store that is too damaged to open to a new folder
// beside them, damaged-NUMBER.
func SetAside(dir string) error {
	aside, err := os.MkdirTemp(dir, "damaged-")
	if err != nil {
		return err
	}
	for _, name := range append([]string{fileName, blobsName}, logFiles...) {
		if err := os.Rename(filepath.Join(dir, name), filepath.Join(aside, name)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return errors.Join(syncFolder(aside), syncFolder(dir))
}
