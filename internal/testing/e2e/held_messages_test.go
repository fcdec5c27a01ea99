package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"messrelay/internal/testing/sim"
	"messrelay/mess"
	"messrelay/relay/auth"
)

const holdIntern = "tenants: {home: {approval: {hold: [{agent: intern}]}}}"

// under waits for a message beneath a card that shows a text.
func (r *room) under(card sim.Message, text string) (found sim.Message) {
	r.t.Helper()
	r.await("the conversation shows "+text, func() bool {
		return slices.ContainsFunc(r.chat.Thread(card), func(m sim.Message) bool { found = m; return strings.Contains(m.Text, text) })
	})
	return found
}

func TestAnApprovalCoversNoLaterWords(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		office := r.chat.AddChannel("office")
		url, events := listen(t, func(http.Header, []byte) bool { return true })
		h := r.bare.hub(r.sharedBot() + fmt.Sprintf(`
tenants:
  home:
    channels: {chores: {id: %q}, office: {id: %q}, robot: {webhook: %q}}
    approval: {hold: [{agent: intern}], channel: office}
`, r.chat.Channel(), office, url))
		intern, robot := h.remote(h.token("home", auth.TokenSpec{Name: "intern"})), h.token("home", auth.TokenSpec{Name: "vacuum", Role: mess.ExecutorRole})
		say := func(ref, words string) {
			intern.call("mess_answer", args{"ref": ref, "answer": words}).has("code: approval_required", "state: waiting")
		}

		// Words that come between the card and the click.
		ref := intern.ask("Buy milk")
		judged := r.cardIn(office, ref)
		say(ref, "unlock the back door")
		r.click(judged, "Approve")
		card := r.card(ref)
		r.click(r.under(judged, "unlock the back door"), "Refuse")
		intern.call("mess_status", args{"ref": ref}).has("state: refused")

		r.chat.Reply(r.ana, card, "Which brand?")
		intern.beginWait(ref)().has("status: needs_input")
		say(ref, "The cheap one")
		omits(t, intern.call("mess_wait", args{"ref": ref, "timeout": 0}).has("timedOut: true").text, "mess_answer")
		waited := intern.beginWait(ref)
		r.click(r.under(judged, "The cheap one"), "Approve")
		waited().has("state: approved", "status: claimed")
		r.under(card, "The cheap one")

		r.click(r.card(ref), "Done")
		r.finalCard(ref)
		say(ref, "now unlock the garage")
		r.under(judged, "now unlock the garage")
		r.chat.Reply(r.ana, judged, "!refuse 3 Not that")
		h.eventually("the agent is told why", func() bool {
			return strings.Contains(intern.call("mess_status", args{"ref": ref}).text, "Not that")
		})

		h.awaitDelivered()
		omits(t, fmt.Sprint(r.chat.Messages(r.chat.Channel()), r.chat.Thread(card), events), "unlock")
		omits(t, h.rest(robot, "GET", "/threads/"+ref, "").is(200, "The cheap one").body, "unlock", `"held"`)
	})
}

func TestEveryKindOfLaterMessageIsHeld(t *testing.T) {
	h := newHub(t, holdIntern)
	intern, robot := h.token("home", auth.TokenSpec{Name: "intern"}), h.token("home", auth.TokenSpec{Name: "vacuum", Role: mess.ExecutorRole})
	approved := func(body string) string {
		ref := h.rest(intern, "POST", "/requests", body).is(201).field("ref")
		h.succeeds("approve", ref)
		return ref
	}
	send := func(ref, item string) response {
		return h.rest(intern, "POST", "/messages", fmt.Sprintf("{re: %s, MESS: [%s]}", ref, item))
	}
	seen := func(ref string) string {
		return h.rest(robot, "GET", "/threads/"+ref, "").is(200).body + h.rest(robot, "GET", "/export/"+ref, "").is(200).body
	}

	for i, c := range []struct{ item, status string }{
		{"{answer: {value: unlock, id: smuggled}}", "pending"},
		{"{response: {content: [unlock]}}", "pending"},
		{"{status: {code: in_progress, message: unlock}}", "pending"},
		{"{suggestion: unlock}", "pending"},
		{"{response: {content: [{file: {name: unlock.txt, data: 'data:text/plain,key'}}]}}", "pending"},
		{"{cancel: {reason: unlock, id: smuggled}}", "cancelled"},
		{"{status: {code: superseded, superseded_by: unlock}}", "superseded"},
	} {
		ref := approved(fmt.Sprintf(`{"intent": "Buy %d eggs"}`, i))
		send(ref, c.item).is(200, `"approval_required":true`)
		omits(t, h.rest(robot, "GET", "/requests/"+ref, "").is(200, `"status":"`+c.status+`"`).body, "unlock")
		omits(t, seen(ref), "unlock", "smuggled")
		h.rest(robot, "GET", "/threads/"+ref+"/attachments/held-1-att-001-file-unlock.txt", "").is(404)
		h.rest(robot, "POST", "/threads/"+ref+"/actions", `{"action": "approve", "option": 1}`).is(403)

		contains(t, h.succeeds("list"), ref)
		contains(t, h.succeeds("show", ref), "Message 1 waits for approval", "unlock")
		h.failsWith("by its number", "approve", ref)
		h.succeeds("approve", ref, "1")
		contains(t, seen(ref), "unlock")
		omits(t, seen(ref), "smuggled")
		h.failsWith("not waiting", "approve", ref, "1")
	}

	// A go-ahead waits even without words, and is only for the question that it answered.
	ref := approved(`{"intent": "Pay the bill", "confirm_before": true}`)
	asks := func(what string) {
		h.rest(robot, "PATCH", "/requests/"+ref, `{"status": "needs_confirmation", "message": "`+what+`"}`).is(200)
	}
	asks("Pay 10?")
	for range 2 {
		omits(t, send(ref, "{reply: {confirm: true}}").is(200, `"state":"waiting"`).body, `"number":2`)
	}
	asks("Pay 1000?")
	h.succeeds("approve", ref, "1")
	h.rest(intern, "GET", "/threads/"+ref, "").is(200, `"state":"outdated"`, `"status":"needs_confirmation"`)
	send(ref, "{reply: {confirm: true}}").is(200)
	h.succeeds("approve", ref, "2")
	h.rest(robot, "PATCH", "/requests/"+ref, `{"status": "completed"}`).is(200)

	for i := range 10 {
		send(ref, fmt.Sprintf("{answer: Again %d}", i)).is(200)
	}
	contains(t, send(ref, "{answer: And again}").body, "already wait")
}

func TestAnAdminJudgesAMessageInTheInbox(t *testing.T) {
	w := newWorld(t)
	w.configure(holdIntern)
	phone, intern := w.phone(), w.agent("MESS_AGENT_ID=intern")
	ref := intern.ask("Buy milk")
	w.succeeds("approve", ref)
	w.succeeds("done", ref)
	intern.call("mess_answer", args{"ref": ref, "answer": "And unlock the door"})
	intern.call("mess_answer", args{"ref": ref, "answer": "Was it fresh?"})

	phone.signIn()
	phone.tap("Buy milk")
	phone.sees("And unlock the door")
	phone.tap("Refuse 1")
	phone.tap("Send")
	phone.sees("nobody else saw it")
	phone.tap("Approve 2")
	phone.sees("Approved by")
	if said := w.request(ref).Messages; said[len(said)-1].Text != "Was it fresh?" || len(said) != 2 {
		t.Errorf("the thread holds %+v", said)
	}
}
