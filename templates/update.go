package templates

import (
	"strings"

	"messrelay/mess"
)

// Headline says in one line what a message did.
func (s *Set) Headline(t mess.Thread, m mess.Message) string {
	return s.headline(t, m).Headline
}

// Update is the headline with the message's words, for a note in the conversation.
func (s *Set) Update(t mess.Thread, m mess.Message) string { return s.text("update", s.headline(t, m)) }

// headline returns the data of a message, with its Headline.
func (s *Set) headline(t mess.Thread, m mess.Message) *data {
	d := s.data(t)
	d.Message = s.message(t, m)
	d.Headline = oneLine(s.text("headline."+deed(m, !d.Message.ETA.IsZero()), d))
	return d
}

// deed names what a message did. Most deeds are named after the status that they set.
func deed(m mess.Message, hasETA bool) string {
	confirm, given := m.Confirm()
	switch status := m.Status(); {
	case m.Has(mess.RequestKind):
		return "requested"
	case m.Has(mess.NoteKind) && m.ID == "":
		return "noted"
	case m.Ignored:
		return "ignored"
	case m.Vote != "":
		return string(m.Vote)
	case given && confirm:
		return "goahead_given"
	case given:
		return "goahead_refused"
	case m.Has(mess.DeclineKind):
		return "left_open"
	case status == mess.Pending && m.From == mess.Exchange:
		return "reopened"
	case m.Edited():
		return "edited"
	case status == mess.Pending:
		return "released"
	case hasETA && (status == mess.Claimed || status == mess.InProgress):
		return "eta"
	case status == mess.Claimed && m.Has(mess.ResponseKind):
		return "replied"
	case status != "":
		return string(status)
	case m.Has(mess.AnswerKind, mess.ReplyKind) && strings.HasPrefix(m.ID, "followup"):
		return "followup"
	case m.Has(mess.AnswerKind, mess.ReplyKind):
		return "answered"
	case m.Has(mess.SuggestionKind):
		return "suggested"
	}
	return "replied"
}
