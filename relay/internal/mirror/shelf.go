package mirror

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"messrelay/mess"
	"messrelay/store"
)

// A large tree's ended threads are shelved by the day (see store.Shelves). Their part
// of the index then lies in the store alone, until a thread or a file of that day changes.
const (
	shelfAge = 7 * 24 * time.Hour
	// shelfPause keeps a day that is in use from going back and forth.
	shelfPause = 10 * time.Minute
	// shelfBatch is about the most entries that one commit shelves.
	shelfBatch = 5000
)

// shelvedKey holds the states of a shelf's entries. It lies outside the prefix, which is loaded whole.
func (x *index) shelvedKey(day string) string {
	return strings.TrimSuffix(x.prefix, "/") + "-shelved/" + day
}

func dayOf(ref mess.Ref) string {
	day, _, _ := ref.Serial()
	return day
}

func (x *index) shelved(ref mess.Ref) bool {
	_, is := x.shelves[dayOf(ref)]
	return is
}

// shelveTime is when to shelve next, or zero.
func (w *worker) shelveTime() time.Time {
	if len(w.entries) <= largeTree || w.scanWanted || len(w.unread) > 0 {
		return time.Time{}
	}
	return mess.Later(w.lastScan, w.nextShelving)
}

// shelve puts away the old days on which nothing is left to do.
func (w *worker) shelve(ctx context.Context) error {
	w.nextShelving = w.Clock.Now().Add(shelfPause)
	// A change that was collected afterwards would bring its day straight back.
	if err := w.collectChanges(ctx); err != nil {
		return err
	}
	days := w.settledDays()
	if len(days) == 0 {
		return nil
	}
	sums, err := w.Tree.Checksums(ctx)
	if err != nil {
		return err
	}
	defer w.Tree.Shelve(w.shelves)
	for day, entries := range days {
		if sum, known := sums[day]; known {
			w.putAway(day, sum, entries)
		}
		if len(w.unsaved) >= shelfBatch {
			if err := w.save(ctx, w.Planner); err != nil {
				return err
			}
		}
	}
	w.entries, w.sameStem, w.copies = shrunk(w.entries), shrunk(w.sameStem), shrunk(w.copies)
	return nil
}

// shrunk frees the room that a map keeps for its deleted keys.
func shrunk[K comparable, V any](m map[K]V) map[K]V { return maps.Collect(maps.All(m)) }

// settledDays returns the entries of each day that can be shelved.
func (w *worker) settledDays() map[string][]*entry {
	days, recent := map[string][]*entry{}, mess.Day(w.Clock.Now().Add(-shelfAge))
	for _, e := range w.entries {
		if day := store.ShelfOf(e.path); day != "" && day < recent {
			days[day] = append(days[day], e)
		}
	}
	for ref := range w.dirty {
		delete(days, dayOf(ref))
	}
	maps.DeleteFunc(days, func(day string, entries []*entry) bool {
		// A thread's copies are looked for on the shelf of its own day.
		return slices.ContainsFunc(entries, func(e *entry) bool { return w.damaged[e] != "" || e.Ref != "" && dayOf(e.Ref) != day })
	})
	return days
}

func (x *index) putAway(day string, sum uint64, entries []*entry) {
	states := map[string]entryState{}
	for _, e := range entries {
		states[e.path] = e.entryState
		x.drop(entryKey + e.path)
		x.forget(e)
	}
	x.shelves[day] = sum
	x.put(shelfKey+day, sum)
	x.unsaved[x.shelvedKey(day)], _ = json.Marshal(states) // Plain structs always encode.
}

// unshelve brings back the days whose files have changed or may have to. The next scan lists them.
func (w *worker) unshelve(ctx context.Context) error {
	days := w.Tree.Disturbed()
	for ref := range w.dirty {
		if w.shelved(ref) {
			days = append(days, dayOf(ref))
		}
	}
	if len(days) == 0 {
		return nil
	}
	if err := w.save(ctx, w.Planner); err != nil {
		return err
	}
	defer w.Tree.Shelve(w.shelves)
	slices.Sort(days)
	for _, day := range slices.Compact(days) {
		key := w.shelvedKey(day)
		stored, err := w.Store.State(ctx, w.Planner.Name, key)
		if err != nil {
			return err
		}
		var states map[string]entryState
		_ = json.Unmarshal(stored[key], &states) // Without them, the files are read again.
		for at, state := range states {
			w.restore(at, state)
			w.put(entryKey+at, state)
		}
		delete(w.shelves, day)
		w.drop(shelfKey + day)
		w.unsaved[key] = nil
	}
	return nil
}
