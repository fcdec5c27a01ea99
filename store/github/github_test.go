package github_test

import (
	"fmt"
	"maps"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/internal/secret"
	sim "messrelay/internal/testing/sim/githubsim"
	"messrelay/store"
	"messrelay/store/github"
	tt "messrelay/store/internal/treetest"
)

type files = map[string]string

const hookSecret = "hook-secret"

type fixture struct {
	tt.Fixture
	t     *testing.T
	hub   *sim.Server
	tree  *github.Tree
	clock *clockwork.FakeClock
}

func open(t *testing.T, opts sim.Options) *fixture {
	clock := clockwork.NewFakeClock()
	opts.Clock = clock
	hub := sim.New(t, opts)
	tree, err := github.New(github.Options{
		Repo: sim.Repo, Token: secret.New(hub.Token()), APIURL: hub.APIURL(), WebhookSecret: secret.New(hookSecret), Clock: clock,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { tree.Close() })
	return &fixture{t: t, hub: hub, tree: tree, clock: clock, Fixture: tt.Fixture{
		Tree:   tree,
		Put:    func(path, text string) { hub.Commit(sim.Change{Write: files{path: text}}) },
		Link:   func(path, target string) { hub.Commit(sim.Change{Link: files{path: target}}) },
		Remove: func(path string) { hub.Commit(sim.Change{Delete: []string{path}}) },
		Files: func() files {
			all := hub.Files()
			delete(all, "README.md")
			delete(all, "exchange/.gitkeep")
			return all
		},
	}}
}

// start returns a repository with one thread, which has been scanned.
func start(t *testing.T) (*fixture, *tt.Mirror) {
	f := open(t, sim.Options{})
	f.Put(tt.OpenFile, "one")
	m := tt.NewMirror(t, f.Fixture)
	f.hub.ResetCounts()
	return f, m
}

// cost expects the number of calls since it was last asked.
func (f *fixture) cost(want int) sim.Counts {
	f.t.Helper()
	counts := f.hub.Counts()
	if f.hub.ResetCounts(); counts.Total != want {
		f.t.Errorf("%d calls, want %d: %v", counts.Total, want, counts.ByKind)
	}
	return counts
}

func (f *fixture) scanFails(want store.Fault) store.TreeError {
	f.t.Helper()
	_, err := f.tree.Scan(f.t.Context())
	return tt.WantFault(f.t, err, want)
}

func wantChanged(t *testing.T, m *tt.Mirror, want ...string) {
	t.Helper()
	if got := m.Scan(); !slices.Equal(got, want) {
		t.Fatalf("Scan = %q, want %q", got, want)
	}
}

func TestContract(t *testing.T) {
	for name, opts := range map[string]sim.Options{
		"main": {}, "empty": {Empty: true, Branch: "team/tâche#1"}, "truncated": {MaxTreeEntries: 5},
	} {
		t.Run(name, func(t *testing.T) {
			tt.Run(t, func(t *testing.T) tt.Fixture {
				f := open(t, opts)
				hook := httptest.NewServer(f.tree)
				t.Cleanup(hook.Close)
				f.hub.DeliverTo(hook.URL, hookSecret)
				return f.Fixture
			})
		})
	}
}

func TestNewChecksItsOptionsWithoutACall(t *testing.T) {
	f := open(t, sim.Options{})
	token, url := secret.New("x"), f.hub.APIURL()
	for want, opts := range map[string]github.Options{
		"owner/name": {Repo: "ana/..", Token: token, APIURL: url},
		"no token":   {Repo: sim.Repo, APIURL: url},
		"address":    {Repo: sim.Repo, Token: token, APIURL: "127.0.0.1"},
	} {
		if _, err := github.New(opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("New = %v, want an error about %s", err, want)
		}
	}
	f.cost(0)
}

func TestBudget(t *testing.T) {
	f, m := start(t)
	idle := func() {
		t.Helper()
		if m.Quiet(); f.cost(1).NotModified != 1 {
			t.Error("an idle poll was not a 304")
		}
	}
	idle()

	// The largest inline photo is still text.
	b := tt.Writing(tt.DoneFile, strings.Repeat("A", 1<<20))
	b.Message, b.Moves = "2026-02-01-001: completed", []store.Move{{From: tt.Open, To: tt.Done}}
	m.Quiet()
	m.Apply(b)
	m.Quiet()
	if f.cost(6).Commits != 1 || f.hub.Log()[0].Message != b.Message || f.hub.Files()["README.md"] == "" {
		t.Errorf("log = %v", f.hub.Log())
	}
	idle()

	m.Apply(store.Batch{Writes: b.Writes})
	f.cost(0)
	m.Apply(tt.Writing(tt.Done+"/a.jpg", "\xff"))
	f.cost(5)
	m.Apply(store.Batch{Moves: []store.Move{{From: tt.Done, To: tt.Open}}})
	f.cost(4)
	f.Put(tt.OpenFile, "theirs")
	wantChanged(t, m, tt.Open)
	f.cost(3)
}

func TestALostRaceKeepsItsUploads(t *testing.T) {
	f, m := start(t)
	f.hub.CommitBeforeNextUpdate(sim.Change{Write: files{"README.md": "new"}})
	b := tt.Writing(tt.Open+"/a.jpg", "\xff")
	m.Refused(b, store.Conflict)
	m.Quiet()
	for _, status := range []int{409, 422} {
		f.hub.Inject(sim.Fault{Call: sim.UpdateRef, Effect: sim.Contended, Status: status})
		m.Refused(b, store.Conflict)
	}
	m.Apply(b)
	if got := f.hub.Counts().ByKind[sim.CreateBlob]; got != 1 || f.hub.Files()["README.md"] != "new" {
		t.Errorf("%d uploads, files %q", got, f.hub.Files())
	}
}

func TestAnUpdateWhoseAnswerIsLost(t *testing.T) {
	f, m := start(t)
	for i, effect := range []sim.Effect{sim.LandThenFail, sim.LandThenHangUp} {
		f.hub.Inject(sim.Fault{Call: sim.UpdateRef, Effect: effect})
		m.Apply(tt.Writing(tt.OpenFile, fmt.Sprint(i)))
		m.Quiet()
	}
	f.hub.Inject(sim.Fault{Call: sim.UpdateRef, Effect: sim.ServerError})
	m.Refused(tt.Writing(tt.OpenFile, "lost"), store.Temporary)
	m.Holds(files{tt.OpenFile: "1"})

	// Behind a stale head nobody can tell at once, and a later Scan does.
	f.hub.Inject(sim.Fault{Call: sim.UpdateRef, Effect: sim.LandThenFail})
	f.hub.ShowStaleHead(f.hub.Head(), 1)
	m.Refused(tt.Writing(tt.OpenFile, "landed"), store.Temporary)
	wantChanged(t, m, tt.Open)
	if got := f.hub.Counts().Commits; got != 3 {
		t.Errorf("%d commits, want 3", got)
	}
}

func TestStaleHeads(t *testing.T) {
	f, m := start(t)
	f.hub.ShowStaleHead(f.hub.Head(), 2)
	m.Apply(tt.Writing(tt.OpenFile, "two"))
	m.Quiet()
	m.Apply(tt.Writing(tt.OpenFile, "three"))
	m.Quiet()

	skipped := f.hub.Commit(sim.Change{Write: files{tt.OpenFile: "four"}})
	f.Put(tt.OpenFile, "five")
	wantChanged(t, m, tt.Open)
	f.hub.ShowStaleHead(skipped, 1)
	m.Quiet()
	m.Quiet()
}

func TestForcePushes(t *testing.T) {
	f, m := start(t)
	before := f.hub.Head()
	m.Apply(tt.Writing(tt.DoneFile, "two"))
	f.hub.ForcePush(before)
	m.Quiet()
	f.clock.Advance(time.Minute)
	wantChanged(t, m, tt.Done)

	f.hub.ForcePush("", sim.Change{Write: files{tt.DoneFile: "anew"}})
	m.Refused(tt.Writing(tt.OpenFile, "ours"), store.Conflict)
	wantChanged(t, m, tt.Done, tt.Open)
	m.Apply(tt.Writing(tt.OpenFile, "ours"))
	m.Holds(files{tt.DoneFile: "anew", tt.OpenFile: "ours"})
}

func TestTruncatedTrees(t *testing.T) {
	f := open(t, sim.Options{MaxTreeEntries: 12})
	thread := func(i int) string { return fmt.Sprintf("exchange/state=finished/%02d", i) }
	for i := range 12 {
		f.Put(thread(i)+"/000.yaml", fmt.Sprint(i))
	}
	m := tt.NewMirror(t, f.Fixture)
	f.Put(thread(11)+"/000.yaml", "edited")
	f.hub.Inject(sim.Fault{Call: sim.GetTree})
	f.scanFails(store.Temporary)
	f.hub.ResetCounts()
	wantChanged(t, m, thread(11))
	f.cost(6) // the ref, the commit, and the four trees down to the thread

	f.Put(thread(12)+"/000.yaml", "one too many")
	if e := f.scanFails(store.Broken); !strings.Contains(e.Cause, "state=finished") {
		t.Errorf("error = %v", e)
	}
}

func TestALargeBatchIsOneCommit(t *testing.T) {
	f, m := start(t)
	// Escaping makes the last one twice as long on the wire.
	added := files{tt.Open + "/quotes": strings.Repeat(`"`, 1_300_000)}
	for i := range 3 {
		added[fmt.Sprint(tt.Open, "/", i)] = strings.Repeat(fmt.Sprint(i), 900_000)
	}
	var b store.Batch
	for path, text := range added {
		b.Writes = append(b.Writes, store.FileWrite{Path: path, Data: []byte(text)})
	}
	m.Apply(b)
	want := files{tt.OpenFile: "one"}
	maps.Copy(want, added)
	m.Holds(want)
	if counts := f.cost(6); counts.Commits != 1 {
		t.Errorf("%d commits", counts.Commits)
	}
}

func TestRenames(t *testing.T) {
	f, m := start(t)
	f.hub.RenameRepo()
	m.Apply(tt.Writing(tt.OpenFile, "two"))
	f.cost(5) // only the first call is redirected

	f.hub.RenameBranch("trunk")
	m.Refused(tt.Writing(tt.OpenFile, "three"), store.Conflict)
	m.Quiet()
	m.Apply(tt.Writing(tt.OpenFile, "three"))
	m.Holds(files{tt.OpenFile: "three"})

	f.hub.Inject(sim.Fault{Call: sim.UpdateRef, Effect: sim.RedirectElsewhere, Status: 301})
	m.Refused(tt.Writing(tt.OpenFile, "four"), store.Broken)
	m.Quiet()
}

func TestDescribe(t *testing.T) {
	f := open(t, sim.Options{Empty: true, Public: true, Branch: "a/b"})
	want := store.TreeInfo{Location: sim.Repo, CanWrite: true, Branch: "a/b", Public: true}
	check := func() {
		t.Helper()
		if got, err := f.tree.Describe(t.Context()); err != nil || got != want {
			t.Errorf("Describe = %+v, %v; want %+v", got, err, want)
		}
	}
	check()
	f.Put(".github/workflows/ci.yml", "on: push")
	check()

	want.Notifier, want.Protected, want.CanWrite = ".github/workflows/tell.yml", true, false
	f.Put(want.Notifier, "on: {push: {paths: ['exchange/state=received/**']}}")
	f.hub.SetProtected(true)
	f.hub.SetAccess(sim.ReadOnly)
	f.hub.SetPublic(false)
	want.Public = false
	tt.NewMirror(t, f.Fixture).Refused(tt.Writing(tt.OpenFile, "x"), store.Broken)
	check()
}

func TestIdlePollsNoticeAnotherDefaultBranch(t *testing.T) {
	f, m := start(t)
	f.hub.SetDefaultBranch("trunk", f.hub.Log()[1].SHA)
	var changed []string
	for range 10 {
		changed = append(changed, m.Scan()...)
	}
	if !slices.Equal(changed, []string{tt.Open}) {
		t.Errorf("changed = %q", changed)
	}
}

func TestPushProtectionNamesTheBlob(t *testing.T) {
	f, m := start(t)
	f.hub.BlockSecret("hunter2", 409)
	if e := m.Refused(tt.Writing(tt.Open+"/a.bin", "\xffhunter2"), store.Invalid); e.Path != tt.Open+"/a.bin" {
		t.Errorf("error = %v", e)
	}
}
