package relay_test

import (
	"strings"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/internal/testing/sim"
	"messrelay/mess"
)

func TestOnlyAnUnclaimedRequestExpiresEvenAcrossARestart(t *testing.T) {
	r := newRig(t).start()
	unclaimed := r.ask("intent: One, needed_by: 1h, constraints: {timing: {expires: 1m}}")
	claimed := r.ask("intent: Two, constraints: {timing: {expires: 30m}}")
	marker := r.ask("intent: Three, needed_by: 50m")
	r.act("ana", claimed, channels.ActClaim, "")
	r.clock.Advance(51 * time.Minute)
	r.pass("the earliest has expired", func() bool { return r.status(marker) == mess.Expired })
	same(r, "needed_by outranks expires", r.status(unclaimed), mess.Pending)

	r.stop()
	r.clock.Advance(time.Hour)
	r.start().settle("it has expired", func() bool { return r.status(unclaimed) == mess.Expired })
	same(r, "the claimed one", r.status(claimed), mess.Claimed)
}

func TestARequestIsAnnouncedOnlyWhenDue(t *testing.T) {
	inEachChat(t, func(r *rig) {
		sent := r.start().send(`
- request: {id: buy, intent: Buy paint}
- request: {id: paint, intent: Paint the door, constraints: {depends_on: [buy]}}
- request: {id: dry, intent: Check it is dry, constraints: {depends_on: paint, timing: {not_before: 2h}}}
- request: {id: rehang, intent: Rehang it, constraints: {depends_on: dry}}
- request: {id: oil, intent: Oil it, constraints: {depends_on: rehang}}`)
		same(r, "withheld", sent[1].Withheld, "until the end of "+string(sent[0].Thread.Ref))
		r.delivered(string(sent[0].Thread.Ref))
		same(r, "cards", len(r.cards()), 1)

		r.act("ana", string(sent[0].Thread.Ref), channels.ActDone, "")
		r.delivered(string(sent[1].Thread.Ref))
		r.act("ana", string(sent[1].Thread.Ref), channels.ActDone, "")
		r.settle("only its time is missing", func() bool { return !strings.Contains(r.view("dry").Withheld, "end of") })
		same(r, "cards", len(r.view("dry").Deliveries), 0)
		r.clock.Advance(2 * time.Hour)
		r.pass("its time has come", func() bool { return len(r.cards()) == 3 })

		r.act("ana", string(sent[2].Thread.Ref), channels.ActDecline, "")
		r.settle("the failure has passed down", func() bool { return r.status("oil") == mess.Failed })
		same(r, "it names what it needed", strings.Contains(r.said("rehang"), string(sent[2].Thread.Ref)+", which is declined"), true)
		same(r, "one that needs a failed request", r.send("- request: {intent: Late, constraints: {depends_on: dry}}")[0].Thread.Status, mess.Failed)
		same(r, "cards", len(r.cards()), 3)
	})
}

func TestAReplyDuringSleepCountsFromWhenItWasSent(t *testing.T) {
	inEachChat(t, func(r *rig) {
		answered := r.start().ask("intent: One, response_hint: text, needed_by: 1h")
		ignored := r.ask("intent: Two, needed_by: 2h")
		card := r.delivered(answered)
		r.delivered(ignored)

		r.chat.SetReachable(false)
		r.chat.Reply(r.ana, card, "In good time")
		r.chat.Inject(sim.Fault{Call: sim.ReadBack, Effect: sim.Unavailable})
		r.clock.Advance(3 * time.Hour)
		r.pass("both have ended", func() bool { return r.status(answered).Final() && r.status(ignored).Final() })
		same(r, "the answered one", r.status(answered), mess.Completed)
		same(r, "the other", r.status(ignored), mess.Expired)
	})
}

func TestALateClickWaitsForAReplyThatWasSentInTime(t *testing.T) {
	r, _ := slackRig(t)
	ref := r.start().ask("intent: Closed?, response_hint: text, needed_by: 1h")
	card := r.delivered(ref)
	r.stop()
	r.chat.Reply(r.ana, card, "In good time")
	r.clock.Advance(3 * time.Hour)
	r.chat.Inject(sim.Fault{Call: sim.ReadBack, Effect: sim.RateLimited, RetryAfter: 5 * time.Second, Times: 3})
	r.start().click(r.ana, card, "Done")
	r.pass("it has ended", func() bool { return r.status(ref).Final() })
	same(r, "status", r.status(ref), mess.Completed)
}
