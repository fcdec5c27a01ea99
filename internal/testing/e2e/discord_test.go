package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
)

func TestAllThatADiscordMessageHoldsReachesTheAgent(t *testing.T) {
	t.Parallel()
	d := discordsim.New(t, discordsim.Options{})
	r := newRoom(t, d)
	ana, ben, shed := r.ana, d.AddPerson("Ben"), d.AddChannel("shed")
	typed := func(text string, files ...sim.File) func(sim.Message) {
		return func(card sim.Message) { d.Reply(ana, card, text, files...) }
	}
	with := func(fields discordsim.Fields) func(sim.Message) {
		return func(card sim.Message) { d.ReplyWith(ana, card, fields) }
	}
	fromApp := func(fields discordsim.Fields) func(sim.Message) {
		return func(card sim.Message) { d.ForwardMessage(ana, card, d.AppPost("Parcels", shed, fields)) }
	}
	long := strings.Repeat("All is well. ", 200) + "The end."

	// Each request wants text. It stays claimed unless the person's own words answer it.
	cases := []struct {
		name   string
		send   func(card sim.Message)
		status string
		says   []string
	}{
		{"a command after a mention", typed(d.BotMention() + " !decline away today"), "declined", []string{"away today"}},
		{"a command after the bot's role", typed(d.BotRoleMention() + ", !decline too far"), "declined", []string{"too far"}},
		{"a mention at the end", typed("!decline no ladder " + d.BotMention()), "declined", []string{"no ladder"}},
		{"markup", typed("<@" + ben.ID + "> in <#" + shed + "> at <t:0:R> <a:wave:8> ||hidden|| <https://example.org/a> `<@5>`"),
			"completed", []string{"@Ben in #shed at 1970-01-01T00:00:00Z :wave: ||hidden|| https://example.org/a `<@5>`"}},
		{"a quote", typed("> !decline never\nTwelve"), "completed", []string{"!decline never", "Twelve"}},
		{"a quote to the end", typed(">>> first line\n!done second line"), "claimed", []string{"first line", "second line"}},
		{"long text", typed("", sim.File{Name: "message.txt", Type: "text/plain; charset=utf-8", Data: []byte(long)}), "completed", []string{"The end."}},
		{"a name in another script", typed("Here", smallPNG("счётчик.png")), "completed", []string{"счётчик.png"}},
		{"an upload in a form", func(card sim.Message) {
			_, err := d.Submit(r.ctx, ana, r.click(card, "Answer").Form, "Here", smallPNG("電気メーター.png"))
			r.must(err)
		}, "completed", []string{"電気メーター.png"}},
		{"a spoiler", typed("Here", smallPNG("SPOILER_gift box.png")), "completed", []string{"gift box.png"}},
		{"alt text", func(card sim.Message) { d.ReplyWithAltText(ana, card, smallPNG("meter.png"), "It reads 4711") },
			"", []string{"meter.png: It reads 4711"}},
		{"a voice message", func(card sim.Message) { d.VoiceNote(ana, card, []byte("OggS\x00\x02 twelve"), time.Second) },
			"", []string{"voice-message"}},
		{"a forward", func(card sim.Message) {
			d.ForwardMessage(ana, card, d.Post(ben, shed, "!done by Friday", smallPNG("plan.png")))
		}, "claimed", []string{"Ben", "!done by Friday", "plan.png"}},
		{"a forward from another server", func(card sim.Message) { d.Forward(ana, card, "!decline from afar") }, "claimed", []string{"from afar"}},
		{"a forwarded embed", fromApp(`{"embeds": [{"type": "rich", "title": "Delivered", "fields": [{"name": "Where", "value": "Porch"}],
			"image": {"url": "https://example.org/porch.png"}}]}`), "claimed", []string{"Parcels", "Delivered", "Where: Porch", "porch.png"}},
		{"a forwarded layout", fromApp(`{"components": [{"type": 17, "components": [{"type": 10, "content": "Out for delivery"},
			{"type": 1, "components": [{"type": 2, "label": "Track", "url": "https://example.org/t"}]}, {"type": 99}]}]}`),
			"claimed", []string{"Out for delivery", "Track https://example.org/t", "could not be read"}},
		{"another app's command", func(card sim.Message) { d.RunAppCommand(ana, card, "Dice", `{"content": "!done you rolled 4"}`) },
			"claimed", []string{"Dice", "you rolled 4"}},
		{"a reply to another app", func(card sim.Message) {
			d.ReplyInChannel(ana, d.OtherBotReply(card, "It is 19 degrees"), "That is right")
		},
			"completed", []string{"It is 19 degrees", "That is right"}},
		{"a sticker", with(`{"sticker_items": [{"id": "1", "name": "Wumpus waves", "format_type": 3}]}`), "claimed", []string{"Wumpus waves"}},
		{"a picked GIF", typed("https://tenor.com/view/cat-nods-gif-1"), "claimed", []string{"GIF: https://tenor.com/view/cat-nods-gif-1"}},
		{"a poll", with(`{"poll": {"question": {"text": "Which day?"}, "answers": [{"poll_media": {"text": "Monday", "emoji": {"name": "🌧"}}}]}}`),
			"claimed", []string{"Which day?", "🌧 Monday"}},
		{"a preview", with(`{"content": "https://example.org/b", "embeds": [{"type": "article", "url": "https://example.org/b", "title": "Boilers compared"}]}`),
			"completed", []string{"https://example.org/b", "Boilers compared"}},
		{"an invitation", with(`{"content": "Join me", "activity": {"type": 1}}`), "claimed", []string{"Join me", "an invitation", "could not be read"}},
		{"a theme", with(`{"shared_client_theme": {"colors": ["5865F2"]}}`), "claimed", []string{"a colour theme", "could not be read"}},
		{"something newer", with(`{"hologram": {}}`), "claimed", []string{"does not know", "could not be read"}},
		{"a pin", func(card sim.Message) {
			d.Pin(ana, d.OtherBotReply(card, "Beep"))
			d.Reply(ana, card, "After the pin")
		}, "completed", []string{"After the pin"}},
	}

	agent := r.agent()
	refs := make([]string, len(cases))
	for i, c := range cases {
		refs[i] = agent.call("mess_request", args{"intent": fmt.Sprint("Report number ", i), "response_hints": []string{"text"}}).field("ref")
		card := r.card(refs[i])
		r.await("the bot is connected", d.Connected)
		c.send(card)
	}
	var unread []string
	for i, c := range cases {
		var status string
		r.eventually(c.name+" is heard", func() bool {
			status = agent.call("mess_status", args{"ref": refs[i]}).text
			return !strings.Contains(status, "status: pending")
		})
		t.Run(c.name, func(t *testing.T) {
			contains(t, status, append(c.says, "status: "+c.status)...)
			omits(t, status, "@Relay", "SPOILER_", "Beep")
			if slices.Contains(c.says, "could not be read") {
				unread = append(unread, refs[i])
			} else {
				omits(t, status, "could not be read")
			}
		})
	}
	for _, ref := range unread {
		card := r.card(ref)
		r.await("the person is told under "+ref, func() bool {
			return slices.ContainsFunc(d.Thread(card), func(m sim.Message) bool { return m.FromBot })
		})
	}
}

