package mess

import (
	"slices"
	"strings"
)

// Status is how far a request has got.
type Status string

// The statuses.
const (
	Pending           Status = "pending"
	Claimed           Status = "claimed"
	InProgress        Status = "in_progress"
	Waiting           Status = "waiting"
	OnHold            Status = "held"
	Retrying          Status = "retrying"
	NeedsInput        Status = "needs_input"
	NeedsConfirmation Status = "needs_confirmation"
	Completed         Status = "completed"
	Partial           Status = "partial"
	Failed            Status = "failed"
	Declined          Status = "declined"
	Cancelled         Status = "cancelled"
	Expired           Status = "expired"
	Superseded        Status = "superseded"
	Delegated         Status = "delegated"
)

var statuses = []Status{
	Pending, Claimed, InProgress, Waiting, OnHold, Retrying, NeedsInput, NeedsConfirmation,
	Completed, Partial, Failed, Declined, Cancelled, Expired, Superseded, Delegated,
}

// ParseStatus reads a status in any letter case, and its synonyms.
func ParseStatus(s string) (Status, error) {
	switch code := Status(canonical(s)); {
	case slices.Contains(statuses, code):
		return code, nil
	case code == "received":
		return Pending, nil
	case code == "canceled":
		return Cancelled, nil
	}
	return "", refuse(Invalid, "%q is not a status; use one of %s", s, joinNames(statuses))
}

// Folder is a group of statuses, and the directory of their thread files.
type Folder string

// The folders.
const (
	ReceivedFolder  Folder = "received"
	ExecutingFolder Folder = "executing"
	FinishedFolder  Folder = "finished"
	CanceledFolder  Folder = "canceled"
)

// Folder returns the group that s belongs to.
func (s Status) Folder() Folder {
	switch s {
	case Pending:
		return ReceivedFolder
	case Completed, Partial:
		return FinishedFolder
	case Failed, Declined, Cancelled, Expired, Superseded, Delegated:
		return CanceledFolder
	}
	return ExecutingFolder
}

// Final reports whether s can no longer change.
func (s Status) Final() bool { return s.Succeeded() || s.Folder() == CanceledFolder }

// Succeeded reports whether the request was done, at least in part.
func (s Status) Succeeded() bool { return s.Folder() == FinishedFolder }

// NeedsAgent reports whether the executor is waiting for the agent.
func (s Status) NeedsAgent() bool { return s == NeedsInput || s == NeedsConfirmation }

// Priority is how much a request matters.
type Priority string

// The priorities, lowest first.
const (
	Background Priority = "background"
	Normal     Priority = "normal"
	Elevated   Priority = "elevated"
	Urgent     Priority = "urgent"
)

var priorities = []Priority{Background, Normal, Elevated, Urgent}

// ParsePriority reads a priority in any letter case. The empty one is Normal.
func ParsePriority(s string) (Priority, error) {
	switch p := Priority(canonical(s)); {
	case slices.Contains(priorities, p):
		return p, nil
	case p == "":
		return Normal, nil
	case p == "low":
		return Background, nil
	case p == "high":
		return Elevated, nil
	}
	return Normal, refuse(Invalid, "%q is not a priority; use one of %s", s, joinNames(priorities))
}

// Rank orders priorities. The empty one ranks below all.
func (p Priority) Rank() int { return slices.Index(priorities, p) }

var wordBreaks = strings.NewReplacer("-", "_", " ", "_")

// canonical spells a keyword as the protocol does.
func canonical(s string) string { return wordBreaks.Replace(strings.ToLower(strings.TrimSpace(s))) }

func joinNames[T ~string](names []T) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = string(name)
	}
	return strings.Join(texts, ", ")
}
