package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"messrelay/internal/testing/sim"
	"messrelay/relay/auth"
	"messrelay/relay/requests"
	"messrelay/store"
)

// manyRequests is one message with several requests, named by a word and a number.
func manyRequests(word string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "- request: {intent: %s %d}\n", word, i)
	}
	return text.String()
}

// stallPosts lets one more card through, and holds back the rest until the result is called.
func (r *room) stallPosts() (resume func()) {
	until := make(chan struct{})
	r.chat.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.Stall, Until: until})
	return func() { close(until) }
}

func TestAgentsTakeTurnsInAChannel(t *testing.T) {
	t.Parallel()
	r := discordRoom(t)
	loop, other := r.agent("MESS_AGENT_ID=loop"), r.agent("MESS_AGENT_ID=other")
	resume := r.stallPosts()
	loop.call("mess", args{"message": manyRequests("Again", 30)})
	r.card("Again 0")
	other.call("mess", args{"message": manyRequests("Modest", 2)})
	loop.call("mess_request", args{"intent": "Fire", "priority": "urgent"})
	resume()

	r.card("Modest 1")
	for i, want := range []string{"Again 0", "Fire", "Again 1", "Modest 0", "Again 2", "Modest 1"} {
		contains(t, r.chat.Messages(r.chat.Channel())[i].Text, want)
	}
}

func TestOneAgentCannotFillTheRelay(t *testing.T) {
	t.Parallel()
	r := discordRoom(t)
	r.chat.SetBotAccess(r.chat.Channel(), false)
	h := r.bare.hub(r.sharedBot() + fmt.Sprintf(`
tenants:
  home:
    channels: {chores: {id: %q}}
    limits: {open_per_agent: 10, writes_per_minute: 12}
`, r.chat.Channel()))
	loop := h.agent("MESS_AGENT_ID=loop", "MESS_TOOLSETS="+everyToolset)

	note := loop.call("send", args{"message": "Looped note"}).field("ref")
	var asked []func() result
	for i := range 20 {
		asked = append(asked, loop.begin("mess_request", args{"intent": fmt.Sprint("Looped ", i)}))
	}
	if refused := slices.DeleteFunc(asked, func(await func() result) bool { return !await().isError }); len(refused) != 11 {
		t.Fatalf("%d of 20 requests were refused, want 11", len(refused))
	}
	contains(t, loop.refused("send", args{"message": "Looped again"}), "code: limit", "open_per_agent", "mess_cancel")
	loop.call("mess_cancel", args{"ref": note}).has("status: cancelled")
	contains(t, loop.refused("mess", args{"message": manyRequests("Looped", 12)}), "has 9 open")
	loop.call("send", args{"message": "Looped again"})

	// A batch costs a token one write for each request.
	guest := h.token("home", auth.TokenSpec{Name: "guest"})
	contains(t, h.rest(guest, "POST", "/messages", manyRequests("Looped", 13)).body, "split it")
	h.rest(guest, "POST", "/cancel", `{"agent": "loop"}`).is(403)
	h.rest(guest, "POST", "/messages", manyRequests("Looped", 6)).is(200)
	h.rest(guest, "POST", "/messages", manyRequests("Looped too", 12)).is(429)

	wanted := h.agent("MESS_AGENT_ID=other").ask("Feed the cat")
	h.failsWith("go together", "cancel", "--all")
	contains(t, h.succeeds("cancel", "--agent", "loop", "--all", "It looped"), "Requests: 9. Notes: 1.")
	contains(t, h.succeeds("cancel", "--agent", "guest", "--all"), "Requests: 6.")
	loop.call("mess_answer", args{"ref": "last", "answer": "Looped afterwards"})

	r.chat.SetBotAccess(r.chat.Channel(), true)
	r.card(wanted)
	r.card(loop.ask("A sensible one"))
	h.eventually("the queue is empty", func() bool { return len(h.threads(requests.Query{Set: store.Undelivered, Notes: true})) == 0 })
	if cards := r.chat.Messages(r.chat.Channel()); len(cards) != 2 {
		t.Errorf("the channel has %d cards, want 2: %+v", len(cards), cards)
	}

	posted := loop.call("send", args{"message": "Done"}).field("ref")
	h.eventually("the note is out", func() bool { return len(h.threads(requests.Query{Set: store.Undelivered, Notes: true})) == 0 })
	contains(t, loop.refused("mess_cancel", args{"ref": posted}), "has gone out")
}

func TestPostsInABridgedRoomCountAgainstTheirSender(t *testing.T) {
	t.Parallel()
	r := discordRoom(t)
	r.chat.SetBotAccess(r.chat.Channel(), false)
	h := r.bare.hub(r.sharedBot() + fmt.Sprintf("tenants: {home: {channels: {lounge: {id: %q, room: general}}, limits: {open_per_agent: 2}}}", r.chat.Channel()))
	loop := h.token("home", auth.TokenSpec{Name: "loop"})
	post := func(name string) response {
		h.rest(loop, "POST", "/mail/register", `{"name": "`+name+`"}`, "Mess-Connection", name).is(200)
		return h.rest(loop, "POST", "/mail/messages", `{"room": "general", "body": "From `+name+`"}`, "Mess-Connection", name)
	}
	post("first").is(200)
	post("second").is(200)
	contains(t, post("third").body, "open_per_agent")
	h.rest(loop, "POST", "/cancel", `{"agent": "loop"}`).is(200, `"notes":2`)

	r.chat.SetBotAccess(r.chat.Channel(), true)
	post("third").is(200)
	r.card("From third")
	omits(t, fmt.Sprint(r.chat.Messages(r.chat.Channel())), "From first", "From second")
}
