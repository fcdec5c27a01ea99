package slack_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/slacksim"
)

// limitedOffice allows one history call a minute, of 15 messages.
func limitedOffice(t *testing.T) (*office, *clockwork.FakeClock) {
	slackClock := clockwork.NewFakeClock()
	o := officeIn(t, workspace(t, slacksim.Options{Clock: slackClock}), socketOptions)
	o.chat.LimitHistory(time.Minute)
	return o, slackClock
}

func (o *office) chatter(under sim.Message, n int) {
	for i := range n {
		o.chat.Reply(o.ana, under, fmt.Sprint("chatter ", i))
	}
}

// changes reads a page a minute.
func (o *office) changes(slackClock *clockwork.FakeClock, channel string, gap channels.Gap) (all channels.Changes) {
	o.Helper()
	for first := true; first || all.Next != ""; first = false {
		page, err := o.bot.Changes(o.ctx, channel, gap, all.Next)
		must(o, err)
		all = channels.Changes{Threads: append(all.Threads, page.Threads...), Messages: append(all.Messages, page.Messages...), Next: page.Next}
		slackClock.Advance(time.Minute)
	}
	return all
}

func TestChangesCostOneCallAPageAndStopAtTheOldestCard(t *testing.T) {
	o, slackClock := limitedOffice(t)
	channel := sim.Message{Channel: o.chat.Channel()}
	o.chatter(channel, 60)
	slackClock.Advance(time.Hour)
	gap := channels.Gap{Oldest: slackClock.Now()}
	answered, answeredCard := o.post()
	noted, _ := o.post()
	_, earlierCard := o.post()
	o.chat.Reply(o.ana, earlierCard, "heard before the gap")
	dose := o.chat.Post(o.ana, channel.Channel, "50 mg")
	o.chatter(channel, 20)

	slackClock.Advance(time.Hour)
	gap.Since = slackClock.Now()
	latest := o.chat.Broadcast(o.ana, answeredCard, "in the gap")
	must(t, o.bot.Say(o.ctx, noted, channels.Remark{Key: "remark1", Text: "Only the bot wrote here"}))
	o.chat.Edit(dose, "5 mg")
	o.chat.Post(o.ana, channel.Channel, "lunch?")

	all := o.changes(slackClock, channel.Channel, gap)
	equal(t, "threads", all.Threads, []channels.Activity{{Root: answered.ID, Latest: latest.ID}})
	equal(t, "messages", textsOf(all.Messages), []string{"lunch?", "5 mg"})
	equal(t, "calls", o.chat.Calls(sim.ReadBack), 2)
}

func TestDirectMessagesBelowACardAreItsChangeAndItsHistoryUnderTheLimit(t *testing.T) {
	o, slackClock := limitedOffice(t)
	direct, start := o.chat.DirectChannel(o.ana), slackClock.Now()
	post, card := o.postIn(direct, "card1")
	o.chatter(card, 20)
	o.chatter(sim.Message{Channel: direct}, 20)
	latest := o.chat.Post(o.ana, direct, "the last")

	all := o.changes(slackClock, direct, channels.Gap{Since: start, Oldest: start})
	equal(t, "changes", all, channels.Changes{Threads: []channels.Activity{{Root: post.ID, Latest: latest.ID}}})

	heard, cursor := 0, ""
	for range 4 {
		replies, after, _ := o.bot.History(o.ctx, post, cursor)
		heard, cursor = heard+len(replies), after
		slackClock.Advance(time.Minute)
	}
	equal(t, "replies", heard, 41)
}

func TestARemarkIsFoundAndWipedInALongThreadAtOnePageAMinute(t *testing.T) {
	o, slackClock := limitedOffice(t)
	post, card := o.post()
	o.chatter(card, 20)
	must(t, o.bot.Say(o.ctx, post, channels.Remark{Key: "remark1", Text: "Like this", Files: []channels.Upload{upload("door.jpg", jpeg)}}))
	_, err := o.bot.FindRemark(o.ctx, post, "remark1", time.Time{})
	o.fails(err, channels.RateLimited)
	slackClock.Advance(time.Minute)
	found, err := o.bot.FindRemark(o.ctx, post, "remark1", time.Time{})
	must(t, err)
	equal(t, "found", found, true)

	slackClock.Advance(time.Minute)
	o.fails(o.bot.Wipe(o.ctx, post, ""), channels.RateLimited)
	slackClock.Advance(time.Minute)
	must(t, o.bot.Wipe(o.ctx, post, ""))
	equal(t, "messages and uploads left", []int{len(o.chat.Thread(card)), o.chat.BotFiles()}, []int{20, 0})
}
