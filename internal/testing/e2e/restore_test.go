package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"messrelay/config"
)

func TestRestoreReplacesAStoreThatDoesNotOpen(t *testing.T) {
	t.Parallel()
	w, file := newWorld(t), filepath.Join(t.TempDir(), "last.backup")
	ref := w.post("Feed the cat")
	w.succeeds("backup", file)
	w.succeeds("stop")
	dir := config.RelayDir(w.dir)
	w.must(os.WriteFile(filepath.Join(dir, "relay.db"), []byte("scrambled"), 0o600))

	w.failsWith("restore --replace", "restore", file)
	contains(t, w.succeeds("restore", "--replace", file), "1 thread")
	contains(t, w.succeeds("show", ref), "Feed the cat")
	if kept, _ := filepath.Glob(filepath.Join(dir, "damaged-*", "relay.db")); len(kept) != 1 { // The pattern is valid.
		t.Errorf("the damaged file is kept as %v", kept)
	}
}
