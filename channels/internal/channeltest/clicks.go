package channeltest

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"messrelay/channels"
	"messrelay/internal/testing/sim"
)

func (f *fixture) click(on sim.Message, label string) (channels.Click, sim.Ack) {
	f.Helper()
	ack, err := f.chat.Click(f.ctx, f.ana, on, label)
	f.must(err)
	return next(f, f.relay.Clicks), ack
}

func clickGetsNotice(f *fixture) {
	const notice = "@everyone [Ben](https://example.org) has this one"
	f.relay.OnAct = func(context.Context, channels.Click) (channels.Response, error) {
		return channels.Response{Notice: notice}, nil
	}
	f.connect()
	post, card := f.post(sampleCard("card1"))

	click, _ := f.click(card, "Claim")
	equal(f, "card", click.Card, "card1")
	equal(f, "choice", click.Choice, channels.Choice{Action: channels.ActClaim})
	equal(f, "origin", click.Origin, channels.Origin{Channel: f.channel})
	equal(f, "who", sim.Person{ID: click.Who.ID, Name: click.Who.Name}, f.ana)
	equal(f, "submitted", click.Submitted, false)
	f.locates(post, click.On)
	f.inert(f.toldPrivately("has this one"))
	equal(f, "edits", f.shown(post).Edits, 0)

	if second, _ := f.click(card, "Claim"); second.ID == click.ID {
		f.Errorf("two clicks share the ID %q", click.ID)
	}
}

func clickIsAnsweredByItsCard(f *fixture) {
	card := sampleCard("card1")
	posted := make(chan channels.Post, 1)
	f.relay.OnAct = func(ctx context.Context, click channels.Click) (channels.Response, error) {
		card.Body, card.Buttons = "@everyone Ana has done it", nil
		return channels.Response{OnCard: true}, f.platform.(channels.Answerer).AnswerWithCard(ctx, <-posted, click.Token, card)
	}
	f.connect()
	post, shown := f.post(card)
	posted <- post

	f.click(shown, "Claim")
	shown = f.shown(post)
	f.shows(shown, "Ana has done it")
	f.inert(shown)
	equal(f, "buttons", len(shown.Buttons), 0)
	equal(f, "notices", len(f.chat.Private(f.ana)), 0)
}

// locates checks that a Locator finds a card by a click on it and by its link.
func (f *fixture) locates(post channels.Post, clicked string) {
	f.Helper()
	locator, ok := f.platform.(channels.Locator)
	if !ok {
		return
	}
	for _, message := range []string{clicked, post.URL} {
		found, err := locator.Locate(f.ctx, f.channel, message)
		f.must(err)
		equal(f, "the card at "+message, []string{found.Channel, found.ID, found.URL}, []string{post.Channel, post.ID, post.URL})
	}
	for wrong, channel := range map[string]string{"": f.channel, "the top one": f.channel, post.URL: f.chat.AddChannel("elsewhere")} {
		if _, err := locator.Locate(f.ctx, channel, wrong); err == nil || channels.Classify(err).Kind != channels.Rejected {
			f.Errorf("locating %q gave %v", wrong, err)
		}
	}
}

func menuEntryIsAClick(f *fixture) {
	f.relay.OnAct = func(context.Context, channels.Click) (channels.Response, error) {
		return channels.Response{}, nil
	}
	f.connect()
	card := sampleCard("card1")
	card.Menu.Placeholder = "Choose"
	for i := range f.platform.Limits().MenuEntries {
		card.Menu.Entries = append(card.Menu.Entries, option(i, fmt.Sprint("Shelf ", i)))
	}
	_, shown := f.post(card)

	click, _ := f.click(shown, "Shelf 7")
	equal(f, "card", click.Card, "card1")
	equal(f, "choice", click.Choice, channels.Choice{Action: channels.ActOption, Arg: "7"})
}

func option(number int, label string) channels.Button {
	return channels.Button{Choice: channels.Choice{Action: channels.ActOption, Arg: strconv.Itoa(number)}, Label: label}
}

func remarkButtonActsOnCard(f *fixture) {
	f.connect()
	post, card := f.post(sampleCard("card1"))
	done := channels.Button{Choice: channels.Choice{Action: channels.ActDone}, Label: "Done"}
	f.say(post, channels.Remark{Key: "remark1", Text: "Finished?", Card: "card1", Buttons: []channels.Button{done}})

	click, _ := f.click(f.under(card, "Finished?"), "Done")
	equal(f, "card", click.Card, "card1")
	equal(f, "choice", click.Choice, done.Choice)
	equal(f, "origin", click.Origin, channels.Origin{Channel: f.channel})
}

