package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/telegramsim"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/prompts"
)

func telegramRoom(t *testing.T) *room {
	t.Parallel()
	server := telegramsim.New(t, telegramsim.Options{})
	r := newRoom(t, server)
	t.Cleanup(func() {
		_, key, _ := strings.Cut(server.Token(), ":")
		omits(t, r.log(), key)
	})
	return r
}

func (r *room) telegram() *telegramsim.Server { return r.chat.(*telegramsim.Server) }

// These need what Telegram lacks: dialogs, the names of photos, or word of a deletion.
var notOnTelegram = []string{
	"Done asks for the photo that is missing", "answer in a form with text and files", "a photo without a caption completes, and a late one is passed on",
	"a HEIC file named .png never reaches the model", "a sign-in page is not stored as the file", "a follow-up on a finished request",
	"a deleted card is posted again",
}

// They share a daemon, to save time.
func TestConversationsOnTelegram(t *testing.T) {
	r := telegramRoom(t)
	first := r.talk(chore)
	first.press(r.ana, "Done")
	for _, conversation := range conversations {
		if !slices.Contains(notOnTelegram, conversation.name) {
			t.Log(conversation.name)
			c := *first
			c.ref = c.agent.call("mess_request", conversation.request).field("ref")
			conversation.steps(&c)
			r.run("cancel", c.ref)
		}
	}
}

func TestTelegramCarriesPlacesVoicesAlbumsAndForms(t *testing.T) {
	r := telegramRoom(t)
	c := r.talk(asking("location"))
	r.telegram().ReplyWith(r.ana, c.shows(), "", telegramsim.Fields{"location": args{"latitude": 38.7, "longitude": -9.1}})
	c.is("completed", "38.7", "-9.1")

	c = c.again(asking("audio"))
	r.telegram().ReplyWith(r.ana, c.shows(), "", telegramsim.Fields{"voice": r.telegram().Store(voiceNote)})
	c.is("completed", "att-001-audio-voice")

	c = c.again(asking("image"))
	r.telegram().ReplyWith(r.ana, c.shows(), "", telegramsim.Fields{"video": args{"file_id": "large", "file_size": 21 << 20}})
	c.told(r.ana, "too big (the limit is 20 M")
	c.fill(r.ana, "Answer", "Both doors", smallPNG("a.png"), smallPNG("b.png"))
	c.is("completed", "Both doors", "att-001-image", "att-002-image")

	c = c.again(args{"intent": "Read the meter", "fields": []args{{"name": "reading", "type": "number"}, {"name": "leaking", "type": "boolean"}}})
	c.fill(r.ana, "Fill in", "Reading: 1042.5\nleaking: perhaps")
	c.told(r.ana, "leaking")
	c.say(r.ana, "leaking: no", finished)
	c.is("completed", "reading: 1042.5", "leaking: false")

	c = c.again(args{"intent": "Deploy?", "approvals": 2, "details": "```diff\n-a @bo_here\n+b\n```"})
	if card := c.shows(); !slices.Equal(card.Code, []string{"-a @bo_here\n+b"}) || len(card.Pings) > 0 {
		t.Errorf("the card has the code %q, and pinged %q", card.Code, card.Pings)
	}
	c.press(r.ana, "Approve")
	c.press(r.ana, "Approve")
	c.is("pending")
	c.press(c.bo, "Approve")
	c.is("completed", "Ana", "Bo")

	c = c.again(chore)
	c.press(r.ana, "Decline")
	offer := r.chat.Thread(c.shows())[0]
	_, err := r.chat.Click(r.ctx, r.ana, offer, "Decline")
	r.must(err)
	c.is("declined")

	c = c.again(args{"intent": "Open the safe", "details": strings.Repeat("Turn the dial. ", 300) + "hunter2"})
	card := c.shows()
	secrets := func() bool {
		return slices.ContainsFunc(r.chat.Thread(card), func(m sim.Message) bool { return strings.Contains(m.Text, "hunter2") || len(m.Files) > 0 })
	}
	r.await("the rest of the request", secrets)
	contains(t, r.run("erase", c.ref).is(t, 0).stdout, "too old to delete")
	r.await("it is taken back", func() bool { return !secrets() })
}

