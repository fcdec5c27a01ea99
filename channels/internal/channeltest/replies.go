package channeltest

import (
	"fmt"
	"slices"
	"strings"

	"messrelay/channels"
	"messrelay/internal/testing/sim"
)

func repliesArriveAsTyped(f *fixture) {
	f.connect()
	post, card := f.post(sampleCard("card1"))
	f.say(post, channels.Remark{Key: "remark1", Text: "The bot's own words, with https://example.org/preview"})

	texts := []string{"salt & pepper <3 > 2, &amp; so on", "see https://example.org/a_b?c=1&d=2", "閉まっています 👍🏽\nمغلق"}
	var sent []sim.Message
	for _, text := range texts {
		sent = append(sent, f.chat.Reply(f.ana, card, text))
	}
	for i, text := range texts {
		reply := next(f, f.relay.Replies)
		equal(f, "text", reply.Text, text)
		equal(f, "ID", reply.ID, sent[i].ID)
		equal(f, "root", reply.Root, post.ID)
		equal(f, "origin", reply.Origin, channels.Origin{Channel: f.channel})
		equal(f, "author", sim.Person{ID: reply.Who.ID, Name: reply.Who.Name}, f.ana)
		if reply.Sent.IsZero() || !reply.Edited.IsZero() {
			f.Errorf("sent %v, edited %v", reply.Sent, reply.Edited)
		}
	}
}

func photoNeedsNoCaption(f *fixture) {
	f.connect()
	_, card := f.post(sampleCard("card1"))
	sent := []sim.File{photo(), {Name: "page.html", Type: "text/html", Data: []byte("<!DOCTYPE html><p>Closed")}}
	f.chat.Reply(f.ana, card, "", sent...)

	reply := next(f, f.relay.Replies)
	equal(f, "text", reply.Text, "")
	equal(f, "files", len(reply.Files), len(sent))
	for i, file := range reply.Files {
		equal(f, "name", file.Name, sent[i].Name)
		equal(f, "bytes", f.download(file), sent[i].Data)
	}
}

func editIsMarked(f *fixture) {
	f.connect()
	post, card := f.post(sampleCard("card1"))
	sent := f.chat.Reply(f.ana, card, "It is open")
	next(f, f.relay.Replies)
	f.chat.Edit(sent, "It is closed")

	edit := next(f, f.relay.Replies)
	equal(f, "edit", []string{edit.ID, edit.Root, edit.Text}, []string{sent.ID, post.ID, "It is closed"})
	equal(f, "marked", !edit.Edited.IsZero(), true)

	for _, past := range f.historyIs(post, "It is closed") {
		equal(f, "marked in history", !past.Edited.IsZero(), true)
	}
}

func repeatKeepsItsID(f *fixture) {
	f.connect()
	_, card := f.post(sampleCard("card1"))
	f.chat.Reply(f.ana, card, "once")
	first := next(f, f.relay.Replies)
	f.chat.Redeliver(1)
	f.chat.Reply(f.ana, card, "last")
	for reply := next(f, f.relay.Replies); reply.Text != "last"; reply = next(f, f.relay.Replies) {
		equal(f, "repeat", reply, first)
	}
}

func repliesGetReactions(f *fixture) {
	f.connect()
	post, card := f.post(sampleCard("card1"))
	sent := f.chat.Reply(f.ana, card, "It is closed")
	spot := next(f, f.relay.Replies).Spot
	for _, with := range []channels.Reaction{channels.Received, channels.Received, channels.Completed, channels.Troubled} {
		f.deliver(func() error { return channels.ReactionsOf(f.platform).React(f.ctx, post, spot, with) })
	}
	shown := strings.Join(f.under(card, "It is closed").Reactions, "")
	want := "👍✅⚠"
	if chat, sparing := f.chat.(sim.Sparing); sparing {
		want = chat.InPlaceOf("⚠")
	}
	equal(f, "reactions", strings.ReplaceAll(shown, "\ufe0f", ""), want)

	f.chat.Delete(sent)
	f.deliver(func() error { return channels.ReactionsOf(f.platform).React(f.ctx, post, spot, channels.Received) })
}

