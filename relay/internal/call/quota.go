package call

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// tally bounds what an agent has outstanding by Made minus Ended. Made rises in the
// Commit that makes a record, so concurrent writes and replicas cannot overshoot. Ended
// catches up only when the limit seems reached, which spares most writes a count.
type tally struct {
	Made  int `json:"made"`
	Ended int `json:"ended"`
}

var errRecount = errors.New("the agent's records must be counted")

// Commit stores a write, unless its new requests and notes would take the caller
// past limits.open_per_agent.
func (c *Call) Commit(ctx context.Context, w store.Write) (store.Committed, error) {
	agent, limit := c.Caller.Actor.ID, c.Config.Limits.OpenPerAgent
	if c.Caller.Can(auth.Administer) || limit == 0 {
		return c.Store.Commit(ctx, c.Name, w)
	}
	key, decide := fmt.Sprintf("outstanding/%x", sha256.Sum256([]byte(agent))), w.Decide
	var stored tally
	var recounted *int
	w.StateKeys = append(slices.Clip(w.StateKeys), key)
	w.Decide = func(snapshot store.Snapshot) (store.Change, error) {
		change, err := decide(snapshot)
		added := claimNew(change.Put, agent)
		if err != nil || added == 0 {
			return change, err
		}
		// A tally that is missing or unreadable is made anew by a count.
		known := json.Unmarshal(snapshot.State[key], &stored) == nil
		next := tally{stored.Made + added, stored.Ended}
		if recounted != nil {
			next.Ended = *recounted
		}
		switch over := next.Made-next.Ended > limit; {
		case recounted == nil && (over || !known):
			return change, errRecount
		case over:
			return change, tooManyOpen(agent, stored.Made-next.Ended, limit)
		}
		state := map[string][]byte{}
		maps.Copy(state, change.State)
		state[key], err = json.Marshal(next)
		change.State = state
		return change, err
	}

	committed, err := c.Store.Commit(ctx, c.Name, w)
	if !errors.Is(err, errRecount) {
		return committed, err
	}
	outstanding, err := c.Outstanding(ctx, agent)
	if err != nil {
		return committed, err
	}
	recounted = new(stored.Made - len(outstanding))
	return c.Store.Commit(ctx, c.Name, w)
}

// claimNew marks the new records that count against an agent as its own, and counts them.
func claimNew(records []store.Record, agent string) (count int) {
	for i, r := range records {
		if r.Seq != 0 || !planner.IsOutstanding(r) {
			continue
		}
		if count++; r.Thread.Requestor != agent {
			records[i].Sender = agent
		}
	}
	return count
}

func tooManyOpen(agent string, outstanding, limit int) error {
	return mess.Refuse(mess.OverLimit, "nothing was stored: %s has %d open requests and unsent notes, and may have %d (limits.open_per_agent). "+
		"Do not retry or rephrase. Wait for answers with mess_wait, or withdraw what you no longer need with mess_cancel. "+
		"If you did not mean to send so many, stop and tell your user, who can run `mess-relay cancel --agent %[1]s --all`", agent, outstanding, limit)
}
