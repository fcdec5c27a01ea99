package mirror

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/journal"
	"messrelay/relay/internal/planner"
	"messrelay/relay/internal/retention"
	"messrelay/relay/internal/routing"
	"messrelay/store"
	"messrelay/templates"
)

// maxCardAge is how old a request in a preexisting file may be, and still get a card.
const maxCardAge = 24 * time.Hour

// Effect is what a thread's files did to the store.
type Effect string

// The effects.
const (
	Added     Effect = "added"
	Merged    Effect = "merged"
	Unchanged Effect = "unchanged"
)

// mergeResult is what mergeFiles did.
type mergeResult struct {
	record store.Record
	effect Effect
	// file is the envelope as the files give it.
	file mess.Envelope
	// behind says that the files lack something that the record has.
	behind bool
}

// mergeFiles puts a thread's files in the store, in one commit. Doing so again changes nothing.
func mergeFiles(ctx context.Context, l *planner.Planner, from source) (mergeResult, error) {
	sameStem, err := recordsWithStem(ctx, l, from.stem)
	if err != nil {
		return mergeResult{}, err
	}
	decoded, err := decode(ctx, l, from, sameStem)
	if err != nil {
		return mergeResult{}, err
	}
	theirs := decoded.Thread
	if stem := stemOf(theirs.Ref); stem != from.stem {
		if sameStem, err = recordsWithStem(ctx, l, stem); err != nil {
			return mergeResult{}, err
		}
	}
	// The refs at which the thread may be, best first, and those that it may take.
	free := namesFor(theirs)
	likely := slices.Clone(free)
	for _, r := range sameStem {
		if likely = append(likely, r.Thread.Ref); r.Thread.Ref == from.known.Ref && reworded(r.Thread, theirs) && !theirs.Messages[0].Erased() && !r.Thread.Messages[0].Erased() {
			theirs.Messages = slices.Concat(r.Thread.Messages[:1], theirs.Messages[1:])
			likely = slices.Insert(likely, 0, r.Thread.Ref)
		}
	}

	tombstones, err := tombstoneKeys(ctx, l, stemOf(theirs.Ref), likely)
	if err != nil {
		return mergeResult{}, err
	}

	var t mergeResult
	_, err = l.Store.Commit(ctx, l.Name, store.Write{Refs: likely, StateKeys: tombstones, Decide: func(s store.Snapshot) (store.Change, error) {
		unused := func(ref mess.Ref) bool { return s.Records[ref].Revision == 0 && s.State[retention.Key(ref)] == nil }
		if i := slices.IndexFunc(likely, func(ref mess.Ref) bool { return s.Records[ref].Thread.SameAs(theirs) }); i >= 0 {
			r := s.Records[likely[i]]
			if r.AwaitingApproval() && !r.Imported {
				return store.Change{}, mess.Refuse(mess.Invalid, "%s: %s waits for an admin's approval, so no file can change it; delete this one", from.parts[0].name, r.Thread.Ref)
			}
			t = merge(l, r, theirs, from.known)
		} else if err := checkNotPurged(s, theirs); err != nil {
			return store.Change{}, err
		} else if i := slices.IndexFunc(free, unused); i >= 0 {
			if t, err = add(l, free[i], decoded, from); err != nil {
				return store.Change{}, fmt.Errorf("%s: %w", from.parts[0].name, err)
			}
		} else {
			return store.Change{}, mess.Refuse(mess.Invalid, "%s: other threads have the ref %s; give this one another", from.parts[0].name, theirs.Ref)
		}
		if t.effect == Unchanged {
			return store.Change{}, planner.ErrUnchanged
		}
		entry := journal.Entry{Door: "files", Action: "import", Targets: []string{string(t.record.Thread.Ref)}}
		return l.Journal.Add(store.Change{Put: []store.Record{t.record}}, entry), nil
	}})
	if err != nil && !errors.Is(err, planner.ErrUnchanged) {
		return mergeResult{}, err
	}
	t.file = theirs.Envelope
	t.behind = t.behind || canRestore(ctx, l, t.record.Thread, decoded, from.maxAttachment)
	return t, nil
}

// stemOf is the day and serial of a ref, which every name of its thread shares.
func stemOf(ref mess.Ref) mess.Ref {
	if _, _, numbered := ref.Serial(); !numbered {
		return ref
	}
	return mess.Ref(strings.Join(strings.SplitN(string(ref), "-", 5)[:4], "-"))
}

func recordsWithStem(ctx context.Context, l *planner.Planner, stem mess.Ref) ([]store.Record, error) {
	if stem == "" {
		return nil, nil
	}
	sameStem, _, err := l.Store.List(ctx, l.Name, store.Query{Stem: stem})
	return sameStem, err
}

