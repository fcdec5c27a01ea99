package requests

import (
	"context"
	"encoding/json"
	"maps"
	"strconv"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// seen holds, for one person, the Updated of each note and follow-up when they last saw it.
type seen map[mess.Ref]time.Time

func (s Service) seenKey() string { return "seen/" + strconv.Quote(s.Caller.Actor.ID) }

func readSeen(stored []byte) seen {
	all := seen{}
	_ = json.Unmarshal(stored, &all) // There is none before the first.
	return all
}

func (s Service) seen(ctx context.Context) (seen, error) {
	state, err := s.Store.State(ctx, s.Name, s.seenKey())
	return readSeen(state[s.seenKey()]), err
}

// lacks reports whether an agent has lately said something in a final thread that is still unseen.
func (all seen) lacks(r store.Record, now time.Time) bool {
	t := r.Thread
	told := t.AwaitsReply() || r.Kind == store.Note && t.Status != mess.Cancelled && len(t.Messages) == 1
	return told && !goesToWebhookAlone(r) && now.Sub(t.Updated) < planner.FollowUpLife && t.Updated.After(all[t.Ref])
}

// Sighting is a thread as a person has just been shown it.
type Sighting struct {
	Ref     mess.Ref
	Updated time.Time
}

// See takes a note or a follow-up out of what is new in the caller's inbox.
func (s Service) See(ctx context.Context, shown Sighting) (none struct{}, err error) {
	r, err := s.Find(ctx, string(shown.Ref))
	if err != nil {
		return none, err
	}
	if before, err := s.seen(ctx); err != nil || !before.lacks(r, s.Now()) {
		return none, err
	}
	key := s.seenKey()
	_, err = s.Store.Commit(ctx, s.Name, store.Write{StateKeys: []string{key}, Decide: func(found store.Snapshot) (store.Change, error) {
		all := readSeen(found.State[key])
		maps.DeleteFunc(all, func(_ mess.Ref, at time.Time) bool { return s.Now().Sub(at) > planner.FollowUpLife })
		all[r.Thread.Ref] = shown.Updated
		stored, err := json.Marshal(all)
		return store.Change{State: map[string][]byte{key: stored}}, err
	}})
	return none, err
}
