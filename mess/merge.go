package mess

import (
	"cmp"
	"slices"
)

// Merged is the result of Merge.
type Merged struct {
	Thread Thread
	// New holds the messages that only theirs had, as they stand in Thread.
	New []Message
	// Erased holds the IDs of our messages that theirs has erased.
	Erased []string
	// Changed says that Thread is worth storing in place of ours.
	Changed bool
	// Behind says that theirs lacks a message or an erasure, or has another status or executor.
	// Only then should the file be written. Message IDs and attachment names may differ
	// between relays, and rewriting for those would make two relays take turns for ever.
	Behind bool
	// Corrected says that ours had ended, and an earlier message in theirs has changed the outcome.
	Corrected bool
	// LostClaim holds those who have just turned out not to be the first to claim.
	LostClaim []Actor
}

// Merge joins two copies of a thread, as SameAs tells them. It keeps every
// message, in order of time; an erasure, the earliest claim and the earliest
// final status win. The ref, message IDs and attachment names of ours stay.
//
// Merging either copy in again changes nothing. The status, the executor and the
// set of messages do not depend on which copy is ours, except under Terms: what
// only theirs has is Ignored if they forbid it, and is never an approval.
func Merge(ours, theirs Thread) Merged { return merge(ours, theirs, joinOwn) }

// MergeCopy is Merge for a thread that another relay's store made and decides.
// Under Terms it follows theirs, or the two relays would correct each other for ever.
func MergeCopy(ours, theirs Thread) Merged { return merge(ours, theirs, joinCopy) }

func merge(ours, theirs Thread, join func(ours, theirs Thread) Merged) Merged {
	cleanOurs, taken := ours.erasedAs(theirs)
	cleanTheirs, stale := theirs.erasedAs(ours)
	if len(cleanOurs.Messages) > 0 && cleanOurs.Messages[0].Erased() && cleanOurs.SameAs(cleanTheirs) {
		// Two erased requests are one message, even if they kept different conditions.
		cleanTheirs.Messages = slices.Concat(cleanOurs.Messages[:1], cleanTheirs.Messages[1:])
	}
	merged := join(cleanOurs, cleanTheirs)
	for _, i := range taken {
		merged.Erased = append(merged.Erased, ours.Messages[i].ID)
	}
	if len(taken) > 0 {
		merged.Changed, merged.Thread.History = true, withNotes(merged.Thread.History, cleanTheirs.History)
	}
	// Their files may have the marker, and still hold the words somewhere else.
	merged.Behind = merged.Behind || len(stale) > 0 || len(taken) > 0
	return merged
}

func join(ours, theirs Thread) Merged {
	our, their := keyMessages(ours.Messages), keyMessages(theirs.Messages)
	t, all := union(ours, theirs, our, their)
	inOurs, inTheirs := indexByKey(our), indexByKey(their)
	ruled := overrule(t, all, our, their)
	merged := Merged{Changed: ruled || len(all) > len(our) || len(t.Attachments) > len(ours.Attachments)}

	// If both envelopes agree, the messages are not replayed, unless one that only one
	// copy has could change the status.
	agreed := !ruled && !ours.differsFrom(theirs.Envelope)
	for _, m := range all {
		_, old := inOurs[m.key]
		_, shared := inTheirs[m.key]
		if !old {
			merged.New = append(merged.New, m.Message)
		}
		if (!old || !shared) && (m.Status() != "" || m.Has(AnswerKind, ReplyKind)) {
			agreed = false
		}
		t.Updated = Later(t.Updated, m.Received)
	}
	if !agreed {
		var contested []keyed
		t, contested = replayMerged(t, all, reopenedEndings(ours, our), reopenedEndings(theirs, their))
		sides := []Thread{ours, theirs}
		if theirs.Status.Succeeded() && t.NeedsGoAhead() {
			sides = sides[:1]
		}
		for _, side := range sides {
			// A final status stands even if it is only in the envelope, with no message behind it.
			if _, backed := side.Outcome(); side.Status.Final() && !backed {
				if _, ended := t.Outcome(); !ended && (!t.Status.Final() || side.Status < t.Status) {
					t.Status = side.Status
				}
			}
		}
		for _, m := range contested {
			_, old := inOurs[m.key]
			lost := m.From.ID == ours.Executor.ID || !old && m.Status() == Claimed
			if lost && m.From.ID != t.Executor.ID && !slices.ContainsFunc(merged.LostClaim, func(a Actor) bool { return a.ID == m.From.ID }) {
				merged.LostClaim = append(merged.LostClaim, m.From)
			}
		}
	}
	t.History = withNotes(t.History, slices.Concat(ours.History, theirs.History))

	merged.Changed = merged.Changed || t.differsFrom(ours.Envelope) || len(t.Extra.Fields()) > len(ours.Extra.Fields())
	merged.Behind = len(all) > len(their) || t.differsFrom(theirs.Envelope)
	if merged.Thread = ours; merged.Changed {
		merged.Thread = t
	}
	before, _ := ours.Outcome()
	after, _ := merged.Thread.Outcome()
	merged.Corrected = ours.Status.Final() && (t.Status != ours.Status || before.Items != nil && before.Identity() != after.Identity())
	return merged
}

