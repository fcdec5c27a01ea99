package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"messrelay/internal/terminal"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

func TestAskDoesTheWholeJobOnAFreshMachine(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	ask := w.start("ask", "Is the garage door closed?", "--context", "The big one, by the road", "--priority", "Urgent")
	ask.says("Waiting")
	request := w.request("last")
	link := regexp.MustCompile(regexp.QuoteMeta(w.daemon().URL) + `/signin/\w+/` + string(request.Ref) + `#\w+`)
	if !link.MatchString(ask.stderr.String()) {
		t.Errorf("no link leads to the request:\n%s", &ask.stderr)
	}
	if request.Priority != mess.Urgent || request.Context != "The big one, by the road" || request.Requestor != "cli" {
		t.Errorf("the request is %+v", request)
	}

	w.succeeds("claim", "last", "On my way", "--as", "ana")
	ask.says("ana claimed it: On my way")
	w.succeeds("reply", string(request.Ref), "It", "is", "closed", "--as", "ana")
	ask.wait().is(t, 0).printed(t, "It is closed\n")
	w.exits(0, "wait").printed(t, "It is closed\n")
}

func TestAskInAChat(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		ask := r.start("ask", "Deploy where?", "--option", "staging, EU", "--option", "production")
		card := r.card("Deploy where?")
		ask.says("Card in")
		r.click(card, "staging, EU")
		done := ask.wait().is(t, 0)
		done.printed(t, "staging, EU\n")
		contains(t, done.stderr, r.request("last").Deliveries[0].URL, "Ana completed it.")

		ask = r.start("ask", "Show me the meter", "--photo", "--save", "new/photos", "--json")
		photo := smallPNG("meter.png")
		r.chat.Reply(r.ana, r.card("Show me the meter"), "", photo)
		files := jsonOf[terminal.Request](t, ask.wait().is(t, 0)).Files
		if len(files) != 1 || r.contents(files[0].Path) != string(photo.Data) {
			t.Errorf("the photo was not saved: %+v", files)
		}
	})
}

func TestExitCodesTellTheEndingsApart(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	timedOut := jsonOf[terminal.Request](t, w.exits(4, "ask", "Feed the cat", "--timeout", "0.01", "--json"))
	ref := string(timedOut.Ref)
	if timedOut.Status != mess.Pending || timedOut.Link == "" {
		t.Errorf("a wait that timed out gave %+v", timedOut)
	}

	w.succeeds("reply", ref, "Which food?")
	asked := w.exits(5, "wait", ref)
	asked.printed(t, "")
	contains(t, asked.stderr, "Which food?", "wait "+ref+" --answer")
	w.exits(4, "wait", ref, "--answer", "The dry one", "--timeout", "0")

	w.succeeds("decline", ref, "Nobody is home")
	w.exits(3, "wait", ref).printed(t, "")
	if declined := jsonOf[terminal.Request](t, w.exits(3, "wait", ref, "--json")); declined.Reason != "Nobody is home" || declined.Answer != "" {
		t.Errorf("a declined request gave %+v", declined)
	}
	contains(t, w.exits(3, "ask", "Too late", "--needed-by", "1s").stderr, "exchange closed it, as time ran out.\n")

	ref = w.post("Has the parcel come?", "--yes-no")
	w.succeeds("reply", ref, "no")
	w.exits(3, "wait", ref).printed(t, "No\n")
}

func TestGoAheadAndFollowUpFromTheCommandLine(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	ref := w.post("Shut off the water", "--confirm-before")
	w.exits(1, "done", ref)
	w.succeeds("reply", ref, "!goahead")
	contains(t, w.exits(5, "wait", ref).stderr, "--go-ahead")
	w.succeeds("wait", ref, "--go-ahead", "--no-wait")
	w.piping("Off since noon\r\n", "done", ref, "-").is(t, 0)
	w.exits(0, "wait", ref).printed(t, "Off since noon\n")

	followUp := w.start("wait", ref, "--answer", "And the gas?")
	followUp.says("Waiting")
	w.succeeds("reply", ref, "That too")
	followUp.wait().is(t, 0).printed(t, "That too\n")
}

