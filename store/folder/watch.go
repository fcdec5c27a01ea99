package folder

import (
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"messrelay/store"
)

const (
	wholeFolder = "."
	// settleTime lets an editor finish a save that takes several steps.
	settleTime = 30 * time.Millisecond

	// Watches are scarce. Open threads get most; finished ones share the rest, the
	// recent first, and the sweep covers those that get none.
	maxOpenWatches   = 2048
	maxRecentWatches = 512
	recentTime       = 24 * time.Hour

	// kqueue holds every file of a watched directory open.
	usesKqueue       = runtime.GOOS != "linux" && runtime.GOOS != "windows"
	maxKqueueEntries = 2000
)

// watcher collects dirty paths: the entries and directories that may have changed.
type watcher struct {
	dir  string
	log  *slog.Logger
	wake chan struct{}
	// events is nil if the system had no watcher to give.
	events *fsnotify.Watcher
	warn   sync.Once

	dirtyMu sync.Mutex
	dirty   map[string]bool

	// watchesMu is apart from dirtyMu because adding a watch may wait for run.
	watchesMu sync.Mutex
	// open and recent hold the watched entries, and when each last changed.
	open, recent map[string]time.Time
	// oldestRecent is no later than any time in recent, once that is full.
	oldestRecent time.Time
}

func newWatcher(dir string, log *slog.Logger) *watcher {
	w := &watcher{
		dir: dir, log: log, wake: make(chan struct{}, 1),
		dirty: map[string]bool{}, open: map[string]time.Time{}, recent: map[string]time.Time{},
	}
	var err error
	if w.events, err = fsnotify.NewWatcher(); err != nil {
		w.warnOnce(err)
	}
	return w
}

func (w *watcher) warnOnce(err error) {
	w.warn.Do(func() {
		w.log.Warn("cannot watch the folder of threads, so edits are taken up late; raise the limits on watches and open files",
			"folder", w.dir, "error", err)
	})
}

func (w *watcher) close() error {
	if w.events == nil {
		return nil
	}
	return w.events.Close()
}

func (w *watcher) run() {
	if w.events == nil {
		return
	}
	var debounce <-chan time.Time
	noticed := map[string]bool{}
	for {
		select {
		case event, ok := <-w.events.Events:
			if !ok {
				return
			}
			if name, ok := w.dirtyPath(event); ok {
				noticed[name] = true
			}
		case _, ok := <-w.events.Errors:
			if !ok {
				return
			}
			noticed[wholeFolder] = true // events were lost
		case <-debounce:
			w.addDirty(noticed)
			w.signal()
			clear(noticed)
			debounce = nil
		}
		if debounce == nil && len(noticed) > 0 {
			debounce = time.After(settleTime)
		}
	}
}

func (w *watcher) dirtyPath(event fsnotify.Event) (string, bool) {
	name, err := filepath.Rel(w.dir, event.Name)
	if err != nil {
		return "", false
	}
	name = filepath.ToSlash(name)
	if name == wholeFolder || isTopDir(name) {
		// Windows reports a write to a directory for each change inside it.
		return inTree(name), event.Has(fsnotify.Create | fsnotify.Remove | fsnotify.Rename)
	}
	return store.EntryOf(inTree(name))
}

func (w *watcher) signal() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *watcher) markDirty(entry string) {
	w.addDirty(map[string]bool{entry: true})
	w.signal()
}

func (w *watcher) addDirty(dirty map[string]bool) {
	w.dirtyMu.Lock()
	defer w.dirtyMu.Unlock()
	maps.Copy(w.dirty, dirty)
}

func (w *watcher) takeDirty() map[string]bool {
	w.dirtyMu.Lock()
	defer w.dirtyMu.Unlock()
	taken := w.dirty
	w.dirty = map[string]bool{}
	return taken
}

func (w *watcher) add(name string) {
	if w.events == nil {
		return
	}
	if err := w.events.Add(filepath.Join(w.dir, name)); err != nil && !absent(err) && !errors.Is(err, fsnotify.ErrClosed) {
		w.warnOnce(err)
	}
}

func (w *watcher) remove(name string) {
	if w.events != nil {
		_ = w.events.Remove(filepath.Join(w.dir, name)) // it may have ended with its directory
	}
}

// watchTopDir watches the folder itself, or a directory of entries in it.
func (w *watcher) watchTopDir(d disk, name string) {
	if info, err := d.lstat(name); err != nil || !info.IsDir() {
		return
	}
	if usesKqueue {
		count := 0
		_ = d.eachName(name, func(string) error { count++; return nil }) // Listing it reports the error.
		if count > maxKqueueEntries {
			w.remove(name)
			return
		}
	}
	w.add(name)
}

// watchEntry watches a thread's directory if it is open, among the most recent, or there is room.
func (w *watcher) watchEntry(entry string, info fs.FileInfo) {
	if !info.IsDir() {
		return
	}
	w.watchesMu.Lock()
	defer w.watchesMu.Unlock()
	_, isOpen := w.open[entry]
	_, isRecent := w.recent[entry]
	changed := info.ModTime()
	state := strings.TrimPrefix(path.Dir(local(entry)), store.StatePrefix)
	finished := state == "finished" || state == "canceled"
	switch {
	case isOpen, !isRecent && !finished && len(w.open) < maxOpenWatches:
		w.open[entry] = changed
	case isRecent, len(w.recent) < maxRecentWatches, time.Since(changed) < recentTime && w.makeRoom(changed):
		w.recent[entry] = changed
	default:
		return
	}
	w.add(local(entry))
}

// makeRoom ends a finished thread's watch, if one changed before this.
func (w *watcher) makeRoom(changed time.Time) bool {
	if !changed.After(w.oldestRecent) {
		return false
	}
	oldest := ""
	w.oldestRecent = changed
	for entry, at := range w.recent {
		if at.Before(w.oldestRecent) {
			oldest, w.oldestRecent = entry, at
		}
	}
	if oldest != "" {
		w.dropLocked(oldest)
	}
	return oldest != ""
}

// dropMoved ends the watches of entries that are gone. That must come before
// their new names are watched, since a watch follows its directory.
func (w *watcher) dropMoved(d disk, entries []string) {
	w.watchesMu.Lock()
	defer w.watchesMu.Unlock()
	for _, entry := range entries {
		if w.open[entry].IsZero() && w.recent[entry].IsZero() {
			continue
		}
		if _, err := d.lstat(local(entry)); absent(err) {
			w.dropLocked(entry)
		}
	}
}

func (w *watcher) drop(entry string) {
	w.watchesMu.Lock()
	defer w.watchesMu.Unlock()
	w.dropLocked(entry)
}

func (w *watcher) dropLocked(entry string) {
	delete(w.open, entry)
	delete(w.recent, entry)
	w.remove(local(entry))
}
