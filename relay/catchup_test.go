package relay_test

import (
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/channels/telegram"
	"messrelay/internal/secret"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/telegramsim"
	"messrelay/mess"
)

func TestALateReplyIsFetchedAfterAWeekend(t *testing.T) {
	inEachChat(t, func(r *rig) {
		ref := r.start().ask("intent: Closed?")
		card := r.delivered(ref)
		r.act("bo", ref, channels.ActDone, "")
		r.delivered(ref)
		r.stop()
		r.chat.Reply(r.ana, card, "The window is open, though")
		r.clock.Advance(72 * time.Hour)
		r.start().settle("the agent has it", func() bool { return strings.Contains(r.said(ref), "The window") })
	})
}

func TestTheAgentIsToldWhenAChatMayHaveDroppedAReply(t *testing.T) {
	server := telegramsim.New(t, telegramsim.Options{})
	r := newRig(t).in(server, "telegram", func() (channels.Platform, error) {
		return telegram.Driver.Open(channels.Settings{Secrets: map[string]secret.Text{"token": secret.New(server.Token())}, APIURL: server.APIURL()}, channels.Runtime{})
	})
	ref := r.start().ask("intent: Closed?")
	r.delivered(ref)
	warned := func() bool { return strings.Contains(strings.Join(r.view(ref).Problems, ""), "may be missing") }
	same(r, "a warning at first", warned(), false)
	r.stop()
	r.clock.Advance(30 * time.Hour)
	r.start().settle("the agent is warned", warned)
}

func TestANewReplyWaitsThroughAHiccupForThoseThatWereMissed(t *testing.T) {
	inEachChat(t, func(r *rig) {
		// The platform's clock is ahead of ours, which must not mix them up.
		r.clock = clockwork.NewFakeClockAt(time.Now().Add(-time.Minute))
		ref := r.start().ask("intent: Closed?")
		card := r.delivered(ref)
		r.stop()
		r.chat.Reply(r.ana, card, "first")
		before := r.chat.Calls(sim.ReadBack)
		r.chat.Inject(sim.Fault{Call: sim.ReadBack, Effect: sim.Unavailable, Times: 3})
		r.start().chat.Reply(r.ana, card, "second")
		r.await("two reads have failed", func() bool { return r.chat.Calls(sim.ReadBack) >= before+2 })
		r.pass("both are heard", func() bool { return len(r.view(ref).Thread.Messages) == 3 })
		same(r, "their order", strings.TrimSpace(r.said(ref)), "first\nsecond")
	})
}

func TestAReplyThatOvertakesItsPostIsKept(t *testing.T) {
	inEachChat(t, func(r *rig) {
		answer := make(chan struct{})
		r.chat.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.Stall, Until: answer})
		ref := r.start().ask("intent: Closed?, response_hint: text")
		r.await("the card stands", func() bool { return len(r.cards()) == 1 })
		r.chat.Reply(r.ana, r.cards()[0], "Yes")
		r.settle("the reply is stored", func() bool {
			arrivals, err := r.store.Arrivals(r.ctx, "home")
			return err == nil && len(arrivals) == 1
		})
		close(answer)
		r.settle("it is applied", func() bool { return r.status(ref) == mess.Completed })
	})
}

func TestAReplyMissedWhileItsCardIsBeingPostedIsFetched(t *testing.T) {
	inEachChat(t, func(r *rig) {
		earlier := r.start().ask("intent: Locked?, response_hint: text")
		r.delivered(earlier)
		answer := make(chan struct{})
		r.chat.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.Stall, Until: answer})
		ref := r.ask("intent: Closed?, response_hint: text")
		r.await("the card stands", func() bool { return len(r.cards()) == 2 })
		r.chat.SetReachable(false)
		for _, card := range r.cards() {
			r.chat.Reply(r.ana, card, "Yes")
		}
		r.chat.SetReachable(true)
		r.pass("the relay has caught up", func() bool { return r.status(earlier) == mess.Completed })
		close(answer)
		r.pass("the reply is applied", func() bool { return r.status(ref) == mess.Completed })
	})
}
