package mess

import "strings"

// PromptKind is what a coding agent's host has stopped for.
type PromptKind string

// The kinds of prompt.
const (
	PermissionPrompt PromptKind = "permission"
	PlanPrompt       PromptKind = "plan"
	QuestionPrompt   PromptKind = "question"
	// StoppedPrompt has an agent's last words. A reply is its next instruction.
	StoppedPrompt PromptKind = "stopped"
	// WaitingPrompt tells of a prompt that only the keyboard can answer.
	WaitingPrompt PromptKind = "waiting"
)

// PromptKinds lists them.
var PromptKinds = []PromptKind{PermissionPrompt, PlanPrompt, QuestionPrompt, StoppedPrompt, WaitingPrompt}

// NeedsAllowing reports whether a prompt of this kind is allowed or denied.
func (k PromptKind) NeedsAllowing() bool { return k == PermissionPrompt || k == PlanPrompt }

// Ref makes a prompt's ref. The kind is kept there, where no erasure can change it.
func (k PromptKind) Ref(unique string) Ref { return Ref("prompt-" + string(k) + "-" + unique) }

// Prompt returns the thread's kind of prompt, or "" if it is none.
func (e Envelope) Prompt() PromptKind {
	for _, kind := range PromptKinds {
		if strings.HasPrefix(string(e.Ref), string(kind.Ref(""))) {
			return kind
		}
	}
	return ""
}

// IsPrompt reports whether the thread is a prompt's. Its details may then hold secrets.
func (e Envelope) IsPrompt() bool { return e.Prompt() != "" }

// RuleField spells out the rule that a permission prompt offers. In the status that allows
// the prompt, it says that the rule was chosen.
const RuleField = "rule_for_this_conversation"

// Rule returns the rule that a prompt offers, or "".
func (r Request) Rule() string { return Map(r.Custom...).Get(RuleField).Scalar() }
