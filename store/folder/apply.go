package folder

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"messrelay/store"
)

// Apply implements store.Tree. Only a change to an entry that the batch touches
// is a conflict.
func (t *Tree) Apply(ctx context.Context, batch store.Batch) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	if !t.scanned {
		return &store.TreeError{Fault: store.Conflict, Cause: "the folder has not been read yet"}
	}
	after, err := batch.Outcome(t.known)
	if err != nil || len(after) == 0 {
		return err
	}
	d, err := t.open()
	if err != nil {
		return err
	}
	defer d.Close()
	// Whatever happens, the next Scan looks at these entries and watches them.
	defer func() {
		for entry := range after {
			t.watch.markDirty(entry)
		}
	}()
	if err := t.check(d, after); err != nil {
		return err
	}
	if err := t.perform(d, batch); err != nil {
		return err
	}
	for entry, files := range after {
		t.known[entry] = files
		delete(t.stamps, entry)
		t.forgetIfGone(entry)
	}
	return nil
}

// check makes sure that the entries are as the caller knows them, and that no
// link lies on the way to their new files.
func (t *Tree) check(d disk, after map[string][]store.File) error {
	for entry, wanted := range after {
		files, _, err := t.inspect(d, entry)
		if err != nil {
			return explain(entry, err)
		}
		if !slices.Equal(files, t.known[entry]) {
			return conflict(entry)
		}
		for _, f := range wanted {
			_, err := d.lstat(local(f.Path))
			if errors.Is(err, errNotPlain) {
				return &store.TreeError{Fault: store.Invalid, Path: f.Path, Cause: err.Error(), Fix: "put a plain file or directory in its place"}
			}
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return explain(f.Path, err)
			}
		}
	}
	return nil
}

func (t *Tree) perform(d disk, batch store.Batch) error {
	moved, err := store.Batch{Moves: batch.Moves}.Outcome(t.known)
	if err != nil {
		return err
	}
	written := map[string]store.Version{}
	// expected returns the version that a file should have by now, if it should exist.
	expected := func(treePath string) (store.Version, bool) {
		if version, ok := written[treePath]; ok {
			return version, version != ""
		}
		entry, _ := store.EntryOf(treePath)
		files, ok := moved[entry]
		if !ok {
			files = t.known[entry]
		}
		if i, ok := slices.BinarySearchFunc(files, store.File{Path: treePath}, store.File.Compare); ok {
			return files[i].Version, true
		}
		return "", false
	}

	for _, m := range batch.Moves {
		t.watch.drop(m.From)
		if err := d.move(local(m.From), local(m.To)); err != nil {
			return explain(m.From, err)
		}
	}
	drafts := &drafts{disk: d}
	defer drafts.discard()
	for _, w := range batch.Writes {
		old, exists := expected(w.Path)
		if exists && old == "" {
			return explain(w.Path, fs.ErrPermission)
		}
		if written[w.Path] = store.VersionOf(w.Data); written[w.Path] == old {
			continue
		}
		if err := drafts.write(local(w.Path), w.Data, old); err != nil {
			return explain(w.Path, err)
		}
	}
	if err := drafts.publish(t.beforeReplace); err != nil {
		return err
	}
	for _, treePath := range batch.Deletes {
		if old, exists := expected(treePath); exists {
			if err := t.remove(d, local(treePath), old); err != nil {
				return explain(treePath, err)
			}
			written[treePath] = ""
		}
	}
	return nil
}

func (d disk) move(from, to string) error {
	if err := d.MkdirAll(path.Dir(to), dirMode); err != nil {
		return err
	}
	if info, err := d.lstat(to); err == nil {
		if !info.IsDir() {
			return conflict(inTree(to))
		}
		// The tree does not show a directory without visible files, yet it blocks the rename.
		if d.Remove(to) != nil {
			return &store.TreeError{Fault: store.Invalid, Path: inTree(to), Cause: "a directory with hidden files is in the way", Fix: "remove it"}
		}
	}
	return d.Rename(from, to)
}

// remove deletes a file that is still at version old, and the directories of its
// entry that this leaves empty.
func (t *Tree) remove(d disk, name string, old store.Version) error {
	aside := path.Join(path.Dir(name), tempName())
	t.beforeReplace()
	if err := d.Rename(name, aside); absent(err) {
		return conflict(inTree(name))
	} else if err != nil {
		return err
	}
	var outcome error
	if !d.holds(aside, old) {
		outcome = conflict(inTree(name))
		if err := d.create(aside, name); err != nil {
			return err
		}
	}
	_ = d.Remove(aside) // create may have renamed it
	for dir := path.Dir(name); strings.Contains(dir, "/") && d.Remove(dir) == nil; {
		dir = path.Dir(dir)
	}
	return outcome
}
