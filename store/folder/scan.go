package folder

import (
	"context"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"messrelay/store"
)

const (
	// alwaysHash is the size up to which a dirty entry's files are read whatever
	// their stamps say, since some tools put the old time back.
	alwaysHash = 2 << 20
	// A sweep comes after sweepPause, and sweepPausePerEntry more for each entry:
	// five and a half minutes for 100,000 threads.
	sweepPause         = 30 * time.Second
	sweepPausePerEntry = 3 * time.Millisecond
)

// Scan implements store.Tree. After the first, it looks only at the entries that
// a watch, a sweep or a conflict has marked dirty.
func (t *Tree) Scan(ctx context.Context) (_ []store.Entry, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	dirty := t.watch.takeDirty()
	if !t.scanned {
		dirty[wholeFolder], t.cached = true, t.loadCache()
		defer func() { t.cached = nil }()
	}
	if len(dirty) == 0 {
		return nil, nil
	}
	defer func() {
		if err != nil {
			t.watch.addDirty(dirty)
		}
	}()
	d, err := t.open()
	if err != nil {
		return nil, err
	}
	defer d.Close()
	entries, err := t.expand(d, dirty)
	if err != nil {
		return nil, explain("", err)
	}
	t.watch.dropMoved(d, entries)

	var changed []store.Entry
	stamps := make(map[string][]stamp, len(entries))
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		files, seen, err := t.inspect(d, entry)
		if err != nil {
			// One unreadable directory must neither stop the others nor look deleted.
			t.log.Warn("cannot read a thread's directory", "path", entry, "error", err)
			continue
		}
		stamps[entry] = seen
		if !slices.Equal(files, t.known[entry]) {
			changed = append(changed, store.Entry{Path: entry, Files: files})
		}
	}
	maps.Copy(t.stamps, stamps)
	for _, e := range changed {
		t.known[e.Path] = e.Files
	}
	for entry := range stamps {
		t.forgetIfGone(entry)
	}
	if !t.scanned {
		t.scanned = true
		t.saveCache()
	}
	return changed, nil
}

func (t *Tree) forgetIfGone(entry string) {
	if len(t.known[entry]) == 0 {
		delete(t.known, entry)
		delete(t.stamps, entry)
	}
}

// expand turns dirty paths, which may be top directories or the whole folder, into sorted entries.
func (t *Tree) expand(d disk, dirty map[string]bool) ([]string, error) {
	var entries []string
	for name := range dirty {
		if _, isEntry := store.EntryOf(name); isEntry {
			entries = append(entries, name)
			continue
		}
		listed, err := t.list(d, local(name))
		if err != nil {
			return nil, err
		}
		entries = append(append(entries, listed...), t.knownIn(name)...)
	}
	slices.Sort(entries)
	return slices.Compact(entries), nil
}

func (t *Tree) knownIn(dir string) []string {
	var entries []string
	for entry := range t.known {
		if dir == wholeFolder || path.Dir(entry) == dir {
			entries = append(entries, entry)
		}
	}
	return entries
}

// list returns the entries in a top directory or in the whole folder, which it watches
// first so that none slips in between.
func (t *Tree) list(d disk, dir string) ([]string, error) {
	t.watch.watchTopDir(d, dir)
	names, err := d.names(dir)
	if err != nil {
		return nil, err
	}
	var entries []string
	for _, name := range names {
		if dir == wholeFolder && isTopDir(name) {
			inside, err := t.list(d, name)
			if err != nil {
				return nil, err
			}
			entries = append(entries, inside...)
		} else if entry, ok := store.EntryOf(inTree(dir + "/" + name)); ok {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// statEntry lists an entry's files, sorted by path, without reading them. It also updates its watch.
func (t *Tree) statEntry(d disk, entry string) ([]foundFile, error) {
	var found []foundFile
	info, err := d.lstat(local(entry))
	if err == nil {
		t.watch.watchEntry(entry, info)
		found, err = d.walk(entry, info)
	}
	if absent(err) {
		return nil, nil
	}
	slices.SortFunc(found, func(a, b foundFile) int { return strings.Compare(a.path, b.path) })
	return found, err
}

// inspect returns an entry's files as they are now.
func (t *Tree) inspect(d disk, entry string) ([]store.File, []stamp, error) {
	found, err := t.statEntry(d, entry)
	var files []store.File
	var stamps []stamp
	for _, s := range found {
		file := store.File{Path: s.path, Size: s.stamp.size}
		i, wasKnown := slices.BinarySearchFunc(t.known[entry], file, store.File.Compare)
		if old := t.stamps[entry]; wasKnown && file.Size > alwaysHash && i < len(old) && old[i].provesUnchanged(s.stamp) {
			file = t.known[entry][i]
		} else if file.Version = t.cachedVersion(s); file.Version == "" {
			file.Version, _ = d.version(local(s.path))
			s.stamp.stable = s.stamp.stable && file.Version != ""
			t.hashed = t.hashed || s.stamp.stable
		}
		files, stamps = append(files, file), append(stamps, s.stamp)
	}
	return files, stamps, err
}

// Read implements store.Tree.
func (t *Tree) Read(_ context.Context, file store.File, limit int64) ([]byte, error) {
	entry, ok := store.EntryOf(file.Path)
	if !ok {
		return nil, &store.TreeError{Fault: store.Invalid, Path: file.Path, Cause: "this name is not allowed"}
	}
	if err := file.CheckSize(limit); err != nil {
		return nil, err
	}
	d, err := t.open()
	if err != nil {
		return nil, err
	}
	defer d.Close()
	var data []byte
	f, _, err := d.openFile(local(file.Path))
	if err == nil {
		defer f.Close()
		data, err = io.ReadAll(io.LimitReader(f, file.Size+1))
	}
	if absent(err) || err == nil && store.VersionOf(data) != file.Version {
		t.watch.markDirty(entry)
		return nil, conflict(file.Path)
	}
	return data, explain(file.Path, err)
}

func (t *Tree) sweepUntil(ctx context.Context) {
	for {
		t.mu.Lock()
		pause := t.clock.NewTimer(sweepPause + time.Duration(len(t.known))*sweepPausePerEntry)
		t.mu.Unlock()
		select {
		case <-ctx.Done():
			pause.Stop()
			return
		case <-pause.Chan():
		}
		if err := t.sweep(ctx); err != nil {
			t.log.Warn("cannot look through the folder of threads", "error", err)
		}
	}
}

// sweep compares every entry's stamps, to find the edits that no watch reported.
// It reads no file, and lets other calls in between two entries.
func (t *Tree) sweep(ctx context.Context) error {
	t.mu.Lock()
	scanned, entries := t.scanned, t.knownIn(wholeFolder)
	t.mu.Unlock()
	if !scanned {
		return nil
	}
	d, err := t.open()
	if err != nil {
		return err
	}
	defer d.Close()
	listed, err := t.list(d, wholeFolder)
	if err != nil {
		return err
	}
	entries = append(entries, listed...)
	slices.Sort(entries)
	for _, entry := range slices.Compact(entries) {
		if ctx.Err() != nil {
			break
		}
		if !t.looksUnchanged(d, entry) {
			t.watch.markDirty(entry)
		}
	}
	return nil
}

func (t *Tree) looksUnchanged(d disk, entry string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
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
