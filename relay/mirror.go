package relay

import (
	"context"
	"fmt"
	"slices"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/mirror"
	"messrelay/store"
)

// Trees are where a tenant's threads are mirrored. Either may be nil. The Relay
// uses a Tree for as long as each Setup passes the same one, and never again
// after that; the caller closes it.
type Trees struct{ Folder, GitHub store.Tree }

const (
	// syncPatience is how long a start waits for the files that are there already.
	syncPatience = time.Second
	// commitPatience is how long a call waits for GitHub, where that is the only mirror.
	commitPatience = 15 * time.Second
)

// mirrorTo gives a tenant its mirrors: those of the one that it replaces, if the
// trees and the duty are the same.
func (t *running) mirrorTo(trees Trees, old *running) {
	if t.trees = trees; old != nil && old.Duty != t.Duty {
		old = nil
	}
	for _, o := range []mirror.Options{
		{Tree: trees.Folder, Location: t.Config.Folder, Feed: t.feed},
		{Tree: trees.GitHub, Location: t.Config.GitHub.Repo, Feed: t.feed, Remote: true},
	} {
		if m := old.mirrorOf(o.Tree); m != nil {
			t.mirrors = append(t.mirrors, m)
		} else if o.Tree != nil {
			t.mirrors = append(t.mirrors, mirror.New(o))
		}
	}
}

// mirrorOf returns nil if there is none, or no tenant.
func (t *running) mirrorOf(tree store.Tree) *mirror.Mirror {
	if t == nil {
		return nil
	}
	if i := slices.IndexFunc(t.mirrors, func(m *mirror.Mirror) bool { return m.Tree == tree }); i >= 0 {
		return t.mirrors[i]
	}
	return nil
}

// homeMirror is the one that holds the tenant's files, which calls may wait for.
// It is never GitHub beside a folder.
func (t *running) homeMirror() *mirror.Mirror {
	if t.Config.GitHub.Only {
		return t.mirrorOf(t.trees.GitHub)
	}
	return t.mirrorOf(t.trees.Folder)
}

// awaitSync lets the first call see the threads that other tools have left.
func (r *Relay) awaitSync() {
	ctx, cancel := context.WithTimeout(r.closing, syncPatience)
	defer cancel()
	for _, t := range r.tenants {
		if m := t.homeMirror(); m != nil {
			m.AwaitSync(ctx)
			t.reloadPeople(r.closing)
		}
	}
}

// afterFiles makes a write number its requests after those in the trees.
func (t *running) afterFiles(ctx context.Context, w store.Write) store.Write {
	next := 0
	switch m := t.homeMirror(); {
	case m == nil || w.Day == "":
	case m.Remote:
		ctx, cancel := context.WithTimeout(ctx, commitPatience)
		defer cancel()
		next = t.rescan(ctx, w.Day)
	default:
		m.AwaitScan(ctx)
	}
	decide := w.Decide
	w.Decide = func(s store.Snapshot) (store.Change, error) {
		for _, m := range t.mirrors {
			s.NextSerial = max(s.NextSerial, next, m.NextSerial(w.Day))
		}
		return decide(s)
	}
	return w
}

// committedViews shows records that a call has just stored. Where GitHub is the
// only mirror it waits for their commit, and says so if that has not come.
func (t *running) committedViews(ctx context.Context, records []store.Record) []View {
	ctx, cancel := context.WithTimeout(ctx, commitPatience)
	defer cancel()
	m := t.homeMirror()
	late := m != nil && m.Remote && !t.flush(ctx, records)
	views := t.views(records)
	for i := range views {
		if late {
			views[i].Problems = slices.Insert(views[i].Problems, 0,
				m.Name()+": this is not committed yet. The relay has stored it and will commit it when it can, so do not send it again")
		}
	}
	return views
}

// fileProblemsOf says what the files have done to a thread, or cannot do.
func (t *running) fileProblemsOf(r store.Record) (problems []string) {
	if r.Corrected != "" {
		problems = append(problems, fmt.Sprintf("the outcome was corrected: it had ended here as %s, but a thread file shows that someone acted earlier; go by the status and result that it has now", r.Corrected))
	}
	problems = append(problems, goAheadProblems(r.Thread)...)
	for _, lost := range r.LostClaims {
		if lost.To.ID == r.Thread.Executor.ID {
			problems = append(problems, fmt.Sprintf("%s claimed this before %s, in another app, so %[2]s can leave it", lost.To, lost.By))
		}
	}
	for _, m := range t.mirrors {
		problems = append(problems, named(m.Name(), m.ProblemsOf(r.Thread.Ref))...)
	}
	return problems
}

// goAheadProblems says where a file has gone round the agent's go-ahead.
func goAheadProblems(t mess.Thread) (problems []string) {
	if t.Status.Succeeded() && t.NeedsGoAhead() {
		return []string{"this was completed in another app without the go-ahead that it asked for"}
	}
	for _, m := range t.Messages {
		switch {
		case !m.Overruled || t.Confirmed:
		case m.GivesGoAhead():
			problems = append(problems, "a go-ahead in a thread file does not count, since anyone may have written it; the agent must give it here")
		default:
			problems = append(problems, "a thread file called this done without the go-ahead that it asks for, which did not complete it; it may have been done all the same, so ask")
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(problems)))
}

func (t *running) fileProblems() (problems []string) {
	for _, m := range t.mirrors {
		problems = append(problems, named(m.Name(), m.Problems())...)
	}
	return append(problems, named(store.CapabilitiesDir, t.ownCapabilities().Problems)...)
}

func named(name string, problems []string) []string {
	for i := range problems {
		problems[i] = name + ": " + problems[i]
	}
	return problems
}

func (t *running) mirrorHealth(ctx context.Context) []Part {
	ctx, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	parts := []Part{}
	for _, m := range t.mirrors {
		warnings := m.Warnings(ctx)
		parts = append(parts, Part{Name: m.Name(), Problem: m.Problem(), Warnings: warnings})
	}
	if problems := t.ownCapabilities().Problems; len(problems) > 0 {
		parts = append(parts, Part{Name: store.CapabilitiesDir, Warnings: problems})
	}
	return parts
}

// ownCapabilities reads the folder that the config names for them, if it does.
func (t *running) ownCapabilities() mirror.Catalog {
	if t.Config.Capabilities == "" {
		return mirror.Catalog{}
	}
	return mirror.ReadCapabilities(t.Config.Capabilities)
}

// awaitScans gives the mirrors a moment to read their catalogs.
func (t *running) awaitScans(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	for _, m := range t.mirrors {
		m.AwaitScan(ctx)
	}
}

// filedCapabilities returns what the files say, by id, and names those of the
// catalog that do not read. Those on disk outrank the repository's.
func (t *running) filedCapabilities() (_ map[string]mess.Capability, problems []string) {
	var listed []mess.Capability
	for _, m := range slices.Backward(t.mirrors) {
		problems = append(problems, m.Catalog().Problems...)
		if m.Remote || t.Config.Capabilities == "" {
			listed = append(listed, m.Catalog().Capabilities...)
		}
	}
	capabilities, own := map[string]mess.Capability{}, t.ownCapabilities()
	for _, c := range append(listed, own.Capabilities...) {
		capabilities[c.ID] = c
	}
	return capabilities, append(problems, own.Problems...)
}
