package requests

import (
	"slices"

	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// HeldMessage is an agent's later message that needs approval, and what became of it.
type HeldMessage struct {
	Number int             `json:"number"`
	State  store.HeldState `json:"state"`
	// Message and Files are set while it waits.
	Message mess.Message      `json:"message,omitzero"`
	Files   []mess.Attachment `json:"files,omitempty"`
	// By judged it, and Reason is why they refused it.
	By     mess.Actor `json:"by,omitzero"`
	Reason string     `json:"reason,omitempty"`
}

// withHeld adds the held messages that the caller wrote, or may judge.
func (s Service) withHeld(v View, r store.Record) View {
	if r.AwaitingApproval() && r.Thread.Status.Final() {
		return v
	}
	for _, h := range r.HeldMessages {
		if !s.Caller.Can(auth.Approve) && h.Message.From.ID != s.Caller.Actor.ID {
			continue
		}
		shown := HeldMessage{Number: h.Number, State: h.State, By: h.By, Reason: h.Reason}
		if h.State == store.HeldWaiting {
			shown.Message, shown.Files = planner.Shown(h)
			v.ApprovalRequired = true
		}
		v.Held = append(v.Held, shown)
	}
	return v
}

// Waiting returns the held messages that an admin has yet to judge.
func (v View) Waiting() []HeldMessage {
	return slices.DeleteFunc(slices.Clone(v.Held), func(h HeldMessage) bool { return h.State != store.HeldWaiting })
}

// WithWaiting returns the thread followed by the messages that wait, with their files.
func (v View) WithWaiting() mess.Thread {
	t := v.Thread
	for _, h := range v.Waiting() {
		t.Messages, t.Attachments = append(slices.Clip(t.Messages), h.Message), slices.Concat(t.Attachments, h.Files)
	}
	return t
}