func TestTheOwnerAnswersAndCancelsAnAgentsRequests(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	agent := w.agent()
	first, second := agent.ask("Check the door"), agent.ask("Check the stove")
	w.put("door.png", string(smallPNG("door.png").Data))
	w.succeeds("done", first, "It is closed", "--file", "door.png")
	agent.call("mess_status", args{"ref": first}).has("completed", "It is closed", "door.png")
	contains(t, w.succeeds("open", "last"), second)
	w.exits(1, "cancel", "")
	w.succeeds("cancel", second, "Wrong house")
	agent.call("mess_status", args{"ref": second}).has("cancelled", "Wrong house")
}

func TestARequestRecordsTheDoorThatItCameThrough(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for door, ref := range map[string]string{"cli": w.post("Feed the cat"), "mcp": w.agent().ask("Mow the lawn")} {
		view, err := ops.Get.Call(w.ctx, w.owner(), requests.Lookup{Ref: ref})
		w.must(err)
		if got := view.Thread.Messages[0].Channel; got != door {
			t.Errorf("a request through %s is recorded with %q", door, got)
		}
	}
}

func TestTheSameIDAsksNobodyTwice(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	if first, again := w.post("Water the plants", "--id", "plants"), w.post("Water the plants", "--id", "plants"); first != again {
		t.Errorf("%s was asked again as %s", first, again)
	}
	w.succeeds("cancel", "plants")
}

func TestMistakesAreNamedAndAskNobody(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, c := range []struct {
		line, cause string
		exit        int
		code        mess.Code
	}{
		{"ask", "say what to ask", 2, "usage"},
		{"ask x --timeout soon", "such as 90s", 2, "usage"},
		{"ask x --priority loud", "urgent", 2, "usage"},
		{"ask x --no-wait --save out", "--no-wait", 2, "usage"},
		{"ask x --yes-no --photo", "--yes-no", 2, "usage"},
		{"ask x --foto", "--foto", 2, "usage"},
		{"ask x --option a --option a", "repeats", 2, "usage"},
		{"ask x --needed-by soon", "neither a time", 2, "usage"},
		{"ask x --want foto", "image, video", 2, "usage"},
		{"reply last", "is empty", 2, "usage"},
		{"claim last --as a:b", "letters", 2, "usage"},
		{"token create --name x --role boss", "executor", 2, "usage"},
		{"done", "ref is missing", 2, "usage"},
		{"list --status late", "pending", 2, "usage"},
		{"ask x --file nowhere.jpg", "nowhere.jpg", 1, "failed"},
		{"ask x --save " + w.put("taken", ""), "--save", 1, "failed"},
		{"show 2020-01-01-001", "not found", 1, mess.NotFound},
		{"claim last", "no request yet", 1, mess.NotFound},
	} {
		r := w.exits(c.exit, append(strings.Fields(c.line), "--json")...)
		refusal := jsonOf[mess.Refusal](t, r)
		contains(t, refusal.Message, c.cause)
		contains(t, r.stderr, c.cause)
		if refusal.Code != c.code {
			t.Errorf("%s: the code is %q, not %q", c.line, refusal.Code, c.code)
		}
	}
	for _, line := range []string{"help docter", "help token mint", "completion bsh", "completion bash now"} {
		contains(t, w.exits(2, strings.Fields(line)...).stderr, "unknown command")
	}
	contains(t, w.succeeds("help", "token", "create"), "--role")
	contains(t, w.exits(2, "docter").stderr, "did you mean doctor")
	w.exits(0, "list", "--all", "--json").printed(t, `{"requests":[],"more":false}`+"\n")
}

