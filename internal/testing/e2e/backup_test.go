package e2e

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"messrelay/config"
	"messrelay/internal/testing/pgtest"
)

// exportedFiles returns all that export writes, by path.
func (w *world) exportedFiles() map[string]string {
	w.t.Helper()
	dir, files := filepath.Join(w.t.TempDir(), "all"), map[string]string{}
	w.succeeds("export", "-o", dir)
	w.must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		files[strings.TrimPrefix(path, dir)] = string(data)
		return err
	}))
	return files
}

func TestAStoreMovedToPostgreSQLAndBackExportsTheSame(t *testing.T) {
	t.Parallel()
	onPostgres := "MESS_STORE=" + pgtest.Start(t).NewDatabase(t)
	first, moved, back := newWorld(t), newWorld(t, onPostgres), newWorld(t)
	dir := t.TempDir()
	video, out, home := filepath.Join(dir, "video.bin"), filepath.Join(dir, "out.backup"), filepath.Join(dir, "home.backup")
	noise := make([]byte, 1<<20+7)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	first.must(os.WriteFile(video, noise, 0o600))

	a := first.agent()
	done := a.ask("Film the garage\x00door 👩‍👩‍👧")
	open := a.call("mess_request", args{"intent": "Water the tomatoes", "id": "tomatoes"}).field("ref")
	first.succeeds("done", done, "Olá", "--file", video)
	want := first.exportedFiles()
	contains(t, first.succeeds("backup", out), "2 threads and 1 attachment of 1 tenant")
	first.failsWith("exists", "backup", out)
	if info, _ := os.Stat(out); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the backup has the mode %v", info.Mode())
	}

	moved.succeeds("restore", out)
	moved.failsWith("--replace", "restore", out)
	contains(t, moved.succeeds("backup", home, "--json"), `"threads":2`)
	contains(t, back.succeeds("restore", "--check", home, "--json"), `"tenants":1,"threads":2,"files":1}`)
	back.succeeds("restore", home)
	for name, w := range map[string]*world{"on PostgreSQL": moved, "back on bbolt": back} {
		if got := w.exportedFiles(); len(want) != 3 || !reflect.DeepEqual(got, want) {
			t.Errorf("%s, %d files differ from the first %d", name, len(got), len(want))
		}
		a := w.agent()
		a.call("mess_status", args{"ref": "tomatoes"}).has(open)
		if next := a.ask("Feed the cat"); next == done || next == open {
			t.Errorf("%s, %s was given twice", name, next)
		}
	}
}

func TestRestoreReplacesNoDatabaseThatWasOnlyRemembered(t *testing.T) {
	t.Parallel()
	w, file := newWorld(t), filepath.Join(t.TempDir(), "old.backup")
	onPostgres := w.with("MESS_STORE=" + pgtest.Start(t).NewDatabase(t))
	onPostgres.post("Feed the cat")
	onPostgres.succeeds("backup", file)
	onPostgres.post("Walk the dog")

	w.failsWith("mess-relay stop", "restore", "--replace", file)
	w.succeeds("stop")
	contains(t, w.succeeds("restore", "--replace", file), "1 thread")
	contains(t, onPostgres.succeeds("list"), "Feed the cat", "Walk the dog")
	contains(t, onPostgres.succeeds("restore", "--replace", file), "1 thread")
}

func TestOnlyARemovedTenantIsPurged(t *testing.T) {
	t.Parallel()
	const both, one = "tenants: {home: {}, lab: {}}", "tenants: {home: {}}"
	w := newWorld(t)
	w.configure(both)
	kept, lost := w.agent("MESS_TENANT=home").ask("Feed the cat"), w.agent("MESS_TENANT=lab").ask("Feed the mice")
	w.failsWith("still served", "purge", "lab", "--yes")

	w.configure(one)
	w.eventually("the config is reloaded", func() bool { return strings.Contains(w.log(), "reloaded") })
	w.failsWith("--yes", "purge", "lab")
	contains(t, w.succeeds("purge", "lab", "--yes", "--json"), `{"purged":"lab"}`)
	w.succeeds("stop")
	w.failsWith("holds nothing", "purge", "lab", "--yes")

	w.configure(both)
	w.failsWith("not found", "show", lost, "--tenant", "lab")
	contains(t, w.succeeds("show", kept, "--tenant", "home"), "Feed the cat")
}

func TestALostAttachmentStopsBackupsOnlyUntilItIsGivenUp(t *testing.T) {
	t.Parallel()
	w, dir := newWorld(t), t.TempDir()
	list, out := filepath.Join(dir, "list.txt"), filepath.Join(dir, "out.backup")
	w.must(os.WriteFile(list, []byte("milk"), 0o600))
	w.post("What shall I buy?")
	w.succeeds("done", "last", "--file", list)
	w.succeeds("stop")
	blob := filepath.Join(config.RelayDir(w.dir), "blobs", "default", fmt.Sprintf("%x", sha256.Sum256([]byte("milk"))))

	w.must(os.WriteFile(blob, []byte("silk"), 0o600))
	w.diagnose(1).has("failed store", blob, "does not match its hash")
	w.failsWith(blob+" is damaged", "backup", out)
	w.must(os.Remove(blob))
	w.failsWith("put an empty file in its place", "backup", out)

	w.must(os.WriteFile(blob, nil, 0o600))
	contains(t, w.succeeds("backup", out), "1 thread and 0 attachments")
	w.failsWith("only the description", "show", "last", "--save", dir)
}
