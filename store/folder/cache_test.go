package folder

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"messrelay/store"
)

func TestTheNextTreeHashesOnlyWhatLooksChanged(t *testing.T) {
	dir, cacheFile := t.TempDir(), filepath.Join(t.TempDir(), "memory")
	file, long := filepath.Join(dir, "state=finished", "a.yaml"), time.Now().Add(-time.Hour)
	must(t, os.Mkdir(filepath.Dir(file), 0o700))
	put := func(text string, at time.Time) {
		must(t, os.WriteFile(file, []byte(text), 0o600))
		must(t, os.Chtimes(file, at, at))
	}
	takenFor := func(text string) {
		t.Helper()
		tree, err := New(Options{Dir: dir, Memory: cacheFile})
		must(t, err)
		entries, err := tree.Scan(t.Context())
		must(t, err)
		must(t, tree.Close())
		if got := entries[0].Files[0].Version; got != store.VersionOf([]byte(text)) {
			t.Errorf("the version is %s, not that of %q", got, text)
		}
	}
	put("one", long)
	takenFor("one")
	put("two", long)
	takenFor("one")
	put("two", long.Add(time.Second))
	takenFor("two")
	put("six", long.Add(time.Second))
	must(t, os.WriteFile(cacheFile, []byte("damaged"), 0o600))
	takenFor("six")
}
