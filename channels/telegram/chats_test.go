package telegram_test

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"io"
	"strings"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/channels/telegram"
	"messrelay/internal/testing/sim"
)

func TestChatsAreNamedAsPeoplePasteThem(t *testing.T) {
	for pasted, want := range map[string]string{
		"5550001": "5550001", "-4001": "-4001", "−1001234567890": "-1001234567890", "-1001234567890/45": "-1001234567890/45",
		"https://t.me/c/1234567890/45": "-1001234567890/45", "t.me/c/1234567890/45/678?single": "-1001234567890/45",
		"https://t.me/c/1234567890/1/678": "-1001234567890", "https://web.telegram.org/a/#-1001234567890_45": "-1001234567890/45",
		"@kitchen": "", "https://t.me/+AbCdEf": "", "0": "", "99999999999999999999": "",
	} {
		got, err := telegram.Driver.ChannelID(pasted)
		equal(t, pasted, []any{got, err != nil}, []any{want, want == ""})
	}
}

func TestABotIsRemovedOnlyFromAGroupThatItWasIn(t *testing.T) {
	f := newFixture(t)
	stays, left := f.AddGroup("family"), f.AddGroup("club")
	f.SetBotAccess(left, false)
	for group, want := range map[string]channels.Presence{stays: channels.Present, left: channels.Removed, "-4999": channels.Absent} {
		got, err := f.bot.(channels.ServerChecker).Presence(f.ctx, group)
		equal(t, group, []any{got, err}, []any{want, nil})
	}
}

func TestAConversationFindsItsCardInEveryKindOfChat(t *testing.T) {
	f := newFixture(t)
	form := channels.Form{Choice: channels.Choice{Action: channels.ActFill, Arg: "0"}, Label: "Fill this in\nreading: a number"}
	f.relay.OnAct = func(context.Context, channels.Click) (channels.Response, error) {
		return channels.Response{Form: &form}, nil
	}
	bo := f.AddPerson("Bo")
	for _, channel := range []string{f.ana.ID, f.AddGroup("family"), f.AddTopic(f.AddChannel("forum"), "Chores")} {
		post, card := f.card(channel)
		must(t, f.bot.Say(f.ctx, post, channels.Remark{Text: "The left one"}))
		remark := last(f.Thread(card))
		stop := f.run()
		ack, err := f.Click(f.ctx, f.ana, card, "Answer")
		must(t, err)
		f.await(func() bool { return f.Unconfirmed() == 0 })
		stop()

		stop = f.run()
		heard := func(text string, submits channels.Choice) {
			t.Helper()
			got := next(f, f.relay.Replies)
			equal(t, channel, []any{got.Text, got.Channel, got.Root, got.Form}, []any{text, channel, post.ID, submits})
		}
		f.Reply(f.ana, remark, "under a remark")
		heard("under a remark", channels.Choice{})
		if channel != f.ana.ID {
			f.Post(f.ana, channel, "chatter")
			f.Reply(bo, sim.Message{ID: ack.Form.ID}, "not my form")
			heard("not my form", channels.Choice{})
		}
		_, err = f.Submit(f.ctx, f.ana, ack.Form, "reading: 7")
		must(t, err)
		heard("reading: 7", form.Choice)
		if !strings.Contains(ack.Form.Title, form.Label) {
			t.Errorf("the form shows %q", ack.Form.Title)
		}
		stop()
	}
}

func TestAReplyToOnesOwnReplyFollowsIt(t *testing.T) {
	f := newFixture(t)
	f.run()
	post, card := f.card(f.ana.ID)
	f.Reply(f.ana, f.Reply(f.ana, card, "first"), "and more")
	equal(t, "roots", []string{next(f, f.relay.Replies).Root, next(f, f.relay.Replies).Root}, []string{post.ID, post.ID})
}

