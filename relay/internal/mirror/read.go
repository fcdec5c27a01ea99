package mirror

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"messrelay/mess"
	"messrelay/store"
)

const (
	// sliceTime is how long reading goes on before writing gets its turn.
	sliceTime     = 250 * time.Millisecond
	progressPause = 5 * time.Second
	groupEntries  = 64
	groupBytes    = 4 << 20
)

// scan learns which entries are to be read, and reads those of the catalog.
func (w *worker) scan(ctx context.Context) error {
	if err := w.unshelve(ctx); err != nil {
		return err
	}
	changed, err := w.Tree.Scan(ctx)
	if err != nil {
		return err
	}
	first := w.lastScan.IsZero()
	w.lastScan = w.Clock.Now()
	for _, found := range changed {
		delete(w.unlisted, found.Path)
	}
	for vanished := range w.unlisted {
		changed = append(changed, store.Entry{Path: vanished})
	}
	w.unlisted = map[string]bool{}
	waiting := len(w.unread)
	for _, found := range changed {
		if !strings.HasPrefix(found.Path, store.ExchangeDir+"/") {
			w.sawCatalogFile(found)
			continue
		}
		e := w.entry(found.Path)
		e.files = found.Files
		delete(w.damaged, e)
		switch {
		case len(e.files) == 0:
			w.remove(e)
		case !e.unread && e.Digest != digestOf(e.files):
			e.unread, w.unread = true, append(w.unread, e.path)
		}
	}
	if len(w.unread) > waiting {
		slices.SortFunc(w.unread, openThenNewest)
	}
	if first {
		w.found = len(w.unread)
	}
	if err := w.readCatalog(ctx); err != nil {
		return err
	}
	w.scanWanted = false
	if !w.scanned || w.scansDone < w.scansTried {
		w.scanned, w.scansDone = true, w.scansTried
		w.publish()
	}
	return nil
}

func openThenNewest(a, b string) int {
	ended := func(at string) int {
		if stateDir := path.Dir(at); strings.HasSuffix(stateDir, string(mess.FinishedFolder)) || strings.HasSuffix(stateDir, string(mess.CanceledFolder)) {
			return 1
		}
		return 0
	}
	return cmp.Or(ended(a)-ended(b), strings.Compare(path.Base(b), path.Base(a)), strings.Compare(a, b))
}

func (w *worker) readSome(ctx context.Context) error {
	for start := time.Now(); len(w.unread) > 0 && time.Since(start) < sliceTime; {
		group := w.nextGroup()
		results, errs := make([]mergeResult, len(group)), make([]error, len(group))
		var reading sync.WaitGroup
		for i, e := range group {
			reading.Go(func() { results[i], errs[i] = w.read(ctx, e) })
		}
		reading.Wait()
		for i, e := range group {
			errs[i] = w.indexRead(e, results[i], errs[i])
		}
		if err := cmp.Or(errs...); err != nil {
			return err
		}
	}
	w.logProgress()
	if len(w.unread) > 0 {
		return nil
	}
	w.unread = nil // What has been sliced off would stay in memory.
	if !w.dependenciesResolved {
		if err := resolveAllDependencies(ctx, w.Planner); err != nil {
			return err
		}
		w.dependenciesResolved = true
	}
	if !w.synced {
		w.synced, w.FirstReadDone = true, true
		w.put(positionKey, w.position)
	}
	return nil
}

// displayDir returns the directory of an entry's files as people know it, with its last separator.
func (w *worker) displayDir(e *entry) string {
	if e.isDirectory() {
		return w.displayPath(e.path + "/")
	}
	return w.displayPath(path.Dir(e.path) + "/")
}

func (w *worker) displayPath(inTree string) string {
	if w.Remote {
		return inTree
	}
	return w.Location + filepath.FromSlash("/"+strings.TrimPrefix(inTree, store.ExchangeDir+"/"))
}

func (w *worker) progress() string {
	if !w.scanned && !w.FirstReadDone && w.reading.err == nil {
		return fmt.Sprintf("still reading %s: listing its files", w.Location)
	}
	if w.synced || w.found == 0 {
		return ""
	}
	return fmt.Sprintf("still reading %s: %d of %d threads so far", w.Location, max(w.found-len(w.unread), 0), w.found)
}

