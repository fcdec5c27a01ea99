package bolt

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"messrelay/store"
)

func flush(t testing.TB, s *Store) { ok(t, s.exclusively(func() error { return nil })) }

// crashed returns a copy of a store's folder as a crash would leave it now.
func crashed(t testing.TB, s *Store) string {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.endCheckpoint()
	dir := t.TempDir()
	ok(t, os.CopyFS(dir, os.DirFS(filepath.Dir(s.path))))
	return dir
}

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

func waive(t *testing.T, dir string) {
	ok(t, os.WriteFile(filepath.Join(dir, "relay.wal-lost"), nil, 0o600))
}

func TestTablesReadTheSameWhereverTheirEntriesAre(t *testing.T) {
	keys := rapid.StringMatching(`[abc]{1,2}`)
	tenants := []store.Tenant{"a", "b", "c"}
	rapid.Check(t, func(r *rapid.T) {
		s, want := open(t, t.TempDir()), map[store.Tenant]map[string]string{"a": {}, "b": {}, "c": {}}
		defer func() { ok(t, s.Close()) }()
		r.Repeat(map[string]func(*rapid.T){
			"write": func(r *rapid.T) {
				tenant, change := rapid.SampledFrom(tenants).Draw(r, "tenant"), store.Change{State: map[string][]byte{}}
				for key, value := range rapid.MapOf(keys, rapid.SampledFrom([]string{"", "x", "y", "remove"})).Draw(r, "edits") {
					change.State[key], want[tenant][key] = []byte(value), value
					if value == "remove" {
						change.State[key] = nil
						delete(want[tenant], key)
					}
				}
				_, err := s.Commit(t.Context(), tenant, changing(change))
				ok(t, err)
			},
			"checkpoint": func(*rapid.T) { s.useLull() },
			"crash": func(r *rapid.T) {
				if rapid.IntRange(0, 9).Draw(r, "dice") == 9 {
					dir := crashed(t, s)
					ok(t, s.Close())
					s = open(t, dir)
				}
			},
			"": func(r *rapid.T) {
				tenant, split := rapid.SampledFrom(tenants).Draw(r, "read"), rapid.StringMatching(`[abcd]{0,2}`).Draw(r, "split")
				got, order := map[string]string{}, []string{}
				ok(t, s.view(t.Context(), tenant, func(in space) error {
					for key := range in.before(state, []byte(split)) {
						got[string(key)], order = string(in.get(state, key)), slices.Insert(order, 0, string(key))
					}
					for key, value := range in.from(state, []byte(split)) {
						if got[string(key)] = string(value); split != "" {
							order = append(order, string(key))
						}
					}
					return nil
				}))
				if !maps.Equal(got, want[tenant]) || !slices.Equal(order, slices.Sorted(maps.Keys(got))) {
					r.Fatalf("read %v in the order %v, want %v", got, order, want[tenant])
				}
			},
		})
	})
}

func TestAFullLogIsCopiedWhileWritesGoOn(t *testing.T) {
	s, big := open(t, t.TempDir()), bytes.Repeat([]byte("x"), walSize/3)
	for i := range 10 {
		_, err := s.Commit(t.Context(), home, changing(store.Change{State: map[string][]byte{fmt.Sprint(i): big}}))
		ok(t, err)
		create(t, s, 1)
		wantOpen(t, s, i+1)
	}
	dir := crashed(t, s)
	if size := len(read(t, filepath.Join(dir, "relay.wal-a"))); size > 2*walSize {
		t.Errorf("the log has grown to %d bytes", size)
	}
	after := open(t, dir)
	wantOpen(t, after, 10)
	if entries, err := after.State(t.Context(), home, ""); err != nil || len(entries) != 10 {
		t.Errorf("%d entries are left (%v)", len(entries), err)
	}
}

func TestAfterALullRelayDBAloneHasEverything(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, t.TempDir())
		create(t, s, 3)
		time.Sleep(lull)
		synctest.Wait()
		dir := crashed(t, s)
		ok(t, os.Remove(filepath.Join(dir, "relay.wal-a")))
		waive(t, dir)
		wantOpen(t, open(t, dir), 3)
	})
}

func TestWhatACrashLeftInTheLog(t *testing.T) {
	// The clock stands still, so that no lull empties the log.
	synctest.Test(t, func(t *testing.T) {
		s := open(t, t.TempDir())
		create(t, s, 3)

		torn := crashed(t, s)
		spoil(t, filepath.Join(torn, "relay.wal-a"), 3*block+100)
		after := open(t, torn)
		wantOpen(t, after, 2)
		create(t, after, 2)
		wantOpen(t, open(t, crashed(t, after)), 4)

		another := crashed(t, s)
		ok(t, os.Remove(filepath.Join(another, "relay.db")))
		wantOpen(t, open(t, another), 0)
	})
}