func TestAnUncertainCardIsRevealedByAClickOrAReply(t *testing.T) {
	r := telegramRoom(t)
	first := r.talk(chore)
	first.shows()
	for _, finish := range []func(*talk){
		func(c *talk) { c.press(r.ana, "Done") },
		func(c *talk) { c.say(r.ana, "done", finished) },
	} {
		r.chat.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.LostAnswer})
		c := first.again(chore)
		c.is("pending", "state: uncertain")
		finish(c)
		r.finalCard(c.ref)
		omits(t, c.is("completed").text, "uncertain")
	}

	// A card that was only waiting when the daemon died is known not to stand.
	r.chat.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.RateLimited, RetryAfter: time.Hour})
	waiting := first.again(chore)
	waiting.is("pending", "state: waiting")
	r.crash()
	r.card(first.agent.ask("Feed the cat"))
	waiting.shows()
	if cards := r.chat.Messages(r.chat.Channel()); len(cards) != 5 {
		t.Errorf("got %d cards, want 5", len(cards))
	}
}

func TestAnUncertainCardIsStillRemindedOfAndEscalated(t *testing.T) {
	r := telegramRoom(t)
	r.configure(fmt.Sprintf(`
connections: {bot: {type: telegram, token: %q, api_url: %q}}
tenants:
  default:
    channels: {chores: {id: %s}}
    executors: {ana: {telegram: %s}}
    routes: [{to: [chores], remind_after: [2s], escalate: [{after: 2s, to: [ana]}]}]
`, r.telegram().Token(), r.telegram().APIURL(), r.chat.Channel(), r.ana.ID))
	r.world = r.bare
	r.chat.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.LostRequest})
	c := r.talk(chore)
	c.shows()
	r.cardIn(r.ana.ID, c.ref)
	c.say(r.ana, "done", finished)
}

func TestATopicAndAGroupThatMovesKeepTheirCards(t *testing.T) {
	r := telegramRoom(t)
	topic, group := r.telegram().AddTopic(r.chat.Channel(), "Chores"), r.telegram().AddGroup("family")
	r.configure(fmt.Sprintf(`
connections: {bot: {type: telegram, token: %q, api_url: %q}}
tenants: {default: {channels: {topic: {id: %s}, family: {id: %s}}}}
`, r.telegram().Token(), r.telegram().APIURL(), topic, group))
	r.world = r.bare
	agent := r.agent()
	ref := agent.call("mess_request", wantsYesOrNo).field("ref")
	card := r.cardIn(topic, ref)
	r.cardIn(group, ref)
	r.awaitDelivered()
	r.await("the bot is connected", r.chat.Connected)
	moved := r.telegram().Migrate(r.ana, group)
	r.chat.React(r.ana, card, "👍")
	r.awaitStatus(agent, ref, "status: completed")

	ref = agent.ask("Feed the cat")
	r.chat.Reply(r.ana, r.cardIn(moved, ref), "done")
	r.awaitStatus(agent, ref, "status: completed")
	contains(t, r.run("doctor").stdout, "change its ID to "+moved)
}

func TestATelegramReplyThatWasSentInTimeCounts(t *testing.T) {
	r := telegramRoom(t)
	agent := r.agent()
	r.card(agent.ask("Water the plants"))
	r.await("the bot is connected", r.chat.Connected)
	r.telegram().SetStalled(true) // The connection goes on looking alive.
	ref := agent.call("mess", args{"message": "- request: {intent: Feed the cat, constraints: {timing: {expires: 3s}}}"}).field("ref")
	r.chat.Reply(r.ana, r.card(ref), "done")
	r.eventually("the deadline has come", func() bool { return strings.Contains(r.log(), "a timer waits") })
	r.telegram().SetStalled(false)
	r.awaitStatus(agent, ref, "status: completed")
}

