package folder

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"go.uber.org/goleak"

	"messrelay/store"
	tt "messrelay/store/internal/treetest"
)

type files = map[string]string

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type fixture struct {
	tt.Fixture
	tree  *Tree
	clock *clockwork.FakeClock
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f *fixture) at(path string) string { return filepath.Join(f.tree.dir, local(path)) }

// open stops the clock, so that only a watch can find a change until a test sweeps.
func open(t testing.TB) *fixture {
	f := &fixture{clock: clockwork.NewFakeClock()}
	var err error
	f.tree, err = New(Options{Dir: filepath.Join(t.TempDir(), "mess"), Clock: f.clock})
	must(t, err)
	t.Cleanup(func() { must(t, f.tree.Close()) })
	f.Tree = f.tree
	f.Put = func(path, text string) {
		must(t, os.MkdirAll(filepath.Dir(f.at(path)), 0o700))
		must(t, os.WriteFile(f.at(path), []byte(text), 0o600))
	}
	f.Link = func(path, target string) {
		must(t, os.MkdirAll(filepath.Dir(f.at(path)), 0o700))
		if err := os.Symlink(target, f.at(path)); err != nil {
			t.Skipf("cannot make links here: %v", err)
		}
	}
	f.Age = func(path string) { f.age(t, path) }
	f.Remove = func(path string) { must(t, os.RemoveAll(f.at(path))) }
	f.Files = func() files {
		found := files{}
		must(t, fs.WalkDir(os.DirFS(f.tree.dir), ".", func(name string, e fs.DirEntry, err error) error {
			if err != nil || !e.Type().IsRegular() {
				return err
			}
			data, err := os.ReadFile(f.at(name))
			found[inTree(name)] = string(data)
			return err
		}))
		return found
	}
	return f
}

// age makes an entry and its file look a week old.
func (f *fixture) age(t testing.TB, file string) {
	old := time.Now().Add(-7 * 24 * time.Hour)
	must(t, os.Chtimes(f.at(file), old, old))
	must(t, os.Chtimes(filepath.Dir(f.at(file)), old, old))
}

func (f *fixture) sweep(t *testing.T) {
	must(t, f.clock.BlockUntilContext(t.Context(), 1))
	f.clock.Advance(time.Hour)
	must(t, f.clock.BlockUntilContext(t.Context(), 1))
}

func TestContract(t *testing.T) {
	tt.Run(t, func(t *testing.T) tt.Fixture { return open(t).Fixture })
}

func TestEditorsThatRename(t *testing.T) {
	f := open(t)
	f.Put(tt.OpenFile, "one")
	m := tt.NewMirror(t, f.Fixture)
	for _, text := range []string{"two", "six"} {
		f.Put(tt.Open+"/.saving", text)
		must(t, os.Rename(f.at(tt.Open+"/.saving"), f.at(tt.OpenFile)))
		m.Await(files{tt.OpenFile: text})
	}

	must(t, os.Mkdir(filepath.Dir(f.at(tt.Done)), 0o700))
	must(t, os.Rename(f.at(tt.Open), f.at(tt.Done)))
	m.Await(files{tt.DoneFile: "six"})
	f.Put(tt.DoneFile, "ten")
	m.Await(files{tt.DoneFile: "ten"})
}

func TestAnEditThatKeepsSizeAndTime(t *testing.T) {
	f := open(t)
	f.Put(tt.OpenFile, "one")
	f.age(t, tt.OpenFile)
	before, err := os.Stat(f.at(tt.OpenFile))
	must(t, err)
	m := tt.NewMirror(t, f.Fixture)
	f.Put(tt.OpenFile, "two")
	must(t, os.Chtimes(f.at(tt.OpenFile), before.ModTime(), before.ModTime()))
	m.Refused(tt.Writing(tt.OpenFile, "ours"), store.Conflict)
	m.Await(files{tt.OpenFile: "two"})
}

func TestAnEditAtTheLastMoment(t *testing.T) {
	for name, c := range map[string]struct {
		batch  store.Batch
		edited string
	}{
		"replace": {tt.Writing(tt.OpenFile, "ours"), tt.OpenFile},
		"create":  {tt.Writing(tt.Open+"/001.yaml", "ours"), tt.Open + "/001.yaml"},
		"delete":  {store.Batch{Deletes: []string{tt.OpenFile}}, tt.OpenFile},
	} {
		t.Run(name, func(t *testing.T) {
			f := open(t)
			f.Put(tt.OpenFile, "one")
			m := tt.NewMirror(t, f.Fixture)
			f.tree.beforeReplace = func() { f.Put(c.edited, "theirs") }
			m.Refused(c.batch, store.Conflict)
			want := files{tt.OpenFile: "one"}
			want[c.edited] = "theirs"
			m.Holds(want)
			m.Await(want)
		})
	}
}