func historyGoesOnFromCursor(f *fixture) {
	post, card := f.post(sampleCard("card1"))
	_, other := f.post(sampleCard("card2"))
	f.chat.Reply(f.ana, other, "about something else")
	f.say(post, channels.Remark{Key: "remark1", Text: "The bot's own words"})
	var want []string
	for i := range 230 { // several pages
		want = append(want, fmt.Sprint("reply ", i))
		f.chat.Reply(f.ana, card, want[i])
	}

	var cursor string
	read := func() (replies []channels.Reply) {
		f.deliver(func() error {
			page, after, err := f.history.History(f.ctx, post, cursor)
			replies, cursor = append(replies, page...), after
			return err
		})
		return replies
	}
	equal(f, "history", textsOf(read()), want)
	equal(f, "replies past the end", len(read()), 0)

	f.chat.Reply(f.ana, card, "one more", photo())
	late := read()
	equal(f, "later history", textsOf(late), []string{"one more"})
	equal(f, "root and author", []string{late[0].Root, late[0].Who.ID}, []string{post.ID, f.ana.ID})
	equal(f, "origin", late[0].Origin, channels.Origin{Channel: f.channel})
	equal(f, "files", len(late[0].Files), 1)
	equal(f, "photo", f.download(late[0].Files[0]), photo().Data)
}

func directMessagesWork(f *fixture) {
	f.connect()
	place, err := f.platform.Check(f.ctx, channels.Address{User: f.ana.ID})
	f.must(err)
	equal(f, "channel", place.Channel, f.chat.DirectChannel(f.ana))
	f.channel = place.Channel
	direct := channels.Origin{Channel: place.Channel, Direct: true}

	post, card := f.post(sampleCard("card1"))
	f.post(sampleCard("card2"))
	f.say(post, channels.Remark{Key: "remark1", Text: "The left one"})
	f.under(card, "The left one")

	f.chat.Reply(f.ana, card, "It is closed")
	reply := next(f, f.relay.Replies)
	equal(f, "root", reply.Root, post.ID)
	equal(f, "origin", reply.Origin, direct)
	equal(f, "implied", reply.Implied, false)
	f.must(channels.ReactionsOf(f.platform).React(f.ctx, post, reply.Spot, channels.Received))

	for _, past := range f.historyIs(post, "It is closed") {
		equal(f, "origin in history", past.Origin, direct)
	}

	click, _ := f.click(card, "Claim")
	equal(f, "origin of a click", click.Origin, direct)
	equal(f, "who clicked", click.Who.ID, f.ana.ID)

	f.chat.Post(f.ana, f.channel, "away")
	plain := next(f, f.relay.Replies)
	equal(f, "a plain message only implies its card", plain.Implied, plain.Root != "")
}

func gapEndsInConnected(f *fixture) {
	f.connect()
	post, card := f.post(sampleCard("card1"))
	awaitStatus := func(online bool) {
		for next(f, f.relay.Statuses).Online != online {
			f.Log("passing over an earlier status")
		}
	}
	awaitStatus(true)
	f.chat.SetReachable(false)
	awaitStatus(false)
	f.chat.Reply(f.ana, card, "in the gap")
	f.chat.SetReachable(true)
	next(f, f.relay.Connections)
	awaitStatus(true)

	f.historyIs(post, "in the gap")

	f.await("the socket", f.chat.Connected)
	f.chat.Reply(f.ana, card, "after the gap")
	var heard []string
	for !slices.Contains(heard, "after the gap") {
		heard = append(heard, next(f, f.relay.Replies).Text)
	}
	if f.history == nil {
		equal(f, "events, which alone can cover the gap", heard, []string{"in the gap", "after the gap"})
	}
}

func textsOf(replies []channels.Reply) []string {
	var texts []string
	for _, reply := range replies {
		texts = append(texts, reply.Text)
	}
	return texts
}
