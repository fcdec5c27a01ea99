package bolt

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"messrelay/store"
	"messrelay/store/internal/backend"
)

// drop removes a record. Its day's serial stays.
func (s space) drop(r backend.Stored) {
	ref := []byte(r.Thread.Ref)
	s.set(records, ref, nil)
	s.dropParts(r)
	s.index(r.Record, store.Record{})
	for _, alias := range r.Aliases {
		if key := backend.NameKey(alias); bytes.Equal(s.get(aliases, key), ref) {
			s.set(aliases, key, nil)
		}
	}
}

func (s space) dropParts(r backend.Stored) {
	for number := 1; number <= r.Parts.Count; number++ {
		s.set(parts, partKey(r.Thread.Ref, number), nil)
	}
}

// SweepBlobs implements store.Maintenance. A file's time says when it was last put.
func (s *Store) SweepBlobs(ctx context.Context, tenant store.Tenant, before time.Time, keep map[string]bool) (freed int64, err error) {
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

// Erase implements store.Maintenance.
func (s *Store) Erase(ctx context.Context, tenant store.Tenant) error {
	err := s.update(ctx, tenant, func(in space) ([]store.Record, error) {
		tenants := in.tx.Bucket(tenantsBucket)
		if tenants.Bucket([]byte(in.name)) == nil {
			return nil, store.ErrNotFound
		}
		in.tx.changed, in.tx.failure = true, cmp.Or(in.tx.failure, tenants.DeleteBucket([]byte(in.name)))
		return nil, nil
	})
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	// Also for an Erase that a crash cut short.
	return cmp.Or(os.RemoveAll(s.blobs.of(tenant)), err)
}
