package intake

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// lag says why a thread's history has yet to be read.
type lag struct {
	// gap is the number of the latest gap that may have hidden something.
	gap int
	// open is set if the thread waits for a person.
	open bool
	// changed is set if it is known to have news.
	changed bool
	// reread is set if it has replies, which may have been edited. No platform says which were.
	reread bool
	// found is set if its card stood unknown to the store, so that no survey has read its thumbs.
	found bool
}

// rank orders the reading, since some apps may read one thread a minute.
func (l lag) rank() int {
	rank := slices.Index([]bool{l.changed, l.reread, true}, true)
	if !l.open {
		rank += 3
	}
	return rank
}

const (
	// overlap allows for events that were dropped before the gap was noticed, and for clocks that differ.
	overlap = 5 * time.Minute
	// horizon is the age of the oldest finished card that is looked at.
	horizon = 90 * 24 * time.Hour
	// The replies to this many finished threads are read again for edits, if they
	// changed this shortly before the gap.
	rereadCount = 50
	rereadAge   = 24 * time.Hour
)

// fallBehind notes that events may have been missed. It returns before any is
// fetched, but from then on a thread's new events wait for its old ones.
func (d *destination) fallBehind() { d.beginSurvey(false) }

// beginSurvey is fallBehind. A brief one never takes the place of a full one.
func (d *destination) beginSurvey(brief bool) {
	defer d.saveBehind()
	d.outbox.NoteGap(d.at.Name)
	now, p := d.planner.Now(), d.progress.Load()
	gap := channels.Gap{Since: p.Until.Add(-overlap), Oldest: slices.MaxFunc([]time.Time{p.Began.Add(-overlap), now.Add(-horizon)}, time.Time.Compare)}
	records, err := d.listening(d.ctx)
	if err != nil && d.ctx.Err() == nil {
		d.planner.Log.Error("cannot look for missed replies", "destination", d.at.Name, "error", err)
		d.fallBehindLater()
	}

	lags := map[mess.Ref]lag{}
	for _, r := range records {
		delivery, _ := planner.DeliveryTo(r, d.at.Name)
		if delivery.Post.ID == "" {
			continue
		}
		d.noteChannel(delivery.Post.Channel)
		open := waitsForPerson(r.Thread)
		recent := r.Thread.Updated.After(gap.Since.Add(-rereadAge))
		if l := (lag{open: open, changed: delivery.Incomplete, reread: !brief && len(delivery.Heard) > 0 && (open || recent)}); l != (lag{}) {
			lags[r.Thread.Ref] = l
		}
		if posted := r.Thread.Created.Add(-overlap); open && posted.Before(gap.Oldest) {
			gap.Oldest = posted
		}
	}
	if d.at.Config.Room != "" {
		d.noteChannel(d.at.Config.ID)
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	for ref, l := range lags {
		d.addLag(ref, l)
	}
	brief = brief && (d.survey == nil || d.survey.brief)
	d.survey = &survey{Gap: gap, brief: brief, began: now, number: d.gaps, channels: d.progress.Load().Channels, done: make(chan struct{})}
	d.gap.Raise()
}

// fallBehindLater is fallBehind for when the store has just failed.
func (d *destination) fallBehindLater() {
	d.unlisted.Store(true)
	d.gap.Raise()
}

func waitsForPerson(t mess.Thread) bool { return !t.Status.Final() || t.AwaitsReply() }

// listening returns the threads that wait for a person, and the latest of the others.
func (d *destination) listening(ctx context.Context) ([]store.Record, error) {
	s, name := d.planner.Store, d.planner.Name
	open, openErr := d.openRecords(ctx)
	latest, _, latestErr := s.List(ctx, name, store.Query{Set: store.Finished, Limit: rereadCount})
	notes, _, notesErr := s.List(ctx, name, store.Query{Kind: store.Note, Limit: rereadCount})
	records := slices.Concat(open, latest, notes)
	// A follow-up that awaits its reply has an alarm.
	alarms, alarmsErr := s.Alarms(ctx, name, 0)
	for _, alarm := range alarms {
		if r, err := s.Get(ctx, name, alarm.Ref); err == nil && r.Thread.AwaitsReply() {
			records = append(records, r)
		}
	}
	return records, errors.Join(openErr, latestErr, notesErr, alarmsErr)
}

// addLag is called with the lock held.
func (d *destination) addLag(ref mess.Ref, l lag) {
	was := d.behind[ref]
	d.gaps++
	d.behind[ref] = lag{gap: d.gaps, open: l.open || was.open, changed: l.changed || was.changed, reread: l.reread || was.reread, found: l.found || was.found}
	d.gap.Raise()
}

// markChanged has a thread's history read before its next event is applied.
func (d *destination) markChanged(ref mess.Ref, open bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.addLag(ref, lag{open: open, changed: true})
}

// markFound has its thumbs read too.
func (d *destination) markFound(ref mess.Ref) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.addLag(ref, lag{open: true, changed: true, found: true})
}

func (d *destination) isBehind(ref mess.Ref) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, behind := d.behind[ref]
	return behind
}

func (d *destination) isCaughtUp() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.survey == nil && len(d.behind) == 0 && !d.unlisted.Load()
}

// inTurn lists the threads that are behind in the order in which to read them.
func (d *destination) inTurn() []mess.Ref {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.SortedFunc(maps.Keys(d.behind), func(a, b mess.Ref) int {
		return cmp.Or(d.behind[a].rank()-d.behind[b].rank(), cmp.Compare(b, a))
	})
}

// MissedReplies says why replies to a card may be missing from its thread, or returns "".
// A catch-up that goes smoothly is over too soon to be worth a word.
func (in *Intake) MissedReplies(t mess.Thread, delivery store.Delivery) string {
	if d := in.destinations[delivery.Destination]; d != nil && delivery.Post.ID != "" {
		if d.delayed.Load() && (d.isBehind(t.Ref) || d.surveying() != nil) {
			return "replies or edits from while the relay was offline may be missing; they are still being fetched, so look again later"
		}
		if waitsForPerson(t) && t.Updated.Before(d.progress.Load().Dropped) {
			return "a reply may be missing, as the relay may have been offline for longer than the chat keeps them, or the tenant suspended; ask the person if it matters"
		}
	}
	if delivery.Incomplete {
		return "replies or edits from while the relay was offline may be missing, as the chat's history could not be read; ask the person if it matters"
	}
	return ""
}
