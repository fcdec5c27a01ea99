package templates

import (
	"slices"
	"strconv"
	"strings"

	"messrelay/channels"
	"messrelay/internal/markdown"
	"messrelay/mess"
)

// CardOptions is what a card needs beside its thread.
type CardOptions struct {
	// Choices become buttons, in this order. An ActOption's Arg is the option's
	// index from 0.
	Choices []channels.Choice
	// FormsOnly is set if the bot cannot read replies.
	FormsOnly bool
	// ButtonsMayFail is set if the relay may be away when someone clicks.
	ButtonsMayFail bool
	// TakesReplies is set in a chat, where a reply to the card is heard.
	TakesReplies bool
	// Link, if set, is a last field that leads to the web inbox.
	Link string
	// WithoutLists leaves out the fields that list the options or the form, where the
	// controls themselves are shown whole.
	WithoutLists bool
}

// maxOptionButtons is how many options fit in a row. More go in a menu.
const maxOptionButtons = 5

// Card shows a thread, uncut. The same thread always gives the same card. Key,
// Mentions and Files are left to the caller.
func (s *Set) Card(t mess.Thread, o CardOptions) channels.Card {
	d := s.data(t)
	if t.IsNote() {
		return s.noteCard(d)
	}
	d.FormsOnly, d.ButtonsMayFail, d.TakesReplies = o.FormsOnly, o.ButtonsMayFail, o.TakesReplies
	layout := "card"
	if t.IsPrompt() {
		layout = "prompt" // So that no shorter card for requests hides what an Allow does.
	}
	card := channels.Card{
		Title:  s.text("card.title", d),
		Body:   s.text(layout+".body", d),
		Fields: s.render(layout+".fields", d).fields,
		Footer: s.text(layout+".footer", d),
		Tone:   tone(t),
	}
	card = s.withDetails(card, markdown.Parse(t.Request().Details))
	if o.WithoutLists {
		lists := []string{s.text("text.options", d), s.text("text.form", d)}
		card.Fields = slices.DeleteFunc(card.Fields, func(f channels.Field) bool { return f.Time.IsZero() && slices.Contains(lists, f.Value) })
	}
	if o.Link != "" {
		card.Fields = append(card.Fields, channels.Field{Name: oneLine(s.text("card.link", d)), Value: o.Link})
	}
	for _, choice := range o.Choices {
		card.Buttons = append(card.Buttons, s.button(d, choice))
	}
	if hardToTellApart(optionsAmong(card.Buttons)) {
		numberOptions(card.Buttons)
	}
	options := optionsAmong(card.Buttons)
	if len(options) > maxOptionButtons {
		card.Menu = channels.Menu{Placeholder: oneLine(s.text("menu", d)), Entries: options}
		card.Buttons = slices.DeleteFunc(card.Buttons, isOption)
	}
	return card
}

func isOption(b channels.Button) bool { return b.Action == channels.ActOption }

func optionsAmong(buttons []channels.Button) []channels.Button {
	return slices.DeleteFunc(slices.Clone(buttons), func(b channels.Button) bool { return !isOption(b) })
}

// hardToTellApart reports whether a platform may cut a label, or two look alike on a phone.
func hardToTellApart(options []channels.Button) bool {
	const shownOnAPhone, neverCut = 30, 60
	starts := map[string]bool{}
	for _, option := range options {
		label := []rune(option.Label)
		start := string(label[:min(len(label), shownOnAPhone)])
		if len(label) > neverCut || starts[start] {
			return true
		}
		starts[start] = true
	}
	return false
}

// numberOptions gives each option's button the number that it has in the card's list.
func numberOptions(buttons []channels.Button) {
	for i, b := range buttons {
		index, _ := strconv.Atoi(b.Arg)
		if number := strconv.Itoa(index+1) + ". "; isOption(b) && !strings.HasPrefix(b.Label, number) {
			buttons[i].Label = number + b.Label
		}
	}
}

func tone(t mess.Thread) channels.Tone {
	switch {
	case t.Status.Succeeded():
		return channels.ToneDone
	case t.Status.Final():
		return channels.ToneClosed
	case t.Status != mess.Pending:
		return channels.ToneClaimed
	case t.Priority == mess.Urgent:
		return channels.ToneUrgent
	}
	return channels.ToneOpen
}

// Button labels a choice. One that can only be typed is labelled with its command.
func (s *Set) Button(t mess.Thread, c channels.Choice) channels.Button { return s.button(s.data(t), c) }

func (s *Set) button(d *data, c channels.Choice) channels.Button {
	button := channels.Button{Choice: c, Label: "!" + string(c.Action), Style: style(c.Action, d.Holder != "")}
	if c.Action == channels.ActOption {
		i, err := strconv.Atoi(c.Arg)
		if err != nil || i < 0 || i >= len(d.Options) {
			return button
		}
		d.Option = d.Options[i]
	}
	name := "button." + string(c.Action)
	if c.Action == channels.ActFill && c.Arg != "" {
		name = "button.continue"
	}
	if defaults().pieces[name] != nil {
		button.Label = oneLine(s.text(name, d))
	}
	return button
}

// style makes the likely next step stand out.
func style(action channels.Action, claimed bool) channels.Style {
	switch action {
	case channels.ActAllow, channels.ActClaim, channels.ActApprove, channels.ActFill:
		return channels.Primary
	case channels.ActDone, channels.ActGoAhead:
		if claimed {
			return channels.Primary
		}
	case channels.ActDeny, channels.ActDecline, channels.ActFail, channels.ActRefuse, channels.ActReject:
		return channels.Danger
	}
	return ""
}

// Form is the dialog that a choice opens, with all its steps. An action that has
// no wording of its own gets that of ActAnswer.
func (s *Set) Form(t mess.Thread, c channels.Choice) channels.Form {
	d := s.data(t)
	text := func(name string) string { return oneLine(s.text("form."+name, d)) }
	form := channels.Form{Choice: c, Submit: text("submit"), TextRequired: c.Action == channels.ActAsk}
	name := string(channels.ActAnswer)
	switch c.Action {
	case channels.ActAnswer, channels.ActDone:
		name, form.FilesLabel = string(c.Action), text("files")
	case channels.ActAsk, channels.ActDecline, channels.ActFail, channels.ActReject:
		name = string(c.Action)
	case channels.ActFill:
		name, form.Inputs = string(c.Action), s.inputs(t)
	}
	form.Title, form.Label, form.Placeholder = text(name+".title"), text(name+".label"), text(name+".placeholder")
	return form
}

// ThreadName names the card's conversation, where a platform names them.
func (s *Set) ThreadName(t mess.Thread) string { return oneLine(s.text("thread_name", s.data(t))) }
