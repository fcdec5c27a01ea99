package slack_test

import (
	"strings"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/internal/testing/sim"
)

func TestARemarkUnderADeletedCardLeavesNothingInTheChannel(t *testing.T) {
	o := newOffice(t, socketOptions)
	post, card := o.post()
	o.chat.Delete(card)
	for _, remark := range []channels.Remark{
		{Key: "remark1", Text: "The left one"},
		{Key: "remark2", Files: []channels.Upload{upload("door.jpg", jpeg)}},
		{Key: "remark3", Text: "Still waiting", Mentions: []channels.Mention{{Kind: channels.MentionHere}}},
	} {
		o.fails(o.bot.Say(o.ctx, post, remark), channels.CardLost)
		equal(t, "messages after "+remark.Key, len(o.chat.Messages(post.Channel)), 0)
	}
}

func TestARemarkForOnePersonIsShownWhereTheyWillSeeIt(t *testing.T) {
	o := newOffice(t, socketOptions)
	o.connect()
	post, card := o.post()
	tell := func() {
		t.Helper()
		must(t, o.bot.Say(o.ctx, post, channels.Remark{Key: "remark1", Text: "Ben has this one", OnlyFor: o.ana.ID}))
	}

	_, err := o.chat.Click(o.ctx, o.ana, card, "Claim")
	must(t, err)
	o.toldPrivately("Noted")
	tell()
	equal(t, "the thread of a remark after a click", o.chat.Private(o.ana)[1].Root, "")

	reply := o.chat.Reply(o.ana, card, "Mine")
	next(o, o.relay.Replies)
	tell()
	equal(t, "the thread of a remark after a reply", o.chat.Private(o.ana)[2].Root, post.ID)

	o.chat.Delete(reply)
	next(o, o.relay.Retractions)
	tell()
	equal(t, "the thread of a remark after it was emptied", o.chat.Private(o.ana)[3].Root, "")

	o.clock.Advance(time.Hour)
	tell()
	equal(t, "pings once she may have left", o.chat.Thread(card)[0].Pings, []string{o.ana.ID})
}

func TestAReplyUnderAnEarlierRunsPointerIsForItsCard(t *testing.T) {
	earlier := newOffice(t, socketOptions)
	post, _ := earlier.post()
	reminder := channels.Remark{Key: "remark1", Text: "Still waiting", Mentions: []channels.Mention{{Kind: channels.MentionEveryone}}}
	must(t, earlier.bot.Say(earlier.ctx, post, reminder))

	o := officeIn(t, earlier.chat, socketOptions)
	o.connect()
	_, err := o.bot.Changes(o.ctx, post.Channel, channels.Gap{}, "")
	must(t, err)
	o.chat.Reply(o.ana, o.chat.Messages(post.Channel)[1], "On it")
	equal(t, "root", next(o, o.relay.Replies).Root, post.ID)
}

func TestAnAppThatCannotReadReactionsIsToldHowToMendThat(t *testing.T) {
	o := newOffice(t, socketOptions)
	o.chat.RemoveScope("reactions:read")
	place, err := o.bot.Check(o.ctx, channels.Address{Channel: o.chat.Channel()})
	must(t, err)
	says(t, strings.Join(place.Warnings, "\n"), "reactions:read", "reaction_added")
}

func TestAnotherBotsThumbIsNoVote(t *testing.T) {
	o := newOffice(t, socketOptions)
	o.connect()
	post, card := o.post()
	o.chat.React(sim.Person{ID: o.chat.OtherBotReply(card, "beep").Author}, card, "👍")
	o.chat.React(o.ana, card, "👎")
	equal(t, "the first thumb heard", next(o, o.relay.Thumbs).Who.ID, o.ana.ID)
	standing, err := o.bot.Thumbs(o.ctx, post)
	must(t, err)
	equal(t, "thumbs", len(standing), 1)
}
