package mirror

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// index maps a tree's entries to the store's threads. It is saved in the store only
// as a cache: reading a file again, or writing it again, changes nothing.
type index struct {
	position
	// caughtUp is set once the changes from before the start have been looked at.
	caughtUp bool
	cursor   store.Seq
	// dirty holds the threads whose files may be out of date.
	dirty map[mess.Ref]bool

	entries map[string]*entry
	// sameStem lists entries by the day and serial in their name, and copies by their thread.
	sameStem, copies map[mess.Ref][]*entry
	damaged          map[*entry]string
	serials          map[string]int
	// gone has the last state of each finished thread whose files have disappeared.
	gone map[mess.Ref]entryState
	// unlisted has the paths that came from the store. Any that the next scan lacks have vanished.
	unlisted map[string]bool
	shelves  store.Shelves

	prefix  string
	unsaved map[string][]byte
}

// position is how far a mirror had got when it last saved.
type position struct {
	Cursor store.Seq `json:"cursor"`
	// FirstReadDone is set once the files that were there before the mirror have been read.
	FirstReadDone bool `json:"attached"`
	Entries       int  `json:"entries"`
}

// entry is a thread's directory, or its only file.
type entry struct {
	path   string
	files  []store.File
	unread bool
	entryState
}

// entryState is what an entry contained when it was last read or written.
type entryState struct {
	// Ref names the thread in the store. Name is what its file calls it, if that differs.
	Ref  mess.Ref `json:"ref"`
	Name mess.Ref `json:"name,omitempty"`
	// Digest is a hash of the entry's files.
	Digest string `json:"digest"`
	// Revision is the record's. It is zero if the files lack something.
	Revision int         `json:"revision,omitempty"`
	Status   mess.Status `json:"status"`
	// Cards joins the keys of the record's cards.
	Cards string `json:"cards,omitempty"`
}

// The keys in the store's State, after the tree's prefix.
const (
	positionKey = "position"
	entryKey    = "entry/"
	dirtyKey    = "due/"
	goneKey     = "gone/"
	catalogKey  = "catalog/"
	shelfKey    = "shelf/"
)

func newIndex(location string) *index {
	return &index{
		prefix: fmt.Sprintf("mirror/%.8x/", sha256.Sum256([]byte(location))), unsaved: map[string][]byte{},
		dirty: map[mess.Ref]bool{}, entries: map[string]*entry{}, sameStem: map[mess.Ref][]*entry{}, copies: map[mess.Ref][]*entry{},
		damaged: map[*entry]string{}, serials: map[string]int{}, gone: map[mess.Ref]entryState{},
		unlisted: map[string]bool{}, shelves: store.Shelves{},
	}
}

// load reads the saved index, and skips any value that does not decode.
func (w *worker) load(ctx context.Context) error {
	state, err := w.Store.State(ctx, w.Planner.Name, w.prefix+positionKey)
	if err != nil {
		return err
	}
	if json.Unmarshal(state[w.prefix+positionKey], &w.position) == nil {
		w.cursor = w.Cursor
	}
	w.publish()
	if state, err = w.Store.State(ctx, w.Planner.Name, w.prefix); err != nil {
		return err
	}
	for key, data := range state {
		kind, name, _ := strings.Cut(strings.TrimPrefix(key, w.prefix), "/")
		switch kind + "/" {
		case dirtyKey:
			w.dirty[mess.Ref(name)] = true
		case entryKey:
			if h := (entryState{}); json.Unmarshal(data, &h) == nil {
				w.restore(name, h)
			}
		case goneKey:
			if h := (entryState{}); json.Unmarshal(data, &h) == nil {
				w.gone[h.Ref] = h
			}
		case catalogKey:
			if file, err := decodeCatalogFile(ctx, w.Planner, data); err == nil {
				w.catalog[name], w.unlisted[name] = file, true
			}
		case shelfKey:
			if sum := uint64(0); json.Unmarshal(data, &sum) == nil {
				w.shelves[name] = sum
			}
		}
	}
	w.Tree.Shelve(w.shelves)
	w.loaded = true
	w.publish()
	return nil
}

// restore adds an entry as it was stored.
func (x *index) restore(at string, h entryState) {
	x.relink(x.entry(at), h)
	x.unlisted[at] = true
}

// cursorSlack is how many changes may be looked at again after a restart, to
// spare a commit for each that needed no write.
const cursorSlack = 1000

func (x *index) save(ctx context.Context, l *planner.Planner) error {
	if len(x.unsaved) == 0 && x.cursor-x.Cursor < cursorSlack {
		return nil
	}
	x.Cursor, x.Entries = x.cursor, len(x.entries)
	x.put(positionKey, x.position)
	_, err := l.Store.Commit(ctx, l.Name, store.Write{
		Decide: func(store.Snapshot) (store.Change, error) { return store.Change{State: x.unsaved}, nil },
	})
	if err == nil {
		x.unsaved = map[string][]byte{}
	}
	return err
}

