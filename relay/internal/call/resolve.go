package call

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"messrelay/internal/plaintext"
	"messrelay/mess"
	"messrelay/store"
)

// IDAlias finds a thread by the id that the caller gave it. Quoting keeps the parts apart.
func (c *Call) IDAlias(id string) string { return "id:" + strconv.Quote(c.Caller.Actor.ID) + id }

// LastAliases find the caller's latest thread: the connection's, if it has one, and then the agent's.
func (c *Call) LastAliases() []string {
	ofAgent := "last:" + strconv.Quote(c.Caller.Actor.ID)
	if c.Caller.Connection == "" {
		return []string{ofAgent}
	}
	return []string{ofAgent + c.Caller.Connection, ofAgent}
}

// Resolve returns the record that a name leads to, and the full ref of the
// thread or message that it names.
func (c *Call) Resolve(ctx context.Context, name string) (store.Record, string, error) {
	name = strings.TrimPrefix(strings.TrimSpace(name), "thread://")
	r, err := c.resolveThread(ctx, name)
	if mess.CodeOf(err) != mess.NotFound || !strings.Contains(name, "/") {
		return r, string(r.Thread.Ref), err
	}

	thread, id, _ := strings.Cut(name, "/")
	if r, err = c.resolveThread(ctx, thread); err != nil {
		return r, "", err
	}
	i := slices.IndexFunc(r.Thread.Messages, func(m mess.Message) bool { return m.ID == id || strings.HasPrefix(m.ID, id+"-") })
	if i < 0 {
		return r, "", mess.Refuse(mess.NotFound, "%s has no message %q; name the thread alone", r.Thread.Ref, id)
	}
	return r, r.Thread.MessageRef(r.Thread.Messages[i]), nil
}

const shownCandidates = 5

func (c *Call) resolveThread(ctx context.Context, name string) (store.Record, error) {
	if name == "" {
		return store.Record{}, mess.Refuse(mess.Invalid, "the ref is missing; give the one that the request returned, such as %s", mess.NewRef(mess.Day(c.Now()), 1))
	}
	r, err := c.Store.Get(ctx, c.Name, mess.Ref(name))
	if err == nil && !c.Sees(r) {
		r, err = store.Record{}, store.ErrNotFound
	}
	aliases := []string{c.IDAlias(name)}
	if strings.EqualFold(name, "last") {
		if aliases = c.LastAliases(); c.Caller.StandsAlone() {
			aliases = aliases[:1]
		}
	}
	for _, alias := range aliases {
		if errors.Is(err, store.ErrNotFound) {
			r, err = c.Store.Find(ctx, c.Name, alias)
		}
	}
	if !errors.Is(err, store.ErrNotFound) {
		return r, err
	}

	var candidates []store.Record
	if _, _, numbered := mess.Ref(name).Serial(); numbered {
		if candidates, _, err = c.Visible(ctx, store.Query{Stem: mess.Ref(name), Limit: shownCandidates}); err != nil {
			return r, err
		}
	}
	switch len(candidates) {
	case 0:
		return r, mess.Refuse(mess.NotFound, "Thread %s not found; list the threads to see their refs", plaintext.Printable(name))
	case 1:
		return candidates[0], nil
	}
	return r, mess.Refuse(mess.Ambiguous, "%s could be %s; give the whole ref", name, plaintext.Join(RefsOf(candidates), " or "))
}

// Find returns the record that a ref in any of its forms names.
func (c *Call) Find(ctx context.Context, name string) (store.Record, error) {
	r, _, err := c.Resolve(ctx, name)
	return r, err
}

// FindSent is Find, but also finds a post in a room for those who answer for its cards.
func (c *Call) FindSent(ctx context.Context, name string) (store.Record, error) {
	r, err := c.Find(ctx, name)
	if mess.CodeOf(err) == mess.NotFound {
		post, missing := c.Store.Get(ctx, c.Name, mess.Ref(name))
		if missing == nil && post.Kind != store.Prompt && (post.Kind != store.Mail || len(post.Deliveries) > 0) && c.Caller.ActsFor(post.Thread.Requestor) {
			return post, nil
		}
	}
	return r, err
}

// RefsOf lists the records' refs.
func RefsOf(records []store.Record) []mess.Ref {
	refs := make([]mess.Ref, len(records))
	for i, r := range records {
		refs[i] = r.Thread.Ref
	}
	return refs
}
