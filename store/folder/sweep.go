package folder

import (
	"context"
	"time"

	"messrelay/store"
)

// The pause between sweeps grows with the folder, so that an idle relay's work does not:
// ten minutes for 100,000 threads.
const (
	minSweepPause      = 30 * time.Second
	sweepPausePerEntry = 6 * time.Millisecond
)

func (t *Tree) sweepUntil(ctx context.Context) {
	var last survey
	for entries := 0; ; {
		pause := t.clock.NewTimer(max(minSweepPause, time.Duration(entries)*sweepPausePerEntry))
		select {
		case <-ctx.Done():
		case <-t.sweepNow:
		case <-pause.Chan():
		}
		pause.Stop()
		var err error
		if entries, err = t.sweep(ctx, &last); ctx.Err() != nil {
			return
		} else if err != nil {
			t.log.Warn("cannot look through the folder of threads", "error", err)
		}
	}
}

// sweep compares every entry's stamps, to find the edits that no watch reported, and
// counts the entries. It reads no file, and lets other calls in between two entries.
func (t *Tree) sweep(ctx context.Context, last *survey) (count int, _ error) {
	t.mu.Lock()
	scanned, shelves, entries := t.scanned, t.shelves, t.knownIn(wholeFolder)
	t.mu.Unlock()
	if !scanned {
		return 0, nil
	}
	d, err := t.open()
	if err != nil {
		return 0, err
	}
	defer d.Close()
	found := newSurvey(shelves)
	err = t.list(d, wholeFolder, func(entry string) error {
		count++
		day := store.ShelfOf(entry)
		if _, shelved := shelves[day]; shelved {
			found.add(d, day, entry, *last)
		} else {
			entries[entry] = true
		}
		return ctx.Err()
	})
	if err != nil {
		return count, err
	}
	t.disturbAll(found.changed(*last), shelves)
	*last = found
	for entry := range entries {
		if ctx.Err() == nil && !t.looksUnchanged(d, entry) {
			t.watch.markDirty(entry)
		}
	}
	return count, nil
}

// disturbAll passes over a day that has been shelved anew since the sweep began.
func (t *Tree) disturbAll(days []string, shelves store.Shelves) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, day := range days {
		if t.shelves[day] == shelves[day] {
			t.disturb(day)
		}
	}
}

func (t *Tree) looksUnchanged(d disk, entry string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.shelves.Has(entry) {
		return true // The next sweep has its sum.
	}
	found, err := t.statEntry(d, entry)
	known, stamps := t.known[entry], t.stamps[entry]
	if err != nil || len(found) != len(known) || len(found) != len(stamps) {
		return false
	}
	for i, s := range found {
		if s.path != known[i].Path || !stamps[i].provesUnchanged(s.stamp) {
			return false
		}
	}
	return true
}
