package templates

import (
	"strings"

	"messrelay/channels"
	"messrelay/internal/plaintext"
	"messrelay/mess"
)

// Notification is a thread on a person's lock screen. Each change of it is a push, so it
// stays the same for as long as there is no news for them. It is of ToneClosed once it
// needs nothing from them.
func (s *Set) Notification(t mess.Thread, reader string) channels.Card {
	d, last := s.data(t), t.Messages[len(t.Messages)-1]
	card := channels.Card{Title: s.NotificationTitle(t), Tone: channels.ToneOpen}
	switch holder := t.Executor.ID; {
	case t.IsPrompt() && t.Status.Final():
		card.Body, card.Tone = s.text("text.status", d), channels.ToneClosed
	case t.IsPrompt():
		card.Body = s.text("card.byline", d)
	case t.IsNote():
		card.Body = d.Note.Text
	case t.Status == mess.Pending:
		card.Body = strings.TrimSpace(s.text("card.byline", d) + "\n" + d.Context)
	case holder == reader && last.From.ID == t.Requestor:
		card.Body = s.Update(t, last)
	case holder != "" && holder != mess.Exchange.ID:
		card.Body, card.Tone = s.text("push.taken", d), channels.ToneClosed
	default:
		card.Body, card.Tone = s.text("text.status", d), channels.ToneClosed
	}
	card.Body = plaintext.Clean(card.Body)
	return card
}

// ApprovalNotification tells an admin that a request is held for them, or no longer is. It has
// none of the request's words, which nobody has yet found fit to show.
func (s *Set) ApprovalNotification(t mess.Thread, waits bool) channels.Card {
	d := s.data(t)
	piece, tone := "push.judged", channels.ToneClosed
	if waits {
		piece, tone = "push.held", channels.ToneOpen
	}
	return channels.Card{Title: plaintext.Line(s.text(piece, d)), Body: plaintext.Clean(s.text("card.byline", d)), Tone: tone}
}

// NotificationTitle heads every notification of a thread, its reminders too. That of a prompt
// has none of its words, since commands hold secrets.
func (s *Set) NotificationTitle(t mess.Thread) string {
	piece := "card.title"
	if t.IsPrompt() {
		piece = "push.prompt"
	} else if t.IsNote() {
		piece = "card.byline"
	}
	return plaintext.Line(s.text(piece, s.data(t)))
}
