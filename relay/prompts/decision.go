package prompts

import (
	"slices"
	"strings"

	"messrelay/mess"
)

// Decision is what came of a prompt.
type Decision struct {
	Outcome Outcome    `json:"outcome"`
	By      mess.Actor `json:"by,omitzero"`
	// Text is the person's words: a reason to deny, an answer or an instruction.
	Text string `json:"text,omitempty"`
	// Answers has one for each question, with ", " between several options. It is empty if
	// the person wrote one Text for several questions.
	Answers []string `json:"answers,omitempty"`
}

// Outcome is how a prompt ended.
type Outcome string

// The outcomes.
const (
	// Undecided leaves the prompt to the host.
	Undecided Outcome = "undecided"
	Allowed   Outcome = "allowed"
	// AllowedByRule also takes the prompt's Rule.
	AllowedByRule Outcome = "allowed_by_rule"
	Denied        Outcome = "denied"
	Answered      Outcome = "answered"
)

func decisionOf(t mess.Thread) Decision {
	m, ended := t.Outcome()
	if !ended || !t.Status.Succeeded() && t.Status != mess.Declined {
		return Decision{Outcome: Undecided}
	}
	if t.Status == mess.Completed && t.Prompt().NeedsAllowing() {
		if status, _ := m.Find(mess.StatusKind); !status.Get(mess.RuleField).IsZero() {
			return Decision{Outcome: AllowedByRule, By: m.From}
		}
		return Decision{Outcome: Allowed, By: m.From}
	}

	said := slices.DeleteFunc(m.Content(), func(e mess.Entry) bool { return e.Kind == mess.ValuesEntry })
	d := Decision{Outcome: Answered, By: m.From, Text: mess.Words(mess.Readable(said))}
	switch {
	case t.Status == mess.Declined:
		d.Outcome = Denied
	case t.Prompt() != mess.QuestionPrompt:
	case len(t.Request().Form) == 0:
		d.Answers = []string{d.Text}
	case t.Status == mess.Completed:
		for _, f := range t.Values().Fields() {
			d.Answers = append(d.Answers, strings.Join(f.Value.Strings(), ", "))
		}
	}
	return d
}