func formBringsTextAndFiles(f *fixture) {
	long := strings.Repeat("Far too long 👍🏽 ", 300)
	forms := map[channels.Action]*channels.Form{
		channels.ActAnswer: {
			Choice: channels.Choice{Action: channels.ActDone, Arg: "1"},
			Title:  long, Label: long, Placeholder: long, FilesLabel: long, Submit: long,
		},
		channels.ActDecline: {Choice: channels.Choice{Action: channels.ActDecline}, TextRequired: true},
	}
	f.relay.OnAct = func(_ context.Context, click channels.Click) (channels.Response, error) {
		if click.Submitted {
			return channels.Response{Notice: "Passed on"}, nil
		}
		return channels.Response{Form: forms[click.Action]}, nil
	}
	f.connect()
	_, card := f.post(sampleCard("card1"))
	open := func(label string, textRequired, takesFiles bool) *sim.Form {
		_, ack := f.click(card, label)
		if ack.Form == nil || !ack.Form.Typed && (ack.Form.TextRequired != textRequired || ack.Form.TakesFiles != takesFiles) {
			f.Fatalf("%s opened the form %+v", label, ack.Form)
		}
		return ack.Form
	}
	open("Decline", true, false)

	const text = "Closed & <locked>\n閉"
	form := open("Answer", false, true)
	ack, err := f.chat.Submit(f.ctx, f.ana, form, text, photo())
	f.must(err)
	equal(f, "complaints", len(ack.Errors), 0)
	if form.Typed {
		got := next(f, f.relay.Replies)
		equal(f, "card, author and text", []string{got.Root, got.Who.ID, got.Text}, []string{card.ID, f.ana.ID, text})
		equal(f, "choice", got.Form, forms[channels.ActAnswer].Choice)
		equal(f, "photo", f.download(got.Files[0]), photo().Data)
		return
	}
	got := next(f, f.relay.Clicks)
	equal(f, "submitted", got.Submitted, true)
	equal(f, "card, author and text", []string{got.Card, got.Who.ID, got.Text}, []string{"card1", f.ana.ID, text})
	equal(f, "choice", got.Choice, forms[channels.ActAnswer].Choice)
	equal(f, "origin", got.Origin, channels.Origin{Channel: f.channel})
	equal(f, "files", len(got.Files), 1)
	equal(f, "photo", f.download(got.Files[0]), photo().Data)
	f.toldPrivately("Passed on")
}

func failedClickIsExplained(f *fixture) {
	f.relay.OnAct = func(context.Context, channels.Click) (channels.Response, error) {
		return channels.Response{}, errors.New("disk full at /private/path")
	}
	f.connect()
	_, card := f.post(sampleCard("card1"))
	go f.chat.Click(f.ctx, f.ana, card, "Claim") //nolint:errcheck // A platform whose answer cannot say so gets none.
	equal(f, "inner error shown", holding("/private/path")(f.toldPrivately("again")), false)
}

func slowReplyHoldsUpNoClick(f *fixture) {
	f.relay.OnHear = func(context.Context, channels.Reply) error {
		<-f.ctx.Done()
		return nil
	}
	f.connect()
	_, card := f.post(sampleCard("card1"))
	f.chat.Reply(f.ana, card, "slow to store")
	next(f, f.relay.Replies)
	click, _ := f.click(card, "Claim")
	equal(f, "action", click.Action, channels.ActClaim)
}

func commandLists(f *fixture) {
	post, _ := f.post(sampleCard("card1"))
	rows := []channels.Row{{Text: "Garage door", URL: post.URL}, {Text: "@everyone <!channel> [x](https://evil.example) <https://evil.example|x>"}}
	for range 500 {
		rows = append(rows, channels.Row{Text: strings.Repeat("Water the plants ", 30), URL: post.URL})
	}
	f.relay.Listing = channels.Listing{Sections: []channels.Section{{Title: "Waiting", Rows: rows}}, Footer: "502 open"}
	f.connect()

	f.must(f.chat.Command(f.ctx, f.ana, f.channel, "/mess"))
	answer := f.toldPrivately("502 open")
	f.shows(answer, "Waiting", "Garage door")
	equal(f, "pings", len(answer.Pings), 0)
	for _, link := range answer.HiddenLinks {
		equal(f, "link", link, post.URL)
	}
	equal(f, "linked", len(answer.HiddenLinks) > 0 || holding(post.URL)(answer), true)
}
