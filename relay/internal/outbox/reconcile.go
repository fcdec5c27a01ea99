package outbox

import (
	"context"
	"slices"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// clockSkew is how far a platform's clock may be behind ours.
const clockSkew = 5 * time.Minute

// repeatAge leaves a post time to wait for its turn, while the platform still knows it for a repeat.
const repeatAge = 45 * time.Second

// mayRepeat reports whether a card that an earlier run may have posted can be posted again unseen.
// A takeover has too many such cards to look for each.
func (q *queue) mayRepeat(j *job, r store.Record, d store.Delivery) bool {
	return j.card.inherited && r.Revision == 1 && q.wantsCard(r) && q.to.Place().DropsRepeats && q.planner.Clock.Since(d.Queued) < repeatAge
}

// dispatchReconcile finds out which unconfirmed cards arrived, with one read of the channel.
func (q *queue) dispatchReconcile() {
	var jobs []*job
	since := q.planner.Clock.Now()
	for !q.toReconcile.empty() {
		j := q.toReconcile.pop()
		if q.mayRepeat(j, j.record, j.delivery) {
			j.running = false
			q.toPost.push(j)
			continue
		}
		jobs, j.card.inherited = append(jobs, j), false
		if j.delivery.Queued.Before(since) {
			since = j.delivery.Queued
		}
	}
	if q.reconciling = len(jobs) > 0; !q.reconciling {
		return
	}
	q.run(func() func() {
		cards, failure := q.findCards(since)
		pauses := make([]time.Duration, len(jobs))
		for i, j := range jobs {
			pauses[i] = q.reconcile(j, cards, failure)
		}
		return func() {
			q.reconciling = false
			// Retry those that stay unconfirmed together, so that one history call covers them all.
			var unconfirmed []*job
			for i, j := range jobs {
				if pauses[i] > 0 {
					unconfirmed = append(unconfirmed, j)
				} else {
					q.release(j, 0)
				}
			}
			q.sleepTogether(unconfirmed, slices.Max(pauses))
		}
	}, q.settled)
}

func (q *queue) sleepTogether(jobs []*job, pause time.Duration) {
	if len(jobs) == 0 {
		return
	}
	for _, j := range jobs {
		j.running, j.asleep = false, func() {}
	}
	q.after(pause, func() {
		for _, j := range jobs {
			if j.asleep != nil && j.card.unconfirmed {
				q.place(j)
			}
		}
	})
}

// findCards returns the channel's cards by key, oldest first.
func (q *queue) findCards(since time.Time) (map[string][]channels.Post, *channels.Error) {
	cards := map[string][]channels.Post{}
	return cards, q.try(readHistory, func(ctx context.Context) error {
		found, err := channels.HistoryOf(q.platform).FindCards(ctx, q.to.Place().Channel, since.Add(-clockSkew))
		for _, f := range found {
			cards[f.Key] = append(cards[f.Key], f.Post)
		}
		return err
	})
}

func (q *queue) reconcile(j *job, cards map[string][]channels.Post, failure *channels.Error) time.Duration {
	r, d := q.current(j)
	switch found := cards[d.Key]; {
	case d.Post.ID != "": // A click or a reply has just shown where it stands.
		return 0
	case failure != nil && failure.Kind == channels.NoHistory:
		q.planner.Log.Error("a card may or may not have been posted", "ref", r.Thread.Ref, "destination", q.to.Name, "problem", failure.Message)
		return q.giveUp(j, d, store.Uncertain, "the card may or may not have been posted: "+failure.Message)
	case failure != nil:
		return max(historyDelay, q.postpone(j, failure))
	case len(found) > 0:
		if err := q.keepFirst(r.Thread, d, found); err != nil {
			return j.nextPause()
		}
		j.memory = memory{}
		return 0
	case j.card.miss():
		j.resent = true
		return 0
	}
	return historyDelay
}

// keepFirst makes the earliest copy of a card the thread's, and deletes the others.
func (q *queue) keepFirst(t mess.Thread, d store.Delivery, copies []channels.Post) error {
	if copies[0].ID != d.Post.ID {
		adopt := func() error { return q.adopt(store.Record{Thread: t}, d, standing{Post: copies[0]}) }
		if err := q.listener.CardFound(q.to.Name, t.Ref, adopt); err != nil {
			return err
		}
	}
	for _, double := range copies[1:] {
		if failure := q.try(editCard, func(ctx context.Context) error { return channels.HistoryOf(q.platform).Delete(ctx, double) }); failure != nil {
			q.planner.Log.Warn("cannot delete a doubled card", "ref", t.Ref, "destination", q.to.Name, "problem", failure.Message)
		}
	}
	return nil
}

// scheduleDeduplication checks twice whether a resent card now stands twice, as the first copy
// may only have been slow to appear. Cards resent close together share the history calls.
func (q *queue) scheduleDeduplication(ref mess.Ref, d store.Delivery) {
	if q.resent != nil {
		q.resent[ref] = d.Queued
		return
	}
	resent := map[mess.Ref]time.Time{ref: d.Queued}
	q.resent = resent
	check := func() { q.working.Go(func() { q.deduplicate(resent) }) }
	q.after(historyDelay, func() {
		q.resent = nil
		check()
		q.after(time.Minute, check)
	})
}

func (q *queue) deduplicate(resent map[mess.Ref]time.Time) {
	since := q.planner.Clock.Now()
	for _, queued := range resent {
		if queued.Before(since) {
			since = queued
		}
	}
	cards, failure := q.findCards(since)
	if failure != nil {
		return
	}
	for ref := range resent {
		r, err := q.planner.Store.Get(q.ctx, q.planner.Name, ref)
		d, _ := planner.DeliveryTo(r, q.to.Name)
		copies := cards[d.Key]
		if err != nil || d.Post.ID == "" || len(copies) == 0 {
			continue
		}
		// FindCards may leave out our copy once it is final.
		if !slices.ContainsFunc(copies, func(p channels.Post) bool { return p.ID == d.Post.ID }) {
			copies = append(copies, channels.Post(d.Post))
		}
		_ = q.keepFirst(r.Thread, d, copies) // It has logged why.
	}
}
