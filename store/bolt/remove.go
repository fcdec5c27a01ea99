package bolt

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"messrelay/store"
	"messrelay/store/internal/backend"
)

// drop removes a record. Its day's serial stays.
func (s space) drop(r store.Record) {
	ref := []byte(r.Thread.Ref)
	s.set(records, ref, nil)
	s.index(r, store.Record{})
	for _, alias := range r.Aliases {
		if key := backend.NameKey(alias); bytes.Equal(s.get(aliases, key), ref) {
			s.set(aliases, key, nil)
		}
	}
}

// SweepBlobs implements store.Keeper. A file's time says when it was last put.
func (s *Store) SweepBlobs(ctx context.Context, tenant store.Tenant, before time.Time, keep map[string]bool) (freed int64, err error) {
	s.removing.Lock()
	defer s.removing.Unlock()
	files, err := listFolder(s.blobs.of(tenant))
	if err != nil {
		return 0, err
	}
	files = slices.DeleteFunc(files, func(hash string) bool { return keep[hash] })
	return s.removeBlobs(ctx, tenant, files, func(put time.Time) bool { return put.Before(before) })
}

// removeBlobs removes those of some blobs that are due, by when they were last put.
func (s *Store) removeBlobs(ctx context.Context, tenant store.Tenant, files []string, due func(put time.Time) bool) (freed int64, err error) {
	folder := s.blobs.of(tenant)
	// No blob can be put anew between being judged and being removed.
	s.placing.Lock()
	defer s.placing.Unlock()
	var old []string
	err = s.update(ctx, tenant, func(in space) ([]store.Record, error) {
		for _, hash := range files {
			info, err := os.Stat(filepath.Join(folder, hash))
			if err != nil || !due(info.ModTime()) {
				continue
			}
			old, freed = append(old, hash), freed+info.Size()
			if in.get(blobs, []byte(hash)) != nil {
				in.set(blobs, []byte(hash), nil)
				in.add(blobBytes, -info.Size())
			}
		}
		return nil, nil
	})
	if err != nil {
		return 0, err
	}
	for _, hash := range old {
		err = errors.Join(err, os.Remove(filepath.Join(folder, hash)))
	}
	return freed, err
}

func listFolder(folder string) (names []string, err error) {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

func (s *Store) removeUnlistedBlobs() error {
	listed := map[string]bool{}
	err := s.viewAll(func(in space) error {
		for hash := range in.from(blobs, nil) {
			listed[filepath.Join(s.blobs.of(in.tenant), string(hash))] = true
		}
		return nil
	})
	if err != nil {
		return err
	}
	return filepath.WalkDir(string(s.blobs), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || listed[path] {
			return err
		}
		return os.Remove(path)
	})
}

// Erase implements store.Keeper.
func (s *Store) Erase(ctx context.Context, tenant store.Tenant) error {
	s.removing.Lock()
	defer s.removing.Unlock()
	err := s.writePastLog(func(tx *bbolt.Tx) error {
		tenants, name := tx.Bucket(tenantsBucket), backend.NameKey(string(tenant))
		if tenants.Bucket(name) == nil {
			return store.ErrNotFound
		}
		return cmp.Or(ctx.Err(), tenants.DeleteBucket(name))
	})
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	// Also for an Erase that a crash cut short.
	return cmp.Or(os.RemoveAll(s.blobs.of(tenant)), err)
}

// compactStep bounds the memory that compacting takes.
const compactStep = 16 << 20

// Compact implements store.Keeper. bbolt never shrinks a file, so one that is
// more than half empty is copied. Reads go on meanwhile.
func (s *Store) Compact(ctx context.Context) error {
	s.removing.Lock()
	defer s.removing.Unlock()
	// What was removed counts only once relay.db knows of it.
	if err := s.exclusively(ctx.Err); err != nil {
		return err
	}
	var size, used int64
	err := s.view(ctx, "", func(in space) error {
		stats := in.tx.file.Bucket(tenantsBucket).Stats()
		size, used = in.tx.file.Size(), int64(stats.BranchAlloc+stats.LeafAlloc)
		return nil
	})
	if err != nil || size < 2*used {
		return err
	}
	return s.exclusively(s.shrink)
}

func (s *Store) shrink() error {
	draft := s.path + ".compact"
	defer os.Remove(draft)
	if err := s.copyTo(draft); err != nil {
		return fmt.Errorf("cannot compact %s: %w", s.path, err)
	}
	s.swapping.Lock()
	defer s.swapping.Unlock()
	err := s.db.Close()
	if err == nil {
		err = errors.Join(os.Rename(draft, s.path), syncFolder(filepath.Dir(s.path)))
	}
	return errors.Join(err, s.connect())
}

func (s *Store) copyTo(path string) error {
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	smaller, err := bbolt.Open(path, 0o600, &bbolt.Options{NoSync: true, FreelistType: bbolt.FreelistMapType})
	if err != nil {
		return err
	}
	return errors.Join(bbolt.Compact(smaller, s.db, compactStep), evenHeaders(smaller), smaller.Sync(), smaller.Close())
}
