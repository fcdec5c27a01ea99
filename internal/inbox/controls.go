package inbox

import (
	"slices"
	"strconv"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/requests"
)

// controls are all that a person can do to a request.
type controls struct {
	// Answers are the options, Yes and No, or Allow. Buttons are the card's others.
	Answers, Buttons []button
	// Menu opens Choices, where there are too many for buttons.
	Menu    *button
	Choices []button
	// Reports are what a chat has only typed commands for.
	Reports []button
	Forms   []form
	// Reply is the form of the buttons too, so it is there even without its box.
	Reply    form
	ReplyBox bool
	// MenuOpen, like a form's Open, is for a browser without the script.
	MenuOpen bool
}

// button posts to URL or, if it has a Form, leads to that.
type button struct {
	ID, Label, URL, Form string
	Style                channels.Style
	// LeavesDraft is set on one that sends nothing of the reply box.
	LeavesDraft bool
}

type form struct {
	channels.Form
	Token string
	// Key is the same for as long as the thread is, so a form sent twice acts once.
	Key            string
	ID, URL, Close string
	Open           bool
	// Accept is the kind of file that the camera button records.
	Accept string
	Draft  draft
}

// TakesFiles is false where the relay would pass none on.
func (f form) TakesFiles() bool {
	return f.Action != channels.ActRefuse && f.Action != channels.ActETA
}

// draft is a form to show open, with what was in it when it was refused.
type draft struct {
	Form    string
	Refusal string
	// Fields holds what was posted for each input, by its Key.
	Fields map[string][]string
	requests.Action
}

const menuID = "options"

var reportForms = []channels.Form{
	{Choice: channels.Choice{Action: channels.ActProgress}, Title: "Report progress", Label: "How far have you got?", Submit: "Send"},
	{Choice: channels.Choice{Action: channels.ActETA}, Title: "Give a time", Label: "How long will it take?", Placeholder: "20m, or 1h30m", TextRequired: true, Submit: "Send"},
	{Choice: channels.Choice{Action: channels.ActHold}, Title: "Put on hold", Label: "What is it waiting for?", Submit: "Send"},
}

var (
	answers = []channels.Action{channels.ActOption, channels.ActYes, channels.ActNo, channels.ActAllow}
	// wordless actions do not answer the request, so what is in the reply box is for later.
	wordless = []channels.Action{channels.ActClaim, channels.ActRelease, channels.ActGoAhead, channels.ActWithdraw}
)

func controlID(c channels.Choice) string { return string(c.Action) + c.Arg }

func (v Visit) controls(view requests.View, shown requests.Presentation, d draft) controls {
	t, here := view.Thread, v.place()
	path := requestPath(string(t.Ref))
	c := controls{ReplyBox: shown.TakesReplies}
	postTo := func(choice channels.Choice) string {
		return here.at(path+"/"+string(choice.Action), "option", choice.Arg)
	}
	newForm := func(f channels.Form) form {
		return form{
			Form: f, Token: v.FormToken, Key: strconv.Itoa(view.Revision),
			ID: controlID(f.Choice), URL: postTo(f.Choice), Close: here.at(path), Accept: cameraKind(t.Request()),
		}
	}
	opener := func(id, label string) button {
		return button{ID: id, Label: label, Form: id, URL: here.at(path, "form", id)}
	}
	newButton := func(b channels.Button) button {
		made := button{ID: controlID(b.Choice), Label: b.Label, URL: postTo(b.Choice)}
		if f, opens := shown.Forms[b.Choice]; opens {
			made = opener(made.ID, b.Label)
			c.Forms = append(c.Forms, newForm(f))
		}
		made.Style = b.Style
		made.LeavesDraft = slices.Contains(wordless, b.Action) || b.Action == channels.ActApprove && requests.ActionOf("", b.Choice).Round == 0
		return made
	}

	for _, b := range shown.Card.Buttons {
		if made := newButton(b); slices.Contains(answers, b.Action) {
			c.Answers = append(c.Answers, made)
		} else {
			c.Buttons = append(c.Buttons, made)
		}
	}
	for _, b := range shown.Card.Menu.Entries {
		c.Choices = append(c.Choices, newButton(b))
	}
	if c.Choices != nil {
		c.Menu, c.MenuOpen = new(opener(menuID, shown.Card.Menu.Placeholder)), d.Form == menuID
	}
	if !t.Status.Final() && t.Executor.ID == v.Pass.Actor.ID {
		for _, f := range reportForms {
			c.Reports = append(c.Reports, opener(string(f.Action), f.Title))
			c.Forms = append(c.Forms, newForm(f))
		}
	}

	// A draft whose form has gone is kept in the reply box.
	c.Reply = newForm(channels.Form{Choice: channels.Choice{Action: channels.ActReply}})
	if i := slices.IndexFunc(c.Forms, func(f form) bool { return f.ID == d.Form }); i >= 0 {
		c.Forms[i].Open, c.Forms[i].Draft = true, d
	} else {
		c.Reply.Draft, c.ReplyBox = d, c.ReplyBox || d.Text != ""
	}
	return c
}

func cameraKind(r mess.Request) string {
	if r.Wants("video") && !r.Wants("image") {
		return "video"
	}
	return "image"
}
