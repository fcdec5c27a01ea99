package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/slacksim"
)

func TestAllThatASlackMessageHoldsReachesTheAgent(t *testing.T) {
	t.Parallel()
	r := slackRoom(t)
	chat, agent := r.chat.(*slacksim.Server), r.agent()
	ben, elsewhere := chat.AddPerson("Ben"), chat.AddChannel("elsewhere")
	notes := sim.File{Name: "notes.txt", Type: "text/plain", Data: []byte("12 bolts")}
	clip := sim.File{Name: "clip.m4a", Data: []byte("hum")}
	speech := strings.Repeat("shelf after shelf ", 10) + "and finally washers"

	with := func(text, members string) func(sim.Message) {
		return func(card sim.Message) { chat.ReplyWith(r.ana, card, text, members) }
	}
	share := func(upload slacksim.Upload) func(sim.Message) {
		return func(card sim.Message) { chat.Share(r.ana, card, "Here", upload) }
	}
	forward := func(comment, text string, files ...sim.File) func(sim.Message) {
		return func(card sim.Message) { chat.Forward(r.ana, card, comment, chat.Post(ben, elsewhere, text, files...)) }
	}
	const (
		table = `{"type":"table","rows":[
			[{"type":"raw_text","text":"bolts & nuts"},{"type":"raw_number","value":12}],
			[{"type":"rich_text","elements":[{"type":"rich_text_section","elements":[{"type":"text","text":"a|b"}]}]},null,{"type":"raw_text","text":"0"}]]}`
		viaApp = `"bot_id":"B0APP","bot_profile":{"name":"Notes"},`
	)

	for i, c := range []struct {
		name   string
		send   func(card sim.Message)
		status string
		want   []string
		// unreadable is named to both sides, and completes nothing.
		unreadable string
	}{
		{name: "a pasted table", send: with("Stock:", `{"attachments":[{"fallback":"[no preview available]","blocks":[`+table+`]}]}`),
			status: "completed", want: []string{"Stock:", "bolts & nuts | 12", `\|b |  | 0`}},
		{name: "a table alone", send: with("", `{"blocks":[`+table+`]}`), status: "completed", want: []string{"bolts & nuts | 12"}},
		{name: "a forward", send: forward("See this", "We have twelve", notes),
			status: "completed", want: []string{"See this", "We have twelve", "Ben", "notes.txt"}},
		{name: "a forwarded command", send: forward("", "!decline not me"), status: "claimed", want: []string{"!decline not me", "Ben"}},
		{name: "a forwarded table", status: "completed", want: []string{"bolts & nuts | 12", "Ben"},
			send: with("His count", `{"attachments":[{"is_share":true,"author_id":"`+ben.ID+`","message_blocks":[{"message":{"blocks":[`+table+`]}}]}]}`)},
		{name: "a quoted command", send: with("> !decline not me", `{}`), status: "claimed", want: []string{"!decline not me"}},
		{name: "a command after a mention", send: with(chat.BotMention()+" !decline away today", `{}`), status: "declined", want: []string{"away today"}},
		{name: "a /me message", send: with("counted twelve", `{"subtype":"me_message"}`), status: "completed", want: []string{"counted twelve"}},
		{name: "a reply sent to the channel too", send: func(card sim.Message) { chat.Broadcast(r.ana, card, "a dozen") }, status: "completed", want: []string{"a dozen"}},
		{name: "rich text through an app", status: "completed", want: []string{"1. bolts", "2. ~nuts~ ✅", "```qty = 12```", "so Ben says", "Sent with Notes"},
			send: with("New note", `{`+viaApp+`"blocks":[{"type":"rich_text","elements":[
				{"type":"rich_text_list","style":"ordered","elements":[
					{"type":"rich_text_section","elements":[{"type":"text","text":"bolts"}]},
					{"type":"rich_text_section","elements":[{"type":"text","text":"nuts","style":{"strike":true}},{"type":"text","text":" "},{"type":"emoji","name":"white_check_mark"}]}]},
				{"type":"rich_text_preformatted","elements":[{"type":"text","text":"qty = 12"}]},
				{"type":"rich_text_quote","elements":[{"type":"text","text":"so Ben says"}]}]},
				{"type":"context","elements":[{"type":"mrkdwn","text":"Sent with Notes"}]}]}`)},
		{name: "a GIF", send: with("shrug", `{`+viaApp+`"blocks":[{"type":"image","image_url":"https://example.org/shrug.gif","alt_text":"a cat"}]}`),
			status: "completed", want: []string{"a cat", "https://example.org/shrug.gif"}},
		{name: "an app's box", send: with("Counted", `{"attachments":[{"title":"Shelf 3","fields":[{"title":"Bolts","value":"12"}]}]}`),
			status: "completed", want: []string{"Shelf 3", "Bolts: 12"}},
		{name: "a link's preview", send: with("https://example.org/s", `{"attachments":[{"from_url":"https://example.org/s","title":"Stock list","text":"All shelves"}]}`),
			status: "completed", want: []string{"Stock list", "All shelves"}},
		{name: "a file's title and alternative text", send: share(slacksim.Upload{File: notes, Title: "Monday's count", AltText: "a short list"}),
			status: "completed", want: []string{"notes.txt", "s count", "a short list"}},
		{name: "a file from another organisation", send: share(slacksim.Upload{File: notes, Stub: true}), status: "completed", want: []string{"notes.txt"}},
		{name: "a file kept elsewhere", send: share(slacksim.Upload{File: notes, External: true}), status: "completed", want: []string{"notes.txt", "http://127.0.0.1"}},
		{name: "a short clip", send: share(slacksim.Upload{File: clip, Voice: true, Transcript: "twelve bolts"}), status: "completed", want: []string{"clip.m4a", "twelve bolts"}},
		{name: "a long clip", send: share(slacksim.Upload{File: clip, Voice: true, Transcript: speech}), status: "completed", want: []string{"finally washers"}},

		{name: "a canvas", send: with("Here", `{"files":[{"id":"F1","filetype":"quip","title":"Count"}]}`), unreadable: "a canvas (Count)"},
		{name: "a list", send: with("Here", `{"files":[{"id":"F2","filetype":"list"}]}`), unreadable: "a list"},
		{name: "a list's item", send: with("Here", `{"attachments":[{"list_record":{"record":{}}}]}`), unreadable: "an item of a list"},
		{name: "a hidden file", send: with("Here", `{"files":[{"id":"F3","mode":"hidden_by_limit"}]}`), unreadable: "a file that Slack hides"},
		{name: "a deleted file", send: with("Here", `{"files":[{"id":"F4","mode":"tombstone"}]}`), unreadable: "a deleted file"},
		{name: "a huddle", send: with("", `{"subtype":"huddle_thread"}`), unreadable: "a huddle"},
		{name: "an empty forward", send: with("Here", `{"attachments":[{"is_share":true}]}`), unreadable: "a forwarded message"},
		{name: "something new", send: func(card sim.Message) { chat.ReplyWithUnknownBlocks(r.ana, card, "Here") }, unreadable: "only Slack can show"},
	} {
		ref := agent.call("mess_request", args{"intent": fmt.Sprint("Count shelf ", i), "response_hints": []string{"text"}}).field("ref")
		card := r.card(ref)
		r.await("the bot is connected", chat.Connected)
		c.send(card)
		if c.unreadable != "" {
			c.want = []string{c.unreadable}
			r.await("Ana is told of "+c.name, func() bool {
				return slices.ContainsFunc(chat.Private(r.ana), func(m sim.Message) bool { return m.Root == card.ID && strings.Contains(m.Text, c.unreadable) })
			})
		}
		r.await("the reply to "+c.name+" gets a reaction", func() bool { return len(chat.Thread(card)) > 0 && len(chat.Thread(card)[0].Reactions) > 0 })
		got := agent.call("mess_status", args{"ref": ref})
		if slices.ContainsFunc(c.want, func(text string) bool { return !strings.Contains(got.text, text) }) {
			t.Errorf("%s should show as %q:\n%s", c.name, c.want, got.text)
		}
		if status := got.field("status"); status != c.status && (c.status != "" || status == "completed") {
			t.Errorf("%s left the request %s:\n%s", c.name, status, got.text)
		}
	}
}

