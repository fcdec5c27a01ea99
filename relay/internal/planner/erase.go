package planner

import (
	"context"
	"slices"
	"strings"
	"time"

	"messrelay/mess"
	"messrelay/store"
)

// ReplyAlias finds a record by the platform's ID for what a person wrote.
func ReplyAlias(destination, id string) string { return "said:" + destination + ":" + id }

// WithSource notes which reply in chat a message was made of.
func WithSource(r store.Record, destination, replyID string, m mess.Message) store.Record {
	d, _ := DeliveryTo(r, destination)
	r.Sources = append(slices.Clip(r.Sources), store.Source{Destination: destination, Post: d.Post.ID, Reply: replyID, Received: m.Received})
	return withAlias(r, ReplyAlias(destination, replyID))
}

func sourceOf(r store.Record, m mess.Message) store.Source {
	if i := slices.IndexFunc(r.Sources, func(s store.Source) bool { return s.Received.Equal(m.Received) }); i >= 0 {
		return r.Sources[i]
	}
	return store.Source{}
}

// standsUnder reports whether a message is a person's own reply under a card.
func standsUnder(r store.Record, m mess.Message, d store.Delivery) bool {
	source := sourceOf(r, m)
	return source.Destination == d.Destination && source.Post == d.Post.ID
}

// VersionsOf returns the messages that a reply in chat and its edits were made into.
func VersionsOf(r store.Record, destination, replyID string) []mess.Message {
	return slices.DeleteFunc(slices.Clone(r.Thread.Messages), func(m mess.Message) bool {
		source := sourceOf(r, m)
		return source.Destination != destination || source.Reply != replyID
	})
}

// EraseReply erases every version of a reply in chat, or a post in a room.
func (l *Planner) EraseReply(r store.Record, destination, replyID string, now time.Time) store.Record {
	if r.Kind == store.Mail {
		return l.EraseThread(r, mess.Exchange, now)
	}
	return l.eraseAll(r, VersionsOf(r, destination, replyID), mess.Exchange, now)
}

// EraseMessage erases a message, and the other versions of the reply that it was.
func (l *Planner) EraseMessage(r store.Record, m mess.Message, by mess.Actor, now time.Time) store.Record {
	versions := []mess.Message{m}
	if source := sourceOf(r, m); source.Reply != "" {
		versions = VersionsOf(r, source.Destination, source.Reply)
	}
	return l.eraseAll(r, versions, by, now)
}

func (l *Planner) eraseAll(r store.Record, messages []mess.Message, by mess.Actor, now time.Time) store.Record {
	next := r.Thread
	for _, m := range messages {
		next, _ = mess.EraseMessage(next, m.ID, by, now) // The message exists.
	}
	if len(next.History) == len(r.Thread.History) {
		return r
	}
	return l.AdvanceErasing(r, next, now)
}

// EraseThread erases all of a thread. An open one is cancelled, as nobody could read it.
func (l *Planner) EraseThread(r store.Record, by mess.Actor, now time.Time) store.Record {
	r = l.End(r, mess.StatusItem(mess.Cancelled, ""), now, now)
	next := mess.EraseThread(r.Thread, by, now)
	if len(next.History) == len(r.Thread.History) && len(r.HeldMessages) == 0 {
		return r
	}
	for _, held := range r.HeldMessages {
		r.Orphans = slices.Concat(r.Orphans, blobsOf(held.Files...))
	}
	r.HeldMessages, r.Unscrubbed = nil, true
	return l.AdvanceErasing(r, next, now)
}