func (w *worker) logProgress() {
	switch now := w.Clock.Now(); {
	case w.progress() == "":
	case len(w.unread) == 0:
		w.log().Info("read the thread files", "from", w.Location, "threads", w.found)
	case now.Sub(w.lastProgress) >= progressPause:
		w.lastProgress = now
		w.log().Info(w.progress())
	}
}

// nextGroup takes the entries to read at the same time, so that they share a commit.
func (w *worker) nextGroup() (group []*entry) {
	var size int64
	for ; len(w.unread) > 0 && len(group) < groupEntries && size < groupBytes; w.unread = w.unread[1:] {
		e := w.entries[w.unread[0]]
		if e == nil || !e.unread {
			continue
		}
		// GitHub takes one call at a time, and two entries with one ref must not be merged at once.
		if len(group) > 0 && w.Remote || slices.ContainsFunc(w.sameStem[stemOf(e.name())], func(k *entry) bool { return slices.Contains(group, k) }) {
			break
		}
		for _, f := range e.files {
			size += f.Size
		}
		group = append(group, e)
	}
	return group
}

func (w *worker) sourceOf(ctx context.Context, e *entry) source {
	from := source{known: e.entryState, preexisting: !w.FirstReadDone, stem: stemOf(e.name()), maxAttachment: w.maxAttachment()}
	from.unshared = !w.Remote && w.Config.GitHub.Repo == ""
	for _, f := range e.files {
		file := sourceFile{name: path.Base(f.Path), size: f.Size, version: f.Version, open: func() (io.ReadCloser, error) {
			data, err := w.Tree.Read(ctx, f, f.Size)
			return io.NopCloser(bytes.NewReader(data)), err
		}}
		switch _, plain := parsePath(f.Path); {
		case isPart(f):
			from.parts = append(from.parts, file)
		case plain:
			from.beside = append(from.beside, file)
		}
	}
	return from
}

// read merges an entry into the store, if it holds a thread. It leaves the worker as it is.
func (w *worker) read(ctx context.Context, e *entry) (mergeResult, error) {
	if from := w.sourceOf(ctx, e); len(from.parts) > 0 {
		return mergeFiles(ctx, w.Planner, from)
	}
	if i := slices.IndexFunc(e.files, func(f store.File) bool { return mess.IsThreadFile(f.Path) }); i >= 0 {
		return mergeResult{}, mess.Refuse(mess.Invalid, "%s: no thread is read under this name; put it at state=received/REF/000-REF.messe-af.yaml", path.Base(e.files[i].Path))
	}
	return mergeResult{}, nil
}

// indexRead puts the outcome of a read in the index. It returns err only if the files are not its cause.
func (w *worker) indexRead(e *entry, t mergeResult, err error) error {
	if purged, ok := errors.AsType[purgedError](err); ok {
		e.unread = false
		w.setState(e, entryState{Ref: mess.Ref(purged), Digest: digestOf(e.files)})
		return nil
	}
	if bad, ok := fileError(err); ok {
		err = mess.Refuse(mess.Invalid, "%s: %v", path.Base(bad.Path), &store.TreeError{Cause: bad.Cause, Fix: bad.Fix})
	}
	if code := mess.CodeOf(err); err != nil && (code == "" || code == mess.Unavailable) {
		// It goes last, so that it cannot hold up the others for good.
		w.unread = append(w.unread, e.path)
		return err
	}
	if e.unread = false; err != nil {
		w.damaged[e] = w.displayDir(e) + err.Error()
		w.log().Warn("a thread file was left as it is", "problem", w.damaged[e])
	}
	switch part := slices.IndexFunc(e.files, isPart); {
	case part < 0:
		w.setState(e, entryState{})
	case err == nil:
		thread := t.record.Thread
		w.dependenciesResolved = w.dependenciesResolved && !t.record.Untied
		h := entryState{Ref: thread.Ref, Digest: digestOf(e.files), Revision: t.record.Revision, Status: t.file.Status, Cards: cardKeys(t.record)}
		if t.file.Ref != thread.Ref {
			h.Name = t.file.Ref
		}
		t.behind = t.behind || thread.Erasures() > 0 && slices.ContainsFunc(e.files, isConflictCopy)
		// A thread in the wrong folder is moved only when it changes, so that other tools' old files stay as they are.
		if at, _ := parsePath(e.files[part].Path); t.behind || t.effect == Merged && at.Folder != thread.Status.Folder() {
			h.Revision = 0
			w.markDirty(h.Ref)
		}
		w.setState(e, h)
	}
	return nil
}
