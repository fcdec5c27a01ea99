package relay_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/relay/ops"
	"messrelay/store"
)

func TestEachFaultLeavesOneCardAndOneNote(t *testing.T) {
	for name, effect := range map[string]sim.Effect{
		"unavailable": sim.Unavailable, "lost answer": sim.LostAnswer, "lost request": sim.LostRequest, "rate limited": sim.RateLimited,
	} {
		t.Run(name, func(t *testing.T) {
			inEachChat(t, func(r *rig) {
				for _, call := range []sim.Call{sim.PostCard, sim.PostReply, sim.EditCard} {
					r.chat.Inject(sim.Fault{Call: call, Effect: effect, RetryAfter: time.Second})
				}
				ref := r.start().ask("intent: Closed?")
				r.pass("the card is delivered", func() bool { return r.isDelivered(ref) })
				r.send("- answer: {re: " + ref + ", value: The back door}")
				r.send("- cancel: {re: last, reason: Found it}")
				r.pass("the change is delivered", func() bool { return r.isDelivered(ref) })

				cards := r.cards()
				same(r, "cards", len(cards), 1)
				same(r, "buttons", len(cards[0].Buttons), 0)
				same(r, "notes", len(r.chat.Thread(cards[0])), 1)
			})
		})
	}
}

func TestARateLimitIsWaitedOutAndUrgentWorkGoesFirst(t *testing.T) {
	r, _ := slackRig(t)
	r.chat.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.RateLimited, RetryAfter: time.Minute})
	first := r.start().ask("intent: first")
	r.settle("it waits", func() bool { return r.view(first).Deliveries[0].State == store.Waiting })
	r.ask("intent: second")
	unwanted := r.ask("intent: unwanted")
	r.ask("intent: fire, priority: urgent")
	r.send("- cancel: {re: " + unwanted + "}")
	r.clock.Advance(time.Minute - time.Second)
	r.send("- answer: {re: " + first + ", value: Still there?}")
	same(r, "calls before the time is up", r.chat.Calls(sim.PostCard), 1)

	r.clock.Advance(time.Second)
	r.settle("the outbox is empty", func() bool { return len(r.view(unwanted).Deliveries) == 0 && len(r.cards()) == 3 })
	for i, intent := range []string{"fire", "first", "second"} {
		same(r, fmt.Sprintf("card %d is %s", i, intent), strings.Contains(r.cards()[i].Text, intent), true)
	}
}

func TestQuickChangesCostOneEdit(t *testing.T) {
	inEachChat(t, func(r *rig) {
		answer := make(chan struct{})
		r.chat.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.Stall, Until: answer})
		ref := r.start().ask("intent: Closed?")
		r.await("the card stands", func() bool { return len(r.cards()) == 1 })
		for _, a := range []channels.Action{channels.ActClaim, channels.ActRelease, channels.ActClaim, channels.ActHold, channels.ActDone} {
			r.act("bo", ref, a, "")
		}
		close(answer)
		same(r, "buttons", len(r.delivered(ref).Buttons), 0)
		same(r, "edits", r.chat.Calls(sim.EditCard), 1)
	})
}

func TestAfterARestartOneLookSettlesEveryUnfinishedCard(t *testing.T) {
	inEachChat(t, func(r *rig) {
		r.chat.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.LostAnswer})
		r.chat.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.LostRequest, Times: 3})
		var refs []string
		for _, sent := range r.start().send("[{request: a}, {request: b}, {request: c}, {request: d}]") {
			refs = append(refs, string(sent.Thread.Ref))
		}
		r.settle("all have been tried", func() bool { return r.view(refs[3]).Deliveries[0].State == store.Retry })
		r.stop()
		r.chat.Reply(r.ana, r.cards()[0], "Seen it")

		r.start().settle("the one that arrived is found, with its reply", func() bool { return strings.Contains(r.said(refs[0]), "Seen it") })
		same(r, "posts before the second look", r.chat.Calls(sim.PostCard), 4)
		r.pass("all are delivered", func() bool { return !slices.ContainsFunc(refs, func(ref string) bool { return !r.isDelivered(ref) }) })
		same(r, "cards", len(r.cards()), 4)
	})
}

func TestJustAfterARestartDiscordDropsTheRepeatOfACard(t *testing.T) {
	t.Parallel()
	r, _ := discordRig(t, discordsim.Options{})
	r.chat.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.Stall, Until: r.ctx.Done()})
	stands, behind := r.start().ask("intent: Closed?"), r.ask("intent: Locked?")
	r.await("the first card stands", func() bool { return len(r.cards()) == 1 })
	r.stop()
	r.chat.Reply(r.ana, r.cards()[0], "Seen it")

	// The clock stands still, so there is no time for two looks at history.
	r.start().delivered(behind)
	r.settle("the reply is heard", func() bool { return strings.Contains(r.said(stands), "Seen it") })
	same(r, "cards", len(r.cards()), 2)
}

