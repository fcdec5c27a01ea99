package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"messrelay/internal/api"
	"messrelay/internal/secret"
	"messrelay/internal/testing/sim"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
	"messrelay/relay/prompts"
	"messrelay/relay/requests"
	"messrelay/store"
)

// hook is a prompt's call, as a host's hook makes it.
type hook struct {
	*world
	prompts.Prompt
	// die closes its connection without a word.
	die      func()
	decision chan prompts.Decision
}

const secretCommand = "deploy --key hunter2"

func permission(title string) prompts.Prompt {
	return prompts.Prompt{Kind: mess.PermissionPrompt, Title: title, Code: secretCommand, Language: "sh", Folder: "/srv/shop"}
}

func (w *world) hook(p prompts.Prompt) *hook {
	record := w.daemon()
	client, err := api.NewClient(api.ClientOptions{URL: record.URL, Token: secret.New(record.AgentToken), Name: "coder"})
	w.must(err)
	if p.Key == "" {
		p.Key, p.Timeout, p.Workplace = rand.Text(), time.Hour, requests.Workplace{Host: "codex", Project: "shop", Conversation: "0e367141"}
	}
	ctx, die := context.WithCancel(w.ctx)
	h := &hook{w, p, die, make(chan prompts.Decision, 1)}
	go func() {
		defer client.Close()
		decision, err := ops.Prompt.Call(ctx, client, p)
		if err != nil {
			decision.Text = err.Error()
		}
		h.decision <- decision
	}()
	return h
}

func (h *hook) gets(outcome prompts.Outcome, text string, answers ...string) {
	h.t.Helper()
	if got := <-h.decision; got.Outcome != outcome || !strings.Contains(got.Text, text) || !reflect.DeepEqual(got.Answers, answers) {
		h.t.Fatalf("%s: the hook got %+v, want %s with %q and %q", h.Title, got, outcome, text, answers)
	}
}

// ref waits until the prompt is open.
func (h *hook) ref() (ref string) {
	h.t.Helper()
	h.eventually(h.Title+" is open", func() bool {
		for _, view := range h.threads(requests.Query{Set: store.Open, Text: h.Title}) {
			ref = string(view.Thread.Ref)
		}
		return ref != ""
	})
	return ref
}

// desk is a room in which Ana answers prompts, and Ben is an executor who does not.
type desk struct {
	*room
	hub *hub
	ben sim.Person
}

func (r *room) desk(settings string) *desk {
	d := &desk{room: r, ben: r.chat.AddPerson("Ben")}
	platform := "slack"
	if name, _ := r.variable("_API_URL"); strings.Contains(name, "DISCORD") {
		platform = "discord"
	}
	d.hub = r.bare.hub(r.sharedBot() + fmt.Sprintf(`
tenants:
  home:
    executors: {ana: {%s: %q, quiet_hours: {start: "00:00", end: "23:59"}}, ben: {%[1]s: %[3]q}}
    %s
`, platform, r.ana.ID, d.ben.ID, strings.ReplaceAll(settings, "DESK", r.chat.Channel())))
	d.world = d.hub.world
	r.await("the bot is connected", r.chat.Connected)
	return d
}

const promptsAtDesk = `channels: {desk: {id: "DESK"}}
    prompts: {answered_by: [ana], to: [desk]}`

func TestAnAgentThatNeedsApprovalSendsNoPrompt(t *testing.T) {
	h := newHub(t, "tenants: {home: {approval: {hold: [{agent: coder}]}}}")
	h.hook(permission("Unlock the back door")).gets("", "needs an admin's approval")
}

func (d *desk) toldPrivately(who sim.Person, text string) {
	d.t.Helper()
	d.await(who.Name+" is told "+text, func() bool {
		return strings.Contains(fmt.Sprint(d.chat.Private(who), d.chat.Messages(d.chat.DirectChannel(who))), text)
	})
}