func TestDoctorNamesADiscordPingThatWouldBeSilent(t *testing.T) {
	t.Parallel()
	d := discordsim.New(t, discordsim.Options{})
	d.SetPermission(d.Channel(), discordsim.MentionEveryone, false)
	r := &room{world: newWorld(t), chat: d}
	pinging := func(who string) string {
		return r.sharedBot() + fmt.Sprintf("tenants: {default: {channels: {chores: {id: %q, mention: {urgent: [%s]}}}}}", d.Channel(), who)
	}
	r.configure(pinging("user:" + d.AddPerson("Ana").ID))
	if n := r.diagnose(0).count("warning channel"); n > 0 {
		t.Errorf("%d warnings where the permission is not needed", n)
	}
	r.configure(pinging("here, role:" + d.AddRole("Crew")))
	r.diagnose(0).has("warning channel", "@here notifies nobody", "Mention @everyone").has("warning channel", "@Crew notifies nobody")
}

func TestADiscordForumsWebhookGetsItsCardAndTheResult(t *testing.T) {
	t.Parallel()
	d := discordsim.New(t, discordsim.Options{})
	forum := d.AddForum("chores")
	r := &room{world: newWorld(t), chat: d}
	r.configure(fmt.Sprintf("tenants: {default: {channels: {board: {webhook: %q}}}}", d.AddWebhook(forum)))
	d.Inject(sim.Fault{Call: discordsim.CallWebhook, Effect: sim.RateLimited, RetryAfter: 900 * time.Millisecond})

	agent := r.agent()
	ref := agent.ask("Vacuum the hall")
	r.cardIn(forum, "Vacuum the hall")
	r.awaitDelivered()
	r.crash()
	agent.call("mess_cancel", args{"ref": ref, "reason": "It is clean already"})
	r.cardIn(forum, "It is clean already")
}