func TestACardStaysUncertainWhereHistoryCannotBeRead(t *testing.T) {
	r, server := discordRig(t, discordsim.Options{})
	server.SetPermission(r.chat.Channel(), discordsim.ReadMessageHistory, false)
	r.chat.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.LostAnswer})
	ref := r.start().ask("intent: Closed?")
	r.pass("it is given up", func() bool { return r.view(ref).Deliveries[0].State == store.Uncertain })
	same(r, "cards", len(r.cards()), 1)
	same(r, "problems", len(r.view(ref).Problems), 1)
}

func TestABrokenDestinationDelaysNoOtherAndRecovers(t *testing.T) {
	inEachChat(t, func(r *rig) {
		shut := r.chat.AddChannel("shut")
		r.chat.SetBotAccess(shut, false)
		r.tenant.Channels["shut"] = config.Channel{Connection: "bot", ID: shut}
		sent := r.start().send("intent: Closed?")[0]
		same(r, "the receipt names it", strings.HasPrefix(strings.Join(sent.Problems, ""), "shut: "), true)
		r.await("the other has its card", func() bool { return len(r.cards()) == 1 })

		r.chat.SetBotAccess(shut, true)
		ref := string(sent.Thread.Ref)
		r.pass("both are delivered", func() bool { return r.isDelivered(ref) })
		same(r, "problems", len(r.view(ref).Problems), 0)

		r.chat.Reply(r.ana, r.cards()[0], "On my way")
		r.await("the mended channel shows it", func() bool { return strings.Contains(r.chat.Messages(shut)[0].Text, "On my way") })
	})
}

func TestOnlyARequestWithoutACardFollowsTheConfigToANewChannel(t *testing.T) {
	inEachChat(t, func(r *rig) {
		channels := r.tenant.Channels
		r.tenant.Channels = nil
		ref := r.start().ask("intent: Closed?")
		r.tenant.Channels = channels
		right := r.chat.Channel()
		r.channel(func(c *config.Channel) { c.ID = right[:len(right)-4] + "9876" }).reload()
		r.pass("the mistake is named", func() bool { return len(r.view(ref).Problems) > 0 })
		r.channel(func(c *config.Channel) { c.ID = right }).reload()
		r.pass("it has a card", func() bool { return r.isDelivered(ref) })

		moved := r.chat.AddChannel("moved")
		r.channel(func(c *config.Channel) { c.ID = moved }).reload()
		later := r.ask("intent: Locked?")
		r.send("- cancel: {re: " + ref + ", reason: Never mind}")
		r.pass("both cards are up to date", func() bool { return r.isDelivered(ref) && r.isDelivered(later) })
		same(r, "cards in the new channel", len(r.chat.Messages(moved)), 1)
		r.shows(r.cards()[0], "Never mind")
	})
}

func TestACardDeletedWhileTheRelayWasDownIsPostedAgain(t *testing.T) {
	inEachChat(t, func(r *rig) {
		ref := r.start().ask("intent: Closed?")
		card := r.delivered(ref)
		r.stop()
		r.chat.Delete(card)
		r.start().pass("there is a card again", func() bool { return len(r.cards()) == 1 })
	})
}

func TestDiscordThreadsLoseNothing(t *testing.T) {
	r, server := discordRig(t, discordsim.Options{MaxActiveThreads: 2})
	refs := []string{r.start().ask("intent: Archived"), r.ask("intent: Locked"), r.ask("intent: Crowded out")}
	var cards []sim.Message
	for _, ref := range refs {
		r.send("- answer: {re: " + ref + ", value: The back door}")
		cards = append(cards, r.delivered(ref))
	}
	server.ArchiveThread(cards[0])
	server.LockThread(cards[1])

	for i, ref := range refs {
		r.send("- answer: {re: " + ref + ", value: Never mind}")
		r.told(r.ana, cards[i], "Never mind")
		r.send("- cancel: {re: " + ref + "}")
		r.delivered(ref)
	}
	same(r, "a finished thread is archived", server.ThreadInfo(cards[0]).Archived, true)
}

func TestCardsInDoubtShareTheirLooksThroughARateLimit(t *testing.T) {
	r, _ := slackRig(t)
	r.chat.SetReachable(false) // Connecting would read history too.
	r.launch()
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

func TestAGrantedPermissionIsNoticedWithoutARestart(t *testing.T) {
	t.Parallel()
	r, server := discordRig(t, discordsim.Options{})
	server.SetPermission(r.chat.Channel(), discordsim.AddReactions, false)
	r.start().delivered(r.ask("intent: Closed?"))
	warned := func() bool {
		health, err := ops.Health.Call(r.ctx, r.agent(), struct{}{})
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
