package e2e

import (
	"slices"
	"testing"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
)

func TestARequestCostsFewCalls(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		c := r.talk(args{"intent": "Shut the gate"})
		discord, isDiscord := r.chat.(*discordsim.Server)
		// The start's checks are no request's, and Slack is asked for a person's name once an hour.
		c.say(r.ana, "done", finished)
		r.awaitDelivered()

		costs := func(name string, onDiscord, onSlack int, request args, steps ...func()) {
			t.Helper()
			before := r.chat.Calls(sim.AnyCall)
			request["intent"] = name
			c.ref = c.agent.call("mess_request", request).field("ref")
			for _, step := range steps {
				r.awaitDelivered()
				step()
			}
			r.finalCard(c.ref)
			r.awaitDelivered()
			want := map[bool]int{true: onDiscord, false: onSlack}[isDiscord]
			if got := r.chat.Calls(sim.AnyCall) - before; got != want {
				t.Errorf("%s cost %d calls, want %d", name, got, want)
			}
		}
		// The card has changed by the time that the click is acknowledged.
		tap := func(label string, shows ...string) func() {
			return func() {
				c.press(r.ana, label)
				cards := r.chat.Messages(r.chat.Channel())
				contains(t, cards[len(cards)-1].Text, shows...)
			}
		}
		claim := tap("Claim", "Claimed by Ana")

		costs("Done", 2, 2, args{}, tap("Done", "Done by Ana"))
		costs("An option", 2, 2, args{"options": []string{"Red", "Blue"}}, tap("Blue", "Done by Ana", "Blue"))
		costs("A confirmation", 2, 2, args{"response_hints": []string{"confirmation"}}, tap("No", "Done by Ana", "No"))
		costs("A form", 3, 3, args{}, func() { c.fill(r.ana, "Answer", "It is shut"); c.shows("It is shut") })
		costs("A claim and a reply?", 4, 4, args{}, claim, func() { c.say(r.ana, "It is shut", finished) })
		if isDiscord {
			costs("A plain reply?", 4, 0, args{}, claim, func() { c.reacted(discord.ReplyInChannel(r.ana, c.shows(), "It is shut"), finished) })
		}
		if told := r.chat.Private(r.ana); len(told) > 0 {
			t.Errorf("Ana was told what the cards show: %+v", told)
		}
		for _, card := range r.chat.Messages(r.chat.Channel()) {
			if said := r.chat.Thread(card); slices.ContainsFunc(said, func(m sim.Message) bool { return m.FromBot }) {
				t.Errorf("the bot repeats a card: %+v", said)
			}
		}
	})
}
