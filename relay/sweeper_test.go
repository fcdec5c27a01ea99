package relay_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// crowd gives the bot twenty more tenants.
func (r *rig) crowd() *rig {
	r.neighbours = map[string]config.Tenant{}
	for i := range 20 {
		t := r.tenant
		t.Channels = map[string]config.Channel{"chores": {Connection: "bot", ID: r.chat.AddChannel(fmt.Sprint("team", i))}}
		r.neighbours[fmt.Sprint("tenant", i)] = t
	}
	return r
}

// missOut stops the relay, and ends any session that could replay what happens meanwhile.
func (r *rig) missOut(meanwhile func()) {
	r.stop()
	r.chat.SetReachable(false)
	meanwhile()
	r.chat.SetReachable(true)
}

func TestACrowdedBotFindsEditsThumbsAndDeletedCardsInTime(t *testing.T) {
	inEachChat(t, func(r *rig) {
		dose, vote, lost := r.crowd().start().ask("intent: Give it"), r.ask("intent: Deploy?, response_hint: confirmation"), r.ask("intent: Sweep")
		voteCard, lostCard := r.delivered(vote), r.delivered(lost)
		reply := r.chat.Reply(r.ana, r.delivered(dose), "50 mg")
		r.settle("the reply is heard", func() bool { return strings.Contains(r.said(dose), "50 mg") })
		r.delivered(dose)
		r.missOut(func() {
			r.chat.Edit(reply, "5 mg")
			r.chat.React(r.ana, voteCard, "👍")
			r.chat.Delete(lostCard)
		})
		r.start().pass("all three are found", func() bool {
			return strings.Contains(r.said(dose), "\n5 mg") && r.status(vote) == mess.Completed && r.chat.Calls(sim.PostCard) == 4
		})
	})
}

func TestACrowdedBotFindsALateReplyAfterAnyGap(t *testing.T) {
	inEachChat(t, func(r *rig) {
		r.crowd().start()
		for _, gap := range []time.Duration{time.Minute, 72 * time.Hour} {
			late, other := r.ask(fmt.Sprint("intent: Closed for ", gap)), r.ask(fmt.Sprint("intent: Locked for ", gap))
			card, otherCard := r.delivered(late), r.delivered(other)
			for _, ref := range []string{late, other} {
				r.act("bo", ref, channels.ActDone, "")
				r.delivered(ref)
			}
			r.missOut(func() {
				r.chat.Reply(r.ana, card, "The window is open")
				if discord, archives := r.chat.(interface{ ArchiveThread(sim.Message) }); archives {
					discord.ArchiveThread(card)
				}
				r.clock.Advance(gap)
			})
			// What is heard live meanwhile must not pass for all that there was.
			r.start().chat.Reply(r.ana, otherCard, "And the gate")
			r.pass("the agent has it", func() bool { return strings.Contains(r.said(late), "The window") })
		}
	})
}

func TestACrowdedBotReadsACardBeforeItsDeadline(t *testing.T) {
	t.Parallel()
	r, server := discordRig(t, discordsim.Options{})
	ref := r.crowd().start().ask("intent: Closed?, response_hint: text, needed_by: 1m")
	card := r.delivered(ref)
	r.missOut(func() {
		// A new session shows nothing of an archived thread, and with the clock still no sweep comes.
		server.Reply(r.ana, card, "It is")
		server.ArchiveThread(card)
		r.clock.Advance(2 * time.Minute)
	})
	r.start().settle("the request ends", func() bool { return r.status(ref).Final() })
	same(r, "status", r.status(ref), mess.Completed)
}

// forgetCard leaves the store as a crash does between a post and its commit.
func (r *rig) forgetCard(ref string) {
	_, err := r.store.Commit(r.ctx, "home", store.Write{Refs: []mess.Ref{mess.Ref(ref)}, Decide: func(s store.Snapshot) (store.Change, error) {
		record := s.Records[mess.Ref(ref)]
		d := record.Deliveries[0]
		d.Post, d.Shown, d.State = store.Post{}, "", store.Queued
		return store.Change{Put: []store.Record{planner.WithDelivery(record, d)}}, nil
	}})
	r.must(err)
}

func TestACardThatIsTakenOverCostsOneCallIfNoEventWasMissed(t *testing.T) {
	t.Parallel()
	r, _ := discordRig(t, discordsim.Options{})
	r.tenant.Stored = true
	r.crowd().start().settle("the session is stored as past its start", func() bool {
		state, err := r.store.State(r.ctx, "_connections", "bookmark/")
		r.must(err)
		bookmark := string(state["bookmark/bot/"])
		return strings.Contains(bookmark, `"session"`) && !strings.Contains(bookmark, `"awaited"`)
	})
	ref := r.ask("intent: Closed?")
	card := r.delivered(ref)
	r.stop()
	r.forgetCard(ref)

	r.start().delivered(ref)
	r.click(r.ana, card, "Done")
	r.settle("the click counts", func() bool { return r.status(ref) == mess.Completed })
	same(r, "cards", len(r.cards()), 1)
	same(r, "reads of history", r.chat.Calls(sim.ReadBack), 0)
}

func TestAGapIsKeptForTheRunThatPostsACardAgain(t *testing.T) {
	t.Parallel()
	r, server := discordRig(t, discordsim.Options{})
	r.tenant.Stored = true
	ref, other := r.crowd().start().ask("intent: Closed?"), r.ask("intent: Locked?")
	card, otherCard := r.delivered(ref), r.delivered(other)
	r.missOut(func() {
		r.forgetCard(ref)
		server.Reply(r.ana, card, "The window is open")
	})
	// This run is told of the gap, but cannot post. The next resumes its session, and is told of none.
	server.SetPermission(server.Channel(), discordsim.SendMessages, false)
	r.start().await("the channel is read", func() bool { return r.chat.Calls(sim.ReadBack) > 0 })
	server.Reply(r.ana, otherCard, "And the gate")
	r.settle("a live reply is heard", func() bool { return strings.Contains(r.said(other), "And the gate") })
	r.stop()

	server.SetPermission(server.Channel(), discordsim.SendMessages, true)
	r.start().settle("the agent has the missed reply", func() bool { return strings.Contains(r.said(ref), "The window") })
	same(r, "cards", len(r.cards()), 2)
}

func TestAThumbCountsOnACardThatIsFoundAfterTheCatchUp(t *testing.T) {
	t.Parallel()
	r, server := discordRig(t, discordsim.Options{})
	ref, other := r.start().ask("intent: Deploy?, response_hint: confirmation"), r.ask("intent: Restart?, response_hint: confirmation")
	card, otherCard := r.delivered(ref), r.delivered(other)
	r.missOut(func() {
		r.forgetCard(ref)
		server.React(r.ana, card, "👍")
		server.React(r.ana, otherCard, "👍")
	})
	server.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.Unavailable})
	r.start().settle("the catch-up has read the thumbs", func() bool { return r.status(other) == mess.Completed })
	r.pass("the thumb counts", func() bool { return r.status(ref) == mess.Completed })
	same(r, "cards", len(r.cards()), 2)
}

func TestATenantReadsWhatWasWrittenWhileItWasSuspended(t *testing.T) {
	inEachChat(t, func(r *rig) {
		r.crowd().tenant.Stored = true
		ref := r.start().ask("intent: Closed?")
		card := r.delivered(ref)
		r.stop()
		r.tenant.Suspended = "unpaid"
		r.chat.Reply(r.ana, card, "The window is open")
		r.start()
		r.tenant.Suspended = ""
		r.reload()
		r.settle("the agent has it", func() bool { return strings.Contains(r.said(ref), "The window") })
	})
}
