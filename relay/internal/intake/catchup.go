package intake

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/ledger"
	"messrelay/store"
)

// Of the finished threads, only the latest few are read after a gap: history is
// rationed. The age allows for a laptop that was closed just after the end.
const (
	recentCount = 50
	recentAge   = 7 * 24 * time.Hour
)

// fallBehind notes that replies may have been missed. It returns before any is
// fetched, but from then on a thread's new events wait for its old ones.
func (d *desk) fallBehind() {
	d.outbox.NoteGap(d.at.Name)
	if d.room != nil {
		d.room.fallBehind()
	}
	records, err := d.listening(d.ctx)
	if err != nil && d.ctx.Err() == nil {
		d.ledger.Log.Error("cannot look for missed replies", "destination", d.at.Name, "error", err)
		d.unlisted.Store(true)
		d.gap.Raise()
	}
	var refs []mess.Ref
	for _, r := range records {
		if delivery, _ := ledger.DeliveryTo(r, d.at.Name); delivery.Post.ID != "" {
			refs = append(refs, r.Thread.Ref)
		}
	}
	d.cardsUnchecked.Store(true)
	d.markBehind(refs...)
}

// listening returns the threads to which people may still be writing.
func (d *desk) listening(ctx context.Context) ([]store.Record, error) {
	s, name := d.ledger.Store, d.ledger.Name
	records, openErr := d.openRecords(ctx)
	latest, _, latestErr := s.List(ctx, name, store.Query{Set: store.Finished, Limit: recentCount})
	notes, _, notesErr := s.List(ctx, name, store.Query{Kind: store.Note, Limit: recentCount})
	for _, r := range slices.Concat(latest, notes) {
		if d.ledger.Clock.Since(r.Thread.Updated) < recentAge {
			records = append(records, r)
		}
	}
	// A follow-up that awaits its reply has an alarm.
	alarms, alarmsErr := s.Alarms(ctx, name, 0)
	for _, alarm := range alarms {
		if r, err := s.Get(ctx, name, alarm.Ref); err == nil && r.Thread.AwaitsReply() {
			records = append(records, r)
		}
	}
	return records, errors.Join(openErr, latestErr, notesErr, alarmsErr)
}

func (d *desk) markBehind(refs ...mess.Ref) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.gaps++
	for _, ref := range refs {
		d.behind[ref] = d.gaps
		d.gap.Raise()
	}
}

func (d *desk) isBehind(ref mess.Ref) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, behind := d.behind[ref]
	return behind
}

// keepUp reads the history of every thread that is behind.
func (d *desk) keepUp() {
	for {
		select {
		case <-d.ctx.Done():
			return
		case <-d.gap:
		}

		if d.unlisted.Swap(false) {
			d.sleep(retryPause)
			d.fallBehind()
		}
		var failed error
		for _, ref := range d.inTurn() {
			for d.isBehind(ref) && d.ctx.Err() == nil {
				err := d.fetch(d.ctx, ref)
				if err != nil && channels.Classify(err).Kind != channels.RateLimited {
					failed = err
					break
				}
				if err != nil {
					d.sleep(channels.Classify(err).RetryAfter)
				}
			}
		}
		if failed != nil && d.ctx.Err() == nil {
			d.ledger.Log.Warn("missed replies will be looked for again", "destination", d.at.Name, "problem", failed)
			d.sleep(historyPatience)
			d.gap.Raise()
			continue
		}
		if d.cardsUnchecked.Swap(false) {
			d.checkCards()
		}
	}
}

// inTurn lists the threads that are behind, newest first. Those that wait for a
// person come before the rest, as some apps may read one thread a minute.
func (d *desk) inTurn() []mess.Ref {
	d.mu.Lock()
	refs := slices.Sorted(maps.Keys(d.behind))
	d.mu.Unlock()
	var awaited, rest []mess.Ref
	for _, ref := range slices.Backward(refs) {
		if r, err := d.ledger.Store.Get(d.ctx, d.ledger.Name, ref); err == nil && ledger.WantsCard(r.Thread) {
			awaited = append(awaited, ref)
		} else {
			rest = append(rest, ref)
		}
	}
	return append(awaited, rest...)
}

// fetch stores the replies that a thread has not heard, and puts them in line.
func (d *desk) fetch(ctx context.Context, ref mess.Ref) error {
	d.mu.Lock()
	gap, wait := d.behind[ref], d.readAgain.Sub(d.ledger.Clock.Now())
	d.mu.Unlock()
	if wait > 0 {
		return &channels.Error{Kind: channels.RateLimited, Message: "waiting out a rate limit", RetryAfter: wait}
	}

	err := d.fetchHistory(ctx, ref)
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case err == nil:
	case channels.Classify(err).Kind == channels.RateLimited:
		d.readAgain = d.ledger.Clock.Now().Add(max(channels.Classify(err).RetryAfter, time.Second))
		return err
	case channels.MayMend(err):
		return err
	default:
		d.ledger.Log.Error("cannot read missed replies", "ref", ref, "destination", d.at.Name, "problem", err)
	}
	if d.behind[ref] == gap {
		delete(d.behind, ref)
	}
	return nil
}

func (d *desk) fetchHistory(ctx context.Context, ref mess.Ref) error {
	d.cursorMu.Lock()
	r, err := d.ledger.Store.Get(ctx, d.ledger.Name, ref)
	d.cursorMu.Unlock()
	was, _ := ledger.DeliveryTo(r, d.at.Name)
	if err != nil || was.Post.ID == "" {
		return err
	}
	replies, cursor, err := d.at.Link.Platform.History(ctx, channels.Post(was.Post), was.Cursor)
	if err != nil && channels.Classify(err).Kind == channels.CardLost {
		return d.cardLost(ctx, ref, was.Post.ID)
	}
	if err != nil || len(replies) == 0 && cursor == was.Cursor {
		return err
	}

	d.cursorMu.Lock()
	defer d.cursorMu.Unlock()
	var missed []*event
	now := d.ledger.Now()
	_, err = d.ledger.Store.Commit(ctx, d.ledger.Name, store.Write{
		Refs: []mess.Ref{ref},
		Decide: func(s store.Snapshot) (store.Change, error) {
			delivery, _ := ledger.DeliveryTo(s.Records[ref], d.at.Name)
			missed = nil
			for _, reply := range replies {
				if e := fromReply(reply, ref, now); !slices.Contains(delivery.Heard, e.ID) {
					e.stored = true
					missed = append(missed, e)
				}
			}
			change := store.Change{Arrive: d.arrivals(missed...)}
			if delivery.Post.ID == was.Post.ID {
				delivery.Cursor = cursor
				change.Put = []store.Record{ledger.WithDelivery(s.Records[ref], delivery)}
			}
			return change, nil
		},
	})
	if err == nil {
		d.join(missed...)
	}
	return err
}

func (d *desk) catchUpNow(ctx context.Context, ref mess.Ref, delivery store.Delivery) error {
	if delivery.Post.ID == "" && d.outbox.InDoubt(d.at.Name, ref) {
		return errors.New("its card may have been posted, and is being looked for")
	}
	if err := d.fetch(ctx, ref); err != nil {
		return err
	}
	d.mu.Lock()
	l := d.lines[ref]
	d.mu.Unlock()
	if l == nil {
		return nil
	}
	select {
	case <-l.empty:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
