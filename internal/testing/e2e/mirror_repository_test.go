package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"messrelay/channels"
	"messrelay/internal/testing/sim/githubsim"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

func (w *world) finish(ref, text string) {
	w.t.Helper()
	_, err := ops.Act.Call(w.ctx, w.owner(), requests.Action{Ref: ref, Action: channels.ActDone, Text: text})
	w.must(err)
}

// awaitStatus returns once an agent's view of a thread holds a text.
func (w *world) awaitStatus(a *agent, ref, text string) (status result) {
	w.t.Helper()
	w.eventually("the status of "+ref+" says "+text, func() bool {
		status = a.call("mess_status", args{"ref": ref})
		return strings.Contains(strings.Join(strings.Fields(status.text), " "), text)
	})
	return status
}

func TestPushProtectionHoldsBackOneThread(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusConflict, http.StatusUnprocessableEntity} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			t.Parallel()
			hub := githubsim.New(t, githubsim.Options{})
			hub.BlockSecret("sk-hunter2", status)
			w := newWorld(t, hub.Env()...)
			a := w.agent()
			before, leaky, after := a.ask("Feed the cat"), a.ask("Find the key"), a.ask("Water the fern")
			w.finish(leaky, "It is sk-hunter2")
			w.onGitHub(hub, threadFile("received", before), "cat")
			w.onGitHub(hub, threadFile("received", after), "fern")
			w.awaitStatus(a, leaky, "push protection found a secret").has("mess-relay erase")
			omits(t, a.call("mess_status", args{"ref": after}).text, "push protection")

			file := threadFile("finished", leaky)
			w.saveInFolder(file, strings.ReplaceAll(w.onDisk(file, "hunter2"), "It is sk-hunter2", `"[erased]"`))
			w.onGitHub(hub, file, "[erased]")
			w.eventually("the problem is gone", func() bool {
				return !strings.Contains(a.call("mess_status", args{"ref": leaky}).text, "protection")
			})
		})
	}
}

func TestAChangedDefaultBranchIsFollowed(t *testing.T) {
	t.Parallel()
	hub := githubsim.New(t, githubsim.Options{})
	start := hub.Head()
	w := newWorld(t, hub.Env()...).with("MESS_SYNC_ENABLED=false")
	a := w.agent()
	first := a.ask("Feed the cat")
	w.onGitHub(hub, threadFile("received", first), "cat")
	hub.SetDefaultBranch("trunk", start)
	w.onGitHub(hub, threadFile("received", a.ask("Water the fern")), "fern")
	w.onGitHub(hub, threadFile("received", first), "cat")
}

func TestAnArchivedThreadIsNotWrittenBack(t *testing.T) {
	t.Parallel()
	hub := githubsim.New(t, githubsim.Options{})
	w := newWorld(t, hub.Env()...).with("MESS_SYNC_INTERVAL=1000")
	a := w.agent()
	archived, deleted := a.ask("Feed the cat"), a.ask("Water the fern")
	var dirs []string
	for _, ref := range []string{archived, deleted} {
		w.finish(ref, "Did it")
		dirs = append(dirs, "state=finished/"+ref)
	}
	written := func(ref, text string) {
		t.Helper()
		w.onDisk(threadFile("finished", ref), text)
		w.onGitHub(hub, threadFile("finished", ref), text)
	}
	written(archived, "Did it")
	written(deleted, "Did it")

	zip := "archive/" + archived + ".messe-af.zip"
	hub.Commit(githubsim.Change{Write: map[string]string{zip: "PK"}, Delete: []string{"exchange/" + dirs[0], "exchange/" + dirs[1]}})
	w.saveInFolder(zip, "PK")
	for _, dir := range dirs {
		w.must(os.Rename(filepath.Join(w.dir, dir), filepath.Join(t.TempDir(), "thread")))
	}
	written(deleted, "Did it")
	w.succeeds("stop")
	a = w.agent()
	a.call("mess_status", args{"ref": archived}).has("Did it")
	w.succeeds("stop")
	if _, err := os.Stat(filepath.Join(w.dir, dirs[0])); err == nil || hub.Files()["exchange/"+threadFile("finished", archived)] != "" {
		t.Fatal("the archived thread was written back")
	}

	w.agent().call("mess_answer", args{"ref": archived, "answer": "One more thing"})
	written(archived, "One more thing")
}

func TestAPublicRepositoryIsWrittenOnlyIfTheConfigAsks(t *testing.T) {
	t.Parallel()
	hub := githubsim.New(t, githubsim.Options{})
	w := newWorld(t, hub.Env()...).with("MESS_SYNC_ENABLED=false")
	a := w.agent()
	w.onGitHub(hub, threadFile("received", a.ask("Feed the cat")), "cat")

	hub.SetPublic(true)
	hub.ResetCounts()
	ref := a.ask("The key is under the mat")
	w.awaitStatus(a, ref, "is public").has("MESS_GITHUB_ALLOW_PUBLIC")
	w.diagnose(1).has("failed github", "is public", "allow_public")
	if counts := hub.Counts().ByKind; counts[githubsim.CreateTree]+counts[githubsim.CreateBlob] > 0 {
		t.Fatalf("a public repository was sent %v", counts)
	}
	a.leave()
	w.succeeds("stop")

	w = w.with("MESS_GITHUB_ALLOW_PUBLIC=true")
	w.serve()
	w.onGitHub(hub, threadFile("received", ref), "mat")
	w.diagnose(0).has("warning github", "is public")
}

func TestInitTakesAPublicRepositoryOnlyIfAsked(t *testing.T) {
	w := newServices(t)
	w.hub.SetPublic(true)
	given := w.with(w.hub.Env()...)
	contains(t, given.exits(1, "init", "github").stderr, "is public", "MESS_GITHUB_ALLOW_PUBLIC")
	w.wantUntouched()
	given.with("MESS_GITHUB_ALLOW_PUBLIC=true").exits(0, "init", "github")
	if !w.written().Tenants["default"].GitHub.AllowPublic {
		t.Errorf("the config is:\n%s", w.contents("mess/relay.yaml"))
	}
}

// saveInFolder writes a file as an editor does, whole at once.
func (w *world) saveInFolder(name, text string) {
	w.t.Helper()
	draft, file := filepath.Join(w.dir, ".draft"), filepath.Join(w.dir, name)
	w.must(os.MkdirAll(filepath.Dir(file), 0o700))
	w.must(os.WriteFile(draft, []byte(text), 0o600))
	w.must(os.Rename(draft, file))
}
