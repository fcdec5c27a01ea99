package treetest

import (
	"slices"
	"testing"
	"time"

	"messrelay/store"
)

// One thread's entry in two states, and its first file.
const (
	Open     = "exchange/state=received/2026-02-01-001"
	Done     = "exchange/state=finished/2026-02-01-001"
	OpenFile = Open + "/000.yaml"
	DoneFile = Done + "/000.yaml"

	other = "exchange/state=received/2026-02-01-002.yaml"
	// photo is not UTF-8.
	photo = "\xff\xd8\x00\xe0 jpeg"
)

type files = map[string]string

// Run runs the suite, with a new fixture for each test.
func Run(t *testing.T, open func(*testing.T) Fixture) {
	for name, test := range map[string]func(*testing.T, Fixture){
		"the first scan groups files in entries": firstScan,
		"others' changes wake and are reported":  othersChanges,
		"a batch moves, writes and deletes":      wholeBatch,
		"bytes and names come back unharmed":     oddFiles,
		"an unseen edit is never overwritten":    unseenEdit,
		"an unseen file is never overwritten":    unseenFile,
		"a moved thread is not written back":     unseenMove,
		"a bad batch changes nothing":            badBatches,
		"a tree that forgets is as new":          forgetting,
		"a shelf is left out until it is back":   shelving,
		"reading has a limit":                    readLimit,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, open(t))
		})
	}
}

func firstScan(t *testing.T, f Fixture) {
	const capability = "capabilities/home.yaml"
	for _, path := range []string{
		OpenFile, Open + "/att-001.jpg", other, capability,
		Open + "/.000.yaml.swp", OpenFile + "~", "exchange/notes/a.yaml", "exchange/relay/token", "exchange/state=received/.gitkeep",
	} {
		f.Put(path, "hello\n")
	}
	f.Link(Open+"/link.yaml", "000.yaml")
	f.Link("exchange/state=received/linked", "../relay")
	WantFault(t, f.Tree.Apply(t.Context(), Writing(OpenFile, "blind")), store.Conflict)

	got, err := f.Tree.Scan(t.Context())
	// The version is what git hash-object prints.
	file := func(path string) store.File {
		return store.File{Path: path, Version: "ce013625030ba8dba906f756967f9e9ca394464a", Size: 6}
	}
	want := []store.Entry{
		{Path: capability, Files: []store.File{file(capability)}},
		{Path: Open, Files: []store.File{file(OpenFile), file(Open + "/att-001.jpg")}},
		{Path: other, Files: []store.File{file(other)}},
	}
	if err != nil || !slices.EqualFunc(got, want, func(a, b store.Entry) bool { return a.Path == b.Path && slices.Equal(a.Files, b.Files) }) {
		t.Fatalf("Scan = %v, %v; want %v", got, err, want)
	}
	if again, err := f.Tree.Scan(t.Context()); err != nil || len(again) > 0 {
		t.Errorf("second Scan = %v, %v", again, err)
	}
	if info, err := f.Tree.Describe(t.Context()); err != nil || !info.CanWrite || info.Location == "" {
		t.Errorf("Describe = %+v, %v", info, err)
	}
}

func othersChanges(t *testing.T, f Fixture) {
	m := NewMirror(t, f)
	f.Put(OpenFile, "one")
	f.Put(other, "other")
	m.Await(files{OpenFile: "one", other: "other"})

	f.Put(OpenFile, "two")
	if changed := m.Await(files{OpenFile: "two", other: "other"}); !slices.Equal(changed, []string{Open}) {
		t.Errorf("changed = %q, want only %s", changed, Open)
	}
	f.Put(DoneFile, "two")
	f.Remove(Open)
	f.Put("executors/ana.yaml", "ana")
	m.Await(files{DoneFile: "two", other: "other", "executors/ana.yaml": "ana"})
}

func wholeBatch(t *testing.T, f Fixture) {
	f.Put(other, "flat")
	m := NewMirror(t, f)
	m.Apply(Writing(OpenFile, "pending", Open+"/photo.jpg", photo, Open+"/old.txt", "old"))
	m.Quiet()

	b := Writing(DoneFile, "completed")
	b.Moves = []store.Move{{From: Open, To: Done}}
	b.Deletes = []string{Done + "/old.txt", other, Done + "/never-there"}
	m.Apply(b)
	m.Holds(files{DoneFile: "completed", Done + "/photo.jpg": photo})
	m.Quiet()

	// What we wrote and moved is still looked after.
	f.Put(DoneFile, "thanks")
	m.Await(files{DoneFile: "thanks", Done + "/photo.jpg": photo})
}

func oddFiles(t *testing.T, f Fixture) {
	m := NewMirror(t, f)
	want := files{Open + "/empty": "", Open + "/a b#%&é..jpg": photo, OpenFile: "\ufeff<a>\r\n\u2028🚪", Open + "/deep/er": "\x00"}
	for path, text := range want {
		m.Apply(Writing(path, text))
	}
	m.Holds(want)
	for path, text := range want {
		if got, err := f.Tree.Read(t.Context(), File(path, text), 100); err != nil || string(got) != text {
			t.Errorf("Read(%s) = %q, %v; want %q", path, got, err, text)
		}
	}
}

