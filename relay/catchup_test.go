package relay_test

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/internal/sim"
	"messrelay/internal/sim/discordsim"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/store"
)

func TestAFileThatIsRefusedHoldsUpNoCard(t *testing.T) {
	t.Parallel()
	r, server := discordRig(t, discordsim.Options{})
	server.SetPermission(r.chat.Channel(), discordsim.AttachFiles, false)
	ref := r.start().ask(`intent: Buy these, context: [{file: "data:text/plain;base64,` + base64.StdEncoding.EncodeToString([]byte("eggs")) + `"}]`)
	next := r.ask("intent: Closed?")
	r.told(r.ana, r.delivered(ref), "I can't show it here.")
	r.delivered(next)
}

func TestDoneInAnswerToAFollowUpReachesTheAgent(t *testing.T) {
	inEachChat(t, func(r *rig) {
		ref := r.start().ask("intent: Closed?")
		card := r.delivered(ref)
		r.click(r.ana, card, "Done")
		r.settle("it is done", func() bool { return r.status(ref) == mess.Completed })
		for _, typed := range []string{"done", "!done", "!failed"} {
			r.send("- answer: {re: " + ref + ", value: Lock it too}")
			r.chat.Reply(r.ana, card, typed)
			r.settle("the agent has it", func() bool { return strings.HasSuffix(r.said(ref), "Lock it too\n"+typed) })
		}
		r.delivered(ref)
		for _, m := range r.chat.Thread(card) {
			same(r, "a warning on "+m.Text, slices.Contains(m.Reactions, "⚠️"), false)
		}
	})
}

func TestDoneFromSomeoneElseIsPassedOn(t *testing.T) {
	r, _ := slackRig(t)
	ref := r.start().ask("intent: Closed?")
	card := r.delivered(ref)
	r.act("bo", ref, channels.ActClaim, "")
	r.chat.Reply(r.ana, card, "done")
	r.told(r.ana, card, "bo has this one")
	same(r, "the agent has it", strings.HasSuffix(r.said(ref), "done"), true)
	same(r, "status", r.status(ref), mess.Claimed)
}

func TestWithoutTheContentIntentAFollowUpHasAForm(t *testing.T) {
	t.Parallel()
	r, _ := discordRig(t, discordsim.Options{NoMessageContent: true})
	ref := r.start().ask("intent: Closed?")
	card := r.delivered(ref)
	r.act("bo", ref, channels.ActDone, "")
	r.send("- answer: {re: " + ref + ", value: And the window?}")
	r.told(r.ana, card, "And the window?")
	_, err := r.chat.Submit(r.ctx, r.ana, r.click(r.ana, r.chat.Thread(card)[0], "Answer").Form, "Shut too")
	r.must(err)
	r.settle("the agent has it", func() bool { return strings.HasSuffix(r.said(ref), "Shut too") })
}

func TestAFollowUpBringsBackAFinishedCardThatWasDeleted(t *testing.T) {
	inEachChat(t, func(r *rig) {
		ref, marker := r.start().ask("intent: Closed?"), r.ask("intent: Marker")
		r.delivered(ref)
		r.act("bo", ref, channels.ActDone, "")
		other := r.delivered(marker)
		r.chat.Delete(r.delivered(ref))
		r.chat.Reply(r.ana, other, "Tidied up")
		r.settle("the deletion is handled", func() bool {
			return strings.Contains(r.said(marker), "Tidied up") && !slices.ContainsFunc(r.view(ref).Deliveries, func(d relay.Delivery) bool { return d.State == store.Queued })
		})
		same(r, "cards", len(r.cards()), 1)

		r.send("- answer: {re: " + ref + ", value: And the window?}")
		r.told(r.ana, r.delivered(ref), "And the window?")
	})
}

func TestAStaleGoAheadButtonChangesNothing(t *testing.T) {
	t.Parallel()
	r, _ := discordRig(t, discordsim.Options{})
	ref := r.start().ask("intent: Cut the power, confirm_before: true")
	stale := r.delivered(ref)
	r.click(r.ana, stale, "Request go-ahead")
	r.settle("it is asked", func() bool { return r.status(ref) == mess.NeedsConfirmation })
	r.send("- reply: {re: " + ref + ", confirm: true}")
	r.click(r.ana, stale, "Request go-ahead")
	r.told(r.ana, stale, "out of date")
	same(r, "status", r.status(ref), mess.Claimed)
}

func TestADownloadOutlastsAnOutage(t *testing.T) {
	inEachChat(t, func(r *rig) {
		ref := r.start().ask("intent: Closed?, response_hint: file")
		card := r.delivered(ref)
		r.chat.Inject(sim.Fault{Call: sim.Download, Effect: sim.Unavailable, Times: 8})
		r.chat.Reply(r.ana, card, "", sim.File{Name: "list.txt", Data: []byte("eggs")})
		r.await("the first try has failed", func() bool { return r.chat.Calls(sim.Download) == 1 })
		r.chat.SetReachable(false)
		r.settle("the relay knows that it is offline", func() bool { return len(r.view(ref).Problems) > 0 })
		r.pass("the reply is applied", func() bool { return r.status(ref) != mess.Pending })
		same(r, "attachments", len(r.view(ref).Thread.Attachments), 1)
	})
}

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