// AdvanceErasing is Advance to a thread in which messages may have been erased. It
// takes their words off the cards' conversations too, and leaves the rest to Scrub.
func (l *Planner) AdvanceErasing(r store.Record, next mess.Thread, now time.Time) store.Record {
	before := r.Thread
	erased := slices.DeleteFunc(slices.Clone(before.Messages), func(m mess.Message) bool {
		return m.Erased() || !slices.ContainsFunc(next.Messages, func(n mess.Message) bool {
			return n.From.ID == m.From.ID && n.Received.UnixMilli() == m.Received.UnixMilli() && n.Erased()
		})
	})
	if len(erased) == 0 {
		return l.Advance(r, next, "", now)
	}

	r.Unscrubbed = true
	for _, file := range before.Attachments {
		if _, kept := next.Attachment(file.Name); !kept {
			r.Orphans = slices.Concat(r.Orphans, blobsOf(file))
		}
	}
	wipe := store.Task{Wipe: true}
	if wipe.Rename = next.Messages[0].Erased() && !before.Messages[0].Erased(); wipe.Rename {
		// This one is a hash of the request, from which a short secret could be guessed.
		r.Aliases = slices.DeleteFunc(slices.Clone(r.Aliases), func(alias string) bool { return strings.HasPrefix(alias, "twin:") })
	}
	r = l.Advance(r, next, "", now)
	for _, d := range r.Deliveries {
		// A notice may quote the words, or name a file.
		d.Tasks = slices.DeleteFunc(slices.Clone(d.Tasks), func(t store.Task) bool { return t.Notice != "" && t.While == "" })
		repeated := slices.ContainsFunc(erased, func(m mess.Message) bool { return !standsUnder(r, m, d) })
		if to := l.Destination(d.Destination); repeated && to != nil && to.OneWay() == nil && d.State != store.Failed {
			d.Tasks = slices.DeleteFunc(d.Tasks, func(t store.Task) bool { return t.Message != "" || t.Rest || t.Held > 0 })
			Queue(&d, now, append([]store.Task{wipe}, l.retelling(r, d)...)...)
		}
		r = WithDelivery(r, d)
	}
	return r
}

// retelling says again what a wipe takes away. No platform can find the remarks that one
// message became, so all of them go.
func (l *Planner) retelling(r store.Record, d store.Delivery) []store.Task {
	if r.Thread.Messages[0].Erased() {
		return nil
	}
	tasks := []store.Task{{Rest: true}}
	if d.Destination == l.Config.Approval.Channel {
		for _, held := range r.Waiting() {
			tasks = append(tasks, store.Task{Held: held.Number})
		}
		return tasks
	}
	for _, m := range r.Thread.Messages[1:] {
		if m.ID != "" && worthShowing(r.Thread, m) && !standsUnder(r, m, d) {
			tasks = append(tasks, store.Task{Message: m.ID})
		}
	}
	return tasks
}

// Scrub removes from the store's files what an erasure has left there.
func (l *Planner) Scrub(ctx context.Context, r store.Record) error {
	if !r.Unscrubbed {
		return nil
	}
	orphans, err := l.unnamed(ctx, r.Orphans)
	if err == nil {
		err = l.Store.Scrub(ctx, l.Name, orphans)
	}
	if err != nil {
		return err
	}
	_, err = l.Update(ctx, r.Thread.Ref, func(latest store.Record) (store.Record, error) {
		if latest.Thread.Erasures() > r.Thread.Erasures() {
			return latest, ErrUnchanged
		}
		latest.Unscrubbed, latest.Orphans = false, nil
		return latest, nil
	})
	return err
}

func blobsOf(files ...mess.Attachment) (hashes []string) {
	for _, file := range files {
		hashes = append(hashes, file.SHA256, file.Preview)
	}
	return hashes
}

// unnamed picks the blobs that no record names: the same bytes may have been sent twice.
func (l *Planner) unnamed(ctx context.Context, blobs []string) ([]string, error) {
	const step = 100
	blobs = slices.DeleteFunc(slices.Clone(blobs), func(hash string) bool { return hash == "" })
	for seq := store.Seq(0); len(blobs) > 0; {
		records, err := l.Store.Changes(ctx, l.Name, seq, step)
		if err != nil || len(records) == 0 {
			return blobs, err
		}
		for _, r := range records {
			seq = r.Seq
			named := blobsOf(r.Files()...)
			blobs = slices.DeleteFunc(blobs, func(hash string) bool { return slices.Contains(named, hash) })
		}
	}
	return nil, nil
}
