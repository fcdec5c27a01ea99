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

// A large tree's ended threads are shelved by the day (see store.Shelver). Their part
// of the index then lies in the store alone, until a thread or a file of that day changes.
const (
	shelfAge = 7 * 24 * time.Hour
	// shelfPause keeps a day that is in use from going back and forth.
	shelfPause = time.Minute
	// shelfBatch is about the most entries that one commit shelves.
	shelfBatch = 5000
)

// shelf is what is remembered of one day.
type shelf struct {
	Sum     store.Sum `json:"sum"`
	Entries int       `json:"entries"`
}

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

// shelve puts away the old days on which nothing is left to do.
func (w *worker) shelve() {
	tree, can := w.Tree.(store.Shelver)
	now := w.Clock.Now()
	upToDate := w.synced && !w.scanWanted && len(w.unread) == 0 && w.caughtUp && w.cursor >= store.Seq(w.latest.Load())
	if !can || !upToDate || len(w.entries) <= largeTree || now.Before(w.nextShelving) {
		return
	}
	sums, days := tree.Sums(), map[string][]*entry{}
	for ref := range w.dirty {
		delete(sums, dayOf(ref))
	}
	for _, e := range w.entries {
		day := store.ShelfOf(e.path)
		// A thread's copies are looked for on the shelf of its own day.
		if w.damaged[e] != "" || e.Ref != "" && dayOf(e.Ref) != day {
			delete(sums, day)
		}
		days[day] = append(days[day], e)
	}
	count, recent := 0, mess.Day(now.Add(-shelfAge))
	for _, day := range slices.Sorted(maps.Keys(sums)) {
		if day < recent && count < shelfBatch {
			w.putAway(day, sums[day], days[day])
			count += len(days[day])
		}
	}
	if count < shelfBatch {
		w.nextShelving = now.Add(shelfPause)
	} else {
		w.wake.Raise()
	}
	w.tellShelves()
}

func (x *index) putAway(day string, sum store.Sum, entries []*entry) {
	states := map[string]entryState{}
	for _, e := range entries {
		states[e.path] = e.entryState
		x.drop(entryKey + e.path)
		x.forget(e)
	}
	x.shelves[day] = shelf{Sum: sum, Entries: len(entries)}
	x.put(shelfKey+day, x.shelves[day])
	x.unsaved[x.shelvedKey(day)], _ = json.Marshal(states) // Plain structs always encode.
}

// unshelve brings back the days whose files have changed or may have to. The next scan lists them.
func (w *worker) unshelve(ctx context.Context) error {
	if len(w.shelves) == 0 {
		return nil
	}
	days := w.Tree.(store.Shelver).Disturbed()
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
	defer w.tellShelves()
	w.nextShelving = w.Clock.Now().Add(shelfPause)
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

func (w *worker) tellShelves() {
	if tree, can := w.Tree.(store.Shelver); can {
		sums := map[string]store.Sum{}
		for day, s := range w.shelves {
			sums[day] = s.Sum
		}
		tree.SetShelves(sums)
	}
}