func indexByKey(messages []keyed) map[string]int {
	index := make(map[string]int, len(messages))
	for i, m := range messages {
		index[m.key] = i
	}
	return index
}

// union gives ours the messages, files and unknown fields that only theirs has.
func union(ours, theirs Thread, our, their []keyed) (Thread, []keyed) {
	t, all, index := ours, slices.Clone(our), indexByKey(our)
	t.Messages = slices.Clone(t.Messages)
	for _, m := range their {
		if i, shared := index[m.key]; shared {
			// Each relay dates a typed message when it first reads it.
			if m.Received.UnixMilli() < all[i].Received.UnixMilli() {
				all[i].Received = m.Received
			}
			// A file may arrive after the message that names it.
			if len(theirs.filesOf(m.Items)) > len(ours.filesOf(all[i].Items)) {
				t, all[i].Items = t.adopt(m.Items, theirs)
			}
			continue
		}
		t, m.Items = t.adopt(m.Items, theirs)
		if slices.ContainsFunc(t.Messages, func(other Message) bool { return serial(other.ID) == serial(m.ID) }) {
			m.ID = t.nextMessageID(m.Message)
		}
		all, t.Messages = append(all, m), append(t.Messages, m.Message)
	}
	all = inOrder(all)
	for i := range all {
		all[i].Message = all[i].parsed()
		t.Messages[i] = all[i].Message
	}
	t.Origin = cmp.Or(t.Origin, theirs.Origin)
	for _, f := range theirs.Extra.Fields() {
		if t.Extra.index(f.Key) < 0 {
			t.Extra = t.Extra.With(f.Key, f.Value)
		}
	}
	return t, all
}

// adopt attaches the files that another copy's items show.
func (t Thread) adopt(items []Item, from Thread) (Thread, []Item) {
	items = mapEntries(items, func(entry Value) Value {
		file, ok := from.Attachment(attachmentOf(entry))
		if !ok {
			return entry
		}
		name := file.Name
		if t, file = t.keep(file); file.Name == name {
			return entry
		}
		return withCaption(file.Entry(), entry)
	})
	return t, items
}

// reopenedEndings returns the keys of the messages that ended a thread which another
// tool then reopened.
func reopenedEndings(t Thread, messages []keyed) map[string]bool {
	keys := map[string]bool{}
	outcome := t.outcomeIndex()
	for _, m := range inOrder(messages) {
		if outcome >= 0 && m.key == messages[outcome].key {
			break
		}
		if m.ending() != "" {
			keys[m.key] = true
		}
	}
	return keys
}

// replayMerged replays the messages, except endings that were reopened in both copies.
// It also returns the messages that acted on a request which someone else had claimed.
func replayMerged(t Thread, messages []keyed, ourReopened, theirReopened map[string]bool) (_ Thread, contested []keyed) {
	t.Envelope, t.History = t.atStart(), []Event{t.creation()}
	for _, m := range messages {
		if ourReopened[m.key] && theirReopened[m.key] {
			continue
		}
		if status := m.Status(); status != "" && status.Folder() == ExecutingFolder && t.Executor.ID != "" && t.Executor.ID != m.From.ID {
			contested = append(contested, m)
		}
		var events []Event
		t.Envelope, events = t.step(m.Message)
		t.History = append(t.History, events...)
	}
	return t, contested
}

// withNotes adds to a replayed history what messages cannot rebuild: notes, and other tools' own events.
func withNotes(history, others []Event) []Event {
	history = slices.Clone(history)
	for _, other := range others {
		if other.Note == "" && other.status() != "" {
			continue
		}
		i := slices.IndexFunc(history, func(e Event) bool {
			return e.Action == other.Action && e.By == other.By && e.At.UnixMilli() == other.At.UnixMilli()
		})
		if i >= 0 {
			history[i].Note = cmp.Or(history[i].Note, other.Note)
			continue
		}
		if other.status().Final() {
			continue // An ending that lost must not pass for the outcome.
		}
		for i = len(history); i > 1 && history[i-1].At.After(other.At); {
			i--
		}
		history = slices.Insert(history, i, other)
	}
	return history
}
