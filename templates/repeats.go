package templates

import (
	"slices"
	"strings"

	"messrelay/channels"
	"messrelay/internal/plaintext"
	"messrelay/mess"
)

// confirmations are the notices that say no more than the card's new status.
var confirmations = []Notice{
	Claimed, Completed, Asked, Declined, Released, Failed, GoAheadAsked,
	Voted, Rejected, Withdrew, Approved, ApprovedSoFar, Refused, Allowed, Denied,
}

// OnlyConfirms reports whether a changed card can stand in for a notice. It cannot for
// one that has been overridden, which may say anything.
func (s *Set) OnlyConfirms(n Notice) bool {
	name := "notice." + string(n)
	return slices.Contains(confirmations, n) && (s.custom == nil || s.custom.pieces[name] == defaults().pieces[name])
}

// Repeats reports whether an Update would only repeat a card, as that was cut to fit:
// the message ended the request, has no file, and all its words are there.
func (s *Set) Repeats(card channels.Card, t mess.Thread, m mess.Message) bool {
	d := s.headline(t, m)
	if outcome, ended := t.Outcome(); !ended || outcome.ID != m.ID || d.Message.Files > 0 {
		return false
	}
	said, shown := d.Message.Text, card.Body
	if verdict := d.Message.Verdict; verdict != "" {
		said = plaintext.Lines(s.text("button."+verdict, d), said)
	}
	for _, field := range card.Fields {
		shown = plaintext.Lines(shown, field.Value)
	}
	for line := range strings.Lines(said) {
		// The request may have the same words, as when it names its options.
		if line = strings.TrimSpace(line); line != "" && strings.Count(shown, line) <= strings.Count(d.Context, line) {
			return false
		}
	}
	return true
}
