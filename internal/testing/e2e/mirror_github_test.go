package e2e

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/internal/testing/sim/githubsim"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// onGitHub waits until a file of the repository's exchange holds a text, and returns all of it.
func (w *world) onGitHub(hub *githubsim.Server, name, text string) (whole string) {
	w.t.Helper()
	err := hub.Await(w.ctx, func() bool {
		whole = hub.Files()["exchange/"+name]
		return strings.Contains(whole, text)
	})
	if err != nil {
		w.t.Fatalf("%s never said %q; the repository holds %q", name, text, slices.Sorted(maps.Keys(hub.Files())))
	}
	return whole
}

func TestHybridModeKeepsToItsBudget(t *testing.T) {
	t.Parallel()
	hub := githubsim.New(t, githubsim.Options{})
	w := newWorld(t, hub.Env()...).with("MESS_SYNC_ENABLED=false")
	a := w.agent()
	a.call("mess_capabilities", args{})
	_, err := ops.Health.Call(w.ctx, w.owner(), struct{}{})
	w.must(err)
	w.must(hub.Await(w.ctx, func() bool { return hub.Counts().ByKind[githubsim.GetContents] > 0 }))

	hub.ResetCounts()
	ref := a.ask("Feed the cat")
	w.onDisk(threadFile("received", ref), "Feed the cat")
	w.onGitHub(hub, threadFile("received", ref), "Feed the cat")
	if counts := hub.Counts(); counts.Total > 5 {
		t.Errorf("a change cost %+v", counts)
	}

	hub.ResetCounts()
	a.call("mess_status", args{}).has(ref)
	a.call("mess_status", args{"ref": ref}).has("pending")
	if counts := hub.Counts(); counts.Total > 0 {
		t.Errorf("reading status cost %+v", counts)
	}

	var burst []func() result
	for i := range 50 {
		burst = append(burst, a.begin("mess_request", args{"intent": fmt.Sprint("Chore ", i)}))
	}
	for _, made := range burst {
		w.onGitHub(hub, threadFile("received", made().field("ref")), "Chore")
	}
	if counts := hub.Counts(); counts.Commits > 3 {
		t.Errorf("a burst cost %+v", counts)
	}
}

func TestAnIdlePollIsOneFreeCall(t *testing.T) {
	t.Parallel()
	hub := githubsim.New(t, githubsim.Options{})
	w := newWorld(t, hub.Env()...).with("MESS_SYNC_INTERVAL=1000")
	w.serve()
	// Looking for workflows is the last call of a start.
	w.must(hub.Await(w.ctx, func() bool { return hub.Counts().ByKind["get contents"] > 0 }))
	hub.ResetCounts()
	var counts githubsim.Counts
	w.must(hub.Await(w.ctx, func() bool { counts = hub.Counts(); return counts.NotModified >= 2 }))
	if counts.Total != counts.NotModified {
		t.Errorf("idle polls cost %+v", counts)
	}
}

func TestRequestsDoNotWaitForGitHubInHybridMode(t *testing.T) {
	t.Parallel()
	hub, released := githubsim.New(t, githubsim.Options{}), make(chan struct{})
	hub.Inject(githubsim.Fault{Effect: githubsim.Stall, Until: released})
	w := newWorld(t, hub.Env()...)
	ref := w.agent().ask("Feed the cat")
	w.onDisk(threadFile("received", ref), "pending")
	close(released)
	w.onGitHub(hub, threadFile("received", ref), "pending")
}

func TestGitHubOnlyAcknowledgesWhatIsCommitted(t *testing.T) {
	t.Parallel()
	hub := githubsim.New(t, githubsim.Options{})
	w := newWorld(t, hub.Env()...).with("MESS_GITHUB_ONLY=true", "MESS_SYNC_INTERVAL=1000")
	a := w.agent()
	first := a.ask("Feed the cat")
	file := "exchange/" + threadFile("received", first)
	contains(t, hub.Files()[file], "Feed the cat")

	hub.Commit(githubsim.Change{Delete: []string{file}, Write: map[string]string{
		"exchange/" + threadFile("finished", first): hub.Files()[file] + "---\nfrom: bo\nMESS: [response: Fed, status: completed]\n",
	}})
	a.beginWait(first)().has("completed", "Fed")
	if shelves, _ := filepath.Glob(filepath.Join(w.dir, "state=*")); len(shelves) > 0 {
		t.Errorf("there are thread files on disk: %q", shelves)
	}

	// A second computer, with an empty cache, numbers its request after the first.
	elsewhere := newWorld(t, hub.Env()...).with("MESS_GITHUB_ONLY=true").agent()
	if second := elsewhere.ask("Water the fern"); second <= first {
		t.Errorf("%s came after %s", second, first)
	}

	// The first looks before it numbers, though it would not have polled yet.
	third := a.ask("Shut the gate")
	contains(t, hub.Files()["exchange/"+threadFile("received", third)], "Shut the gate")

	hub.SetOffline(true)
	late := a.call("mess_request", args{"intent": "Lock the shed"}).has("not committed yet", "do not send it again").field("ref")
	hub.SetOffline(false)
	w.onGitHub(hub, threadFile("received", late), "Lock the shed")
}

