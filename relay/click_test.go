package relay_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
)

func (r *rig) shows(card sim.Message, text string) {
	r.t.Helper()
	same(r, "a card shows "+text+" in "+card.Text, strings.Contains(card.Text, text), true)
}

func TestAClickChangesEveryCopyOfItsCardAndPostsNothing(t *testing.T) {
	inEachChat(t, func(r *rig) {
		other := r.chat.AddChannel("other")
		r.tenant.Channels["other"] = config.Channel{Connection: "bot", ID: other}
		ref := r.start().ask("intent: Pick one, options: [Red, Blue]")
		r.click(r.ana, r.delivered(ref), "Blue")
		r.shows(r.delivered(ref), "Blue")
		r.shows(r.chat.Messages(other)[0], "Done by Ana")
		same(r, "notes and notices", r.chat.Calls(sim.PostReply)+len(r.chat.Private(r.ana)), 0)
	})
}

func TestAnAcknowledgementThatFailsLeavesTheCardToTheOutbox(t *testing.T) {
	t.Parallel()
	r, _ := discordRig(t, discordsim.Options{})
	r.start()
	for i, effect := range []sim.Effect{sim.Unavailable, sim.LostAnswer, sim.RateLimited} {
		ref := r.ask("intent: Shut door " + string(rune('A'+i)))
		card := r.delivered(ref)
		r.chat.Inject(sim.Fault{Call: discordsim.CallAnswer, Effect: effect})
		r.click(r.ana, card, "Claim")
		r.pass("it is delivered", func() bool { return r.isDelivered(ref) })
		r.shows(r.delivered(ref), "Claimed by Ana")
	}
	same(r, "notices, where the card did not answer", len(r.chat.Private(r.ana)), 2)
	// The notice that follows a lost answer cannot know that it is the second.
	r.await("that notice is refused", func() bool { return r.chat.Calls(discordsim.CallAnswer) == 6 })
}

func TestAPersonIsToldWhenTheirCardIsSlowToChange(t *testing.T) {
	t.Parallel()
	r, _ := slackRig(t)
	ref := r.start().ask("intent: Shut the door")
	card := r.delivered(ref)
	r.chat.Inject(sim.Fault{Call: sim.EditCard, Effect: sim.RateLimited, RetryAfter: time.Second})
	r.click(r.ana, card, "Claim")
	r.told(r.ana, card, "It's yours")
	r.pass("it is delivered", func() bool { return r.isDelivered(ref) })
	r.shows(r.delivered(ref), "Claimed by Ana")
}

// The release makes the card what the store last knew it to be, though it shows the claim.
func TestAChangeDuringAnAcknowledgementIsShownAfterIt(t *testing.T) {
	t.Parallel()
	for name, restart := range map[string]bool{"in the same run": false, "after a restart": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, _ := discordRig(t, discordsim.Options{})
			ref := r.start().ask("intent: Shut the door")
			card := r.delivered(ref)
			answer := make(chan struct{})
			r.chat.Inject(sim.Fault{Call: discordsim.CallAnswer, Effect: sim.Stall, Until: answer})
			r.click(r.ana, card, "Claim")
			r.shows(r.cards()[0], "Claimed by Ana")
			r.act("discord:"+r.ana.ID, ref, channels.ActRelease, "")
			same(r, "edits beside the acknowledgement", r.chat.Calls(sim.EditCard), 0)
			if restart {
				r.stop()
				// The notice that follows a timeout cannot know that it is a second answer.
				r.await("the notice is refused", func() bool { return r.chat.Calls(discordsim.CallAnswer) == 2 })
				r.start()
			}
			close(answer)
			same(r, "the card", r.delivered(ref).Text, card.Text)
		})
	}
}

func TestAClickDuringAnEditWaitsItsTurn(t *testing.T) {
	inEachChat(t, func(r *rig) {
		ref := r.start().ask("intent: Shut the door")
		card := r.delivered(ref)
		answer := make(chan struct{})
		r.chat.Inject(sim.Fault{Call: sim.EditCard, Effect: sim.Stall, Until: answer})
		r.act("bo", ref, channels.ActClaim, "")
		r.await("the edit is under way", func() bool { return r.chat.Calls(sim.EditCard) == 1 })
		r.act("bo", ref, channels.ActRelease, "")
		r.click(r.ana, card, "Done")
		r.told(r.ana, card, "Done, and sent")
		close(answer)
		r.shows(r.delivered(ref), "Done by Ana")
	})
}

func TestWhatATemplateAddsOrLeavesOutIsStillSaid(t *testing.T) {
	inEachChat(t, func(r *rig) {
		r.tenant.Templates = r.t.TempDir()
		r.must(os.WriteFile(filepath.Join(r.tenant.Templates, "own.tmpl"),
			[]byte(`{{define "notice.completed"}}Now lock the gate.{{end}}{{define "field.outcome"}}{{end}}`), 0o600))
		ref := r.start().ask("intent: Pick one, context: [Red or Blue], options: [Red, Blue]")
		card := r.delivered(ref)
		r.click(r.ana, card, "Blue")
		r.told(r.ana, card, "Now lock the gate")
		r.told(r.ana, card, "Ana finished this:\nBlue")
	})
}

func TestACardWithoutAThreadIsHeardAfterAGap(t *testing.T) {
	t.Parallel()
	r, server := discordRig(t, discordsim.Options{})
	beside, beneath := r.start().ask("intent: One"), r.ask("intent: Two")
	cards := []sim.Message{r.delivered(beside), r.delivered(beneath)}
	r.shows(cards[0], "You can also reply")
	r.stop()
	server.ReplyInChannel(r.ana, cards[0], "A plain reply")
	server.Reply(r.ana, cards[1], "In my own thread")
	r.start().pass("both are heard", func() bool {
		return strings.Contains(r.said(beside), "A plain reply") && strings.Contains(r.said(beneath), "In my own thread")
	})
	r.told(r.ana, cards[0], "Tap Done")
	r.told(r.ana, cards[1], "Tap Done")
	same(r, "threads that the bot opened", r.chat.Calls(sim.OpenThread), 0)

	r.send("- answer: {re: " + beside + ", value: The back door}")
	r.told(r.ana, cards[0], "The back door")
	same(r, "a conversation has a thread", server.ThreadInfo(cards[0]).Exists, true)
}
