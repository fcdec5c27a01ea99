package relay_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/secret"
	"messrelay/internal/testing/sim/githubsim"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store/github"
)

// hosted is a rig whose threads are mirrored to a repository, which it never polls.
type hosted struct {
	*mirrored
	hub *githubsim.Server
}

func onGitHub(t *testing.T, o githubsim.Options) *hosted {
	r := newRig(t)
	o.Clock = r.clock
	hub := githubsim.New(t, o)
	r.tenant.GitHub = config.GitHub{Repo: githubsim.Repo}
	return &hosted{hub: hub, mirrored: &mirrored{rig: r, open: func() relay.Trees {
		tree, err := github.New(github.Options{Repo: githubsim.Repo, Token: secret.New(hub.Token()), APIURL: hub.APIURL(), Clock: r.clock})
		r.must(err)
		t.Cleanup(func() { _ = tree.Close() })
		return relay.Trees{GitHub: tree}
	}}}
}

func (h *hosted) has(shelf, ref, text string) bool {
	return strings.Contains(h.hub.Files()["exchange/"+partIn(shelf, ref)], text)
}

func (h *hosted) pushed(shelf, ref, text string) {
	h.t.Helper()
	h.pass(ref+" is pushed with "+text, func() bool { return h.has(shelf, ref, text) })
}

// rests waits until the mirror has nothing to do. Every thread must have ended.
func (h *hosted) rests() {
	h.t.Helper()
	h.pass("the relay is idle", func() bool { return h.relay.Idle(h.ctx) })
}

func (h *hosted) subject() string {
	subject, _, _ := strings.Cut(h.hub.Log()[0].Message, "\n")
	return subject
}

func TestCommitsAreWordedAsTheOtherToolsDo(t *testing.T) {
	t.Parallel()
	h := onGitHub(t, githubsim.Options{Empty: true, Branch: "trunk"})
	h.start()
	ref := h.ask("intent: Feed the cat")
	h.pushed("received", ref, "pending")
	same(h.rig, "subject", h.subject(), ref+": New request")
	h.act("ana", ref, channels.ActClaim, "")
	h.pushed("executing", ref, "claimed")
	same(h.rig, "subject", h.subject(), ref+": claimed")
	h.send("- reply: {re: " + ref + ", text: Half a tin}")
	h.pushed("executing", ref, "Half a tin")
	same(h.rig, "subject", h.subject(), ref+": Update")
}

func TestOnlyAChangedThreadCostsACall(t *testing.T) {
	t.Parallel()
	h := onGitHub(t, githubsim.Options{})
	h.hub.Commit(githubsim.Change{Write: map[string]string{"capabilities/a.yaml": "id: water"}})
	h.start()
	ref := h.ask("intent: Feed the cat")
	h.answerWith(ref, "cat.png", noisyPhoto(480))
	h.rests()
	h.hub.ResetCounts()
	_, err := ops.Read.Call(h.ctx, h.agent(), requests.Lookup{Ref: ref})
	h.must(err)
	h.tenant.Limits.OpenThreads++
	h.reload()
	h.rests()
	same(h.rig, "calls for reading a thread and reloading", h.hub.Counts().Total, 0)

	h.stop()
	h.start()
	h.rests()
	counts := h.hub.Counts()
	same(h.rig, "files read after a restart", counts.ByKind[githubsim.GetBlob], 0)
	same(h.rig, "commits after a restart", counts.Commits, 0)
	catalog, err := ops.Catalog.Call(h.ctx, h.agent(), struct{}{})
	h.must(err)
	same(h.rig, "capability", catalog.Capabilities[0].ID, "water")

	file := "exchange/" + partIn("finished", ref)
	h.stop()
	h.hub.Commit(githubsim.Change{Write: map[string]string{file: h.hub.Files()[file] + message("bo", h.clock.Now(), "response: Purring")}})
	h.start()
	h.settle("the reply is read", func() bool { return strings.Contains(h.said(ref), "Purring") })
	h.rests()
	same(h.rig, "files read for a reply beside a photo", h.hub.Counts().ByKind[githubsim.GetBlob], 1)
	same(h.rig, "commits for it", h.hub.Counts().Commits, 0)
}

