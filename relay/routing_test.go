package relay_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

// enlist makes a person of the chat an executor, under their name in lower case.
func (r *rig) enlist(who sim.Person, e config.Executor) sim.Person {
	if r.tenant.Executors == nil {
		r.tenant.Executors = map[string]config.Executor{}
	}
	e.Name, e.Accounts = who.Name, map[config.Platform]config.Account{r.connect().Type: {Connection: "bot", User: who.ID}}
	r.tenant.Executors[strings.ToLower(who.Name)] = e
	return who
}

// directCard waits until a person's own card shows a text.
func (r *rig) directCard(who sim.Person, text string) (card sim.Message) {
	r.t.Helper()
	r.pass(who.Name+"'s card shows "+text, func() bool {
		for _, card = range r.chat.Messages(r.chat.DirectChannel(who)) {
			if card.Root == "" && strings.Contains(card.Text, text) {
				return true
			}
		}
		return false
	})
	return card
}

func (r *rig) notes(card sim.Message, text string) []sim.Message {
	return slices.DeleteFunc(r.chat.Thread(card), func(m sim.Message) bool { return !m.FromBot || !strings.Contains(m.Text, text) })
}

func (r *rig) decline(who sim.Person, card sim.Message, why string) {
	r.t.Helper()
	_, err := r.chat.Submit(r.ctx, who, r.click(who, card, "Decline").Form, why)
	r.must(err)
}

func TestRemindersThenEscalationSurviveARestart(t *testing.T) {
	inEachChat(t, func(r *rig) {
		ben := r.enlist(r.chat.AddPerson("Ben"), config.Executor{})
		r.channel(func(c *config.Channel) {
			c.Mention = map[mess.Priority][]config.Who{mess.Normal: {{Kind: "user", ID: r.ana.ID}}}
		})
		r.tenant.Timing.Remind = []time.Duration{time.Hour, 2 * time.Hour, 3 * time.Hour}
		r.tenant.Routes = []config.Route{{To: []string{"chores"}, Escalate: []config.Step{{After: 5 * time.Hour, To: []string{"ben"}}}}}
		ref := r.start().ask("intent: Feed the cat")
		card := r.delivered(ref)

		r.skip(ref, 30*time.Minute)
		same(r, "early reminders", len(r.notes(card, "still waiting")), 0)
		r.skip(ref, 31*time.Minute)
		same(r, "whom the reminder pings", strings.Join(r.notes(card, "still waiting")[0].Pings, " "), r.ana.ID)

		r.stop()
		r.clock.Advance(3 * time.Hour)
		r.start().skip(ref, 0)
		same(r, "reminders, when two were missed", len(r.notes(card, "still waiting")), 2)
		same(r, "cards before the step", len(r.view(ref).Deliveries), 1)

		r.skip(ref, time.Hour)
		direct := r.directCard(ben, "Feed the cat")
		r.click(ben, direct, "Claim")
		r.chat.Reply(ben, direct, "Out of tuna")
		r.told(r.ana, card, "Out of tuna")
		r.skip(ref, 24*time.Hour)
		same(r, "the first copy shows the claim", strings.Contains(r.delivered(ref).Text, "Claimed by Ben"), true)
		same(r, "reminders and nudges after the claim", len(r.notes(direct, "still")), 0)
		same(r, "the status", r.status(ref), mess.Claimed)
	})
}

func TestTimersWaitForMissedReplies(t *testing.T) {
	inEachChat(t, func(r *rig) {
		r.enlist(r.chat.AddPerson("Ben"), config.Executor{})
		r.tenant.Routes = []config.Route{{To: []string{"chores"}, Escalate: []config.Step{{After: time.Hour, To: []string{"ben"}}}}}
		ref := r.start().ask("intent: Feed the cat")
		card := r.delivered(ref)
		r.stop()
		r.chat.Reply(r.ana, card, "!release")
		r.chat.Reply(r.ana, card, "!claim")
		r.clock.Advance(2 * time.Hour)
		r.start().skip(ref, 0)
		same(r, "the status", r.status(ref), mess.Claimed)
		same(r, "cards", len(r.view(ref).Deliveries), 1)
	})
}

func TestASilentClaimIsNudgedThenReleased(t *testing.T) {
	inEachChat(t, func(r *rig) {
		r.enlist(r.ana, config.Executor{})
		r.tenant.Timing = config.Timing{Nudge: time.Hour, Release: 3 * time.Hour}
		ref := r.start().ask("intent: Feed the cat")
		card := r.delivered(ref)
		// She is the same person on the web as in chat.
		r.act("ana", ref, channels.ActClaim, "")

		r.skip(ref, 61*time.Minute)
		same(r, "whom the nudge pings", strings.Join(r.notes(card, "still on this")[0].Pings, " "), r.ana.ID)
		r.click(r.ana, card, "Claim")
		r.told(r.ana, card, "You already have this one")
		r.act("ana", ref, channels.ActReply, "Nearly there")

		r.stop()
		r.clock.Advance(10 * time.Hour)
		r.start().skip(ref, 0)
		same(r, "nudges", len(r.notes(card, "still on this")), 2)
		same(r, "the status just after a late nudge", r.status(ref), mess.Claimed)

		r.skip(ref, 2*time.Hour)
		same(r, "the status", r.status(ref), mess.Pending)
		same(r, "whom the release pings", strings.Join(r.notes(card, "no word from")[0].Pings, " "), r.ana.ID)
		same(r, "the card offers Claim", slices.Contains(r.delivered(ref).Buttons, "Claim"), true)
	})
}

