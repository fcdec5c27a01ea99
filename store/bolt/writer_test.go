package bolt

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.etcd.io/bbolt"

	"messrelay/store"
	"messrelay/store/internal/backend"
)

// transactions counts the commits that have been synced.
func transactions(s *Store) (count int) {
	_ = s.db.View(func(tx *bbolt.Tx) error { // It fails only once the store is closed.
		count = tx.ID()
		return nil
	})
	return count
}

// stall keeps the writer busy until release is called.
func stall(t *testing.T, s *Store, all *sync.WaitGroup) (release func()) {
	gate := make(chan struct{})
	all.Go(func() {
		_, err := s.Commit(t.Context(), home, store.Write{Day: day, Decide: func(read store.Snapshot) (store.Change, error) {
			<-gate
			return creating().Decide(read)
		}})
		if err != nil {
			t.Error(err)
		}
	})
	synctest.Wait()
	return func() { close(gate) }
}

func wantOpen(t *testing.T, s *Store, want int) {
	t.Helper()
	if usage, err := s.Usage(t.Context(), home); err != nil || usage.Open != want {
		t.Errorf("%d threads are open (%v), want %d", usage.Open, err, want)
	}
}

func TestWaitingWritersShareOneTransaction(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, t.TempDir())
		before := transactions(s)
		var all sync.WaitGroup
		release := stall(t, s, &all)
		for i := range 40 {
			all.Go(func() {
				w, buggy := creating(), i%4 == 0
				if buggy {
					w.Decide = func(store.Snapshot) (store.Change, error) { panic("a bug") }
				}
				if _, err := s.Commit(t.Context(), home, w); (err != nil) != buggy {
					t.Errorf("writer %d: %v", i, err)
				}
			})
		}
		synctest.Wait()
		release()
		all.Wait()

		wantOpen(t, s, 31)
		if took := transactions(s) - before; took != 1 {
			t.Errorf("they took %d transactions", took)
		}
	})
}

func TestLoneWriterWaitsForNoTimer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, start := open(t, t.TempDir()), time.Now()
		_, err := s.Commit(t.Context(), home, creating())
		ok(t, err)
		if waited := time.Since(start); waited != 0 {
			t.Errorf("the fake clock moved by %v", waited)
		}
	})
}

func TestQueuedWriterCanLeave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, t.TempDir())
		var all sync.WaitGroup
		release := stall(t, s, &all)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := s.Commit(ctx, home, creating()); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		release()
		all.Wait()
		wantOpen(t, s, 1)
	})
}

func TestCloseLetsABegunWriteFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s := open(t, dir)
		var all sync.WaitGroup
		release := stall(t, s, &all)
		all.Go(func() { _ = s.Close() }) // The cleanup checks its error.
		synctest.Wait()
		release()
		all.Wait()
		wantOpen(t, open(t, dir), 1)
	})
}

func changing(c store.Change) store.Write {
	return store.Write{Decide: func(store.Snapshot) (store.Change, error) { return c, nil }}
}

func TestWriteThatChangesNothingIsNotSynced(t *testing.T) {
	s := open(t, t.TempDir())
	keyed := creating()
	keyed.Key, keyed.KeyExpires = "once", noon
	writes := []store.Write{
		keyed,
		changing(store.Change{}),
		changing(store.Change{State: map[string][]byte{"same": {1}, "gone": nil}, Settle: []string{"gone"}}),
	}
	run := func() int {
		for _, w := range writes {
			_, err := s.Commit(t.Context(), home, w)
			ok(t, err)
		}
		ok(t, s.Sweep(t.Context(), noon.Add(-time.Second)))
		return transactions(s)
	}
	if first, second := run(), run(); second != first {
		t.Errorf("repeating the writes took %d transactions", second-first)
	}
}

func TestSweepGoesOnPastOneStep(t *testing.T) {
	s := open(t, t.TempDir())
	ok(t, s.update(t.Context(), home, func(in space) ([]store.Record, error) {
		for i := range 2*sweepStep + 1 {
			in.keepReceipt(store.ReceiptItem{Key: backend.NameKey(strconv.Itoa(i)), Expires: noon})
		}
		return nil, nil
	}))
	ok(t, s.Sweep(t.Context(), noon.Add(time.Second)))
	ok(t, s.view(t.Context(), home, func(in space) error {
		if left := len(slices.Collect(in.before(receipts, nil))) + len(slices.Collect(in.before(expiries, nil))); left > 0 {
			t.Errorf("%d entries are left", left)
		}
		return nil
	}))
}
