//go:build unix

package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"
)

func TestAStoreThatCannotBeWrittenIsStillBackedUp(t *testing.T) {
	t.Parallel()
	w, file := newWorld(t), filepath.Join(t.TempDir(), "last.backup")
	server := w.serve()
	w.post("Feed the cat")
	w.crash()
	server.wait()

	// The limit on a file's size stands in for a full disk: the backup is below it, and relay.db's data beyond.
	backup := exec.Command("/bin/sh", "-c", `ulimit -f 8 && exec "$@"`, "sh", w.program, "backup", file)
	backup.Env = w.env
	if out, err := backup.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	contains(t, w.succeeds("restore", "--check", file), "1 thread")
}
