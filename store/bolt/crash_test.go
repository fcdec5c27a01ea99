package bolt

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"go.etcd.io/bbolt"

	"messrelay/store"
)

func create(t *testing.T, s *Store, count int) {
	t.Helper()
	for range count {
		_, err := s.Commit(t.Context(), home, creating())
		ok(t, err)
	}
}

func spoil(t *testing.T, path string, at int) {
	content := read(t, path)
	content[at]++
	ok(t, os.WriteFile(path, content, 0o600))
}

// crashed returns a folder with nothing but a copy of relay.db as it is now.
func crashed(t *testing.T, s *Store) string {
	dir := t.TempDir()
	ok(t, os.WriteFile(filepath.Join(dir, fileName), read(t, s.path), 0o600))
	return dir
}

func copyToNewFile(t *testing.T, s *Store) {
	ok(t, s.replaceFile(func(draft *bbolt.DB) error { return bbolt.Compact(draft, s.db, compactStep) }))
}

func TestRelayDBAloneHasAllThatWasAcknowledged(t *testing.T) {
	s := open(t, t.TempDir())
	create(t, s, 3)
	wantOpen(t, open(t, crashed(t, s)), 3)
}

func TestEitherHeaderHasAllThatWasAcknowledged(t *testing.T) {
	for name, end := range map[string]func(*Store) (dir string){
		"closed": func(s *Store) string { return filepath.Dir(s.path) },
		"compacted": func(s *Store) string {
			copyToNewFile(t, s)
			return crashed(t, s)
		},
		"restored": func(s *Store) string {
			restored := open(t, t.TempDir())
			ok(t, restored.Load(t.Context(), store.Loading{ID: s.ID(), Items: func(yield func(store.Item, error) bool) {
				ok(t, s.Dump(t.Context(), func(item store.Item) error { yield(item, nil); return nil }))
			}}))
			return crashed(t, restored)
		},
	} {
		for header := range 2 {
			s := open(t, t.TempDir())
			create(t, s, 3)
			dir := end(s)
			ok(t, s.Close())
			spoil(t, filepath.Join(dir, fileName), header*os.Getpagesize()+headerEnd)
			if usage, err := open(t, dir).Usage(t.Context(), home); err != nil || usage.Open != 3 {
				t.Errorf("%s: without header %d, %d of 3 threads are left (%v)", name, header, usage.Open, err)
			}
		}
	}
}

func TestReadersMissNothingWhileTheFileIsReplaced(t *testing.T) {
	s := open(t, t.TempDir())
	var acknowledged atomic.Int64
	var ended atomic.Bool
	var reader sync.WaitGroup
	defer reader.Wait()
	defer ended.Store(true)
	reader.Go(func() {
		for !ended.Load() && !t.Failed() {
			least := int(acknowledged.Load())
			if err := s.view(t.Context(), home, func(in space) error {
				if counted, listed := in.usage().Open, len(slices.Collect(in.before(openRecords, nil))); counted != listed || listed < least {
					t.Errorf("%d were acknowledged, %d are counted and %d listed", least, counted, listed)
				}
				return nil
			}); err != nil {
				t.Error(err)
			}
		}
	})
	for range 5 {
		create(t, s, 3)
		acknowledged.Add(3)
		copyToNewFile(t, s)
	}
}
