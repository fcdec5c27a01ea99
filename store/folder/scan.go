package folder

import (
	"context"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"messrelay/store"
)

// alwaysHash is the size up to which a dirty entry's files are read whatever
// their stamps say, since some tools put the old time back.
const alwaysHash = 2 << 20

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
	// The newest come first, so that they need not take their watches from older ones.
	for _, entry := range slices.Backward(entries) {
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
	slices.Reverse(changed)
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
		// Nothing has looked at the shelves since the last run.
		if len(t.shelves) > 0 && len(t.sweepNow) == 0 {
			t.sweepNow <- struct{}{}
		}
	}
	return changed, nil
}

func (t *Tree) forgetIfGone(entry string) {
	if len(t.known[entry]) == 0 {
		delete(t.known, entry)
		delete(t.stamps, entry)
	}
}

// expand turns dirty paths, which may be top directories or the whole folder, into
// sorted entries. Those on a shelf are left out.
func (t *Tree) expand(d disk, dirty map[string]bool) ([]string, error) {
	entries := map[string]bool{}
	add := func(entry string) error {
		if !t.shelves.Has(entry) {
			entries[entry] = true
		}
		return nil
	}
	for name := range dirty {
		switch _, isEntry := store.EntryOf(name); {
		case isEntry && t.shelves.Has(name):
			t.disturb(store.ShelfOf(name))
		case isEntry:
			entries[name] = true
		default:
			if err := t.list(d, local(name), add); err != nil {
				return nil, err
			}
			maps.Copy(entries, t.knownIn(name))
		}
	}
	return slices.Sorted(maps.Keys(entries)), nil
}

func (t *Tree) knownIn(dir string) map[string]bool {
	entries := map[string]bool{}
	for entry := range t.known {
		if dir == wholeFolder || path.Dir(entry) == dir {
			entries[entry] = true
		}
	}
	return entries
}

// list visits the entries in a top directory or in the whole folder, which it watches
// first so that none slips in between.
func (t *Tree) list(d disk, dir string, visit func(entry string) error) error {
	t.watch.watchTopDir(d, dir)
	return d.eachName(dir, func(name string) error {
		if dir == wholeFolder && isTopDir(name) {
			return t.list(d, name, visit)
		}
		if entry, ok := store.EntryOf(inTree(dir + "/" + name)); ok {
			return visit(entry)
		}
		return nil
	})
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