func TestASlackTranscriptThatComesLateFollowsItsClip(t *testing.T) {
	t.Parallel()
	r := slackRoom(t)
	chat, agent := r.chat.(*slacksim.Server), r.agent()
	ref := agent.call("mess_request", args{"intent": "Count the bolts", "response_hints": []string{"audio"}}).field("ref")
	card := r.card(ref)
	r.await("the bot is connected", chat.Connected)
	clip := slacksim.Upload{File: sim.File{Name: "clip.m4a", Data: []byte("hum")}, Voice: true, Transcript: "thirteen bolts", Late: true}
	chat.Transcribe(chat.Share(r.ana, card, "", clip))
	r.eventually("the agent has the transcript", func() bool {
		return strings.Contains(agent.call("mess_status", args{"ref": ref}).text, clip.Transcript)
	})
}

func TestASlackReminderForTheChannelNotifiesIt(t *testing.T) {
	t.Parallel()
	r := slackRoom(t)
	r.world = r.bare
	r.configure(r.sharedBot() + fmt.Sprintf(`
tenants:
  home:
    remind_after: [1s]
    channels:
      chores: {connection: bot, id: %q, mention: {normal: [here]}}
`, r.chat.Channel()))
	agent := r.agent()
	ref := agent.ask("Feed the cat")
	card := r.card(ref)

	reminder := r.card("still waiting", strings.Replace(card.ID, ".", "", 1))
	if !slices.Equal(reminder.Pings, []string{"everyone"}) {
		t.Errorf("the reminder pinged %v", reminder.Pings)
	}
	r.goOffline()
	r.chat.Reply(r.ana, reminder, "On my way")
	r.chat.Reply(r.ana, card, "Which bowl is hers")
	r.awaitStatus(agent, ref, "On my way")
	r.awaitStatus(agent, ref, "Which bowl")

	r.await("the bot is connected", r.chat.Connected)
	r.chat.Reply(r.ana, reminder, "!done fed")
	r.finalCard(ref)
	agent.call("mess_status", args{"ref": ref}).has("status: completed", "fed")
}