func TestASignedPushWakesTheMirror(t *testing.T) {
	t.Parallel()
	hub := githubsim.New(t, githubsim.Options{})
	w := newWorld(t)
	w.configure(fmt.Sprintf("tenants:\n  default:\n    github: {repo: %s, token: %s, api_url: %q, poll: off, webhook_secret: a-long-shared-secret}\n",
		githubsim.Repo, hub.Token(), hub.APIURL()))
	a := w.agent()
	ref := a.ask("Feed the cat")
	file := threadFile("received", ref)
	pushed := w.onGitHub(hub, file, "pending")
	hub.DeliverTo(w.daemon().URL+"/hooks/github/default", "a-long-shared-secret")
	hub.Commit(githubsim.Change{Write: map[string]string{"exchange/" + file: strings.Replace(pushed, "status: pending", "status: declined", 1)}})
	a.beginWait(ref)().has("declined")
	w.onDisk(threadFile("canceled", ref), "declined")
}

// outline is what every side must come to agree on.
func outline(threads []requests.View) string {
	var lines []string
	for _, v := range threads {
		line := fmt.Sprint(v.Thread.Intent, " ", v.Thread.Status, " ", v.Thread.Executor.ID)
		for _, m := range v.Thread.Messages[1:] {
			line += fmt.Sprintf(" [%s %s %s]", m.From.ID, m.Status(), mess.Words(m.Content()))
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestTwoDaemonsAndARivalEndWithTheSameThreads(t *testing.T) {
	t.Parallel()
	hub := githubsim.New(t, githubsim.Options{MaxTreeEntries: 12})
	start := hub.Head()
	left := newWorld(t, hub.Env()...).with("MESS_SYNC_INTERVAL=1000")
	right := newWorld(t, hub.Env()...).with("MESS_SYNC_INTERVAL=1000", "MESS_GITHUB_ONLY=true")
	leftAgent, rightAgent := left.agent(), right.agent()
	shared := leftAgent.ask("Shared")
	sharedFile := threadFile("received", shared)
	asked := left.onGitHub(hub, sharedFile, "Shared")
	right.eventually("the other has it", func() bool { return strings.Contains(rightAgent.call("mess_status", args{}).text, shared) })

	// The rival takes the ref that the right daemon is about to give, and writes over a file.
	day, serial, _ := mess.Ref(shared).Serial()
	contested := string(mess.NewRef(day, serial+1))
	hub.CommitBeforeNextUpdate(githubsim.Change{Write: map[string]string{
		"exchange/" + threadFile("received", contested): "ref: " + contested + "\nrequestor: rival\ncreated: 2026-01-01T00:00:00Z\nintent: Rival\n",
		"exchange/" + sharedFile:                        asked + "---\nfrom: rival\nreceived: 2026-01-01T00:00:00Z\nMESS: [response: From the rival]\n",
	}})
	for _, fault := range []githubsim.Fault{
		{Call: githubsim.UpdateRef, Effect: githubsim.Contended},
		{Call: githubsim.UpdateRef, Effect: githubsim.LandThenFail},
		{Call: githubsim.UpdateRef, Effect: githubsim.LandThenHangUp},
		{Call: githubsim.CreateTree, Effect: githubsim.ServerError},
		{Call: githubsim.CreateCommit, Effect: githubsim.SecondaryLimit, Status: 429, RetryAfter: time.Second},
		{Call: githubsim.GetBlob, Effect: githubsim.PrimaryLimit, RetryAfter: time.Second},
		{Call: githubsim.GetTree, Effect: githubsim.ServerError},
	} {
		hub.Inject(fault)
	}
	hub.ShowStaleHead(start, 2)
	own := rightAgent.ask("Right")
	leftAgent.ask("Left")
	act := func(w *world, ref string, action channels.Action, text string) {
		_, err := ops.Act.Call(w.ctx, w.owner(), requests.Action{Ref: ref, Action: action, Text: text})
		w.must(err)
	}
	act(left, shared, channels.ActReply, "From the left")
	act(right, shared, channels.ActReply, "From the right")
	act(right, own, channels.ActDone, "Right is done")

	agreed := func(texts ...string) {
		t.Helper()
		left.eventually("both have the same threads", func() bool {
			ours := outline(left.threads(requests.Query{}))
			return ours == outline(right.threads(requests.Query{})) && !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(ours, text) })
		})
	}
	everything := []string{"Left pending", "Rival pending", "Right is done", "From the left", "From the right", "From the rival"}
	agreed(everything...)
	rightAgent.call("mess_status", args{"ref": own}).has("Right is done")

	hub.ForcePush("", githubsim.Change{Write: map[string]string{"README.md": "Started over"}})
	left.must(hub.Await(left.ctx, func() bool { return len(hub.Files()) == 5 }))
	agreed(everything...)
	restored := newWorld(t, hub.Env()...).with("MESS_SYNC_INTERVAL=1000")
	restored.serve()
	restored.eventually("the repository alone says the same", func() bool {
		return outline(restored.threads(requests.Query{})) == outline(left.threads(requests.Query{}))
	})

	// Nobody answers another's commit with one of their own.
	hub.ResetCounts()
	left.must(hub.Await(left.ctx, func() bool { return hub.Counts().NotModified >= 12 }))
	if counts := hub.Counts(); counts.Commits > 0 || len(left.threads(requests.Query{})) != 4 {
		t.Errorf("at rest, the daemons cost %+v, and have:\n%s", counts, outline(left.threads(requests.Query{})))
	}
}