// namesFor returns a thread's ref, and those that it falls back on where another
// thread has that. Every relay derives the same ones. They are not made from the
// request's words, which may have to be erased.
func namesFor(t mess.Thread) []mess.Ref {
	first := t.Messages[0]
	identity := mess.Ref(fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %d", first.From.ID, first.Received.UnixMilli()))))
	return []mess.Ref{t.Ref, t.Ref + "-" + identity[:4], t.Ref + "-" + identity[:16]}
}

// reworded reports whether theirs, read from the file of ours, starts with the
// same message, whatever has been done to its words. That is no new request.
func reworded(ours, theirs mess.Thread) bool {
	a, b := ours.Messages[0], theirs.Messages[0]
	return a.From.ID == b.From.ID && a.Received.UnixMilli() == b.Received.UnixMilli()
}

func add(l *planner.Planner, ref mess.Ref, decoded mess.Decoded, from source) (_ mergeResult, err error) {
	now, thread := l.Now(), decoded.Thread
	thread.Ref = ref
	old := from.preexisting && now.Sub(thread.Created) > maxCardAge
	// Another tool's new request is checked like one that is sent.
	if thread.Origin == "" && thread.Messages[0].Terms == nil && !thread.Status.Final() && !old {
		if thread, err = thread.WithTerms(routing.Directory(l.Routing())); err != nil {
			return mergeResult{}, err
		}
	}
	r := store.Record{Thread: thread, Revision: 1, Imported: true}
	// A store that was lost, or put back from a backup, finds its own requests in the files.
	ours := thread.Origin == l.Store.ID()
	if ours || from.preexisting {
		r = reclaimCards(l, r, decoded.Cards)
	}
	restored := !thread.Status.Final() && (ours || len(r.Deliveries) > 0 || thread.Origin != "" && from.preexisting && from.unshared)
	r.Imported, r.Quiet = !restored, !restored && (!l.Config.AnnounceImported || thread.Origin != "" || old)
	// A finished count is history in an import or a first read. Later, it is anybody's claim.
	history := from.preexisting && thread.Status.Final() && thread.Tally().Reached()
	if !l.DecidedElsewhere(r) && !history {
		thread = thread.Vetted()
		r.Thread = thread
	}
	r.Untied = thread.Status == mess.Pending && len(r.Deliveries) == 0 && len(thread.Request().DependsOn) > 0
	switch {
	case restored && thread.Status != mess.Pending && len(r.Deliveries) == 0:
		r = withNewCards(l, r, now)
	case thread.Status == mess.Pending && thread.Origin == "" && !old:
		r = l.Screen(r, mess.AgentRole)
	}
	r = l.Schedule(l.Lapse(r, now, now), now)
	r.Read = r.Revision
	return mergeResult{record: r, effect: Added, behind: r.Revision > 1 || thread.Status != decoded.Thread.Status}, nil
}

func merge(l *planner.Planner, r store.Record, theirs mess.Thread, known entryState) mergeResult {
	now, ours, typed := l.Now(), r.Thread, false
	if theirs.Status != ours.Status && (known.Ref != ours.Ref || theirs.Status != known.Status) {
		theirs, typed = theirs.WithTypedStatus(now)
	}
	if !r.Imported || r.Approval.Required {
		theirs = theirs.WithGoAheadsOf(ours)
	}
	join := mess.Merge
	if l.DecidedElsewhere(r) {
		join = mess.MergeCopy
	}
	merged := join(ours, theirs)
	if !merged.Changed {
		// Two relays may each count another tool's request, and must not correct each other for ever.
		insisted := r.Imported && theirs.Status.Succeeded() && theirs.Tally().Reached()
		return mergeResult{record: r, effect: Unchanged, behind: (merged.Behind || typed) && !insisted}
	}
	r = l.AdvanceErasing(r, merged.Thread, now)
	// No admin has approved what a file says in the name of an agent who needs approval.
	unapproved := func(m mess.Message) bool { return r.Approval.Required && m.From.ID == ours.Requestor }
	for i, d := range r.Deliveries {
		r.Deliveries[i].Tasks = slices.DeleteFunc(slices.Clone(d.Tasks), func(task store.Task) bool {
			return slices.ContainsFunc(merged.New, func(m mess.Message) bool { return m.ID == task.Message && unapproved(m) })
		})
	}
	if merged.Corrected {
		r.Corrected = ours.Status
	}
	for _, loser := range merged.LostClaim {
		tellLoser(l, &r, loser, now)
	}
	return mergeResult{record: r, effect: Merged, behind: merged.Behind || typed}
}

// tellLoser says that someone's claim came second: to all who look at the thread,
// and to that person wherever they can be reached.
func tellLoser(l *planner.Planner, r *store.Record, loser mess.Actor, now time.Time) {
	if lost := (store.LostClaim{By: loser, To: r.Thread.Executor}); lost.To.ID != "" && !slices.Contains(r.LostClaims, lost) {
		r.LostClaims = append(slices.Clip(r.LostClaims), lost)
	}
	for i, d := range r.Deliveries {
		to := l.Destinations[d.Destination]
		if to == nil {
			continue
		}
		if user := l.UserOf(to.Link.Type, loser); user != "" && (to.Config.User == "" || to.Config.User == user) {
			planner.Queue(&r.Deliveries[i], now, store.Task{Notice: to.Templates.Notice(templates.LostClaim, r.Thread, templates.Detail{}), For: user})
		}
	}
}

// canRestore reports whether the store has an attachment that the files have lost.
func canRestore(ctx context.Context, l *planner.Planner, ours mess.Thread, decoded mess.Decoded, maxSize int64) bool {
	return slices.ContainsFunc(decoded.Missing, func(name string) bool {
		a, ok := ours.Attachment(name)
		onlyTheCopy := slices.ContainsFunc(decoded.Inline, func(f mess.InlineFile) bool { return f.SHA256 == a.SHA256 })
		return ok && !onlyTheCopy && (maxSize == 0 || a.Size <= maxSize) && hasBlob(ctx, l, a.SHA256)
	})
}
