package requests

import (
	"fmt"
	"strings"

	"messrelay/internal/plaintext"
	"messrelay/mess"
)

// Workplace tells apart the conversations of a coding agent, which all ask under one name.
type Workplace struct {
	Host         string `json:"host,omitempty"`
	Project      string `json:"project,omitempty"`
	Conversation string `json:"conversation,omitempty"`
}

// Sign returns the agent as cards name it: "codex in shop (0e367141)". The name that its
// token proves comes first, so that it cannot pass for another.
func (w Workplace) Sign(agent mess.Actor) mess.Actor {
	if w == (Workplace{}) {
		return agent
	}
	agent.Name = agent.String()
	if w.Host != "" && w.Host != agent.ID {
		agent.Name += fmt.Sprintf(" on %.40s", plaintext.Line(w.Host))
	}
	if w.Project != "" {
		agent.Name += fmt.Sprintf(" in %.40s", plaintext.Line(w.Project))
	}
	if w.Conversation != "" {
		agent.Name += w.tag()
	}
	return agent
}

// Made reports whether the workplace's conversation opened a thread.
func (w Workplace) Made(t mess.Thread) bool {
	return len(t.Messages) > 0 && strings.HasSuffix(t.Messages[0].From.Name, w.tag())
}

// tag is the end of the conversation's ID, since Codex's begin with the time.
func (w Workplace) tag() string {
	id := []rune(plaintext.Line(w.Conversation))
	return " (" + string(id[max(0, len(id)-8):]) + ")"
}
