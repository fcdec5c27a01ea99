// Package folder is the store.Tree on disk. The folder itself is the exchange
// directory: it holds state=*/ beside capabilities/ and executors/. Nothing else
// in it is looked at, and no link below it is followed.
package folder

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/jonboulle/clockwork"

	"messrelay/store"
)

// Threads are private: they hold what people said, and photos of their homes.
const (
	dirMode  = 0o700
	fileMode = 0o600
)

// Options says which folder to serve.
type Options struct {
	// Dir is made if it is missing.
	Dir string
	// Memory, if set, is a file that caches hashes, so that a restart need not read unchanged files.
	Memory string
	// Clock times the sweeps that find what no watch covers.
	Clock clockwork.Clock
	Log   *slog.Logger
}

// Tree is a folder of threads.
type Tree struct {
	dir   string
	clock clockwork.Clock
	log   *slog.Logger
	watch *watcher

	stop     context.CancelFunc
	workers  sync.WaitGroup
	sweepNow chan struct{}
	// beforeReplace lets a test edit a file at the worst moment.
	beforeReplace func()

	mu      sync.Mutex
	scanned bool
	// known holds each entry's files as the caller knows them, and stamps how
	// those looked on disk, in the same order.
	known  map[string][]store.File
	stamps map[string][]stamp
	// shelves is replaced and never changed, so a sweep can keep it. disturbed holds some of its days.
	shelves   store.Shelves
	disturbed map[string]bool

	// cached is the content of cacheFile, during the first Scan. hashed is set while that file is out of date.
	cacheFile string
	cached    map[string]cachedHash
	hashed    bool
}

var _ store.Tree = (*Tree)(nil)

// New opens a folder. It is watched from the first Scan until Close.
func New(opts Options) (*Tree, error) {
	if opts.Dir == "" {
		return nil, errors.New("no folder was named for the threads")
	}
	dir, err := filepath.Abs(opts.Dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, dirMode); err != nil {
		return nil, explain("", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	t := &Tree{
		dir: dir, cacheFile: opts.Memory, clock: opts.Clock, log: cmp.Or(opts.Log, slog.New(slog.DiscardHandler)),
		stop: stop, sweepNow: make(chan struct{}, 1), beforeReplace: func() {},
		known: map[string][]store.File{}, stamps: map[string][]stamp{}, disturbed: map[string]bool{},
	}
	if t.clock == nil {
		t.clock = clockwork.NewRealClock()
	}
	t.watch = newWatcher(dir, t.log)
	t.workers.Go(t.watch.run)
	t.workers.Go(func() { t.sweepUntil(ctx) })
	return t, nil
}

// Forget implements store.Tree.
func (t *Tree) Forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.saveCache()
	t.scanned, t.known, t.stamps = false, map[string][]store.File{}, map[string][]stamp{}
	t.shelves, t.disturbed = nil, map[string]bool{}
}

// Wake implements store.Tree.
func (t *Tree) Wake() <-chan struct{} { return t.watch.wake }

// Describe implements store.Tree.
func (t *Tree) Describe(context.Context) (store.TreeInfo, error) {
	info := store.TreeInfo{Location: t.dir}
	d, err := t.open()
	if err != nil {
		return info, err
	}
	defer d.Close()
	probe := tempName()
	info.CanWrite = d.WriteFile(probe, nil, fileMode) == nil && d.Remove(probe) == nil
	return info, nil
}

// Close implements store.Tree.
func (t *Tree) Close() error {
	t.stop()
	err := t.watch.close()
	t.workers.Wait()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.saveCache()
	return err
}

// open is called for each operation, since the folder may have been replaced.
func (t *Tree) open() (disk, error) {
	if err := os.MkdirAll(t.dir, dirMode); err != nil {
		return disk{}, explain("", err)
	}
	root, err := os.OpenRoot(t.dir)
	return disk{root}, explain("", err)
}

// A temporary name is hidden from the tree by its dot.
const tempPrefix, tempSuffix = ".mess-", ".tmp"

func tempName() string { return tempPrefix + rand.Text() + tempSuffix }

func conflict(path string) error {
	return &store.TreeError{Fault: store.Conflict, Path: path, Cause: "it has changed since it was read"}
}

// explain gives an error from the file system its fault and its fix.
func explain(path string, err error) error {
	if _, explained := errors.AsType[*store.TreeError](err); explained || err == nil {
		return err
	}
	e := &store.TreeError{Fault: store.Temporary, Path: path, Cause: err.Error()}
	switch {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		e.Fault, e.Fix = store.Broken, "let the relay's user read and write it"
	case errors.Is(err, syscall.ENOSPC):
		e.Fault, e.Fix = store.Broken, "free some space on that disk"
	case errors.Is(err, syscall.ENAMETOOLONG):
		e.Fault = store.Invalid
	}
	return e
}