func unseenEdit(t *testing.T, f Fixture) {
	f.Put(OpenFile, "one")
	m := NewMirror(t, f)
	f.Put(OpenFile, "two")
	m.Refused(Writing(other, "new", OpenFile, "ours"), store.Conflict)
	m.Refused(store.Batch{Deletes: []string{OpenFile}}, store.Conflict)
	m.Refused(store.Batch{Moves: []store.Move{{From: Open, To: Done}}}, store.Conflict)
	m.Holds(files{OpenFile: "two"})

	if changed := m.Scan(); !slices.Equal(changed, []string{Open}) {
		t.Fatalf("Scan after a conflict = %q", changed)
	}
	m.Apply(Writing(OpenFile, "merged"))
	m.Holds(files{OpenFile: "merged"})
}

func unseenFile(t *testing.T, f Fixture) {
	m := NewMirror(t, f)
	f.Put(OpenFile, "theirs")
	m.Refused(Writing(OpenFile, "ours"), store.Conflict)
	m.Holds(files{OpenFile: "theirs"})
}

func unseenMove(t *testing.T, f Fixture) {
	f.Put(OpenFile, "one")
	m := NewMirror(t, f)
	f.Put(DoneFile, "one")
	f.Remove(Open)
	m.Refused(Writing(OpenFile, "ours"), store.Conflict)
	m.Holds(files{DoneFile: "one"})
}

func badBatches(t *testing.T, f Fixture) {
	before := files{OpenFile: "open", DoneFile: "done"}
	for path, text := range before {
		f.Put(path, text)
	}
	m := NewMirror(t, f)
	for _, path := range []string{
		"", "/etc/x", "../x", Open + "/../../../x", Open + `/..\x`, Open + "//x", Open + "/.git/config",
		"README.md", "exchange/relay/token", "exchange/state=received", Open, OpenFile + "/below",
	} {
		if e := m.Refused(Writing(other, "fine", path, "x"), store.Invalid); e.Path != path {
			t.Errorf("the culprit = %q, want %q", e.Path, path)
		}
	}
	for _, move := range []store.Move{{From: Open, To: Done}, {From: other, To: Done + "x"}, {From: OpenFile, To: other}, {From: Open, To: "../x"}} {
		m.Refused(store.Batch{Moves: []store.Move{move}}, store.Invalid)
	}
	m.Holds(before)
}

func readLimit(t *testing.T, f Fixture) {
	f.Put(OpenFile, "12345")
	NewMirror(t, f)
	_, err := f.Tree.Read(t.Context(), File(OpenFile, "12345"), 4)
	WantFault(t, err, store.TooLarge)
	if got, err := f.Tree.Read(t.Context(), File(OpenFile, "12345"), 5); err != nil || string(got) != "12345" {
		t.Errorf("Read at the limit = %q, %v", got, err)
	}
	_, err = f.Tree.Read(t.Context(), File(OpenFile, "gone"), 5)
	WantFault(t, err, store.Conflict)
}

func forgetting(t *testing.T, f Fixture) {
	f.Put(OpenFile, "hello\n")
	m := NewMirror(t, f)
	m.Quiet()
	f.Tree.Forget()
	if changed := m.Scan(); !slices.Equal(changed, []string{Open}) {
		t.Errorf("Scan = %q, want all that there is", changed)
	}
}

func shelving(t *testing.T, f Fixture) {
	const day, nextDay, next = "2026-02-01", "2026-02-02", "exchange/state=canceled/2026-02-02-001.yaml"
	m := NewMirror(t, f)
	m.Apply(Writing(DoneFile, "one", next, "two", other, "open"))
	if f.Age != nil {
		f.Age(DoneFile)
		f.Age(next)
	}
	m.Quiet()
	shelves, err := f.Tree.Checksums(t.Context())
	if err != nil || len(shelves) != 2 || !shelves.Has(Done) || !shelves.Has(next) {
		t.Fatalf("Checksums = %v, %v", shelves, err)
	}
	f.Tree.Shelve(shelves)

	f.Put(DoneFile, "edited")
	for timeout := time.After(waitTimeout); !slices.Contains(f.Tree.Disturbed(), day); m.Quiet() {
		select {
		case <-f.Tree.Wake():
		case <-timeout:
			t.Fatal("the edit disturbed no shelf")
		}
	}
	f.Tree.Shelve(store.Shelves{nextDay: shelves[nextDay]})
	if changed := m.Scan(); !slices.Equal(changed, []string{Done}) {
		t.Errorf("Scan = %q, want the day that is back", changed)
	}
	m.Await(files{DoneFile: "edited", next: "two", other: "open"})
}
