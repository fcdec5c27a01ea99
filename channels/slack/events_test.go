package slack_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/slacksim"
)

func TestAReplyThatWasNotStoredComesAgain(t *testing.T) {
	for mode, options := range modes {
		t.Run(mode, func(t *testing.T) {
			o := newOffice(t, options)
			var stored atomic.Bool
			o.relay.OnHear = func(context.Context, channels.Reply) error {
				if !stored.Swap(true) {
					return errors.New("disk full")
				}
				return nil
			}
			_, card := o.post()
			o.connect()
			sent := o.chat.Reply(o.ana, card, "Closed")
			equal(t, "first try", next(o, o.relay.Replies).ID, sent.ID)
			if mode == "signed" {
				equal(t, "Slack's retry", next(o, o.relay.Replies).ID, sent.ID)
				return
			}
			o.heardNext(card)
			o.await("the second reply's ack", func() bool { return o.chat.Unacknowledged() < 2 })
			equal(t, "envelopes left for Slack to retry", o.chat.Unacknowledged(), 1)
		})
	}
}

func TestOnlyPeoplesRepliesAreHeard(t *testing.T) {
	inBothModes(t, func(o *office) {
		o.connect()
		post, card := o.post()
		must(o, o.bot.Say(o.ctx, post, channels.Remark{Key: "remark1", Text: "See https://example.org"}))
		o.chat.Unfurl(o.chat.Thread(card)[0])
		o.chat.OtherBotReply(card, "beep")
		o.chat.Post(o.ana, o.chat.Channel(), "lunch?")
		o.heardNext(card)
		equal(o, "history", textsOf(o.history(post)), []string{"the next"})
	})
}

func TestALinkPreviewIsNoEdit(t *testing.T) {
	o := newOffice(t, socketOptions)
	o.connect()
	_, card := o.post()
	sent := o.chat.Reply(o.ana, card, "https://example.org/a")
	next(o, o.relay.Replies)
	o.chat.Unfurl(sent)
	o.chat.Edit(sent, "https://example.org/b")
	equal(t, "the edit", next(o, o.relay.Replies).Text, "https://example.org/b")
	o.chat.Unfurl(sent)
	o.heardNext(card)
}

func TestUnusualRepliesAreHeardLiveAndInHistory(t *testing.T) {
	inBothModes(t, func(o *office) {
		o.connect()
		post, card := o.post()
		o.chat.Broadcast(o.ana, card, "also in the channel")
		o.chat.ReplyWithUnknownBlocks(o.ana, card, "from a newer client")
		o.chat.Reply(o.ana, card, "R&D says [this](https://example.org/?a=1&b=2)")
		want := []string{"also in the channel", "from a newer client", "R&D says this (https://example.org/?a=1&b=2)"}
		for _, text := range want {
			reply := next(o, o.relay.Replies)
			equal(o, "text and root", []string{reply.Text, reply.Root}, []string{text, post.ID})
		}
		equal(o, "history", textsOf(o.history(post)), want)
	})
}

func TestNamesAreLookedUpOnce(t *testing.T) {
	o := newOffice(t, socketOptions)
	ben := o.chat.AddPerson("Ben")
	post, card := o.post()
	o.chat.Reply(o.ana, card, "ask @Ben")
	o.chat.Reply(ben, card, "not me")
	replies := o.history(post)
	equal(t, "text and authors", []string{replies[0].Text, replies[0].Who.Name, replies[1].Who.Name}, []string{"ask @Ben", "Ana", "Ben"})
	o.history(post)
	equal(t, "look-ups", o.chat.Calls("users.info"), 2)
}

func TestOutsidersAreMarkedEvenWithoutTheirProfile(t *testing.T) {
	for _, profiles := range []bool{true, false} {
		o := newOffice(t, socketOptions)
		if !profiles {
			o.chat.RemoveScope("users:read")
		}
		o.connect()
		_, card := o.post()
		for who, outsider := range map[sim.Person]bool{o.ana: false, o.chat.AddOutsider("Oz"): true} {
			o.chat.Reply(who, card, "Closed")
			equal(t, who.Name+" replies as an outsider", next(o, o.relay.Replies).Who.Outsider, outsider)
			_, err := o.chat.Click(o.ctx, who, card, "Claim")
			must(t, err)
			equal(t, who.Name+" clicks as an outsider", next(o, o.relay.Clicks).Who.Outsider, outsider)
		}
	}
}

func TestAPlainDirectMessageAnswersTheCardAboveIt(t *testing.T) {
	o := newOffice(t, socketOptions)
	o.connect()
	place, err := o.bot.Check(o.ctx, channels.Address{User: o.ana.ID})
	must(t, err)
	o.chat.Post(o.ana, place.Channel, "before any card")
	first, firstCard := o.postIn(place.Channel, "card1")
	o.chat.Post(o.ana, place.Channel, "below the first")
	second, _ := o.postIn(place.Channel, "card2")
	o.chat.Broadcast(o.ana, firstCard, "in the first's thread")
	o.chat.Post(o.ana, place.Channel, "below the second")

	for _, root := range []string{"", first.ID, first.ID, second.ID} {
		reply := next(o, o.relay.Replies)
		equal(t, "root of "+reply.Text, reply.Root, root)
	}
	replies, cursor, err := o.bot.History(o.ctx, first, "")
	must(t, err)
	equal(t, "the first's history", textsOf(replies), []string{"below the first", "in the first's thread"})
	replies, _, err = o.bot.History(o.ctx, first, cursor)
	must(t, err)
	equal(t, "replies past the cursor", len(replies), 0)
	equal(t, "the second's history", textsOf(o.history(second)), []string{"below the second"})
}

func TestDeletingACardWithRepliesIsReported(t *testing.T) {
	o := newOffice(t, socketOptions)
	o.connect()
	post, card := o.post()
	o.chat.Reply(o.ana, card, "stays")
	o.chat.Delete(o.chat.Reply(o.ana, card, "goes"))
	o.chat.Delete(card)
	equal(t, "deleted", next(o, o.relay.Deletions).ID, post.ID)
}

func TestACardIsFoundInABusyChannelAtOnePageAMinute(t *testing.T) {
	slackClock := clockwork.NewFakeClock()
	o := officeIn(t, workspace(t, slacksim.Options{Clock: slackClock, Limits: slacksim.DistributedApp}), socketOptions)
	since := slackClock.Now().Add(-time.Minute)
	post, _ := o.post()
	for i := range 20 {
		o.chat.Post(o.ana, post.Channel, fmt.Sprint("chatter ", i))
	}
	_, err := o.bot.FindCards(o.ctx, post.Channel, since)
	o.fails(err, channels.RateLimited)
	slackClock.Advance(time.Minute)
	found, err := o.bot.FindCards(o.ctx, post.Channel, since)
	must(o, err)
	equal(t, "cards found", len(found), 1)
}

func TestHistoryFinishesAtOnePageAMinute(t *testing.T) {
	slackClock := clockwork.NewFakeClock()
	o := officeIn(t, workspace(t, slacksim.Options{Clock: slackClock, Limits: slacksim.DistributedApp}), socketOptions)
	post, card := o.post()
	var want []string
	for i := range 40 {
		want = append(want, fmt.Sprint("reply ", i))
		o.chat.Reply(o.ana, card, want[i])
	}
	var got []channels.Reply
	cursor := ""
	for call := range 3 {
		page, after, err := o.bot.History(o.ctx, post, cursor)
		equal(t, "stopped by the limit", err != nil, call < 2)
		got, cursor = append(got, page...), after
		slackClock.Advance(time.Minute)
	}
	equal(t, "history", textsOf(got), want)
}