func TestCardsInDoubtShareTheirLooksThroughARateLimit(t *testing.T) {
	r, _ := slackRig(t)
	r.start()
	r.chat.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.LostAnswer, Times: 4})
	var refs []string
	for _, sent := range r.send("[{request: a}, {request: b}, {request: c}, {request: d}]") {
		refs = append(refs, string(sent.Thread.Ref))
	}
	all := func(state store.DeliveryState) func() bool {
		return func() bool {
			return !slices.ContainsFunc(refs, func(ref string) bool { return r.view(ref).Deliveries[0].State != state })
		}
	}
	r.settle("all have been tried", all(store.Retry))
	r.stop()

	const look = "conversations.history"
	r.chat.Inject(sim.Fault{Call: sim.ReadBack, Effect: sim.RateLimited, RetryAfter: time.Minute})
	r.chat.SetReachable(false) // Connecting would read history too.
	before := r.chat.Calls(look)
	r.launch().settle("all say that they wait", all(store.Waiting))
	r.pass("all are found", all(store.Delivered))
	same(r, "looks", r.chat.Calls(look)-before, 2)
	same(r, "cards", len(r.cards()), 4)
}

func TestALongAnswerIsNotRepeatedLongAfterACrash(t *testing.T) {
	t.Parallel()
	discordClock := clockwork.NewFakeClockAt(time.Now())
	r, _ := discordRig(t, discordsim.Options{Clock: discordClock})
	ref := r.start().ask("intent: Closed?")
	card := r.delivered(ref)
	atOnce := make(chan struct{})
	close(atOnce)
	r.chat.Inject(sim.Fault{Call: sim.PostReply, Effect: sim.Stall, Until: atOnce, Times: 2})
	r.chat.Inject(sim.Fault{Call: sim.PostReply, Effect: sim.Unavailable})
	r.send("- answer: {re: " + ref + ", value: " + strings.Repeat("one ", 400) + strings.Repeat("two ", 400) + strings.Repeat("three ", 200) + "}")
	r.settle("the third note has failed", func() bool { return r.view(ref).Deliveries[0].State == store.Retry })
	r.stop()

	discordClock.Advance(time.Hour) // Discord forgets the nonces.
	r.start().pass("it is delivered", func() bool { return r.isDelivered(ref) })
	same(r, "notes", len(r.chat.Thread(card)), 3)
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

func TestAGrantedPermissionIsNoticedWithoutARestart(t *testing.T) {
	t.Parallel()
	r, server := discordRig(t, discordsim.Options{})
	server.SetPermission(r.chat.Channel(), discordsim.AddReactions, false)
	r.start().delivered(r.ask("intent: Closed?"))
	warned := func() bool {
		health, err := r.agent().Health(r.ctx)
		r.must(err)
		return strings.Contains(strings.Join(health.Destinations[0].Warnings, ""), "Add Reactions")
	}
	same(r, "it warns", warned(), true)
	server.SetPermission(r.chat.Channel(), discordsim.AddReactions, true)
	r.pass("the warning has gone", func() bool { return !warned() })
}

func TestARefusalDoesNotWaitForAnEditThatIsRateLimited(t *testing.T) {
	r, _ := slackRig(t)
	ref := r.start().ask("intent: Closed?")
	card := r.delivered(ref)
	r.chat.Inject(sim.Fault{Call: sim.EditCard, Effect: sim.RateLimited, RetryAfter: time.Hour})
	r.act("bo", ref, channels.ActClaim, "")
	r.settle("the edit waits", func() bool { return r.view(ref).Deliveries[0].State == store.Waiting })
	r.chat.Reply(r.ana, card, "!release")
	r.told(r.ana, card, "bo has this one")
}

func TestACardThatIsDeletedBeforeItsPostIsAnsweredComesBack(t *testing.T) {
	r, _ := slackRig(t)
	marker := r.start().ask("intent: Marker")
	other := r.delivered(marker)
	answer := make(chan struct{})
	r.chat.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.Stall, Until: answer})
	r.ask("intent: Closed?")
	r.await("the card stands", func() bool { return len(r.cards()) == 2 })
	r.chat.Delete(r.cards()[1])
	r.chat.Reply(r.ana, other, "Tidied up")
	r.settle("the deletion is heard", func() bool { return strings.Contains(r.said(marker), "Tidied up") })
	close(answer)
	r.await("there is a card again", func() bool { return len(r.cards()) == 2 })
}
