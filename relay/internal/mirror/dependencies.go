package mirror

import (
	"context"
	"errors"
	"slices"
	"strings"

	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// maxIDSearch is how many of a sender's latest requests are searched for an id.
const maxIDSearch = 1000

// resolveAllDependencies makes requests from files wait for those that they
// depend on. It runs once all files are read, since they arrive in any order.
func resolveAllDependencies(ctx context.Context, l *planner.Planner) error {
	open, _, err := l.Store.List(ctx, l.Name, store.Query{Set: store.Open})
	for _, r := range slices.Backward(open) {
		if r.Untied && err == nil {
			err = resolveDependencies(ctx, l, r.Thread)
		}
	}
	return err
}

// resolveDependencies ignores a name that is unknown or makes a cycle, and says so in the
// thread: a file cannot be refused, and the request would wait for ever.
func resolveDependencies(ctx context.Context, l *planner.Planner, t mess.Thread) error {
	var needs []mess.Ref
	var ignored []string
	for _, name := range t.Request().DependsOn {
		ref, err := dependency(ctx, l, t, strings.TrimSpace(name))
		if err != nil {
			return err
		}
		if ref == "" || waitsFor(ctx, l, ref, t.Ref, map[mess.Ref]bool{}) {
			l.Log.Warn("a request from a file does not wait for what is unknown, or waits for it in turn", "ref", t.Ref, "depends_on", name)
			ignored = append(ignored, name)
			continue
		}
		needs = append(needs, ref)
	}
	_, err := l.Store.Commit(ctx, l.Name, store.Write{Refs: append(needs, t.Ref), Decide: func(s store.Snapshot) (store.Change, error) {
		r := s.Records[t.Ref]
		if !r.Untied {
			return store.Change{}, planner.ErrUnchanged
		}
		if r.Thread.Status == mess.Pending {
			r.Needs = slices.DeleteFunc(slices.Clone(needs), func(ref mess.Ref) bool { return s.Records[ref].Revision == 0 })
		}
		if len(ignored) > 0 && r.Imported && !r.Quiet {
			r = sayIgnored(l, r, ignored)
		}
		r.Untied = false
		return store.Change{Put: l.Tie(r, s.Records, l.Now())}, nil
	}})
	if errors.Is(err, planner.ErrUnchanged) {
		return nil
	}
	return err
}

// sayIgnored dates its message by the request, so that two relays write the same one.
func sayIgnored(l *planner.Planner, r store.Record, names []string) store.Record {
	words := "This was to wait for " + strings.Join(names, ", ") + ", but does not: that is no known request, or waits for this one."
	m := mess.Message{From: mess.Exchange, Received: r.Thread.Created, Items: []mess.Item{{Kind: "notice", Body: mess.Text(words)}}}
	next, err := mess.Apply(r.Thread, m, mess.AdminRole)
	if err != nil { // The thread is full.
		return r
	}
	return l.Advance(r, next, "", l.Now())
}

// dependency finds what t means by a ref, an id or "last", or returns "".
func dependency(ctx context.Context, l *planner.Planner, t mess.Thread, name string) (mess.Ref, error) {
	sameStem, err := recordsWithStem(ctx, l, mess.Ref(name))
	if err != nil || name == "" {
		return "", err
	}
	if slices.ContainsFunc(sameStem, func(r store.Record) bool { return r.Thread.Ref == mess.Ref(name) }) {
		return mess.Ref(name), nil
	}
	if _, _, numbered := mess.Ref(name).Serial(); numbered && len(sameStem) == 1 {
		return sameStem[0].Thread.Ref, nil
	}
	sent, _, err := l.Store.List(ctx, l.Name, store.Query{Requestor: t.Requestor, Limit: maxIDSearch})
	slices.SortStableFunc(sent, func(a, b store.Record) int { return b.Thread.Created.Compare(a.Thread.Created) })
	var later mess.Ref
	for _, r := range sent {
		switch other := r.Thread; {
		case other.Ref == t.Ref:
		case !other.Created.After(t.Created) && (other.ClientID == name || strings.EqualFold(name, "last")):
			return other.Ref, nil
		case other.ClientID == name:
			later = other.Ref
		}
	}
	return later, err
}

// waitsFor reports whether a request is another, or waits for it however indirectly.
func waitsFor(ctx context.Context, l *planner.Planner, ref, other mess.Ref, seen map[mess.Ref]bool) bool {
	if ref == other || seen[ref] {
		return ref == other
	}
	seen[ref] = true
	r, err := l.Store.Get(ctx, l.Name, ref)
	return err == nil && slices.ContainsFunc(r.Needs, func(next mess.Ref) bool { return waitsFor(ctx, l, next, other, seen) })
}