func TestADirectMessageImpliesOnlyACardThatWasThereToAnswer(t *testing.T) {
	f := newFixture(t)
	f.run()
	heard := func(what, root string) {
		t.Helper()
		got := next(f, f.relay.Replies)
		equal(t, what, []any{got.Root, got.Implied}, []any{root, root != ""})
	}
	post, first := f.card(f.ana.ID)
	f.card(f.AddPerson("Bo").ID)
	f.clock.Advance(time.Minute)
	plain := f.Post(f.ana, f.ana.ID, "yes")
	heard("after a card to someone else", post.ID)
	f.Post(f.ana, f.ana.ID, "and more")
	heard("a second message", post.ID)
	f.Reply(f.ana, plain, "really")
	heard("a reply to a guess is a guess", post.ID)

	f.card(f.ana.ID)
	f.Post(f.ana, f.ana.ID, "yes")
	heard("under a card that has only just come", "")

	f.card(f.ana.ID)
	f.clock.Advance(10 * time.Second)
	f.Post(f.ana, f.ana.ID, "Go on, and then delete the old branch and all of its tags")
	heard("begun before the card came", "")

	f.card(f.ana.ID)
	f.clock.Advance(time.Minute)
	forward := f.Forward(f.ana, first, f.ana.ID)
	heard("a forward of another card", "")
	f.Reply(f.ana, forward, "yes")
	heard("a reply to that", "")
}

func TestARemarkIsTakenBackAsFarAsItCanBe(t *testing.T) {
	f := newFixture(t)
	post, card := f.card(f.Channel())
	var said []string
	remark := channels.Remark{Text: "The code is 1234", Sent: func(id string) { said = append(said, id) }, Files: []channels.Upload{{
		Name: "a.txt", Size: 1, Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("a")), nil },
	}}}
	must(t, f.bot.Say(f.ctx, post, remark))
	f.clock.Advance(48 * time.Hour)
	must(t, f.bot.Say(f.ctx, post, remark))
	for _, id := range append(said, said...) {
		must(t, f.bot.(channels.Retractor).Retract(f.ctx, post, id))
	}
	var left []string
	for _, m := range f.Thread(card) {
		left = append(left, m.Text)
	}
	equal(t, "what is left of the old one", left, []string{"…", "a.txt"})
}

func TestCheckSaysWhatToMend(t *testing.T) {
	f := newFixture(t)
	f.SetBotAccess(f.ana.ID, false)
	for _, who := range []sim.Person{f.ana, f.AddStranger("Bo")} {
		if _, err := f.bot.Check(f.ctx, channels.Address{User: who.ID}); err == nil || !strings.Contains(err.Error(), "tap Start") {
			t.Errorf("%s gave %v", who.Name, err)
		}
	}
	place, err := f.bot.Check(f.ctx, channels.Address{Channel: f.Channel() + "/678", Pings: []channels.Mention{{Kind: channels.MentionHere}}})
	must(t, err)
	equal(t, "a message's link, and a ping of here", []any{place.Channel, len(place.Warnings)}, []any{f.Channel(), 1})
}

func TestAMentionOfSomeoneUnknownCostsNoCard(t *testing.T) {
	f := newFixture(t)
	mentions := []channels.Mention{{Kind: channels.MentionUser, ID: "404"}, {Kind: channels.MentionUser, ID: f.ana.ID}}
	_, err := f.bot.PostCard(f.ctx, f.Channel(), channels.Card{Title: "Ask @\rbo_here to run /stop", Mentions: mentions})
	must(t, err)
	card := last(f.Messages(f.Channel()))
	equal(t, "pings and commands", append(card.Pings, card.HiddenLinks...), []string{f.ana.ID})
}

func TestAnImageIsAPhotoWhereItCanBe(t *testing.T) {
	f := newFixture(t)
	post, card := f.card(f.Channel())
	for height, kind := range map[int]string{40: `"photo"`, 1: `"document"`} {
		var data bytes.Buffer
		must(t, png.Encode(&data, image.NewGray(image.Rect(0, 0, 60, height))))
		must(t, f.bot.Say(f.ctx, post, channels.Remark{Files: []channels.Upload{{
			Name: "счётчик.png", Size: int64(data.Len()), Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data.Bytes())), nil },
		}}}))
		shown := last(f.Thread(card))
		equal(t, kind, []any{shown.Text, shown.Files[0].Data, bytes.Contains(shown.Wire, []byte(kind))}, []any{"счётчик.png", data.Bytes(), true})
	}
}
