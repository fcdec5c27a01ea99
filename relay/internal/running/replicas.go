package running

import (
	"context"
	"strings"
	"time"

	"messrelay/relay/internal/tenant"
)

// hearReplica acts on what another replica has shared about the tenant. It never blocks.
func (t *Tenant) hearReplica(key string) {
	switch {
	case key == settingsKey:
		t.settingsChanged.Raise()
	case strings.HasPrefix(key, tenant.StrayKey):
		if stray := tenant.Shared[tenant.Stray](t.Lease, t.Name, key); !t.Standby() {
			go func() {
				t.Wake()
				t.outbox.LookForDoubles(stray.Destination, stray.Ref, stray.Queued)
			}()
		}
	default:
		t.HearChannels(key)
		t.Presence.Hear(t.Name, key)
	}
}

// reloadPause is how soon settings that could not be read are tried again.
const reloadPause = 400 * time.Millisecond

// followSettings loads what other replicas have stored, until ctx ends.
func (t *Tenant) followSettings(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-t.settingsChanged:
			if t.loadSettings(ctx) != nil {
				time.AfterFunc(reloadPause, t.settingsChanged.Raise)
			}
		}
	}
}