func TestNoDraftOutlivesItsBatch(t *testing.T) {
	f := open(t)
	f.Put(tt.OpenFile, "one")
	abandoned, foreign := f.at(tt.Open+"/"+tempName()), f.at(tt.Open+"/.notes")
	for _, path := range []string{abandoned, foreign} {
		must(t, os.WriteFile(path, nil, 0o600))
		must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-2*time.Hour)))
	}
	m := tt.NewMirror(t, f.Fixture)
	batch := tt.Writing(tt.OpenFile, "ours")
	for i := range 10 {
		batch.Writes = append(batch.Writes, store.FileWrite{Path: fmt.Sprintf("%s/%d.txt", tt.Open, i)})
	}
	f.tree.beforeReplace = func() { f.Put(tt.OpenFile, "theirs") }
	m.Refused(batch, store.Conflict)

	if hidden, _ := filepath.Glob(f.at(tt.Open + "/.*")); !slices.Equal(hidden, []string{foreign}) {
		t.Errorf("the hidden files are %v", hidden)
	}
}

func TestAnUnrelatedEditIsNoConflict(t *testing.T) {
	f := open(t)
	m := tt.NewMirror(t, f.Fixture)
	f.Put(tt.DoneFile, "theirs")
	m.Apply(tt.Writing(tt.OpenFile, "ours"))
	m.Await(files{tt.DoneFile: "theirs", tt.OpenFile: "ours"})
}

func TestLinksAreNotFollowed(t *testing.T) {
	for _, c := range []struct{ link, target string }{
		{"exchange/state=received", "relay"},
		{tt.Open, "../relay/2026-02-01-001"},
		{tt.OpenFile, "../../relay/2026-02-01-001/000.yaml"},
		{tt.Open, "../.."},
	} {
		const private = "relay/2026-02-01-001/000.yaml"
		f := open(t)
		f.Put(private, "secret")
		f.Put("../000.yaml", "secret")
		f.Link(c.link, c.target)
		if entries, err := f.tree.Scan(t.Context()); err != nil || len(entries) > 0 {
			t.Errorf("Scan through %v = %v, %v", c, entries, err)
		}
		_, err := f.tree.Read(t.Context(), tt.File(tt.OpenFile, "secret"), 100)
		tt.WantFault(t, err, store.Conflict)
		m := tt.NewMirror(t, f.Fixture)
		m.Refused(tt.Writing(tt.OpenFile, "ours"), store.Invalid)
		m.Holds(files{private: "secret"})
		if outside, _ := os.ReadFile(f.at("../000.yaml")); string(outside) != "secret" {
			t.Errorf("the file outside became %q", outside)
		}
	}
}

func TestAMoveIsOneRename(t *testing.T) {
	f := open(t)
	f.Put(tt.OpenFile, "one")
	f.Put(tt.Open+"/.notes", "mine")
	m := tt.NewMirror(t, f.Fixture)
	m.Apply(store.Batch{Moves: []store.Move{{From: tt.Open, To: tt.Done}}})
	m.Holds(files{tt.DoneFile: "one", tt.Done + "/.notes": "mine"})
}

func finished(i int) string { return fmt.Sprintf("exchange/state=finished/%06d/000.yaml", i) }

func TestOldThreadsAreLeftToTheSweep(t *testing.T) {
	if usesKqueue {
		t.Skip("the watches here are counted as on Linux and Windows")
	}
	f := open(t)
	want := files{}
	for i := range maxRecentWatches + 50 {
		want[finished(i)] = "done"
		f.Put(finished(i), "done")
	}
	f.age(t, finished(0))
	f.Put(tt.OpenFile, "one")
	m := tt.NewMirror(t, f.Fixture)
	// The folder, its two top directories and the open thread.
	if got := len(f.tree.watch.events.WatchList()); got != maxRecentWatches+4 {
		t.Errorf("%d watches, want %d", got, maxRecentWatches+4)
	}

	// A full rescan, after our write or after their edit, would come across this.
	f.Put(finished(0), "edit")
	m.Apply(tt.Writing(tt.OpenFile, "two"))
	f.Put(tt.OpenFile, "six")
	want[tt.OpenFile] = "six"
	if changed := m.Await(want); !slices.Equal(changed, []string{tt.Open}) {
		t.Errorf("changed = %q", changed)
	}

	f.sweep(t)
	want[finished(0)] = "edit"
	m.Await(want)
}