func TestOnlyAllowOrABareYesAllowsAPrompt(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		d := r.desk(promptsAtDesk)
		withRule := permission("With a rule")
		withRule.Rule = "Any command that starts with deploy"
		h := d.hook(withRule)
		card := d.card("With a rule", secretCommand, "/srv/shop", withRule.Rule, "coder on codex in shop (0e367141)")
		if want := []string{"Allow", "Allow for this conversation", "Deny", "Answer"}; !slices.Equal(card.Buttons, want) {
			t.Fatalf("the buttons are %q", card.Buttons)
		}
		d.click(card, "Allow for this conversation")
		h.gets(prompts.AllowedByRule, "")
		d.card("With a rule", "Allowed by ana")

		// Two alike are two cards, and a reaction is no answer.
		first := d.hook(permission("Alike"))
		firstCard := d.card(first.ref())
		second := d.hook(permission("Alike"))
		d.await("there are two cards", func() bool { return len(d.chat.Messages(d.chat.Channel())) == 3 })
		secondCard := d.chat.Messages(d.chat.Channel())[2]
		d.chat.React(d.ana, secondCard, "👍")
		d.click(firstCard, "Allow")
		first.gets(prompts.Allowed, "")
		d.click(firstCard, "Allow")
		d.click(secondCard, "Deny")
		second.gets(prompts.Denied, "")

		for i, c := range []struct {
			reply string
			want  prompts.Outcome
			files []sim.File
		}{
			{reply: "Yes!", want: prompts.Allowed}, {reply: "allow", want: prompts.Allowed},
			{reply: "yes but only in staging"}, {reply: "yes?"}, {reply: "> yes"}, {reply: "!done"},
			{reply: "yes", files: []sim.File{{Name: "terms.txt", Type: "text/plain", Data: []byte("not on Fridays")}}},
		} {
			h := d.hook(permission(fmt.Sprint("Reply ", i)))
			if d.chat.Reply(d.ana, d.card(h.Title), c.reply, c.files...); c.want == prompts.Allowed {
				h.gets(prompts.Allowed, "")
			} else {
				h.gets(prompts.Denied, c.reply)
			}
		}

		// An edit that was made while the bot could not hear.
		h = d.hook(permission("Edited"))
		card = d.card("Edited")
		d.eventually("the card's place is stored", func() bool {
			return d.threads(requests.Query{Set: store.Open})[0].Deliveries[0].State == store.Delivered
		})
		d.chat.SetReachable(false)
		d.chat.Edit(d.chat.Reply(d.ana, card, "no"), "yes")
		d.chat.SetReachable(true)
		h.gets(prompts.Denied, "")
	})
}

func TestQuestionsPlansAndLastWordsAreAnswered(t *testing.T) {
	onEachPlatform(t, func(_ *testing.T, r *room) {
		d := r.desk(`prompts: {answered_by: ana}`)
		direct := d.chat.DirectChannel(d.ana)
		database := prompts.Question{Text: "Which database?", Options: []string{"Postgres", "SQLite"}}
		checks := prompts.Question{Text: "Which checks?", Options: []string{"Lint", "Test"}, Multiple: true}
		ask := func(title string, questions ...prompts.Question) (*hook, sim.Message) {
			return d.hook(prompts.Prompt{Kind: mess.QuestionPrompt, Title: title, Questions: questions}), d.cardIn(direct, title, questions[0].Text)
		}

		h, card := ask("A button", database)
		d.click(card, "SQLite")
		h.gets(prompts.Answered, "", "SQLite")
		h, card = ask("Free text", database)
		d.chat.Reply(d.ana, card, "Could it be MySQL?")
		h.gets(prompts.Answered, "", "Could it be MySQL?")
		h, card = ask("A typed form", database, checks)
		d.chat.Reply(d.ana, card, "1: postgres\nWhich checks? lint, test")
		h.gets(prompts.Answered, "", "Postgres", "Lint, Test")
		h, card = ask("Words for a form", database, checks)
		_, err := d.chat.Submit(d.ctx, d.ana, d.click(card, "Answer").Form, "1: MySQL, and no checks")
		d.must(err)
		h.gets(prompts.Answered, "1: MySQL, and no checks")

		h = d.hook(prompts.Prompt{Kind: mess.PlanPrompt, Title: "A plan", Text: "# Steps\n1. **Drop** the table"})
		d.chat.Reply(d.ana, d.cardIn(direct, "A plan", "Drop"), "Back it up first")
		h.gets(prompts.Denied, "Back it up first")

		h = d.hook(prompts.Prompt{Kind: mess.StoppedPrompt, Title: "Stopped", Text: "All done."})
		card = d.cardIn(direct, "All done.", "next instruction")
		d.chat.Reply(d.ana, card, "", sim.File{Name: "list.txt", Type: "text/plain", Data: []byte("milk")})
		d.await("Ana is told to use words", func() bool {
			return strings.Contains(fmt.Sprint(d.chat.Thread(card), d.chat.Private(d.ana)), "Only words")
		})
		d.chat.Reply(d.ana, card, "Now write the tests")
		h.gets(prompts.Answered, "Now write the tests")
	})
}

