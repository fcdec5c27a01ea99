package admin

import (
	"context"
	"slices"
	"strings"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/planner"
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

// Erasure names a message or a thread.
type Erasure struct {
	Ref string `path:"ref" op:"ref"`
}

// Erase removes the words and files of a message or a thread, for good.
// Doing it twice changes nothing.
func (s Service) Erase(ctx context.Context, e Erasure) (Erased, error) {
	name := e.Ref
	r, full, err := s.Resolve(ctx, name)
	if mess.CodeOf(err) == mess.NotFound {
		if mail, missing := s.Store.Get(ctx, s.Name, mess.Ref(name)); missing == nil {
			r, full, err = mail, name, nil
		}
	}
	if err != nil {
		return Erased{}, err
	}
	ref := r.Thread.Ref
	committed, err := s.Store.Commit(ctx, s.Name, s.Journalled("erase", store.Write{
		Refs: []mess.Ref{ref},
		Decide: func(snapshot store.Snapshot) (store.Change, error) {
			r, exists := snapshot.Records[ref]
			if !exists {
				return store.Change{}, store.ErrNotFound
			}
			if erased := s.erase(r, full, s.Caller.Actor); erased.Revision > r.Revision {
				return store.Change{Put: []store.Record{erased}}, nil
			}
			return store.Change{}, nil
		},
	}))
	if err == nil {
		r, err = s.Stored(ctx, committed, ref)
	}
	if err == nil {
		err = s.Scrub(ctx, r)
	}
	return Erased{Ref: full, Status: r.Thread.Status, Unreached: s.unreached(r, full == string(ref))}, err
}

func (s Service) erase(r store.Record, ref string, by mess.Actor) store.Record {
	if ref == string(r.Thread.Ref) {
		return s.EraseThread(r, by, s.Now())
	}
	if i := slices.IndexFunc(r.Thread.Messages, func(m mess.Message) bool { return r.Thread.MessageRef(m) == ref }); i >= 0 {
		return s.EraseMessage(r, r.Thread.Messages[i], by, s.Now())
	}
	return r
}

// leftAt names what of the bot's own may remain at a destination, if anything may.
func (s Service) leftAt(d store.Delivery) []string {
	if to := s.Destination(d.Destination); to != nil && !d.Unplaced() {
		switch to.Link.Platform.(type) {
		case channels.Wiper:
			return nil
		case channels.Retractor:
			return []string{"the bot's forms in " + d.Destination + ", anything that stands there twice, and files that are too old to delete"}
		}
	}
	return []string{"what was sent to " + d.Destination}
}

func (s Service) unreached(r store.Record, whole bool) []string {
	places := []string{"what an agent or a person has already read, and their notifications", "backups and exports"}
	if s.Cluster != nil {
		places = append(places, "PostgreSQL's own files and log, until it overwrites them")
	}
	if repo := s.Config.GitHub.Repo; repo != "" && r.Kind == store.Request {
		places = append(places, "the git history and archive/ of "+repo+", and its clones")
	}
	if s.Config.Folder != "" && r.Kind == store.Request {
		places = append(places, "copies of "+s.Config.Folder+", and its git history if it has one")
	}
	for _, d := range r.Deliveries {
		wrote := slices.ContainsFunc(r.Aliases, func(alias string) bool { return strings.HasPrefix(alias, planner.ReplyAlias(d.Destination, "")) })
		places = append(places, s.leftAt(d)...)
		if wrote || len(d.Heard) > 0 {
			places = append(places, "people's own messages in "+d.Destination+", which they or a moderator must delete")
		}
	}
	if whole && r.Kind == store.Request && slices.ContainsFunc(r.Aliases, func(alias string) bool { return strings.HasPrefix(alias, "id:") }) {
		places = append(places, "the request's id, which is part of its ref")
	}
	return places
}
