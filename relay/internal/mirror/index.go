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
	"messrelay/relay/internal/ledger"
	"messrelay/store"
)

// index is what is known of a tree's threads. The part that is kept in the store
// only saves work: reading a file again, or writing it again, changes nothing.
type index struct {
	position
	// caughtUp is set once the changes from before the start have been looked at.
	caughtUp bool
	cursor   store.Seq
	// due holds the threads whose files may be out of date.
	due map[mess.Ref]bool

	entries map[string]*entry
	// kin lists entries by the stem of their name, and copies by their thread.
	kin, copies map[mess.Ref][]*entry
	damaged     map[*entry]string
	serials     map[string]int
	// gone holds what the last copy of each thread held, for those that have none left.
	gone map[mess.Ref]held

	prefix  string
	unsaved map[string][]byte
}

// position is how far a mirror had got when it last saved.
type position struct {
	Cursor store.Seq `json:"cursor"`
	// Attached is set once all that the tree first held has been read.
	Attached bool `json:"attached"`
	Entries  int  `json:"entries"`
}

// entry is a thread's directory, or its only file.
type entry struct {
	path   string
	files  []store.File
	unread bool
	held
}

// held is what an entry held when it was last read or written.
type held struct {
	// Ref names the thread in the store. Name is what its file calls it, if that differs.
	Ref  mess.Ref `json:"ref"`
	Name mess.Ref `json:"name,omitempty"`
	// Digest stands for the entry's files.
	Digest string `json:"digest"`
	// Revision is the record's. It is zero if the files lack something.
	Revision int         `json:"revision,omitempty"`
	Status   mess.Status `json:"status"`
	// Cards stands for the record's cards.
	Cards string `json:"cards,omitempty"`
}

// The keys in the store's State, after the tree's prefix.
const (
	positionKey = "position"
	entryKey    = "entry/"
	dueKey      = "due/"
	goneKey     = "gone/"
	catalogKey  = "catalog/"
)

func newIndex(location string) *index {
	return &index{
		prefix: fmt.Sprintf("mirror/%.8x/", sha256.Sum256([]byte(location))), unsaved: map[string][]byte{},
		due: map[mess.Ref]bool{}, entries: map[string]*entry{}, kin: map[mess.Ref][]*entry{}, copies: map[mess.Ref][]*entry{},
		damaged: map[*entry]string{}, serials: map[string]int{}, gone: map[mess.Ref]held{},
	}
}

// load takes up where the last run left off. What it cannot read, it does without.
func (w *worker) load(ctx context.Context) error {
	state, err := w.Store.State(ctx, w.Ledger.Name, w.prefix+positionKey)
	if err != nil {
		return err
	}
	if json.Unmarshal(state[w.prefix+positionKey], &w.position) == nil {
		w.cursor = w.Cursor
	}
	w.publish()
	if state, err = w.Store.State(ctx, w.Ledger.Name, w.prefix); err != nil {
		return err
	}
	for key, data := range state {
		kind, name, _ := strings.Cut(strings.TrimPrefix(key, w.prefix), "/")
		switch kind + "/" {
		case dueKey:
			w.due[mess.Ref(name)] = true
		case entryKey:
			if h := (held{}); json.Unmarshal(data, &h) == nil {
				w.link(w.entry(name), h)
			}
		case goneKey:
			if h := (held{}); json.Unmarshal(data, &h) == nil {
				w.gone[h.Ref] = h
			}
		case catalogKey:
			if file := (catalogFile{}); json.Unmarshal(data, &file) == nil {
				w.catalog[name] = file
			}
		}
	}
	w.loaded = true
	w.publish()
	return nil
}

// cursorSlack is how many changes may be looked at again after a restart, to
// spare a commit for each that needed no write.
const cursorSlack = 1000

func (x *index) save(ctx context.Context, l *ledger.Ledger) error {
	if len(x.unsaved) == 0 && x.cursor-x.Cursor < cursorSlack {
		return nil
	}
	x.Cursor, x.Entries = x.cursor, len(x.entries)
	x.keep(positionKey, x.position)
	_, err := l.Store.Commit(ctx, l.Name, store.Write{
		Decide: func(store.Snapshot) (store.Change, error) { return store.Change{State: x.unsaved}, nil },
	})
	if err == nil {
		x.unsaved = map[string][]byte{}
	}
	return err
}

func (x *index) keep(key string, value any) {
	x.unsaved[x.prefix+key], _ = json.Marshal(value) // Plain structs always encode.
}

func (x *index) forget(key string) { x.unsaved[x.prefix+key] = nil }

func (x *index) markDue(ref mess.Ref) {
	if ref != "" && !x.due[ref] {
		x.due[ref] = true
		x.keep(dueKey+string(ref), true)
	}
}

func (x *index) clearDue(ref mess.Ref) {
	if x.due[ref] {
		delete(x.due, ref)
		x.forget(dueKey + string(ref))
	}
}

// entry returns the entry at a path, which it adds if need be.
func (x *index) entry(at string) *entry {
	e := x.entries[at]
	if e == nil {
		e = &entry{path: at}
		x.entries[at] = e
		stem := stemOf(e.name())
		x.kin[stem] = append(x.kin[stem], e)
		if day, serial, ok := stem.Serial(); ok {
			x.serials[day] = max(x.serials[day], serial)
		}
	}
	return e
}

func (x *index) remove(e *entry) {
	x.hold(e, held{})
	e.unread = false
	delete(x.entries, e.path)
	delete(x.damaged, e)
	unlist(x.kin, stemOf(e.name()), e)
}

// hold notes what an entry now holds. A thread that it held before may need a new home.
func (x *index) hold(e *entry, h held) {
	switch {
	case h.Ref != "":
		x.keep(entryKey+e.path, h)
	case e.Ref != "":
		x.forget(entryKey + e.path)
	}
	was := e.held
	if x.link(e, h); was.Ref != h.Ref {
		x.markDue(was.Ref)
	}
	if was.Status.Final() && len(x.copies[was.Ref]) == 0 {
		x.noteGone(was)
	}
	if _, back := x.gone[h.Ref]; back {
		delete(x.gone, h.Ref)
		x.forget(goneKey + string(h.Ref))
	}
}

func (x *index) noteGone(h held) {
	x.gone[h.Ref] = h
	x.keep(goneKey+string(h.Ref), h)
}

func (x *index) link(e *entry, h held) {
	unlist(x.copies, e.Ref, e)
	if e.held = h; h.Ref != "" {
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
	if r.Held() && len(copies) == 0 {
		return true
	}
	return slices.ContainsFunc(copies, func(e *entry) bool { return e.Revision == r.Revision && e.Cards == cardKeys(r) }) &&
		!slices.ContainsFunc(copies, func(e *entry) bool { return e.Revision == 0 })
}

// obstacle returns an entry that may hold a thread and must not be written over:
// one that is unread, or damaged.
func (x *index) obstacle(ref mess.Ref) *entry {
	for _, e := range slices.Concat(x.copies[ref], x.kin[stemOf(ref)]) {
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
