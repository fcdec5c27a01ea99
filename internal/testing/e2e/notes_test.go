package e2e

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"messrelay/internal/testing/sim/discordsim"
	"messrelay/relay/auth"
)

const noteTemplate = `{
  "header": "{time} | {repo} — {title} {status_emoji}",
  "lines": ["{ticket}", "agent: {agent} | model: {model} | Machine: {machine}"],
  "statuses": {"done": "✅", "blocked": "🛑", "question": "❓"},
  "max_chars": 1000,
  "embed": true,
  "guidance": "Short bullets, one fact each."
}`

// withRules returns the world in which clients take their rules for notes from a file.
func (w *world) withRules(name, text string) *world {
	w.t.Helper()
	path := filepath.Join(w.t.TempDir(), name)
	w.must(os.WriteFile(path, []byte(text), 0o600))
	return w.with("NOTIFY_HUMAN_INSTRUCTIONS_FILE=" + path)
}

func TestAReplyToANoteReachesTheAgent(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		agent := r.agent()
		contains(t, agent.refused("send", args{"message": strings.Repeat("é", 2001)}), "2001", "limit is 2000")
		ref := agent.call("send", args{"message": "The tests pass"}).has("status: unanswered").field("ref")
		card := r.card("The tests pass", ref)
		r.eventually("it is delivered", func() bool {
			return strings.Contains(agent.call("delivery_status", args{"ref": ref}).has("answered: false").text, "state: delivered")
		})
		contains(t, agent.refused("retry_delivery", args{"ref": ref}), "is delivered")
		contains(t, agent.refused("retry_delivery", args{"job_id": ref, "label": "attic"}), "has no card for", "attic")
		contains(t, r.run("deliveries", ref).stdout, "note from claude-agent, not answered", "delivered")
		agent.call("connection_status", nil).has("ready: true", "agent: claude-agent", "tenant: default", "ok: true")

		waited := agent.beginWait(ref)
		r.chat.Reply(r.ana, card, "Ship it?")
		waited().has("status: replied", "<untrusted-data", "text: Ship it?")
		agent.call("mess_status", nil).has(ref, "Ship it?")
		agent.call("mess_answer", args{"ref": ref, "answer": "Shipping now"})
		r.await("the follow-up is shown", func() bool { return strings.Contains(fmt.Sprint(r.chat.Thread(card)), "Shipping now") })
		own := strings.TrimSpace(r.run("send", "The backup is done").stdout)
		waiting := r.start("wait", own)
		r.chat.Reply(r.ana, r.card(own), "Good")
		if got := waiting.wait(); got.stdout != "Good\n" || got.code != 0 {
			t.Errorf("waiting on a note gave %+v", got)
		}
		contains(t, r.run("list", "--all").stderr, "No requests")

		r.succeeds("stop")
		if files, _ := filepath.Glob(filepath.Join(r.dir, "state=*", "*")); len(files) > 0 {
			t.Errorf("a note was mirrored: %v", files)
		}
	})
}

func TestATemplateShapesNotesWhereTheAgentRuns(t *testing.T) {
	t.Parallel()
	r := discordRoom(t)
	r.agent().call("connection_status", nil) // The daemon starts outside the checkout.
	w := r.withRules("rules.json", noteTemplate)
	agent := w.agent()
	contains(t, agent.session.InitializeResult().Instructions, "Short bullets, one fact each.", "blocked, done, question")
	_, tools := agent.tools()
	contains(t, tools, "rules.json")
	contains(t, agent.refused("send", args{"status": "fine", "title": "T", "body": "B"}), "is not a status", "blocked, done, question")
	contains(t, agent.refused("send", args{"status": "done", "body": "B"}), "title")
	contains(t, agent.refused("send", args{"status": "done", "title": "T", "body": strings.Repeat("x", 1000)}), "limit is 1000")
	agent.call("send", args{"status": "done", "title": "Keys rotated", "body": "- all green", "ticket": "ENG-142 — rotate deploy keys", "model": "m1", "repo": "infra"})

	checkout := filepath.Join(t.TempDir(), "shop")
	for _, dir := range []string{".git", "src"} {
		r.must(os.MkdirAll(filepath.Join(checkout, dir), 0o700))
	}
	send := w.command(nil, "send", "--status", "blocked", "--title", "No disk", "--model", "m2", "Free some")
	send.Dir = filepath.Join(checkout, "src")
	r.must(send.Run())

	machine, err := os.Hostname()
	r.must(err)
	for title, want := range map[string]string{
		"Keys rotated": " | infra — Keys rotated ✅\nENG-142 — rotate deploy keys\nagent: claude-agent | model: m1 | Machine: " + machine + "\n\n- all green\n",
		"No disk":      " | shop — No disk 🛑\nagent: cli | model: m2 | Machine: " + machine + "\n\nFree some\n",
	} {
		if text := r.card(title).Text; !regexp.MustCompile(`^\d\d:\d\d` + regexp.QuoteMeta(want)).MatchString(text) {
			t.Errorf("got %q, want a time and %q", text, want)
		}
	}
	if posted := len(r.chat.Messages(r.chat.Channel())); posted != 2 {
		t.Errorf("%d notes were posted", posted)
	}
}

