package intake

import (
	"context"
	"errors"
	"slices"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/journal"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// No platform says who deleted a message, and Slack reports a moderator's purge one
// message at a time. So purgeSize deletions within purgeWindow of one count as a purge.
const (
	purgeWindow = 3 * time.Second
	purgeSize   = 3
)

// deletion is one that was reported lately.
type deletion struct {
	id string
	at time.Time
}

func (h handler) ReplyDeleted(ctx context.Context, where channels.Origin, id string) error {
	for _, d := range h.destinationsWithCardsAt(where, "") {
		if err := retractTask.send(ctx, d, id); err != nil {
			return err
		}
	}
	return nil
}

var retractTask = newCommand("reply deleted", (*destination).retract)

// retract puts a deletion in its thread's queue, behind the reply itself.
func (d *destination) retract(ctx context.Context, id string) error {
	if err := d.dropBuffered(ctx, id); err != nil {
		return err
	}
	found, r, err := findHeard(ctx, []*destination{d}, id)
	if err != nil || found == nil {
		return err
	}
	e := &event{ID: id + "@deleted", Ref: r.Thread.Ref, Sent: d.planner.Now(), Deleted: id}
	if err := d.store(ctx, e); err != nil {
		return err
	}
	d.resume(e)
	return nil
}

func (d *destination) noteDeletion(e *event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	// A deletion may wait long in its queue, behind a download.
	d.deletions = slices.DeleteFunc(d.deletions, func(old deletion) bool { return old.id == e.Deleted || e.Sent.Sub(old.at) > time.Hour })
	d.deletions = append(d.deletions, deletion{e.Deleted, e.Sent})
}

func (d *destination) isPurge(e *event) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	near := 0
	for _, other := range d.deletions {
		if other.at.Sub(e.Sent).Abs() <= purgeWindow {
			near++
		}
	}
	return near >= purgeSize
}

// applyDeletion erases all versions of a reply, once it is known not to be part of a purge.
func (d *destination) applyDeletion(e *event) error {
	if wait := d.planner.Clock.Until(e.Sent.Add(purgeWindow)); wait > 0 {
		d.sleep(wait)
	}
	if err := d.ctx.Err(); err != nil {
		return err
	}
	versions, err := d.versions(e)
	if err != nil {
		return err
	}
	if d.isPurge(e) {
		d.planner.Log.Info("a deleted reply is kept, as several went at once; `mess-relay erase` removes it", "ref", e.Ref, "destination", d.at.Name)
		versions = nil
	}
	now := d.planner.Now()
	_, err = d.planner.Store.Commit(d.ctx, d.planner.Name, store.Write{Refs: versions, Decide: func(s store.Snapshot) (store.Change, error) {
		change := store.Change{Settle: []string{d.arrivalID(e)}}
		entry := journal.Entry{Actor: mess.Exchange.ID, Role: mess.AdminRole, Door: string(d.at.Link.Type), Action: "erase"}
		for ref, r := range s.Records {
			if erased := d.planner.EraseReply(r, d.at.Name, e.Deleted, now); erased.Revision > r.Revision {
				change.Put, entry.Targets = append(change.Put, erased), append(entry.Targets, string(ref))
			}
		}
		if len(change.Put) == 0 {
			return change, nil
		}
		return d.planner.Journal.Add(change, entry), nil
	}})
	return err
}

// versions returns the records that hold a deleted message. In a room, each edit is one.
func (d *destination) versions(e *event) (refs []mess.Ref, err error) {
	for ref := e.Ref; ref != ""; {
		r, err := d.planner.Store.Get(d.ctx, d.planner.Name, ref)
		if errors.Is(err, store.ErrNotFound) || err == nil && !slices.Contains(r.Aliases, planner.ReplyAlias(d.at.Name, e.Deleted)) {
			break
		} else if err != nil {
			return nil, err
		}
		note, _ := r.Thread.Note()
		refs, ref = append(refs, ref), note.InReplyTo
	}
	return refs, nil
}
