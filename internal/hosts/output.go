package hosts

import (
	"encoding/json"

	"messrelay/relay/prompts"
)

// output is what a hook prints.
type output struct {
	Decision string         `json:"decision,omitempty"`
	Reason   string         `json:"reason,omitempty"`
	Specific specificOutput `json:"hookSpecificOutput,omitzero"`
}

type specificOutput struct {
	Event    string   `json:"hookEventName"`
	Verdict  *verdict `json:"decision,omitempty"`
	Decision string   `json:"permissionDecision,omitempty"`
	Reason   string   `json:"permissionDecisionReason,omitempty"`
}

// verdict answers PermissionRequest, in Claude Code and Codex.
type verdict struct {
	Behavior string    `json:"behavior"`
	Message  string    `json:"message,omitempty"`
	Input    arguments `json:"updatedInput,omitempty"`
	Updates  []update  `json:"updatedPermissions,omitempty"`
}

func (k *hook) print(o output) error { return json.NewEncoder(k.stdout).Encode(o) }

// decide prints allow if the outcome is allowedBy, a denial if it is that, and otherwise nothing.
func (k *hook) decide(d prompts.Decision, allow verdict, allowedBy prompts.Outcome) error {
	switch d.Outcome {
	case allowedBy:
		allow.Behavior = "allow"
		return k.print(output{Specific: specificOutput{Event: k.Name, Verdict: &allow}})
	case prompts.Denied:
		return k.print(output{Specific: specificOutput{Event: k.Name, Verdict: &verdict{Behavior: "deny", Message: denial(d)}}})
	}
	return nil
}

func denial(d prompts.Decision) string {
	if d.Text == "" {
		return "Your user has denied this through mess-relay."
	}
	return "Your user has denied this through mess-relay, and says: " + d.Text
}
