package channeltest

import (
	"slices"
	"time"

	"messrelay/channels"
	"messrelay/internal/testing/sim"
)

// longAgo is before anything that a test posts.
func longAgo() time.Time { return time.Now().Add(-time.Hour) }

func cardIsPostedAndEdited(f *fixture) {
	card := sampleCard("card1")
	post, shown := f.post(card)
	f.shows(shown, card.Title, card.Body, "Priority", "urgent", card.Footer)
	equal(f, "buttons", shown.Buttons, []string{"Claim", "Answer", "Decline"})
	equal(f, "posts", f.chat.Calls(sim.PostCard), 1)
	if post.URL == "" {
		f.Error("the post has no URL")
	}

	again, err := channels.ThreadsOf(f.platform).OpenThread(f.ctx, post, card.Title)
	f.must(err)
	equal(f, "the post after a second OpenThread", again, post)

	card.Fields = []channels.Field{{Name: "Done by", Value: "Ana"}}
	card.Buttons, card.Tone = nil, channels.ToneDone
	shown = f.edit(post, card)
	f.shows(shown, card.Title, "Done by")
	equal(f, "old field shown", holding("Priority")(shown), false)
	equal(f, "buttons on a final card", len(shown.Buttons), 0)
	equal(f, "cards", len(f.chat.Messages(f.channel)), 1)
}

func cardPingsOnce(f *fixture) {
	ben := f.chat.AddPerson("Ben")
	card := sampleCard("card1")
	card.Title = "Ask <@" + ben.ID + "> or @everyone"
	card.Mentions = []channels.Mention{{Kind: channels.MentionUser, ID: f.ana.ID}}
	post, shown := f.post(card)
	equal(f, "pings", shown.Pings, []string{f.ana.ID})

	card.Mentions = []channels.Mention{{Kind: channels.MentionUser, ID: ben.ID}}
	equal(f, "an edit pinged", slices.Contains(f.edit(post, card).Pings, ben.ID), false)
}

func blankCardIsAccepted(f *fixture) {
	for key, blank := range map[string]string{"empty": "", "spaces": " \n\t\u00a0"} {
		card, _ := f.platform.Limits().Fit(cardOf(key, func() string { return blank }, 2))
		post, shown := f.post(card)
		equal(f, "controls", len(shown.Buttons), len(card.Buttons)+len(card.Menu.Entries))
		f.edit(post, channels.Card{Key: key})
	}
}

func deletedCardIsLost(f *fixture) {
	f.connect()
	card := sampleCard("card1")
	post, shown := f.post(card)
	f.chat.Delete(shown)
	equal(f, "deletion", next(f, f.relay.Deletions), Deletion{channels.Origin{Channel: f.channel}, post.ID})
	f.fails(f.platform.EditCard(f.ctx, post, card), channels.CardLost)
	f.must(f.history.Delete(f.ctx, post))

	again, _ := f.post(card)
	equal(f, "cards after posting again", len(f.chat.Messages(f.channel)), 1)
	f.must(f.history.Delete(f.ctx, again))
	equal(f, "cards after Delete", len(f.chat.Messages(f.channel)), 0)
}

func cardsAreFound(f *fixture) {
	first, _ := f.post(sampleCard("card1"))
	f.say(first, channels.Remark{Key: "remark1", Text: "Finished?", Card: "card1", Buttons: sampleCard("").Buttons})
	second, _ := f.post(sampleCard("card2"))

	found, err := f.history.FindCards(f.ctx, f.channel, longAgo())
	f.must(err)
	var got [][3]string
	for _, card := range found {
		got = append(got, [3]string{card.Key, card.Post.Channel, card.Post.ID})
	}
	equal(f, "cards", got, [][3]string{{"card1", f.channel, first.ID}, {"card2", f.channel, second.ID}})

	found, err = f.history.FindCards(f.ctx, f.channel, time.Now().Add(time.Hour))
	f.must(err)
	equal(f, "cards from the future", len(found), 0)
}

func remarksStandUnderTheCard(f *fixture) {
	post, card := f.post(sampleCard("card1"))
	f.say(post, channels.Remark{
		Key: "remark1", Text: "The left one",
		Mentions: []channels.Mention{{Kind: channels.MentionUser, ID: f.ana.ID}},
	})
	equal(f, "pings", f.under(card, "The left one").Pings, []string{f.ana.ID})
	if offers[channels.Threader](f.platform) {
		equal(f, "top-level messages", len(f.chat.Messages(f.channel)), 1)
	}
	if f.history == nil {
		return
	}
	for key, want := range map[string]bool{"remark1": true, "remark2": false} {
		found, err := f.history.FindRemark(f.ctx, post, key, longAgo())
		f.must(err)
		equal(f, "found "+key, found, want)
	}
}

func remarkForOnePerson(f *fixture) {
	const refusal = "Ben has this one"
	post, card := f.post(sampleCard("card1"))
	f.say(post, channels.Remark{Key: "remark1", Text: refusal, OnlyFor: f.ana.ID})
	if !slices.ContainsFunc(f.chat.Private(f.ana), holding(refusal)) {
		equal(f, "pings", f.under(card, refusal).Pings, []string{f.ana.ID})
	}
}

func filesAreUploaded(f *fixture) {
	holdsPhoto := func(m sim.Message) bool {
		return len(m.Files) == 1 && m.Files[0].Name == photo().Name && slices.Equal(m.Files[0].Data, photo().Data)
	}
	files := []channels.Upload{upload(photo())}
	card := sampleCard("card1")
	if f.platform.Limits().CardFiles {
		card.Files = files
	}
	post, shown := f.post(card)
	f.say(post, channels.Remark{Key: "remark1", Files: files})
	equal(f, "photo in the thread", slices.ContainsFunc(f.chat.Thread(shown), holdsPhoto), true)
	equal(f, "photo on the edited card", holdsPhoto(f.edit(post, card)), f.platform.Limits().CardFiles)
}
