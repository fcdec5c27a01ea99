package templates

import (
	"messrelay/channels"
	"messrelay/mess"
)

type note struct{ Text, Room, InReplyTo string }

func (s *Set) note(t mess.Thread) note {
	n, _ := t.Note()
	return note{s.Said(n.Text), n.Room, string(n.InReplyTo)}
}

// noteCard has no title, fields or buttons.
func (s *Set) noteCard(d *data) channels.Card {
	name := "note"
	if d.Note.Room != "" {
		name = "post"
	}
	return channels.Card{Body: s.text(name+".body", d), Footer: s.text(name+".footer", d), Tone: channels.ToneClosed}
}
