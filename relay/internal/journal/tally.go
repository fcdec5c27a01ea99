package journal

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"messrelay/store"
)

// The most entries that Note makes in a minute. The rest are counted under the action "other".
const (
	perCaller = 20
	perTenant = 100
)

// These go by the real clock, not the Journal's, as they only limit writes to the disk.
const (
	flushDelay   = time.Second
	flushTimeout = 10 * time.Second
)

// tally holds one tenant's noted entries of the present minute.
type tally struct {
	minute   time.Time
	entries  map[string]*Entry
	byCaller map[string]int
	unsaved  map[*Entry]bool
	timer    *time.Timer
	// saving keeps an older count from overwriting a newer.
	saving sync.Mutex
}

// Note records what is part of no commit, such as a refusal, within a
// second. Repeats are counted, so a flood takes little room and few writes.
func (j *Journal) Note(tenant store.Tenant, e Entry) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return
	}
	t := j.tallies[tenant]
	if t == nil {
		t = &tally{unsaved: map[*Entry]bool{}}
		j.tallies[tenant] = t
	}
	if minute := j.clock.Now().Truncate(time.Minute); !minute.Equal(t.minute) {
		t.minute, t.entries, t.byCaller = minute, map[string]*Entry{}, map[string]int{}
	}

	caller := e.Actor + "\x00" + e.Token
	if t.entries[repeatKey(e)] == nil && t.byCaller[caller] >= perCaller {
		e.Action, e.Targets = "other", nil
	}
	if t.entries[repeatKey(e)] == nil && len(t.entries) >= perTenant {
		e = Entry{Action: "other", Refused: e.Refused}
	}
	key := repeatKey(e)
	if known := t.entries[key]; known != nil {
		known.Count++
	} else {
		t.entries[key] = new(j.stamp(e))
		t.byCaller[caller]++
	}
	t.unsaved[t.entries[key]] = true
	if t.timer == nil {
		t.timer = time.AfterFunc(flushDelay, func() { j.flush(tenant) })
	}
}

// repeatKey is the same for entries that are counted as one.
func repeatKey(e Entry) string {
	return fmt.Sprintf("%q", []any{e.Actor, e.Token, e.Door, e.Action, e.Targets, e.Refused})
}

func (j *Journal) flush(tenant store.Tenant) {
	j.mu.Lock()
	t := j.tallies[tenant]
	j.mu.Unlock()
	if t == nil {
		return
	}
	t.saving.Lock()
	defer t.saving.Unlock()
	state := j.takeUnsaved(t)
	if len(state) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	if err := j.save(ctx, tenant, state); err != nil {
		j.log.Error("refusals are missing from the journal", "tenant", tenant, "error", err)
	}
}

func (j *Journal) takeUnsaved(t *tally) map[string][]byte {
	j.mu.Lock()
	defer j.mu.Unlock()
	if t.timer != nil {
		t.timer.Stop()
		t.timer = nil
	}
	state := map[string][]byte{}
	for e := range t.unsaved {
		put(state, *e)
	}
	clear(t.unsaved)
	return state
}

// Close stores what has been noted, and takes no more notes.
func (j *Journal) Close() {
	j.mu.Lock()
	j.closed = true
	tenants := slices.Collect(maps.Keys(j.tallies))
	j.mu.Unlock()
	for _, tenant := range tenants {
		j.flush(tenant)
	}
}
