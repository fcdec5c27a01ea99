package channeltest

import (
	"slices"
	"time"

	"messrelay/channels"
	"messrelay/internal/testing/sim"
)

func mentionIsHeardAndAnswered(f *fixture) {
	f.connect()
	post, card := f.post(sampleCard("card1"))
	bot := f.chat.BotMention()
	for _, text := range []string{bot + " yes", bot + ": yes", "yes " + bot} {
		f.chat.Reply(f.ana, card, text)
		reply := next(f, f.relay.Replies)
		equal(f, text, []string{reply.Text, reply.Root}, []string{"yes", post.ID})
		equal(f, "to and under the bot", []bool{reply.ToBot, reply.UnderBot}, []bool{true, true})
	}

	f.chat.Post(f.ana, f.channel, "lunch?")
	asked := f.chat.Post(f.ana, f.channel, bot+" yes")
	stray := next(f, f.relay.Replies)
	equal(f, "outside any thread", []string{stray.Text, stray.Root}, []string{"yes", ""})
	equal(f, "to and under the bot", []bool{stray.ToBot, stray.UnderBot}, []bool{true, false})

	const advice = "Answer under the card"
	f.deliver(func() error { return f.platform.(channels.Teller).Tell(f.ctx, stray, advice) })
	seen := slices.Concat(f.chat.Private(f.ana), f.chat.Thread(asked), f.chat.Messages(f.channel))
	equal(f, "told", slices.ContainsFunc(seen, holding(advice)), true)
}

func thumbsAreHeard(f *fixture) {
	f.connect()
	post, card := f.post(sampleCard("card1"))
	f.chat.React(f.ana, card, "🎉")
	for _, emoji := range []string{"👍", "👎🏽"} {
		f.chat.React(f.ana, card, emoji)
		thumb := next(f, f.relay.Thumbs)
		equal(f, "card, channel and person", []string{thumb.On, thumb.Channel, thumb.Who.ID}, []string{post.ID, f.channel, f.ana.ID})
		equal(f, emoji+" is up", thumb.Up, emoji == "👍")
	}
	reader, able := f.platform.(channels.ThumbReader)
	if !able {
		return
	}
	standing, err := reader.Thumbs(f.ctx, post)
	f.must(err)
	equal(f, "thumbs on the card", len(standing), 2)
	equal(f, "one is up", standing[0].Up != standing[1].Up, true)
}

func deletedReplyIsReported(f *fixture) {
	f.connect()
	_, card := f.post(sampleCard("card1"))
	sent := f.chat.Reply(f.ana, card, "The code is 1234")
	next(f, f.relay.Replies)
	f.chat.Delete(sent)
	equal(f, "deletion", next(f, f.relay.Retractions), Deletion{channels.Origin{Channel: f.channel}, sent.ID})
}

func changesNameWhatPeopleWrote(f *fixture) {
	post, card := f.post(sampleCard("card1"))
	f.chat.Reply(f.ana, card, "first")
	latest := f.chat.Reply(f.ana, card, "second")
	f.chat.Post(f.ana, f.channel, "lunch?")

	var all channels.Changes
	gap := channels.Gap{Since: time.Now().Add(-time.Minute), Oldest: longAgo()}
	for first := true; first || all.Next != ""; first = false {
		page, err := f.platform.(channels.ChangeReader).Changes(f.ctx, f.channel, gap, all.Next)
		f.must(err)
		all = channels.Changes{Threads: append(all.Threads, page.Threads...), Messages: append(all.Messages, page.Messages...), Next: page.Next}
	}
	equal(f, "the busy thread is named", slices.Contains(all.Threads, channels.Activity{Root: post.ID, Latest: latest.ID}), true)
	equal(f, "messages", textsOf(all.Messages), []string{"lunch?"})
}

func wipingLeavesTheCard(f *fixture) {
	post, card := f.post(sampleCard("card1"))
	f.say(post, channels.Remark{Key: "remark1", Text: "The code is 1234", Files: []channels.Upload{upload(photo())}})
	f.chat.Reply(f.ana, card, "Thanks")
	for range 2 {
		f.deliver(func() error { return f.platform.(channels.Wiper).Wipe(f.ctx, post, "Erased") })
	}
	f.under(f.shown(post), "Thanks")
	left := func(m sim.Message) bool { return holding("1234")(m) || len(m.Files) > 0 }
	equal(f, "a remark or a file is left", slices.ContainsFunc(f.chat.Thread(card), left), false)
}
