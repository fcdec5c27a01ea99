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
	for entries := 0; ; {
		pause := t.clock.NewTimer(max(minSweepPause, time.Duration(entries)*sweepPausePerEntry))
		select {
		case <-ctx.Done():
		case <-t.sweepNow:
		case <-pause.Chan():
		}
		pause.Stop()
		var err error
		if entries, err = t.sweep(ctx); ctx.Err() != nil {
			return
		} else if err != nil {
			t.log.Warn("cannot look through the folder of threads", "error", err)
		}
	}
}

// sweep compares every entry's stamps, to find the edits that no watch reported, and
// counts the entries. It reads no file, and lets other calls in between two entries.
func (t *Tree) sweep(ctx context.Context) (count int, _ error) {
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
	sums := map[string]store.Sum{}
	err = t.list(d, wholeFolder, func(entry string) error {
		count++
		day := store.ShelfOf(entry)
		if _, shelved := shelves[day]; !shelved {
			entries[entry] = true
		} else if info, err := d.lstat(local(entry)); err == nil {
			found, _ := d.walk(entry, info) // What cannot be listed is missing from the sum.
			for _, f := range found {
				sums[day] += sumOf(f.path, f.stamp)
			}
		}
		return ctx.Err()
	})
	if err != nil {
		return count, err
	}
	t.compare(shelves, sums)
	for entry := range entries {
		if ctx.Err() == nil && !t.looksUnchanged(d, entry) {
			t.watch.markDirty(entry)
		}
	}
	return count, nil
}

// compare passes over a day that has been shelved anew since the sweep began.
func (t *Tree) compare(shelves, found map[string]store.Sum) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for day, sum := range shelves {
		if found[day] != sum && t.shelves[day] == sum {
			t.disturb(day)
		}
	}
}

func (t *Tree) looksUnchanged(d disk, entry string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.shelved(entry) {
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
