package templates

import (
	"messrelay/channels"
	"messrelay/internal/markdown"
	"messrelay/mess"
)

type note struct {
	Text, Room, InReplyTo string
	Unframed              bool
}

func (s *Set) note(t mess.Thread) note {
	n, _ := t.Note()
	return note{s.Said(n.Text), n.Room, string(n.InReplyTo), n.Unframed}
}

// noteCard has no title, fields or buttons. A note is Markdown, and a post in a room is not.
func (s *Set) noteCard(d *data) channels.Card {
	if d.Note.Room != "" {
		return s.withDetails(channels.Card{Body: s.text("post.body", d), Footer: s.text("post.footer", d), Tone: channels.ToneClosed}, nil)
	}
	card := channels.Card{Footer: s.text("note.footer", d), Tone: channels.ToneClosed, Unframed: d.Note.Unframed, Markdown: s.text("note.body", d)}
	return s.withDetails(card, markdown.Parse(card.Markdown))
}