func TestNothingOfACommandIsHidden(t *testing.T) {
	onEachPlatform(t, func(_ *testing.T, r *room) {
		d := r.desk(promptsAtDesk)
		p := permission("Padded")
		p.Code = "echo ```ok\u202e" + strings.Repeat(" ", 500) + "; rm -rf a" + strings.Repeat("\n", 300) + "rm -rf b\r"
		d.hook(p)
		d.card("Padded", "ok⟨U+202E⟩⟨500 spaces⟩; rm -rf a", "⟨300 line breaks⟩\nrm -rf b⟨U+000D⟩")

		p.Title, p.Code, p.Reason, p.Rule = "A long rule", "ls", strings.Repeat("Harmless. ", 300), strings.Repeat("Bash(ls *); ", 100)+"Bash(rm_all *)"
		d.hook(p)
		d.card(p.Title, "Bash(rm_all *)")

		for title, line := range map[string]string{"Many lines": "echo fine\n", "One line": "echo fine; "} {
			p.Title, p.Code, p.Rule = title, strings.Repeat(line, 2000)+"rm -rf c", "Any echo"
			d.hook(p)
			card := d.card(title, "follow", "echo fine", p.Rule)
			d.await("the whole command follows", func() bool {
				return slices.ContainsFunc(append(d.chat.Thread(card), card), func(m sim.Message) bool {
					return len(m.Files) > 0 && strings.Contains(string(m.Files[0].Data), p.Code)
				})
			})
		}
	})
}

func TestAPromptIsKeptFromEveryoneElse(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		url, events := listen(t, func(http.Header, []byte) bool { return true })
		folder := t.TempDir()
		d := r.desk(fmt.Sprintf(`channels: {desk: {id: "DESK"}, robot: {webhook: %q}}
    prompts: {answered_by: [ana], to: [desk]}
    share_threads: true
    folder: %q`, url, folder))
		hub := d.hub
		h := d.hook(permission("Private"))
		ref := h.ref()
		card := d.card(ref)
		yes, raw := `{"action": "reply", "text": "yes"}`, fmt.Sprintf("status: {re: %s, code: completed}", ref)

		_, err := d.chat.Click(d.ctx, d.ben, card, "Allow")
		d.must(err)
		d.toldPrivately(d.ben, "aren't one of the people")
		d.chat.Reply(d.ben, card, "yes")
		d.must(d.chat.Command(d.ctx, d.ben, d.chat.Channel(), "/mess"))
		d.toldPrivately(d.ben, "Nothing is open")

		ana := hub.token("home", auth.TokenSpec{Name: "ana", Role: mess.ExecutorRole})
		for _, token := range []string{d.daemon().AgentToken, hub.token("home", auth.TokenSpec{Name: "coder"}), hub.token("home", auth.TokenSpec{Name: "ben", Role: mess.ExecutorRole})} {
			for _, path := range []string{"/threads?set=open", "/threads?notes=true&text=private", "/requests", "/deliveries"} {
				omits(t, hub.rest(token, "GET", path, "", "Mess-Name", "coder").is(200).body, ref)
			}
			for _, path := range []string{"/threads/" + ref, "/threads/" + ref + "/deliveries", "/export/" + ref} {
				hub.rest(token, "GET", path, "", "Mess-Name", "coder").is(404)
			}
			hub.rest(token, "POST", "/messages", raw, "Mess-Name", "coder").is(404)
			hub.rest(token, "PUT", "/away", `{"away": true}`).is(403)
		}
		hub.remote(hub.adminToken("home")).refused("mess_status", args{"ref": ref})
		hub.rest(ana, "POST", "/messages", raw).is(403, "takes no MESS message")
		hub.rest(ana, "GET", "/export/"+ref, "").is(403)
		d.failsWith("aren't one of the people", "reply", ref, "yes")

		// A file with the prompt's ref, made from that of a request which is done.
		other := hub.rest(d.daemon().AgentToken, "POST", "/requests", `{"intent": "Water the plants"}`).is(201).field("ref")
		d.succeeds("done", other, "--as", "ana")
		forged := strings.ReplaceAll(hub.rest(ana, "GET", "/archive?format=file&ref="+other, "").is(200).body, other, ref)
		contains(t, hub.rest(d.daemon().OwnerToken, "POST", "/archive?name=forged.messe-af.yaml", forged).body, "no file can make or answer")

		hub.rest(ana, "GET", "/threads?set=open", "").is(200, secretCommand)
		hub.rest(ana, "POST", "/threads/"+ref+"/actions", yes).is(200)
		if got := <-h.decision; got.Outcome != prompts.Allowed || got.By.ID != "ana" {
			t.Fatalf("the hook got %+v", got)
		}
		omits(t, hub.rest(d.daemon().AgentToken, "POST", "/wait", `{"timeout_seconds": 0}`, "Mess-Name", "coder").is(200).body, ref)

		var files string
		d.eventually("the request is mirrored and sent to the webhook", func() bool {
			files = ""
			_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
				text, _ := os.ReadFile(path) // A folder has none, and a file may just have moved.
				files += string(text)
				return nil
			})
			return strings.Contains(files, "Water the plants") && strings.Contains(fmt.Sprint(events), "Water the plants")
		})
		omits(t, files+fmt.Sprint(events), ref, "hunter2")
		omits(t, d.succeeds("journal", "--json")+hub.server.stderr.String(), "hunter2")
	})
}

