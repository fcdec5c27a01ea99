package relay

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"messrelay/mess"
	"messrelay/store"
)

// The aliases by which a caller finds its own threads. Quoting keeps their
// parts apart, whatever they hold.
func (s *Session) idAlias(id string) string { return "id:" + strconv.Quote(s.caller.Actor.ID) + id }

// lastAliases are the connection's, if it has one, and then the agent's.
func (s *Session) lastAliases() []string {
	ofAgent := "last:" + strconv.Quote(s.caller.Actor.ID)
	if s.caller.Connection == "" {
		return []string{ofAgent}
	}
	return []string{ofAgent + s.caller.Connection, ofAgent}
}

// resolve returns the record that a name leads to, and the full ref of the
// thread or message that it names.
func (s *Session) resolve(ctx context.Context, t *running, name string) (store.Record, string, error) {
	name = strings.TrimPrefix(strings.TrimSpace(name), "thread://")
	r, err := s.resolveThread(ctx, t, name)
	if mess.CodeOf(err) != mess.NotFound || !strings.Contains(name, "/") {
		return r, string(r.Thread.Ref), err
	}

	thread, id, _ := strings.Cut(name, "/")
	if r, err = s.resolveThread(ctx, t, thread); err != nil {
		return r, "", err
	}
	i := slices.IndexFunc(r.Thread.Messages, func(m mess.Message) bool { return m.ID == id || strings.HasPrefix(m.ID, id+"-") })
	if i < 0 {
		return r, "", mess.Refuse(mess.NotFound, "%s has no message %q; name the thread alone", r.Thread.Ref, id)
	}
	return r, r.Thread.MessageRef(r.Thread.Messages[i]), nil
}

const shownCandidates = 5

func (s *Session) resolveThread(ctx context.Context, t *running, name string) (store.Record, error) {
	if name == "" {
		return store.Record{}, mess.Refuse(mess.Invalid, "the ref is missing; give the one that the request returned, such as %s", mess.NewRef(mess.Day(t.Now()), 1))
	}
	r, err := t.Store.Get(ctx, t.Name, mess.Ref(name))
	if err == nil && !s.sees(t, r) {
		r, err = store.Record{}, store.ErrNotFound
	}
	aliases := []string{s.idAlias(name)}
	if strings.EqualFold(name, "last") {
		if aliases = s.lastAliases(); s.caller.standsAlone() {
			aliases = aliases[:1]
		}
	}
	for _, alias := range aliases {
		if errors.Is(err, store.ErrNotFound) {
			r, err = t.Store.Find(ctx, t.Name, alias)
		}
	}
	if !errors.Is(err, store.ErrNotFound) {
		return r, err
	}

	var candidates []store.Record
	if _, _, numbered := mess.Ref(name).Serial(); numbered {
		if candidates, _, err = s.visible(ctx, t, store.Query{Stem: mess.Ref(name), Limit: shownCandidates}); err != nil {
			return r, err
		}
	}
	switch len(candidates) {
	case 0:
		return r, mess.Refuse(mess.NotFound, "Thread %s not found; list the threads to see their refs", printable(name))
	case 1:
		return candidates[0], nil
	}
	return r, mess.Refuse(mess.Ambiguous, "%s could be %s; give the whole ref", name, joinRefs(refsOf(candidates), " or "))
}

// printable makes what a caller typed safe to repeat in an error.
func printable(name string) string {
	const longest = 120
	if quoted := strconv.Quote(name[:min(len(name), longest)]); quoted != `"`+name+`"` {
		return quoted
	}
	return name
}

func refsOf(records []store.Record) []mess.Ref {
	refs := make([]mess.Ref, len(records))
	for i, r := range records {
		refs[i] = r.Thread.Ref
	}
	return refs
}

func joinRefs(refs []mess.Ref, between string) string {
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = string(ref)
	}
	return strings.Join(names, between)
}