func TestALogThatMayHaveLostAWriteIsRefusedUntilWaived(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(t *testing.T, a, b string)
		want  string
		kept  int
	}{
		"a gap":      {func(t *testing.T, a, _ string) { spoil(t, a, 2*block+100) }, "relay.wal-a or relay.wal-b is damaged", 1},
		"missing":    {func(t *testing.T, a, _ string) { ok(t, os.Remove(a)) }, "relay.wal-a is damaged (it is missing)", 0},
		"both gone":  {func(t *testing.T, a, b string) { ok(t, errors.Join(os.Remove(a), os.Remove(b))) }, "it is missing", 0},
		"spare gone": {func(t *testing.T, _, b string) { ok(t, os.Remove(b)) }, "relay.wal-b is damaged", 3},
		"emptied":    {func(t *testing.T, a, _ string) { ok(t, os.Truncate(a, 0)) }, "nothing in it", 0},
		"wiped":      {func(t *testing.T, a, _ string) { ok(t, os.WriteFile(a, make([]byte, walGrowth), 0o600)) }, "nothing in it", 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := open(t, t.TempDir())
				create(t, s, 3)
				dir := crashed(t, s)
				c.spoil(t, filepath.Join(dir, "relay.wal-a"), filepath.Join(dir, "relay.wal-b"))
				for range 2 { // A refusal changes nothing.
					if _, err := Open(Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "relay.wal-lost") {
						t.Fatalf("got %v, want %q and the way out", err, c.want)
					}
				}

				waive(t, dir)
				s = open(t, dir)
				wantOpen(t, s, c.kept)
				create(t, s, 1)
				dir = crashed(t, s)
				wantOpen(t, open(t, dir), c.kept+1)
				if _, err := os.Stat(filepath.Join(dir, "relay.wal-lost")); err == nil {
					t.Error("the waiver would cover the next crash too")
				}
			})
		})
	}
}

func TestAWriteThatFailedNeverComesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, t.TempDir())
		create(t, s, 1)
		before := crashed(t, s)
		create(t, s, 1)
		withSecond := read(t, filepath.Join(crashed(t, s), "relay.wal-a"))

		// Here the second write fails, though its frame reaches the disk.
		s = open(t, before)
		flush(t, s)
		ok(t, os.Mkdir(filepath.Join(before, "relay.wal-a"), 0o700))
		if _, err := s.Commit(t.Context(), home, creating()); err == nil || !strings.Contains(err.Error(), "cannot write to the store") {
			t.Fatalf("got %v", err)
		}
		_, err := s.Commit(t.Context(), home, changing(store.Change{State: map[string][]byte{"next": {1}}}))
		ok(t, err)
		dir := crashed(t, s)
		ok(t, os.WriteFile(filepath.Join(dir, "relay.wal-b"), withSecond, 0o600))
		wantOpen(t, open(t, dir), 1)
	})
}

func TestAFailedWriteStaysAwayAfterACrashBeforeAnyFlush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, t.TempDir())
		create(t, s, 1)
		s.wal.sync = func(*os.File) error { return errors.New("no space left on device") }
		if _, err := s.Commit(t.Context(), home, creating()); err == nil {
			t.Fatal("a write that was not synced was acknowledged")
		}
		wantOpen(t, s, 1)
		wantOpen(t, open(t, crashed(t, s)), 1)
	})
}

func TestAClosedStoreLeavesItsSuccessorsLogAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		closed := open(t, dir)
		create(t, closed, 1)
		ok(t, closed.Close())
		s := open(t, dir)
		create(t, s, 1)
		if closed.Compact(t.Context()) == nil || closed.Erase(t.Context(), home) == nil {
			t.Error("the closed store took a call")
		}
		wantOpen(t, open(t, crashed(t, s)), 2)
	})
}

func TestEitherHeaderHasAllThatWasAcknowledged(t *testing.T) {
	for name, end := range map[string]func(*Store) (dir string){
		"closed": func(s *Store) string { return filepath.Dir(s.path) },
		"crashed after a checkpoint, and closed": func(s *Store) string {
			s.useLull()
			dir := crashed(t, s)
			ok(t, open(t, dir).Close())
			return dir
		},
		"compacted": func(s *Store) string {
			ok(t, s.exclusively(s.shrink))
			return filepath.Dir(s.path)
		},
		"restored": func(s *Store) string {
			restored := open(t, t.TempDir())
			ok(t, restored.Load(t.Context(), store.Loading{ID: s.ID(), Items: func(yield func(store.Item, error) bool) {
				ok(t, s.Dump(t.Context(), func(item store.Item) error { yield(item, nil); return nil }))
			}}))
			ok(t, restored.Close())
			return filepath.Dir(restored.path)
		},
	} {
		for header := range 2 {
			s := open(t, t.TempDir())
			create(t, s, 3)
			dir := end(s)
			ok(t, s.Close())
			spoil(t, filepath.Join(dir, "relay.db"), header*os.Getpagesize()+headerEnd)
			if usage, err := open(t, dir).Usage(t.Context(), home); err != nil || usage.Open != 3 {
				t.Errorf("%s: without header %d, %d of 3 threads are left (%v)", name, header, usage.Open, err)
			}
		}
	}
}

func TestALogThatCannotBeRemovedHoldsUpNoWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := open(t, t.TempDir())
		create(t, first, 1)
		s := open(t, crashed(t, first))
		// No system removes this name, as Windows does not while a scanner reads the file.
		path := s.wal.waiver
		s.wal.waiver += string(filepath.Separator) + "."
		create(t, s, 1)
		s.wal.waiver = path
		wantOpen(t, open(t, crashed(t, s)), 2)
	})
}

func TestAFailedCloseSaysWhereTheLastWritesAre(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s, err := Open(Options{Dir: dir})
		ok(t, err)
		create(t, s, 2)
		ok(t, s.db.Close())
		if err := s.Close(); err == nil || !strings.Contains(err.Error(), "relay.wal-a") {
			t.Errorf("got %v", err)
		}
		wantOpen(t, open(t, dir), 2)
	})
}
