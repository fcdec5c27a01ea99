package terminal

import (
	"slices"
	"strings"

	"messrelay/mess"
)

// LacksYes reports whether a thread asked for a yes or no, and ended without a
// clear yes. Words such as "only after five" are not one.
func LacksYes(t mess.Thread) bool {
	if !asksYesOrNo(t.Request()) {
		return false
	}
	// The replies to a follow-up answer another question.
	if outcome, ended := t.Outcome(); ended {
		end := slices.IndexFunc(t.Messages, func(m mess.Message) bool { return isSame(m, outcome) })
		if slices.ContainsFunc(t.Messages[end+1:], func(m mess.Message) bool { return m.Edited() && !saysYes(m) }) {
			return true
		}
		t.Messages = t.Messages[:end+1]
	}
	said := answer(t)
	return len(said) == 0 || !saysYes(said[len(said)-1])
}

func asksYesOrNo(r mess.Request) bool {
	if r.Approvals > 0 || len(r.Form) > 0 {
		return false
	}
	if len(r.Options) > 0 {
		return !slices.ContainsFunc(r.Options, func(option string) bool {
			_, understood := YesOrNo(option)
			return !understood
		})
	}
	return len(r.Hints) > 0 && !slices.ContainsFunc(r.Hints, func(hint mess.Need) bool { return hint.Name != "confirmation" })
}

func saysYes(m mess.Message) bool {
	text := words(m)
	for _, entry := range m.Content() {
		if entry.Kind == "confirmation" {
			text = entry.Text
		}
	}
	yes, _ := mess.Text(strings.TrimRight(text, ".! ")).Truth()
	return yes
}
