package outbox

import (
	"context"
	"slices"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/ledger"
	"messrelay/store"
)

// clockSkew is how far a platform's clock may be behind ours.
const clockSkew = 5 * time.Minute

// dispatchLook settles every doubtful card with one look at the channel.
func (l *lane) dispatchLook() {
	l.looking = true
	var jobs []*job
	since := l.ledger.Clock.Now()
	for !l.toLook.empty() {
		j := l.toLook.pop()
		jobs = append(jobs, j)
		if j.delivery.Queued.Before(since) {
			since = j.delivery.Queued
		}
	}
	l.run(func() func() {
		cards, failure := l.findCards(since)
		pauses := make([]time.Duration, len(jobs))
		for i, j := range jobs {
			pauses[i] = l.resolveDoubt(j, cards, failure)
		}
		return func() {
			l.looking = false
			// One timer wakes all who are still in doubt, so that they share the next look too.
			var doubtful []*job
			for i, j := range jobs {
				if pauses[i] > 0 {
					doubtful = append(doubtful, j)
				} else {
					l.release(j, 0)
				}
			}
			l.sleepTogether(doubtful, slices.Max(pauses))
		}
	}, l.settled)
}

func (l *lane) sleepTogether(jobs []*job, pause time.Duration) {
	if len(jobs) == 0 {
		return
	}
	for _, j := range jobs {
		j.running, j.asleep = false, func() {}
	}
	l.after(pause, func() {
		for _, j := range jobs {
			if j.asleep != nil && j.cardDoubt.open {
				l.place(j)
			}
		}
	})
}

// findCards returns the channel's cards by key, oldest first.
func (l *lane) findCards(since time.Time) (map[string][]channels.Post, *channels.Error) {
	cards := map[string][]channels.Post{}
	return cards, l.try(readHistory, func(ctx context.Context) error {
		found, err := l.platform.FindCards(ctx, l.to.Place().Channel, since.Add(-clockSkew))
		for _, f := range found {
			cards[f.Key] = append(cards[f.Key], f.Post)
		}
		return err
	})
}

func (l *lane) resolveDoubt(j *job, cards map[string][]channels.Post, failure *channels.Error) time.Duration {
	r, d := l.current(j)
	switch found := cards[d.Key]; {
	case failure != nil && failure.Kind == channels.NoHistory:
		l.ledger.Log.Error("a card may or may not have been posted", "ref", r.Thread.Ref, "destination", l.to.Name, "problem", failure.Message)
		return l.giveUp(j, d, store.Uncertain, "the card may or may not have been posted: "+failure.Message)
	case failure != nil:
		return max(lookGap, l.postpone(j, failure))
	case len(found) > 0:
		if err := l.keepFirst(r.Thread, d, found); err != nil {
			return j.nextPause()
		}
		j.memory = memory{}
		return 0
	case j.cardDoubt.miss():
		j.resent = true
		return 0
	}
	return lookGap
}

// keepFirst makes the earliest copy of a card the thread's, and deletes the others.
func (l *lane) keepFirst(t mess.Thread, d store.Delivery, copies []channels.Post) error {
	if copies[0].ID != d.Post.ID {
		adopt := func() error { return l.adopt(store.Record{Thread: t}, d, standing{Post: copies[0]}) }
		if err := l.listener.CardFound(l.to.Name, t.Ref, adopt); err != nil {
			return err
		}
	}
	for _, double := range copies[1:] {
		if failure := l.try(editCard, func(ctx context.Context) error { return l.platform.Delete(ctx, double) }); failure != nil {
			l.ledger.Log.Warn("cannot delete a doubled card", "ref", t.Ref, "destination", l.to.Name, "problem", failure.Message)
		}
	}
	return nil
}

// lookForDoubles looks again for a card that was resent, in case the first was
// only slow to appear. The cards resent in one spell share their looks.
func (l *lane) lookForDoubles(ref mess.Ref, d store.Delivery) {
	if l.resent != nil {
		l.resent[ref] = d.Queued
		return
	}
	resent := map[mess.Ref]time.Time{ref: d.Queued}
	l.resent = resent
	look := func() { l.working.Go(func() { l.deleteDoubles(resent) }) }
	l.after(lookGap, func() {
		l.resent = nil
		look()
		l.after(time.Minute, look)
	})
}

func (l *lane) deleteDoubles(resent map[mess.Ref]time.Time) {
	since := l.ledger.Clock.Now()
	for _, queued := range resent {
		if queued.Before(since) {
			since = queued
		}
	}
	cards, failure := l.findCards(since)
	if failure != nil {
		return
	}
	for ref := range resent {
		r, err := l.ledger.Store.Get(l.ctx, l.ledger.Name, ref)
		d, _ := ledger.DeliveryTo(r, l.to.Name)
		copies := cards[d.Key]
		if err != nil || d.Post.ID == "" || len(copies) == 0 {
			continue
		}
		// A look may leave out our copy once it is final.
		if !slices.ContainsFunc(copies, func(p channels.Post) bool { return p.ID == d.Post.ID }) {
			copies = append(copies, channels.Post(d.Post))
		}
		_ = l.keepFirst(r.Thread, d, copies) // It has logged why.
	}
}
