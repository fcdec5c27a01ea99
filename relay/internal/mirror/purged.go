package mirror

import (
	"context"
	"maps"
	"slices"
	"strings"

	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/relay/internal/retention"
	"messrelay/store"
)

// purgedError says that files hold a thread that retention has removed, under this ref.
type purgedError mess.Ref

func (e purgedError) Error() string {
	return string(e) + " is older than the tenant's retention and was purged, so it is not taken in again"
}

// tombstoneKeys returns the keys under which retention may have marked a thread as purged.
// Those of the likely refs are included, in case it is purged before the next commit.
func tombstoneKeys(ctx context.Context, l *planner.Planner, stem mess.Ref, likely []mess.Ref) ([]string, error) {
	var keys []string
	tombstones, err := l.Store.State(ctx, l.Name, retention.Key(stem+"-"))
	for _, ref := range append(slices.Clip(likely), stem) {
		keys = append(keys, retention.Key(ref))
	}
	return slices.AppendSeq(keys, maps.Keys(tombstones)), err
}

// checkNotPurged looks for a thread among the tombstones in a snapshot.
func checkNotPurged(s store.Snapshot, t mess.Thread) error {
	for key, tombstone := range s.State {
		if retention.IsTraceOf(tombstone, t) {
			return purgedError(strings.TrimPrefix(key, retention.Key("")))
		}
	}
	return nil
}
