// Package program builds mess-relay for the tests that run it.
package program

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

// moduleRoot is as a package directly under internal sees it.
const moduleRoot = "../../.."

// ExitAtOnce is for the program's environment. Built with the race detector, it
// would otherwise sleep for a second each time that it ends.
const ExitAtOnce = "GORACE=atexit_sleep_ms=0"

var dir string

// Path returns where the program is. It is built once.
func Path(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Remove deletes the program, once the tests have run.
func Remove() { _ = os.RemoveAll(dir) }

var build = sync.OnceValues(func() (_ string, err error) {
	// go test reuses a result until a folder that the test has read changes.
	_ = filepath.WalkDir(moduleRoot, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != moduleRoot && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "testdata") {
			return fs.SkipDir
		}
		return nil
	})
	if dir, err = os.MkdirTemp("", "mess-relay-program"); err != nil {
		return "", err
	}
	return buildIn(dir)
})

// Altered builds the program with a piece of one source file replaced, to show
// that a test misses what is taken out. The file's path starts at the module's root.
func Altered(t testing.TB, file, piece, replacement string) string {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	source, err := os.ReadFile(filepath.Join(moduleRoot, file))
	must(err)
	if count := strings.Count(string(source), piece); count != 1 {
		t.Fatalf("%s has %q %d times, not once; give this test what now stands in its place", file, piece, count)
	}
	scratch := t.TempDir()
	altered, overlay := filepath.Join(scratch, "altered.go"), filepath.Join(scratch, "overlay.json")
	must(os.WriteFile(altered, []byte(strings.Replace(string(source), piece, replacement, 1)), 0o600))
	must(os.WriteFile(overlay, fmt.Appendf(nil, `{"Replace": {%q: %q}}`, file, altered), 0o600))
	path, err := buildIn(scratch, "-overlay", overlay)
	must(err)
	return path
}

func buildIn(dir string, flags ...string) (string, error) {
	path := filepath.Join(dir, "mess-relay")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	cmd := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-o", path}, flags, []string{"./cmd/mess-relay"})...)
	cmd.Dir = moduleRoot
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the binary: %w\n%s", err, out)
	}
	return path, nil
}
