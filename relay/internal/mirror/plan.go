package mirror

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"messrelay/mess"
	"messrelay/store"
)

// newRequest ends a commit's subject, in the words of the other MESS tools.
const newRequest = ": New request"

// plan is how one thread gets written.
type plan struct {
	store.Batch
	entryState
	// path is the entry that will hold it, and old are those that did.
	path string
	old  []*entry
}

func (p plan) touched() []string {
	paths := []string{p.path}
	for _, e := range p.old {
		if e.path != p.path {
			paths = append(paths, e.path)
		}
	}
	return paths
}

func (w *worker) plan(ctx context.Context, r store.Record, claimed map[string]bool) (plan, error) {
	t := r.Thread
	p := plan{entryState: entryState{Ref: t.Ref, Revision: r.Revision, Status: t.Status, Cards: cardKeys(r)}, old: w.copies[t.Ref]}
	name, home, err := w.place(t, claimed)
	if err != nil {
		return p, err
	}
	p.path, claimed[home], claimed[strings.ToLower(string(name))] = home, true, true
	if name != t.Ref {
		p.Name = name
	}

	// there holds the files that will be at home before any is written.
	var there []store.File
	if e := w.entries[home]; e != nil {
		there = e.files
	}
	for _, e := range p.old {
		if err := w.recoverAttachments(ctx, r, e); err != nil {
			return p, err
		}
		leftovers, err := w.leftovers(ctx, r, e)
		if err != nil {
			return p, err
		}
		dir := home
		switch {
		case e.path == home:
		case there == nil && e.isDirectory():
			p.Moves, there = []store.Move{{From: e.path, To: home}}, e.files
		default:
			p.Deletes, dir = append(p.Deletes, w.ownFiles(ctx, t, e)...), e.path
		}
		for _, name := range leftovers {
			p.Deletes = append(p.Deletes, dir+"/"+name)
		}
	}
	if err := w.planFiles(ctx, &p, r, name, there); err != nil {
		return p, err
	}

	switch {
	case len(p.old) == 0 && t.Status == mess.Pending:
		p.Message = string(name) + newRequest
	case len(p.old) > 0 && p.old[0].Status == t.Status:
		p.Message = string(name) + ": Update"
	default:
		p.Message = string(name) + ": " + string(t.Status)
	}
	return p, nil
}

// recoverAttachments copies from a thread's files the attachments that are missing or
// damaged in the store. Otherwise rewriting the files would drop the last good copy.
func (w *worker) recoverAttachments(ctx context.Context, r store.Record, e *entry) error {
	lost := func(a mess.Attachment) bool { return !hasBlob(ctx, w.Planner, a.SHA256) }
	from := w.sourceOf(ctx, e)
	if len(from.parts) == 0 || !slices.ContainsFunc(r.Thread.Attachments, lost) {
		return nil
	}
	_, err := decode(ctx, w.Planner, from, []store.Record{r})
	return err
}

// place gives a thread its name in the tree, and its directory. A thread that is
// there keeps its name; one that is not takes none that another has.
func (w *worker) place(t mess.Thread, claimed map[string]bool) (name mess.Ref, home string, err error) {
	under := func(name mess.Ref) string {
		return store.ExchangeDir + "/" + mess.Envelope{Ref: name, Status: t.Status}.Dir()
	}
	vacant := func(at string) bool {
		e := w.entries[at]
		return !claimed[at] && (e == nil || e.Ref == t.Ref || !slices.ContainsFunc(e.files, isPart))
	}
	for _, e := range w.copies[t.Ref] {
		name = cmp.Or(e.Name, t.Ref)
		if vacant(under(name)) {
			return name, under(name), nil
		}
		// Two threads share the name, and the other is in that folder.
		if e.isDirectory() && e.name() == name {
			return name, e.path, nil
		}
	}
	for _, name := range namesFor(t) {
		inUse := slices.ContainsFunc(w.sameStem[stemOf(name)], func(e *entry) bool {
			return strings.EqualFold(string(e.name()), string(name)) && slices.ContainsFunc(e.files, isPart)
		})
		if !inUse && !claimed[strings.ToLower(string(name))] && vacant(under(name)) {
			return name, under(name), nil
		}
	}
	return "", "", errors.New("other threads have its name; rename one of them")
}

// ownFiles lists the files of a second copy that are safe to delete, as the store has their content.
func (w *worker) ownFiles(ctx context.Context, t mess.Thread, e *entry) (paths []string) {
	for _, f := range e.files {
		if a, listed := t.Attachment(path.Base(f.Path)); isPart(f) || listed && blobVersion(ctx, w.Planner, a) == f.Version {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

// planFiles writes what differs from the files that are there. It leaves alone
// all that it does not know, but for parts that are no longer needed.
func (w *worker) planFiles(ctx context.Context, p *plan, r store.Record, name mess.Ref, there []store.File) error {
	encoded, err := w.encoder.encode(ctx, w.Planner, r, name, mess.EncodeOptions{MaxAttachment: w.maxAttachment()})
	if err != nil {
		return err
	}
	versions := map[string]store.Version{}
	for _, f := range there {
		base := path.Base(f.Path)
		versions[base] = f.Version
		if isPart(f) && !slices.ContainsFunc(encoded.Parts, func(part mess.ThreadFile) bool { return part.Name == base }) {
			p.Deletes = append(p.Deletes, p.path+"/"+base)
		}
	}
	// Attachments go first, so that a reader of the folder never finds one missing.
	for _, a := range encoded.Beside {
		if version := versions[a.Name]; version != "" && version == blobVersion(ctx, w.Planner, a) {
			continue
		}
		switch data, err := readBlob(ctx, w.Planner, a.SHA256); {
		case err == nil:
			p.Writes = append(p.Writes, store.FileWrite{Path: p.path + "/" + a.Name, Data: data})
		case !errors.Is(err, fs.ErrNotExist):
			return err
		}
	}
	for _, part := range encoded.Parts {
		p.Writes = append(p.Writes, store.FileWrite{Path: p.path + "/" + part.Name, Data: part.Data})
	}
	return nil
}