func TestADeclineLeavesItOpenUntilAllHaveDeclined(t *testing.T) {
	inEachChat(t, func(r *rig) {
		ana, ben := r.enlist(r.ana, config.Executor{}), r.enlist(r.chat.AddPerson("Ben"), config.Executor{})
		r.tenant.Routes = []config.Route{{To: []string{"ana", "ben"}, Escalate: []config.Step{{After: 24 * time.Hour, To: []string{"chores"}}}}}
		ref := r.start().ask("intent: Feed the cat")
		anas, bens := r.directCard(ana, ref), r.directCard(ben, ref)

		r.decline(ana, anas, "I am away")
		same(r, "the buttons on her card", len(r.directCard(ana, "Declined by Ana").Buttons), 0)
		r.told(ben, bens, "I am away")
		same(r, "who has declined", strings.Join(r.view(ref).DeclinedBy, " "), "ana")
		same(r, "the status", r.status(ref), mess.Pending)

		// His decline also gives up his claim, and leaves nobody to wait a day for.
		r.act("ben", ref, channels.ActClaim, "")
		r.act("ben", ref, channels.ActDecline, "")
		r.skip(ref, time.Second)
		card := r.delivered(ref)
		same(r, "what the late card repeats", len(r.notes(card, "stays open for the others")), 2)
		same(r, "notes under her closed card", len(r.notes(anas, "")), 0)

		r.decline(r.chat.AddPerson("Cat"), card, "Allergic")
		r.directCard(ana, "Declined by Cat")
		same(r, "the status", r.status(ref), mess.Declined)
	})
}

func TestWhoseDeclineEndsARequest(t *testing.T) {
	t.Parallel()
	r, _ := discordRig(t, discordsim.Options{})
	r.enlist(r.ana, config.Executor{})
	r.tenant.Routes = []config.Route{{To: []string{"chores", "ana"}}}
	ref := r.start().ask("intent: Feed the cat")
	_, err := ops.Send.Call(r.ctx, r.person("ana"), requests.Sending{Text: "- status: {re: " + ref + ", code: declined}"})
	r.must(err)
	same(r, "after a named person's message", r.status(ref), mess.Pending)
	r.act("owner", ref, channels.ActDecline, "")
	same(r, "after somebody who was not asked", r.status(ref), mess.Declined)

	ref = r.ask("intent: Walk the dog")
	r.act("vacuum", ref, channels.ActDecline, "")
	r.must(r.sendAs(r.person("mower"), "- status: {re: %s, code: declined}", ref))
	same(r, "after passers-by, while Ana has not answered", r.status(ref), mess.Pending)
	r.must(r.sendAs(r.owner(), "- status: {re: %s, code: declined}", ref))
	same(r, "after an admin", r.status(ref), mess.Declined)
}

func TestHeldCardsAreShownAsWaiting(t *testing.T) {
	t.Parallel()
	r, _ := discordRig(t, discordsim.Options{})
	evening := r.nextEvening()
	r.enlist(r.ana, config.Executor{Capabilities: []string{"camera"}, QuietHours: config.QuietHours{Start: 22 * time.Hour, End: 7 * time.Hour, Zone: time.UTC}})
	r.enlist(r.chat.AddPerson("Ben"), config.Executor{Capabilities: []string{"camera"}, MinPriority: mess.Urgent})
	sent := r.start().send("- request: {intent: Photograph the meter, requires: [camera]}")[0]
	want := []requests.Delivery{
		{Destination: "ana@discord", State: store.Waiting, Reason: "quiet hours", Until: evening.Add(8 * time.Hour)},
		{Destination: "ben", State: store.Waiting, Reason: "takes only priority urgent or above"},
	}
	if !slices.Equal(sent.Deliveries, want) || sent.Unmatched != "" {
		t.Fatalf("got %+v", sent.View)
	}
	r.ask("intent: Smoke, requires: [camera], priority: urgent")
	r.directCard(r.ana, "Smoke")

	ref := string(sent.Thread.Ref)
	r.stop()
	r.start().skip(ref, 7*time.Hour)
	same(r, "her cards before morning", len(r.chat.Messages(r.chat.DirectChannel(r.ana))), 1)
	r.skip(ref, time.Hour)
	r.directCard(r.ana, "Photograph the meter")
	same(r, "cards in the channel", len(r.cards()), 0)
}

func TestQuietHoursFromAFileHoldAcrossARestart(t *testing.T) {
	t.Parallel()
	r, _ := discordRig(t, discordsim.Options{})
	evening := r.nextEvening()
	r.enlist(r.ana, config.Executor{})
	m := onDisk(r)
	m.save("executors/ana.yaml", "executor_id: ana\ncapabilities: [camera]\npreferences: {quiet_hours: {enabled: true}}")
	// An executor in the store is known before those of the files are.
	_, err := ops.Send.Call(r.ctx, m.start().owner(), requests.Sending{Text: "- config: {executor: {id: robot}}"})
	r.must(err)
	ref := r.ask("intent: Photograph the meter, requires: [camera]")

	r.stop()
	r.relay, r.bot, m.trees = relay.New(relay.Options{Store: r.store, Clock: r.clock}), r.connect(), m.open()
	t.Cleanup(r.relay.Close)
	m.reload()
	want := []requests.Delivery{{Destination: "ana@discord", State: store.Waiting, Reason: "quiet hours", Until: evening.Add(8 * time.Hour)}}
	r.settle("only her card waits", func() bool { return slices.Equal(r.view(ref).Deliveries, want) })
	r.skip(ref, 8*time.Hour)
	r.directCard(r.ana, "Photograph the meter")
	same(r, "cards in the channel", len(r.cards()), 0)
}

// nextEvening moves the clock to 23:00 UTC.
func (r *rig) nextEvening() time.Time {
	evening := r.clock.Now().UTC().Truncate(24 * time.Hour).Add(47 * time.Hour)
	r.clock.Advance(r.clock.Until(evening))
	return evening
}