func TestWorkDoneOfflineIsPushedLater(t *testing.T) {
	t.Parallel()
	h := onGitHub(t, githubsim.Options{})
	h.hub.SetOffline(true)
	h.start()
	ref := h.ask("intent: Feed the cat")
	h.send("- cancel: {re: " + ref + "}")
	h.pass("it shows", func() bool { return strings.Contains(h.problems(), "github: ") })
	same(h.rig, "idle", h.relay.Idle(h.ctx), false)
	h.stop()
	h.hub.SetOffline(false)
	h.start()
	h.pushed("canceled", ref, "cancelled")
	h.rests()
	same(h.rig, "problems", h.problems(), "")
}

func TestClosingPushesWhatIsWaiting(t *testing.T) {
	t.Parallel()
	h := onGitHub(t, githubsim.Options{})
	h.start()
	h.rests()
	ref := h.ask("intent: Feed the cat")
	h.stop()
	same(h.rig, "pushed, with the clock still", h.has("received", ref, "pending"), true)
}

func TestARefusalShowsAndLosesNothing(t *testing.T) {
	t.Parallel()
	for says, refuse := range map[string]func(*githubsim.Server){
		"token":     func(hub *githubsim.Server) { hub.SetAccess(githubsim.Revoked) },
		"protected": func(hub *githubsim.Server) { hub.SetProtected(true) },
	} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			h := onGitHub(t, githubsim.Options{})
			h.tenant.GitHub.Only = true
			h.start()
			h.rests()
			refuse(h.hub)
			sent := h.send("- request: {intent: Feed the cat}")[0]
			ref := string(sent.Thread.Ref)
			same(h.rig, "a retry", h.send("- request: {intent: Feed the cat}")[0].Effect, requests.Existing)
			health, err := ops.Health.Call(h.ctx, h.agent(), struct{}{})
			h.must(err)
			for _, shown := range [][2]string{
				{sent.Problems[0], "not committed yet"}, {fmt.Sprint(h.view(ref).Problems), says}, {h.problems(), says},
				{health.Mirrors[0].Problem, says},
			} {
				if !strings.Contains(shown[0], shown[1]) {
					t.Errorf("%q does not say %q", shown[0], shown[1])
				}
			}
			h.send("- cancel: {re: " + ref + "}")
			h.rests()

			h.hub.SetAccess(githubsim.ReadWrite)
			h.hub.SetProtected(false)
			h.pushed("canceled", ref, "cancelled")
			h.settle("the problem is gone", func() bool { return h.problems() == "" })
		})
	}
}

func TestARateLimitIsWaitedOut(t *testing.T) {
	t.Parallel()
	h := onGitHub(t, githubsim.Options{})
	h.start()
	h.rests()
	h.hub.Inject(githubsim.Fault{Call: githubsim.CreateTree, Effect: githubsim.SecondaryLimit, RetryAfter: 40 * time.Second})
	began := h.clock.Now()
	h.pushed("received", h.ask("intent: Feed the cat"), "pending")
	same(h.rig, "it waited", h.hub.Log()[0].At.Sub(began) >= 39*time.Second, true)
	same(h.rig, "refused calls", h.hub.Counts().RateLimited, 1)
}

func TestAForcePushRemovesNothing(t *testing.T) {
	t.Parallel()
	h := onGitHub(t, githubsim.Options{})
	h.tenant.GitHub.Poll = 5 * time.Second
	h.start()
	first := h.ask("intent: First")
	h.pushed("received", first, "pending")
	old := h.hub.Head()
	h.act("ana", first, channels.ActDone, "Did it")
	second := h.ask("intent: Second")
	h.pushed("finished", first, "Did it")
	h.pushed("received", second, "pending")

	h.hub.ForcePush(old, githubsim.Change{Write: map[string]string{"README.md": "Rewritten"}})
	h.pushed("finished", first, "Did it")
	h.pushed("received", second, "pending")
	same(h.rig, "the old copy", h.has("received", first, "ref"), false)
	same(h.rig, "status", h.status(first), mess.Completed)
}

func TestGitHubOnlyGetsTheDescriptionOfAHugeFile(t *testing.T) {
	t.Parallel()
	h := onGitHub(t, githubsim.Options{})
	h.tenant.Limits.Attachment = 50 << 20
	h.start()
	ref := h.ask("intent: Send the recording")
	h.answerWith(ref, "long.bin", bytes.Repeat([]byte{0}, 25<<20+1))
	h.pushed("finished", ref, "[attachment att-001-file-long.bin")
	same(h.rig, "files, with the README", len(h.hub.Files()), 2)
}