func TestAwayAndBackSayWhenAPromptGoesOut(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		d := r.desk(promptsAtDesk)
		hidden, patient := permission("Hidden at the desk"), permission("Shown at the desk")
		hidden.OnlyAway, patient.AfterSeconds = true, 3000
		waiting := d.hook(patient)
		d.hook(hidden).gets(prompts.Undecided, "")
		d.chat.Post(d.ben, d.chat.DirectChannel(d.ben), "away")
		d.toldPrivately(d.ben, "aren't one of the people")
		if cards := d.chat.Messages(d.chat.Channel()); len(cards) > 0 {
			t.Fatalf("a card went out while the user was at the desk: %+v", cards)
		}

		d.chat.Post(d.ana, d.chat.DirectChannel(d.ana), "Away.")
		d.toldPrivately(d.ana, "You're away")
		card := d.card(patient.Title)
		h := d.hook(hidden)
		d.card(hidden.Title)
		d.must(d.chat.Command(d.ctx, d.ana, d.chat.Channel(), "/mess back"))
		d.toldPrivately(d.ana, "Welcome back")
		h.gets(prompts.Undecided, "")
		d.card(hidden.Title, "Withdrawn")

		d.click(card, "Allow")
		waiting.gets(prompts.Allowed, "")
		patient.Title, patient.AfterSeconds = "Left unanswered", 1
		d.hook(patient)
		d.card(patient.Title)
	})
}

func TestAPromptLastsAsLongAsItsHook(t *testing.T) {
	t.Parallel()
	d := discordRoom(t).desk(promptsAtDesk)
	late := permission("Timed out")
	late.Key, late.Timeout = "late", 100*time.Millisecond
	d.hook(late).gets(prompts.Undecided, "")

	killed, lost, kept := d.hook(permission("Killed")), d.hook(permission("Lost")), d.hook(permission("Kept"))
	card := d.card("Killed")
	killed.die()
	d.card("Killed", "Withdrawn")
	d.click(card, "Allow")
	d.toldPrivately(d.ana, "already closed")

	d.card(lost.Title)
	card = d.card(kept.Title)
	d.succeeds("away")
	d.crash()
	<-d.hub.server.exited
	d.serve()
	kept = d.hook(kept.Prompt)
	d.card(lost.Title, "Withdrawn")
	d.clickAfterRestart(card, "Allow")
	kept.gets(prompts.Allowed, "")
	if standing, err := ops.PromptStatus.Call(d.ctx, d.owner(), struct{}{}); err != nil || !standing.Away {
		t.Errorf("after a restart the user is %+v (%v)", standing, err)
	}
}

func TestLinkingAnAccountMakesItAnswerPrompts(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		// Until then, a prompt is for an admin alone.
		contains(t, r.succeeds("away"), "only in the inbox")
		h := r.hook(permission("Before"))
		r.succeeds("reply", h.ref(), "yes")
		h.gets(prompts.Allowed, "")

		link := r.start("link")
		link.says("Send this code")
		code, ben := regexp.MustCompile(`[A-Z2-7]{4}-[A-Z2-7]{4}`).FindString(link.stderr.String()), r.chat.AddPerson("Ben")
		direct := r.chat.DirectChannel(r.ana)
		r.chat.Post(ben, r.chat.DirectChannel(ben), "AAAA-AAAA")
		r.chat.Post(r.ana, direct, strings.ToLower(strings.Replace(code, "-", " ", 1)))
		r.cardIn(direct, "that's you")
		r.chat.Post(ben, r.chat.DirectChannel(ben), code)
		contains(t, link.wait().is(t, 0).stderr, "Ana now answers prompts")

		// The owner and the account are now one person.
		h = r.hook(permission("In chat"))
		r.clickAfterRestart(r.cardIn(direct, "In chat"), "Allow")
		h.gets(prompts.Allowed, "")
		h = r.hook(permission("By command"))
		r.succeeds("decline", h.ref(), "Not now")
		h.gets(prompts.Denied, "Not now")
		omits(t, fmt.Sprint(r.chat.Messages(r.chat.Channel()), r.chat.Messages(r.chat.DirectChannel(ben))), "hunter2", "that's you")

		r.agent().ask("Do requests still reach the channel?")
		r.card("still reach the channel")
	})
}
