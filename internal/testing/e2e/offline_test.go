package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/slacksim"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// goOffline stops the daemon, once it has nothing left to post.
func (r *room) goOffline() {
	r.t.Helper()
	r.awaitDelivered()
	r.succeeds("stop")
	r.eventually("the bot has gone", func() bool { return !r.chat.Connected() })
}

func (r *room) awaitStatus(a *agent, ref, text string) result {
	r.t.Helper()
	var status result
	r.eventually(ref+" says "+text, func() bool {
		status = a.call("mess_status", args{"ref": ref})
		return strings.Contains(status.text, text)
	})
	return status
}

func TestRepliesUnderOldRequestsArriveAfterAnOutage(t *testing.T) {
	onEachPlatform(t, func(_ *testing.T, r *room) {
		agent := r.agent()
		var refs []string
		for i := range 60 {
			refs = append(refs, agent.ask(fmt.Sprint("Water plant ", i)))
		}
		r.awaitDelivered()
		for _, ref := range refs {
			_, err := ops.Act.Call(r.ctx, r.owner(), requests.Action{Ref: ref, Action: "done"})
			r.must(err)
		}
		r.goOffline()
		for _, ref := range refs[:10] {
			r.chat.Reply(r.ana, r.card(ref), "It has wilted")
		}

		for _, ref := range refs[:10] {
			r.awaitStatus(agent, ref, "It has wilted")
		}
	})
}

func TestEditsAndThumbsArriveAfterAnOutage(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		agent := r.agent()
		dose, late := agent.ask("Give the medicine"), agent.ask("Weigh the parcel")
		vote := agent.call("mess_request", args{"intent": "Deploy?", "response_hints": []string{"confirmation"}}).field("ref")
		r.await("the bot is connected", r.chat.Connected)
		reply := r.chat.Reply(r.ana, r.card(dose), "Giving 50 mg")
		r.awaitStatus(agent, dose, "50 mg")
		r.goOffline()
		r.chat.Edit(reply, "Giving 5 mg")
		r.chat.Edit(r.chat.Reply(r.ana, r.card(late), "!done 20 kg"), "!done 2 kg")
		r.chat.React(r.ana, r.card(vote), "👎")

		r.awaitStatus(agent, dose, "Giving 5 mg")
		omits(t, r.awaitStatus(agent, late, "status: completed").has("2 kg").text, "20 kg")
		r.awaitStatus(agent, vote, "status: completed").has("No")

		// A second outage brings none of them again.
		r.goOffline()
		r.chat.Reply(r.ana, r.card(dose), "All gone")
		r.chat.Reply(r.ana, r.card(late), "Posted")
		r.awaitStatus(agent, dose, "All gone")
		r.awaitStatus(agent, late, "Posted")
		for ref, want := range map[string]int{dose: 4, late: 3} {
			view, err := ops.Get.Call(r.ctx, r.owner(), requests.Lookup{Ref: ref})
			if err != nil || len(view.Thread.Messages) != want {
				t.Errorf("%s has %d messages, not %d (%v)", ref, len(view.Thread.Messages), want, err)
			}
		}
	})
}

func TestAResultSaysThatRepliesMayBeMissing(t *testing.T) {
	onEachPlatform(t, func(_ *testing.T, r *room) {
		agent := r.agent()
		ref := agent.ask("Look at the roof")
		r.goOffline()
		r.chat.Reply(r.ana, r.card(ref), "Two tiles are loose")
		r.chat.Inject(sim.Fault{Call: sim.ReadBack, Effect: sim.Unavailable, Times: 1000})
		r.awaitStatus(agent, ref, "may be missing")
	})
}

func TestARoomMissesNoReplyInAnOutage(t *testing.T) {
	onEachPlatform(t, func(_ *testing.T, r *room) {
		r.configure(r.sharedBot() + fmt.Sprintf("tenants: {default: {channels: {ops: {connection: bot, id: %q, room: ops}}}}", r.chat.Channel()))
		r.world = r.bare
		agent := r.agent("MESS_TOOLSETS=" + everyToolset)
		for i := range 12 {
			agent.call("post", args{"channel": "ops", "body": fmt.Sprint("Step ", i)})
		}
		r.await("all are posted", func() bool { return len(r.chat.Messages(r.chat.Channel())) == 12 })
		r.goOffline()
		for _, card := range r.chat.Messages(r.chat.Channel()) {
			r.chat.Reply(r.ana, card, "Seen it")
		}
		r.eventually("the room has all 12", func() bool {
			return strings.Count(agent.call("read_channel", args{"channel": "ops", "limit": 50}).text, "Seen it") == 12
		})
	})
}

