package running

import (
	"context"
	"slices"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/mirror"
	"messrelay/relay/internal/peer"
	"messrelay/store"
)

// Trees are where a tenant's threads are mirrored. Either may be nil. The Relay
// uses a Tree for as long as each Setup passes the same one, and never again
// after that; the caller closes it.
type Trees struct{ Folder, GitHub store.Tree }

// CommitTimeout is how long a call waits for GitHub, where that is the only mirror.
const CommitTimeout = 15 * time.Second

// mirrorTo gives a tenant its mirrors: those of the one that it replaces, if the
// trees and the lease are the same.
func (t *Tenant) mirrorTo(trees Trees, old *Tenant) {
	if t.Trees = trees; old != nil && old.Lease != t.Lease {
		old = nil
	}
	if t.Suspended {
		return
	}
	for _, o := range []mirror.Options{
		{Tree: trees.Folder, Location: t.Config.Folder, Feed: t.Feed},
		{Tree: trees.GitHub, Location: t.Config.GitHub.Repo, Feed: t.Feed, Remote: true},
	} {
		if m := old.MirrorOf(o.Tree); m != nil {
			t.Mirrors = append(t.Mirrors, m)
		} else if o.Tree != nil {
			t.Mirrors = append(t.Mirrors, mirror.New(o))
		}
	}
}

// MirrorOf returns nil if there is none, or no tenant.
func (t *Tenant) MirrorOf(tree store.Tree) *mirror.Mirror {
	if t == nil {
		return nil
	}
	if i := slices.IndexFunc(t.Mirrors, func(m *mirror.Mirror) bool { return m.Tree == tree }); i >= 0 {
		return t.Mirrors[i]
	}
	return nil
}

// HomeMirror is the one that holds the tenant's files, which calls may wait for.
// It is never GitHub beside a folder.
func (t *Tenant) HomeMirror() *mirror.Mirror {
	if t.Config.GitHub.Only {
		return t.MirrorOf(t.Trees.GitHub)
	}
	return t.MirrorOf(t.Trees.Folder)
}

// AfterFiles makes a write number its requests after those in the trees.
func (t *Tenant) AfterFiles(ctx context.Context, w store.Write) store.Write {
	next := 0
	switch m := t.HomeMirror(); {
	case m == nil || w.Day == "":
	case m.Remote:
		ctx, cancel := context.WithTimeout(ctx, CommitTimeout)
		defer cancel()
		next = t.rescan(ctx, w.Day)
	default:
		m.AwaitScan(ctx)
	}
	decide := w.Decide
	w.Decide = func(s store.Snapshot) (store.Change, error) {
		for _, m := range t.Mirrors {
			s.NextSerial = max(s.NextSerial, next, m.NextSerial(w.Day))
		}
		return decide(s)
	}
	return w
}

// rescan returns the day's next serial among the names that the home mirror has now.
func (t *Tenant) rescan(ctx context.Context, day string) int {
	if t.Standby() {
		return peer.Ask(ctx, t.Cluster, peer.TenantLease(t.Name), peer.Question{Rescan: &peer.Rescan{Tenant: t.Name, Day: day}}).NextSerial
	}
	t.HomeMirror().Rescan(ctx)
	return t.HomeMirror().NextSerial(day)
}

// flush reports whether the home mirror has written records by the end of ctx.
func (t *Tenant) flush(ctx context.Context, records []store.Record) bool {
	seqs := map[mess.Ref]store.Seq{}
	for _, r := range records {
		seqs[r.Thread.Ref] = max(seqs[r.Thread.Ref], r.Seq)
	}
	if t.Standby() {
		return peer.Ask(ctx, t.Cluster, peer.TenantLease(t.Name), peer.Question{Flush: &peer.Flush{Tenant: t.Name, Seqs: seqs}}).Flushed
	}
	return t.HomeMirror().Flush(ctx, seqs)
}

// RefTag keeps two machines that share a repository from making the same ref.
func (t *Tenant) RefTag() string {
	if t.Config.GitHub.Repo == "" || t.Config.GitHub.Only {
		return ""
	}
	return t.Store.ID()
}

// AwaitSync returns once the threads that other tools have left in the files have been read.
func (t *Tenant) AwaitSync(ctx context.Context) {
	if m := t.HomeMirror(); m != nil {
		m.AwaitSync(ctx)
		t.reloadPeople(context.WithoutCancel(ctx))
	}
}

// AwaitCommit waits, where GitHub is the only mirror, until records are committed there.
// It returns what to tell their sender if they are not.
func (t *Tenant) AwaitCommit(ctx context.Context, records []store.Record) (problems []string) {
	ctx, cancel := context.WithTimeout(ctx, CommitTimeout)
	defer cancel()
	if m := t.HomeMirror(); m != nil && m.Remote && !t.flush(ctx, records) {
		return []string{m.Name() + ": this is not committed yet. The relay has stored it and will commit it when it can, so do not send it again"}
	}
	return nil
}
