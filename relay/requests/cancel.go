package requests

import (
	"context"
	"slices"
	"strings"

	"messrelay/mess"
	"messrelay/relay/internal/call"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// Cancellation asks to withdraw all that an agent has outstanding.
type Cancellation struct {
	Agent  string `json:"agent"`
	Reason string `json:"reason,omitempty"`
}

// Cancelled counts what a Cancellation withdrew. Notes includes posts in rooms.
type Cancelled struct {
	Agent    string `json:"agent"`
	Requests int    `json:"requests"`
	Notes    int    `json:"notes"`
}

// cancelStep is how many records one commit cancels, so that other writes go on meanwhile.
const cancelStep = 100

const maxReason = 4096

// CancelAll withdraws an agent's open requests and unsent notes, for an admin or for that agent.
func (s Service) CancelAll(ctx context.Context, c Cancellation) (Cancelled, error) {
	done := Cancelled{Agent: strings.TrimSpace(c.Agent)}
	switch {
	case done.Agent == "":
		return done, mess.Refuse(mess.Invalid, "name the agent whose requests and notes to cancel")
	case !s.Caller.ActsFor(done.Agent):
		return done, mess.Refuse(mess.Forbidden, "only an admin can cancel all of another agent's requests")
	case len(c.Reason) > maxReason:
		return done, mess.Refuse(mess.OverLimit, "the reason may have %d bytes; shorten it", maxReason)
	}
	records, err := s.Outstanding(ctx, done.Agent)
	// Oldest first, as those are the next to be posted.
	slices.SortFunc(records, func(a, b store.Record) int { return a.Thread.Created.Compare(b.Thread.Created) })
	for refs := range slices.Chunk(call.RefsOf(records), cancelStep) {
		committed, err := s.Store.Commit(ctx, s.Name, s.Journalled("cancel", s.cancelling(refs, c.Reason)))
		if err != nil {
			return done, err
		}
		for _, r := range committed.Records {
			if r.Kind == store.Request {
				done.Requests++
			} else {
				done.Notes++
			}
		}
	}
	return done, err
}

// cancelling cancels those of the records that are still outstanding.
func (s Service) cancelling(refs []mess.Ref, reason string) store.Write {
	cancel := draft{items: []mess.Item{{Kind: mess.CancelKind, Body: mess.Map().WithText("reason", reason)}}}
	return store.Write{Refs: refs, Decide: func(snapshot store.Snapshot) (store.Change, error) {
		b := &batch{Service: s, now: s.Now()}
		for _, ref := range refs {
			if r, exists := snapshot.Records[ref]; exists && planner.IsOutstanding(r) {
				b.updates = append(b.updates, update{cancel, target{ref: ref}})
			}
		}
		return b.decide(snapshot)
	}}
}

// cancelNote applies a cancel to a note, which as a thread is final from the start.
func (b *batch) cancelNote(r store.Record, role mess.Role) (store.Record, error) {
	if role != mess.AdminRole && r.Agent() != b.Caller.Actor.ID {
		return r, mess.Refuse(mess.Forbidden, "%s is another agent's note; an agent can cancel only its own", r.Thread.Ref)
	}
	return planner.CancelNote(r, b.now)
}
