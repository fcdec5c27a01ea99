// Package retention removes finished threads and their files once they are old
// enough, and remembers just enough of each to keep a mirror from bringing it back.
package retention

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// step is how many threads are read, or removed, at a time.
const step = 100

// promptLife is how long a prompt is kept once it has ended. Commands hold secrets, and only the
// hook that asked has any use for the decision.
const promptLife = 24 * time.Hour

// PurgePrompts removes those that ended long enough ago, whatever the tenant's retention.
func PurgePrompts(ctx context.Context, l *planner.Planner) error {
	for q := (store.Query{Kind: store.Prompt, Limit: step}); ; {
		records, next, err := l.Store.List(ctx, l.Name, q)
		if err == nil {
			_, err = drop(ctx, l, records, l.Now().Add(-promptLife))
		}
		if q.Cursor = next; err != nil || next == "" {
			return err
		}
	}
}

// Purge applies a tenant's retention, and reports whether that removed anything.
func Purge(ctx context.Context, l *planner.Planner) (removed bool, err error) {
	if l.Config.Retention == 0 {
		return false, nil
	}
	before := l.Now().Add(-l.Config.Retention)
	threads, inUse := 0, map[string]bool{}
	// Threads are read in the order of their changes, so one that changes meanwhile is seen again.
	for seq := store.Seq(0); ; {
		records, err := l.Store.Changes(ctx, l.Name, seq, step)
		if err != nil {
			return threads > 0, err
		}
		if len(records) == 0 {
			break
		}
		seq = records[len(records)-1].Seq
		dropped, err := drop(ctx, l, records, before)
		if err != nil {
			return threads > 0, err
		}
		threads += len(dropped)
		for _, r := range records {
			for _, file := range r.Files() {
				if !slices.Contains(dropped, r.Thread.Ref) {
					inUse[file.SHA256], inUse[file.Preview] = true, true
				}
			}
		}
	}
	freed, err := l.Store.SweepBlobs(ctx, l.Name, before, inUse)
	if removed = threads > 0 || freed > 0; removed {
		l.Log.Info("purged old threads", "threads", threads, "attachment_bytes", freed)
	}
	return removed, err
}

func due(r store.Record, before time.Time) bool {
	return r.Thread.Status.Final() && r.Thread.Updated.Before(before) && r.WakeAt.IsZero() && !r.Undelivered()
}

func drop(ctx context.Context, l *planner.Planner, among []store.Record, before time.Time) (dropped []mess.Ref, err error) {
	var refs []mess.Ref
	for _, r := range among {
		if due(r, before) {
			refs = append(refs, r.Thread.Ref)
		}
	}
	if len(refs) == 0 {
		return nil, nil
	}
	_, err = l.Store.Commit(ctx, l.Name, store.Write{Refs: refs, Decide: func(s store.Snapshot) (store.Change, error) {
		change := store.Change{State: map[string][]byte{}}
		for ref, r := range s.Records {
			if !due(r, before) {
				continue
			}
			change.Drop = append(change.Drop, ref)
			for _, key := range r.Postmark.Unread {
				change.State[key] = nil
			}
			// Only requests are in files.
			if r.Kind == store.Request {
				change.State[Key(ref)], _ = json.Marshal(traceOf(r.Thread)) // A plain struct always encodes.
			}
		}
		dropped = change.Drop
		return change, nil
	}})
	return dropped, err
}

// Key is where the store's State has the trace of a purged thread. The Key of the
// start of a ref finds all refs that start so.
func Key(ref mess.Ref) string { return "purged/" + string(ref) }

// trace is enough to recognize a purged thread, and holds none of its words.
type trace struct {
	Identity string `json:"identity"`
	From     string `json:"from"`
	Received int64  `json:"received"`
}

func traceOf(t mess.Thread) trace {
	return trace{Identity: t.Identity(), From: t.Messages[0].From.ID, Received: t.Messages[0].Received.UnixMilli()}
}

// IsTraceOf reports whether a Key's value was left by a thread, even if its
// request has since been reworded in a file.
func IsTraceOf(value []byte, t mess.Thread) bool {
	var left trace
	theirs := traceOf(t)
	return json.Unmarshal(value, &left) == nil && (left.Identity == theirs.Identity || left.From == theirs.From && left.Received == theirs.Received)
}
