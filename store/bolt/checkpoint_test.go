package bolt

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestACrashInTheMiddleOfACheckpoint(t *testing.T) { synctest.Test(t, crashInACheckpoint) }

func crashInACheckpoint(t *testing.T) {
	s := open(t, t.TempDir())
	// Both files have been used, so that old frames lie behind the new.
	for range 2 {
		create(t, s, 5)
		s.useLull()
	}
	s.writing.Lock()
	s.endCheckpoint()
	s.writing.Unlock()

	// bbolt has one writer at a time, so this holds the next checkpoint up.
	obstacle, err := s.db.Begin(true)
	ok(t, err)
	create(t, s, 2)
	s.useLull()
	create(t, s, 1)
	dir := t.TempDir()
	ok(t, errors.Join(os.CopyFS(dir, os.DirFS(filepath.Dir(s.path))), obstacle.Rollback()))
	wantOpen(t, open(t, dir), 13)
}

func TestReadersMissNothingWhileCheckpointsComeAndGo(t *testing.T) {
	s := open(t, t.TempDir())
	var acknowledged atomic.Int64
	var ended atomic.Bool
	var readers sync.WaitGroup
	defer readers.Wait()
	defer ended.Store(true)
	look := func() error {
		least := int(acknowledged.Load())
		return s.view(t.Context(), home, func(in space) error {
			if counted, listed := in.usage().Open, len(slices.Collect(in.before(openRecords, nil))); counted != listed || listed < least {
				t.Errorf("%d were acknowledged, %d are counted and %d listed", least, counted, listed)
			}
			return nil
		})
	}
	for range 2 {
		readers.Go(func() {
			for !ended.Load() && !t.Failed() {
				if err := look(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for i := range 60 {
		create(t, s, 1)
		acknowledged.Add(1)
		if s.useLull(); i%20 == 10 {
			ok(t, s.exclusively(s.shrink))
		}
	}
}
