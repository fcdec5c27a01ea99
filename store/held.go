package store

import (
	"slices"

	"messrelay/mess"
)

// HeldMessage is a message that needs an admin's approval. Until it has that, it is kept
// outside the thread, so nothing that shows or copies a thread can give it away.
type HeldMessage struct {
	// Number counts a record's held messages, from 1.
	Number int       `json:"number"`
	State  HeldState `json:"state"`
	// Message has an empty data URI in the place of each of Files. Once it is judged,
	// only its sender is kept.
	Message mess.Message      `json:"message"`
	Files   []mess.Attachment `json:"files,omitempty"`
	// Role is the one in which it was sent.
	Role mess.Role `json:"role,omitempty"`
	// Given holds its approvals while there are too few.
	Given []mess.Approval `json:"given,omitempty"`
	// By judged it, and Reason is why they refused it.
	By     mess.Actor `json:"by,omitzero"`
	Reason string     `json:"reason,omitempty"`
}

// HeldState is what has become of a HeldMessage.
type HeldState string

// The states.
const (
	HeldWaiting  HeldState = "waiting"
	HeldApproved HeldState = "approved"
	HeldRefused  HeldState = "refused"
	// HeldOutdated no longer fitted its thread when it was approved.
	HeldOutdated HeldState = "outdated"
)

// Waiting returns the held messages that an admin has yet to judge.
func (r Record) Waiting() []HeldMessage {
	if r.AwaitingApproval() && r.Thread.Status.Final() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.HeldMessages), func(h HeldMessage) bool { return h.State != HeldWaiting })
}

// Files lists every attachment whose bytes the record needs.
func (r Record) Files() []mess.Attachment {
	files := slices.Clip(r.Thread.Attachments)
	for _, h := range r.HeldMessages {
		files = append(files, h.Files...)
	}
	return files
}
