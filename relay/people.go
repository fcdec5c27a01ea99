package relay

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"messrelay/mess"
	"messrelay/relay/internal/mirror"
	"messrelay/relay/internal/outbox"
)

// people are the executors of files and config items, as routing last took them.
type people struct {
	mu       sync.Mutex
	profiles []mess.Profile
	warnings []string
	// read is set once the mirrors have had their turn. Until then, a card that
	// waits for someone's morning would seem to have nobody to go to.
	read atomic.Bool
	// outbox serves their own webhooks. It is nil until they have any.
	outbox  *outbox.Outbox
	stopped bool
	// tokens says when a token of theirs, or anyone's, next ends.
	tokens tokenWatch
}

// loadPeople routes by the executors that are known by now.
func (t *running) loadPeople(ctx context.Context) error {
	t.people.mu.Lock()
	defer t.people.mu.Unlock()
	profiles, err := t.profiles(ctx)
	if err != nil || reflect.DeepEqual(profiles, t.people.profiles) {
		return err
	}
	c, warnings := t.Config.WithProfiles(profiles)
	unopened, err := t.serveForeign(ctx, c.Executors)
	warnings = append(warnings, unopened...)
	for _, warning := range warnings {
		if !slices.Contains(t.people.warnings, warning) {
			t.Log.Warn(warning)
		}
	}
	t.people.profiles, t.people.warnings = profiles, warnings
	t.SetExecutors(c.Executors)
	if t.people.read.Load() && !t.Standby() {
		err = errors.Join(err, t.Reroute(ctx))
	}
	return err
}

func (t *running) reloadPeople(ctx context.Context) {
	if err := t.loadPeople(ctx); err != nil && ctx.Err() == nil {
		t.Log.Error("cannot route by the executors' files", "error", err)
	}
}

// followPeople keeps routing in step with the mirrors' executors until ctx ends.
// It returns once their files have been read, or are slow to be.
func (t *running) followPeople(ctx context.Context) {
	t.awaitScans(ctx)
	t.people.read.Store(true)
	for _, m := range t.mirrors {
		t.working.Go(func() {
			for seen := (mirror.Catalog{}); ctx.Err() == nil; {
				seen = m.AwaitExecutors(ctx, seen)
				t.reloadPeople(ctx)
			}
		})
	}
	t.reloadPeople(ctx)
}