func TestInitPairsTelegramWithOneTap(t *testing.T) {
	t.Parallel()
	clock := clockwork.NewFakeClock()
	r := newRoom(t, telegramsim.New(t, telegramsim.Options{Clock: clock}))
	r.world = r.bare.with("MESS_TELEGRAM_API_URL=" + r.telegram().APIURL())
	r.ana = r.telegram().AddStranger("Ana")
	s := r.atTerminal("init", "telegram")
	s.paste("Telegram bot token", "1:wrong")
	s.shows("@BotFather")
	s.paste("Telegram bot token", r.telegram().Token())
	s.shows("█")
	r.must(r.telegram().Open(r.ana, regexp.MustCompile(`https://t\.me/\w+\?start=\w+`).FindString(s.stderr.String()), ""))
	s.shows("Paired with Ana")
	r.click(r.cardIn(r.ana.ID, testCard), "It works")
	omits(t, s.wait().is(t, 0).stderr+r.contents("mess/relay.yaml"), r.telegram().Token())
	r.diagnose(0)

	// The chat is a channel and its person an executor, who is asked once all the same.
	ref := r.agent().ask("Feed the cat")
	r.cardIn(r.ana.ID, ref)
	r.awaitDelivered()
	if cards := r.chat.Messages(r.ana.ID); len(cards) != 3 {
		t.Errorf("the chat holds %d messages, not the code and two cards", len(cards))
	}

	// A plain message answers the only open request, and with two the bot asks.
	agent := r.agent()
	clock.Advance(time.Minute)
	plain := r.chat.Post(r.ana, r.ana.ID, "50 grams so far")
	r.awaitStatus(agent, ref, "50 grams")
	second := agent.call("mess_request", wantsYesOrNo).field("ref")
	r.cardIn(r.ana.ID, second)
	r.awaitDelivered()
	clock.Advance(time.Minute)
	asked := r.chat.Post(r.ana, r.ana.ID, "yes")
	r.await("the bot asks", func() bool { return len(r.chat.Thread(asked)) > 0 })
	r.chat.Edit(asked, "no")
	r.crash()
	r.chat.Edit(plain, "5 grams so far")
	r.awaitStatus(agent, ref, "5 grams")
	r.awaitStatus(agent, second, "status: pending")
	r.run("cancel", ref)
	r.run("cancel", second)

	r.chat.Post(r.ana, r.ana.ID, "/mess away")
	r.awaitTold("You're away")

	decided := make(chan prompts.Decision)
	owner := r.owner()
	go func() {
		decision, _ := ops.Prompt.Call(r.ctx, owner, prompts.Prompt{Kind: mess.PermissionPrompt, Title: "Run a command?", Code: "rm -r /tmp/@build", Timeout: time.Minute})
		decided <- decision
	}()
	card := r.cardIn(r.ana.ID, "rm -r /tmp/@build")
	r.awaitDelivered()
	clock.Advance(time.Minute)
	asked = r.chat.Post(r.ana, r.ana.ID, "yes")
	r.await("the bot asks", func() bool { return len(r.chat.Thread(asked)) > 0 })
	contains(t, r.chat.Thread(asked)[0].Text, "Reply under its card")
	r.chat.Reply(r.ana, asked, "no")
	r.await("the bot asks again", func() bool { return len(r.chat.Thread(asked)) == 3 })
	r.click(card, "Allow")
	if decision := <-decided; decision.Outcome != prompts.Allowed {
		t.Errorf("the decision is %+v", decision)
	}
	r.chat.Post(r.ana, r.ana.ID, "/back")
	r.awaitTold("elcome back")
}