func TestListFiltersAndLimits(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	door, stove, cat := w.post("Check the door"), w.post("Check the stove"), w.post("Feed the cat")
	w.succeeds("done", door)
	for line, want := range map[string]string{
		"list":                    cat + " " + stove,
		"list --all check":        stove + " " + door,
		"list --status completed": door,
		"list --limit 1":          cat,
	} {
		refs := regexp.MustCompile(`(?m)^\d\S+`).FindAllString(w.succeeds(strings.Fields(line)...), -1)
		if got := strings.Join(refs, " "); got != want {
			t.Errorf("%s gave %q, not %q", line, got, want)
		}
	}
	contains(t, w.succeeds("list", "--limit", "1", "--json"), `"more":true`)
}

func TestPeoplesTextCannotDriveTheTerminal(t *testing.T) {
	t.Parallel()
	const hostile = "a\x1b[2Jb\x1b]0;title\x07c\u009b31md\u202ee\rStatus     forged"
	w := newWorld(t)
	ref := w.post(hostile, "--context", hostile, "--option", hostile)
	all := w.succeeds("list") + w.succeeds("__complete", "done", "")
	w.succeeds("claim", ref, hostile)
	w.succeeds("done", ref, hostile)
	waited, shown, asJSON := w.exits(0, "wait", ref), w.exits(0, "show", ref), w.exits(0, "wait", ref, "--json")

	omits(t, all+waited.stdout+waited.stderr+shown.stdout+asJSON.stdout, "\x1b", "\x07", "\u009b", "\u202e", "\r")
	omits(t, all+waited.stderr+shown.stdout, "\nStatus     forged")
	contains(t, waited.stdout, "abcde")
	if answer := jsonOf[terminal.Request](t, asJSON).Answer; answer != hostile {
		t.Errorf("JSON changed the answer to %q", answer)
	}
}

func TestSavingReplacesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	ref := w.post("Read this", "--file", w.put("note.txt", "the note"))
	name := w.request(ref).Files[0].Name
	w.put("out/"+name, "mine")
	if err := os.Symlink(w.atHome("outside"), w.atHome("out/"+strings.Replace(name, ".txt", "-2.txt", 1))); err != nil {
		t.Skipf("no symbolic links here: %v", err)
	}
	saved := jsonOf[terminal.Request](t, w.exits(0, "show", ref, "--save", "out", "--json")).Files[0].Path
	if w.contents(saved) != "the note" || w.contents("out/"+name) != "mine" {
		t.Errorf("it was saved as %s", saved)
	}
	if _, err := os.Stat(w.atHome("outside")); err == nil {
		t.Error("a link led out of the folder")
	}
}

func TestCompletionOffersRefsAndStartsNoDaemon(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.succeeds("__complete", "done", "")
	contains(t, w.succeeds("completion", "bash"), "__complete")
	w.wantUntouched()

	finished, open := w.post("Check the door"), w.post("Feed the cat")
	w.succeeds("done", finished)
	offered := w.succeeds("__complete", "done", "")
	contains(t, offered, open+"\tFeed the cat")
	omits(t, offered, finished)
	contains(t, w.succeeds("__complete", "show", open[:8]), open, finished)

	w.exits(0, "stop", "--json").printed(t, `{"stopped":true}`+"\n")
	omits(t, w.succeeds("__complete", "done", ""), open)
}

func TestAnInterruptedCallEndsQuietly(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send a process an interrupt")
	}
	called := make(chan struct{}, 1)
	slow := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		called <- struct{}{}
		<-r.Context().Done()
	}))
	t.Cleanup(slow.Close)
	w := newWorld(t)
	list := w.with("MESS_URL="+slow.URL, "MESS_TOKEN=any").start("list")
	w.eventually("list calls", func() bool { return len(called) > 0 })
	w.must(list.cmd.Process.Signal(os.Interrupt))
	omits(t, list.wait().is(t, 130).stderr, "context canceled")
}

func TestVersionAndUsage(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var about struct{ Version, Platform string }
	w.must(json.Unmarshal([]byte(w.run("version", "--json").stdout), &about))
	contains(t, w.run("version").stdout, "mess-relay "+about.Version, runtime.GOOS+"/")
	if wrong := w.run("stop", "--now"); wrong.code != 2 || wrong.stdout != "" {
		t.Errorf("a wrong flag gave %+v, want exit code 2 and nothing on stdout", wrong)
	}
}
