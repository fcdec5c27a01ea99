package relay

import (
	"context"
	"slices"
	"strings"

	"messrelay/mess"
	"messrelay/relay/internal/ledger"
	"messrelay/store"
)

// Erased says what an erasure did.
type Erased struct {
	// Ref is that of the message or the thread.
	Ref    string      `json:"ref"`
	Status mess.Status `json:"status"`
	// Unreached names the places where the words may remain.
	Unreached []string `json:"unreached"`
}

// Erase lets an admin remove the words and files of a message or a thread, for good.
// Doing it twice changes nothing.
func (s *Session) Erase(ctx context.Context, name string) (Erased, error) {
	op := operation{name: "erase", ref: name, writes: true, admin: true}
	return guard(ctx, s, op, func(ctx context.Context) (Erased, error) {
		t, err := s.tenant()
		if err != nil {
			return Erased{}, err
		}
		r, full, err := s.resolve(ctx, t, name)
		if mess.CodeOf(err) == mess.NotFound {
			if mail, missing := t.Store.Get(ctx, t.Name, mess.Ref(name)); missing == nil {
				r, full, err = mail, name, nil
			}
		}
		if err != nil {
			return Erased{}, err
		}
		ref := r.Thread.Ref
		committed, err := t.Store.Commit(ctx, t.Name, s.journalled(op.name, store.Write{
			Refs: []mess.Ref{ref},
			Decide: func(snapshot store.Snapshot) (store.Change, error) {
				r, exists := snapshot.Records[ref]
				if !exists {
					return store.Change{}, store.ErrNotFound
				}
				if erased := t.erase(r, full, s.caller.Actor); erased.Revision > r.Revision {
					return store.Change{Put: []store.Record{erased}}, nil
				}
				return store.Change{}, nil
			},
		}))
		if err == nil {
			r, err = t.stored(ctx, committed, ref)
		}
		if err == nil {
			err = t.Scrub(ctx, r)
		}
		return Erased{Ref: full, Status: r.Thread.Status, Unreached: t.unreached(r, full == string(ref))}, err
	})
}

func (t *running) erase(r store.Record, ref string, by mess.Actor) store.Record {
	if ref == string(r.Thread.Ref) {
		return t.EraseThread(r, by, t.Now())
	}
	if i := slices.IndexFunc(r.Thread.Messages, func(m mess.Message) bool { return r.Thread.MessageRef(m) == ref }); i >= 0 {
		return t.EraseMessage(r, r.Thread.Messages[i], by, t.Now())
	}
	return r
}

func (t *running) unreached(r store.Record, whole bool) []string {
	places := []string{"what an agent or a person has already read, and their notifications", "backups and exports"}
	if t.Cluster != nil {
		places = append(places, "PostgreSQL's own files and log, until it overwrites them")
	}
	if repo := t.Config.GitHub.Repo; repo != "" && r.Kind == store.Request {
		places = append(places, "the git history of "+repo+", and its clones")
	}
	if t.Config.Folder != "" && r.Kind == store.Request {
		places = append(places, "copies of "+t.Config.Folder+", and its git history if it has one")
	}
	for _, d := range r.Deliveries {
		wrote := slices.ContainsFunc(r.Aliases, func(alias string) bool { return strings.HasPrefix(alias, ledger.ReplyAlias(d.Destination, "")) })
		switch to := t.Destination(d.Destination); {
		case to == nil || to.OneWay() != nil || d.Unplaced():
			places = append(places, "what was sent to "+d.Destination)
		case wrote || len(d.Heard) > 0:
			places = append(places, "people's own messages in "+d.Destination+", which they or a moderator must delete")
		}
	}
	if whole && r.Kind == store.Request && slices.ContainsFunc(r.Aliases, func(alias string) bool { return strings.HasPrefix(alias, "id:") }) {
		places = append(places, "the request's id, which is part of its ref")
	}
	return places
}