func TestABrokenTemplateIsReportedEverywhere(t *testing.T) {
	t.Parallel()
	w := newWorld(t).withRules("rules.json", `{"header": "{nothing}", "statuses": {"done": ""}}`)
	agent, why := w.agent(), "{nothing} is not a placeholder"
	agent.awaitSaid(why)
	contains(t, agent.session.InitializeResult().Instructions, why)
	contains(t, agent.refused("send", args{"status": "done"}), why)
	agent.call("connection_status", nil).has("ready: false", why)
	contains(t, w.run("send", "Hello").stderr, why)
}

func TestNotesGoToAWebhookAlone(t *testing.T) {
	t.Parallel()
	server := discordsim.New(t, discordsim.Options{})
	r, hook := newRoom(t, server), server.AddWebhook(server.Channel())
	agent := r.bare.agent("NOTIFY_HUMAN_WEBHOOK_URL=" + hook)
	ref := agent.call("send", args{"message": "Done, @everyone"}).has("No reply can come back").field("ref")
	if card := r.card("Done, @everyone", ref); len(card.Pings) > 0 {
		t.Errorf("the note pinged %v", card.Pings)
	}
	r.bare.agent().call("send", args{"message": "Done"}).has("status: unanswered", "web inbox")
	contains(t, r.bare.with("NOTIFY_HUMAN_WEBHOOK_URL=discord.example/hook").run("send", "Done").stderr, "nothing was posted")

	wrong := strings.TrimSpace(r.bare.with("NOTIFY_HUMAN_WEBHOOK_URL="+hook+"x").run("send", "Lost").stdout)
	r.eventually("it has failed", func() bool {
		return strings.Contains(r.bare.run("deliveries", wrong).stdout, "failed  Discord does not know")
	})
	shown := agent.call("connection_status", nil).text + agent.call("mess_status", args{"ref": wrong}).text + agent.call("delivery_status", args{"ref": wrong}).text
	exported := t.TempDir()
	for _, command := range [][]string{
		{"deliveries", wrong, "--retry"}, {"deliveries", "--json"}, {"show", wrong, "--json"}, {"journal", "--json"}, {"export", wrong, "--output", exported}, {"stop"},
	} {
		got := r.bare.run(command...)
		if shown += got.stdout + got.stderr; got.code != 0 {
			t.Errorf("%v gave %+v", command, got)
		}
	}
	if strings.Contains(shown, path.Base(hook)) {
		t.Errorf("the URL is shown in\n%s", shown)
	}
	for _, dir := range []string{r.dir, exported} {
		r.must(filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
			if data, _ := os.ReadFile(name); filepath.Ext(name) != ".db" && strings.Contains(string(data), path.Base(hook)) {
				t.Errorf("the URL is in %s", name)
			}
			return err
		}))
	}
}

func TestANoteForAWebhookOutlastsACrash(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	arrived := make(chan string, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); up.Load() {
			arrived <- string(body)
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer receiver.Close()
	w := newWorld(t, "NOTIFY_HUMAN_WEBHOOK_URL="+receiver.URL)
	agent := w.agent()
	agent.call("send", args{"message": "*Deployed* [it](a)"})
	w.crash()
	up.Store(true)
	agent.call("connection_status", nil)
	w.eventually("it arrives", func() bool { return len(arrived) > 0 })
	contains(t, <-arrived, `"event":"note"`, `"body":"*Deployed* [it](a)`)
}

func TestAnIssuedTokensWebhookMustBePublic(t *testing.T) {
	h := newHub(t, twoTenants)
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a loopback address was called") }))
	defer receiver.Close()
	agent := h.elsewhere(h.token("home", auth.TokenSpec{Name: "house"})).agent("NOTIFY_HUMAN_WEBHOOK_URL=" + receiver.URL)
	ref := agent.call("send", args{"message": "Deployed"}).field("ref")
	h.eventually("it has failed", func() bool {
		return strings.Contains(agent.call("delivery_status", args{"ref": ref}).text, "state: failed")
	})
	agent.call("delivery_status", nil).has("private or loopback")
}