// awaitTold returns once the bot has said something to Ana, in any way.
func (r *room) awaitTold(text string) {
	r.t.Helper()
	r.await("Ana is told "+text, func() bool {
		return r.botShows(text, r.chat.Channel()) || slices.ContainsFunc(r.chat.Private(r.ana), func(m sim.Message) bool { return strings.Contains(m.Text, text) })
	})
}

func TestAThumbAnswersOnlyAYesOrNoCard(t *testing.T) {
	onEachPlatform(t, func(_ *testing.T, r *room) {
		agent := r.agent()
		task := agent.ask("Take out the bins")
		vote := agent.call("mess_request", args{"intent": "Deploy?", "response_hints": []string{"confirmation"}}).field("ref")
		r.await("the bot is connected", r.chat.Connected)
		r.chat.React(r.ana, r.card(task), "👍")
		r.chat.React(r.ana, r.card(vote), "👍")
		agent.beginWait(vote)().has("status: completed", "Yes")
		agent.call("mess_status", args{"ref": task}).has("status: pending")
	})
}

func TestAMessageUnderNoKnownCardIsAnswered(t *testing.T) {
	onEachPlatform(t, func(_ *testing.T, r *room) {
		agent := r.agent()
		ref := agent.call("mess_request", args{"intent": "Deploy?", "response_hints": []string{"confirmation"}}).field("ref")
		card := r.card(ref)
		r.await("the bot is connected", r.chat.Connected)
		r.chat.Post(r.ana, r.chat.Channel(), r.chat.BotMention()+" yes")
		r.awaitTold("Reply under its card")
		agent.call("mess_status", args{"ref": ref}).has("status: pending")
		agent.leave()
		r.goOffline()

		afresh := newWorld(r.t, r.chat.Env()...)
		afresh.serve()
		r.await("the bot is connected", r.chat.Connected)
		r.chat.Reply(r.ana, card, "!done")
		r.awaitTold("know this request")
	})
}

func TestAnOpenCardStaysWhenTheConfigNamesAnotherChannel(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		use := func(channel string) {
			r.configure(r.sharedBot() + fmt.Sprintf("tenants: {default: {channels: {chores: {connection: bot, id: %q}}}}", channel))
		}
		r.world = r.bare
		use(r.chat.Channel())
		agent := r.agent()
		ref := agent.ask("Feed the cat")
		card, next := r.card(ref), r.chat.AddChannel("next")
		r.goOffline()
		use(next)
		r.chat.Reply(r.ana, card, "On my way")

		r.cardIn(next, agent.ask("Walk the dog"))
		r.awaitStatus(agent, ref, "On my way")
		r.click(card, "Done")
		r.finalCard(ref)
		if cards := r.chat.Messages(next); len(cards) != 1 {
			t.Errorf("the new channel has %d cards, not 1", len(cards))
		}
	})
}

func TestCatchUpFinishesAtFifteenMessagesACall(t *testing.T) {
	t.Parallel()
	slack := slacksim.New(t, slacksim.Options{})
	r := newRoom(t, slack)
	agent := r.agent()
	finished, open := agent.ask("Water the fern"), agent.ask("Count the stock")
	r.click(r.card(finished), "Done")
	for i := range 20 {
		agent.ask(fmt.Sprint("Dust shelf ", i))
	}
	r.goOffline()
	r.chat.Reply(r.ana, r.card(finished), "It has wilted")
	for i := range 20 {
		r.chat.Reply(r.ana, r.card(open), fmt.Sprintf("Shelf %d.", i))
	}

	// A second stands for Slack's minute.
	before := slack.Calls(sim.ReadBack)
	slack.LimitHistory(time.Second)
	r.awaitStatus(agent, finished, "It has wilted")
	agent.call("mess_status", args{"ref": open}).has("Shelf 0.")
	r.awaitStatus(agent, open, "Shelf 19.")
	if calls := slack.Calls(sim.ReadBack) - before; calls > 20 {
		t.Errorf("it took %d calls, so it read conversations in which nothing had happened", calls)
	}
}
