package signup

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	"messrelay/store"
	"messrelay/templates"
)

// What one person may do.
const (
	commandsPerHour = 20
	tenantsPerDay   = 5
)

// rate is a token bucket, whose calls may all come at once.
type rate struct {
	name  string
	calls int
	per   time.Duration
}

// count takes a call from each of a connection's rates, or refuses and takes none. They are in
// the store, so that they outlast a restart, a takeover and the tenants that were made.
func (s *Service) count(ctx context.Context, connection string, rates ...rate) error {
	key, now := "rates/"+connection, s.Clock.Now()
	_, err := s.Directory.Store.Commit(ctx, reserved, store.Write{StateKeys: []string{key}, Decide: func(found store.Snapshot) (store.Change, error) {
		// A bucket is the time at which it will be full again, and a full one is left out.
		fullAt := map[string]time.Time{}
		_ = json.Unmarshal(found.State[key], &fullAt) // At first there are none.
		maps.DeleteFunc(fullAt, func(_ string, at time.Time) bool { return at.Before(now) })
		for _, r := range rates {
			owed := max(0, fullAt[r.name].Sub(now)) + r.per/time.Duration(r.calls)
			if owed > r.per {
				return store.Change{}, refusal{notice: templates.SetupTooFast}
			}
			fullAt[r.name] = now.Add(owed)
		}
		data, err := json.Marshal(fullAt)
		return store.Change{State: map[string][]byte{key: data}}, err
	}})
	return err
}