func TestSweepsFindWhatChangesOnAShelf(t *testing.T) {
	f := open(t)
	const untouched, edited, photo, added, deleted, days = 1, 2, 3, 4, 5, 5
	dir := func(day int) string { return fmt.Sprintf("exchange/state=finished/2026-02-%02d-001", day) }
	part := func(day int) string { return dir(day) + "/000-" + filepath.Base(dir(day)) + ".messe-af.yaml" }
	for _, file := range []string{dir(untouched) + "/a.jpg", dir(photo) + "/a.jpg", part(untouched), part(edited), part(photo), part(added), part(deleted)} {
		f.Put(file, "one")
		f.age(t, file)
	}
	tt.NewMirror(t, f.Fixture)
	shelves, err := f.tree.Checksums(t.Context())
	must(t, err)
	f.tree.Shelve(shelves)
	for day := range days {
		f.tree.watch.drop(dir(day + 1))
	}
	f.sweep(t)
	f.sweep(t)
	if got := f.tree.Disturbed(); len(got) > 0 || len(shelves) != days {
		t.Fatalf("of %v, these are disturbed for no reason: %q", shelves, got)
	}

	f.Put(part(edited), "two")
	f.Put(dir(photo)+"/a.jpg", "two")
	f.Put(dir(added)+"/001.yaml", "two")
	f.Remove(part(deleted))
	f.sweep(t)
	if got := slices.Sorted(slices.Values(f.tree.Disturbed())); !slices.Equal(got, []string{"2026-02-02", "2026-02-03", "2026-02-04", "2026-02-05"}) {
		t.Errorf("disturbed = %q, want all but the first day", got)
	}
}

func TestAnOldThreadIsWatchedWhileThereIsRoom(t *testing.T) {
	f := open(t)
	f.Put(finished(0), "done")
	f.age(t, finished(0))
	m := tt.NewMirror(t, f.Fixture)
	f.Put(finished(0), "edit")
	m.Await(files{finished(0): "edit"})
}

func TestTheFolderIsReplaced(t *testing.T) {
	f := open(t)
	f.Put(tt.OpenFile, "one")
	m := tt.NewMirror(t, f.Fixture)
	must(t, os.RemoveAll(f.tree.dir))
	m.Await(files{})
	f.sweep(t)
	f.Put(tt.DoneFile, "two")
	m.Await(files{tt.DoneFile: "two"})
}

func TestAFileThatCannotBeRead(t *testing.T) {
	if runtime.GOOS == "windows" || os.Getuid() == 0 {
		t.Skip("file modes do not bind this user")
	}
	f := open(t)
	f.Put(tt.OpenFile, "one")
	f.Put(tt.DoneFile, "two")
	must(t, os.Chmod(f.at(tt.OpenFile), 0))
	entries, err := f.tree.Scan(t.Context())
	if err != nil || len(entries) != 2 {
		t.Fatalf("Scan = %v, %v", entries, err)
	}
	_, err = f.tree.Read(t.Context(), entries[1].Files[0], 100)
	if e := tt.WantFault(t, err, store.Broken); e.Path != tt.OpenFile || !strings.Contains(e.Fix, "read") {
		t.Errorf("error = %v", e)
	}
	tt.WantFault(t, f.tree.Apply(t.Context(), tt.Writing(tt.OpenFile, "ours")), store.Broken)
}

func BenchmarkWriteAmong100000(b *testing.B) {
	f := open(b)
	for i := range 100_000 {
		f.Put(finished(i), "done")
	}
	start := time.Now()
	m := tt.NewMirror(b, f.Fixture)
	firstScan := time.Since(start)
	for i := 0; b.Loop(); i++ {
		m.Apply(tt.Writing(tt.OpenFile, fmt.Sprint(i)))
		m.Quiet()
	}
	b.ReportMetric(firstScan.Seconds(), "s/first-scan")
}
