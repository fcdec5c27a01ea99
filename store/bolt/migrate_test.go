package bolt

import (
	"archive/zip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"messrelay/store"
)

// crashedInFormat2 returns the folder that version 2 of this package left when it crashed
// in a checkpoint, with 40 requests: 20 in relay.db, the next 10 in relay.wal-b, and the
// rest in relay.wal-a, where older frames lie behind them. The last but one write removed
// the state key "removed" and set "empty".
func crashedInFormat2(t *testing.T) (dir, a, b string) {
	archive, err := zip.OpenReader(filepath.Join("testdata", "crashed-format-2.zip"))
	ok(t, err)
	dir = t.TempDir()
	ok(t, errors.Join(os.CopyFS(dir, archive), archive.Close()))
	return dir, filepath.Join(dir, logFiles[0]), filepath.Join(dir, logFiles[1])
}

func wantNoLog(t *testing.T, dir string) {
	t.Helper()
	if left, _ := filepath.Glob(filepath.Join(dir, "relay.wal*")); left != nil { // The pattern is valid.
		t.Errorf("%v is left", left)
	}
}

func TestTheLogOfACrashIsReplayedOnce(t *testing.T) {
	dir, a, _ := crashedInFormat2(t)
	log := read(t, a)
	s := open(t, dir)
	wantNoLog(t, dir)
	if all, _, err := s.List(t.Context(), home, store.Query{}); err != nil || len(all) != 40 {
		t.Errorf("%d requests are listed (%v)", len(all), err)
	}
	if state, err := s.State(t.Context(), home, ""); err != nil || len(state) != 1 || state["empty"] == nil {
		t.Errorf("the state is %v (%v)", state, err)
	}

	// A crash may leave the log beside a store that has been migrated.
	create(t, s, 1)
	ok(t, errors.Join(s.Close(), os.WriteFile(a, log, 0o600)))
	wantOpen(t, open(t, dir), 41)
	wantNoLog(t, dir)
}

func TestAWriteThatACrashToreIsDropped(t *testing.T) {
	dir, a, _ := crashedInFormat2(t)
	spoil(t, a, 11*frameAlign+100)
	wantOpen(t, open(t, dir), 39)
}

func TestALogThatMayHaveLostAWriteIsRefusedUntilWaived(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(t *testing.T, a, b string)
		want  string
		kept  int
	}{
		"a gap":           {func(t *testing.T, _, b string) { spoil(t, b, 3*frameAlign+100) }, "a write is missing", 22},
		"the newer gone":  {func(t *testing.T, a, _ string) { ok(t, os.Remove(a)) }, "relay.wal-a is damaged (it is missing", 30},
		"the older gone":  {func(t *testing.T, _, b string) { ok(t, os.Remove(b)) }, "relay.wal-b is damaged (it is missing", 20},
		"both gone":       {func(t *testing.T, a, b string) { ok(t, errors.Join(os.Remove(a), os.Remove(b))) }, "it is missing", 20},
		"wiped":           {func(t *testing.T, a, _ string) { ok(t, os.WriteFile(a, make([]byte, logGrowth), 0o600)) }, "wiped", 30},
		"cut in a write":  {func(t *testing.T, a, _ string) { ok(t, os.Truncate(a, 5*frameAlign+100)) }, "cut short", 34},
		"cut between two": {func(t *testing.T, a, _ string) { ok(t, os.Truncate(a, 5*frameAlign)) }, "cut short", 34},
		"cut to the start": {func(t *testing.T, a, b string) {
			ok(t, errors.Join(os.Truncate(a, frameAlign), os.Truncate(b, frameAlign)))
		}, "cut short", 20},
	} {
		t.Run(name, func(t *testing.T) {
			dir, a, b := crashedInFormat2(t)
			c.spoil(t, a, b)
			for range 2 { // A refusal changes nothing.
				if _, err := Open(Options{Dir: dir}); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), logWaiver) {
					t.Fatalf("got %v, want %q and the way out", err, c.want)
				}
			}

			ok(t, os.WriteFile(filepath.Join(dir, logWaiver), nil, 0o600))
			s := open(t, dir)
			create(t, s, 1)
			wantOpen(t, s, c.kept+1)
			wantNoLog(t, dir)
		})
	}
}
