package mail

import (
	"context"
	"slices"

	"messrelay/relay/internal/planner"
)

// Dismiss ends all that a caller has registered. An agent that nobody else may act
// as is removed, with its inbox and memberships. It is safe to repeat.
func Dismiss(ctx context.Context, l *planner.Planner, actorID string) error {
	agents, err := loadAll[agent](ctx, l, agentsPrefix)
	if err != nil {
		return err
	}
	sessions, err := l.Store.State(ctx, l.Name, sessionsPrefix(actorID))
	if err != nil {
		return err
	}
	var keys []string
	belongingsByID := map[string][]string{}
	for _, a := range agents {
		if slices.Contains(a.Actors, actorID) {
			keys = append(keys, agentKey(a.Name))
			if belongingsByID[a.ID], err = belongingsOf(ctx, l, a); err != nil {
				return err
			}
		}
	}
	if len(keys)+len(sessions) == 0 {
		return nil
	}
	_, err = l.Store.Commit(ctx, l.Name, writing(keys, func(d *draft) error {
		d.remove(sortedKeys(sessions)...)
		for _, key := range keys {
			a := get[agent](d, key)
			if a.Actors = slices.DeleteFunc(a.Actors, func(id string) bool { return id == actorID }); len(a.Actors) > 0 {
				set(d, key, a)
			} else {
				d.remove(belongingsByID[a.ID]...)
			}
		}
		return nil
	}))
	return err
}

// belongingsOf lists the keys in State that go when an agent does.
func belongingsOf(ctx context.Context, l *planner.Planner, a agent) ([]string, error) {
	keys := []string{agentKey(a.Name), inbox(a.ID).key()}
	for _, prefix := range []string{unreadPrefix(a.ID), seatsPrefix(a.ID)} {
		entries, err := l.Store.State(ctx, l.Name, prefix)
		if err != nil {
			return nil, err
		}
		keys = append(keys, sortedKeys(entries)...)
	}
	return keys, nil
}