func (x *index) put(key string, value any) {
	x.unsaved[x.prefix+key], _ = json.Marshal(value) // Plain structs always encode.
}

func (x *index) drop(key string) { x.unsaved[x.prefix+key] = nil }

func (x *index) markDirty(ref mess.Ref) {
	if ref != "" && !x.dirty[ref] {
		x.dirty[ref] = true
		x.put(dirtyKey+string(ref), true)
	}
}

func (x *index) clearDirty(ref mess.Ref) {
	if x.dirty[ref] {
		delete(x.dirty, ref)
		x.drop(dirtyKey + string(ref))
	}
}

// entry returns the entry at a path, which it adds if need be.
func (x *index) entry(at string) *entry {
	e := x.entries[at]
	if e == nil {
		e = &entry{path: at}
		x.entries[at] = e
		stem := stemOf(e.name())
		x.sameStem[stem] = append(x.sameStem[stem], e)
		if day, serial, ok := stem.Serial(); ok {
			x.serials[day] = max(x.serials[day], serial)
		}
	}
	return e
}

func (x *index) remove(e *entry) {
	x.setState(e, entryState{})
	x.forget(e)
}

// forget takes an entry out of memory.
func (x *index) forget(e *entry) {
	x.relink(e, entryState{})
	e.unread = false
	delete(x.entries, e.path)
	delete(x.damaged, e)
	unlist(x.sameStem, stemOf(e.name()), e)
}

// setState records what an entry now contains. Another thread that it contained before must be written again.
func (x *index) setState(e *entry, h entryState) {
	switch {
	case h.Ref != "":
		x.put(entryKey+e.path, h)
	case e.Ref != "":
		x.drop(entryKey + e.path)
	}
	was := e.entryState
	if x.relink(e, h); was.Ref != h.Ref {
		x.markDirty(was.Ref)
	}
	if was.Status.Final() && len(x.copies[was.Ref]) == 0 {
		x.markGone(was)
	}
	if _, back := x.gone[h.Ref]; back {
		delete(x.gone, h.Ref)
		x.drop(goneKey + string(h.Ref))
	}
}

func (x *index) markGone(h entryState) {
	x.gone[h.Ref] = h
	x.put(goneKey+string(h.Ref), h)
}

func (x *index) relink(e *entry, h entryState) {
	unlist(x.copies, e.Ref, e)
	if e.entryState = h; h.Ref != "" {
		x.copies[h.Ref] = append(x.copies[h.Ref], e)
	}
}

func unlist(lists map[mess.Ref][]*entry, key mess.Ref, e *entry) {
	if lists[key] = slices.DeleteFunc(slices.Clone(lists[key]), func(other *entry) bool { return other == e }); len(lists[key]) == 0 {
		delete(lists, key)
	}
}

// current reports whether a record needs no writing. One that is held for
// approval stays out of the files, where executors would find it.
func (x *index) current(r store.Record) bool {
	copies := x.copies[r.Thread.Ref]
	if r.AwaitingApproval() && len(copies) == 0 {
		return true
	}
	return slices.ContainsFunc(copies, func(e *entry) bool { return e.Revision == r.Revision && e.Cards == cardKeys(r) }) &&
		!slices.ContainsFunc(copies, func(e *entry) bool { return e.Revision == 0 })
}

// blockingEntry returns an entry that may hold a thread and must not be written over:
// one that is unread, or damaged.
func (x *index) blockingEntry(ref mess.Ref) *entry {
	for _, e := range slices.Concat(x.copies[ref], x.sameStem[stemOf(ref)]) {
		if e.unread || x.damaged[e] != "" && (e.Ref == ref || e.name() == ref) {
			return e
		}
	}
	return nil
}

// name is the ref in the entry's path.
func (e *entry) name() mess.Ref {
	if p, ok := parsePath(e.path); ok {
		return p.Ref
	}
	return mess.Ref(path.Base(e.path))
}

func parsePath(inTree string) (mess.FilePath, bool) {
	return mess.ParseFilePath(strings.TrimPrefix(inTree, store.ExchangeDir+"/"))
}

func isPart(f store.File) bool {
	p, ok := parsePath(f.Path)
	return ok && p.Part
}

// isDirectory is false for a lone file.
func (e *entry) isDirectory() bool { return len(e.files) > 0 && e.files[0].Path != e.path }

func digestOf(files []store.File) string {
	hash := sha256.New()
	for _, f := range files {
		_, _ = fmt.Fprintf(hash, "%q%s", path.Base(f.Path), f.Version)
	}
	return fmt.Sprintf("%.12x", hash.Sum(nil))
}
