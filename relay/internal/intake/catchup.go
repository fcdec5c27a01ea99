package intake

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// failurePause is how soon a catch-up that has failed goes on.
const failurePause = 5 * time.Second

// keepUp fetches what was missed in each gap.
func (d *destination) keepUp() {
	for {
		select {
		case <-d.ctx.Done():
			return
		case <-d.gap:
		}
		if d.unlisted.Load() {
			d.sleep(retryPause)
			d.unlisted.Store(false)
			d.fallBehind()
		}
		d.saveBehind()
		done := d.at.Link.AwaitTurn(d.ctx)
		failures := d.catchUp()
		done()
		d.saveBehind()
		if d.delayed.Store(len(failures) > 0); len(failures) == 0 || d.ctx.Err() != nil {
			continue
		}
		pause := time.Minute
		for _, err := range failures {
			if failure := channels.Classify(err); failure.Kind == channels.RateLimited {
				pause = min(pause, max(failure.RetryAfter, time.Second))
			} else {
				d.planner.Log.Warn("missed replies will be looked for again", "destination", d.at.Name, "problem", err)
				pause = min(pause, failurePause)
			}
		}
		d.sleep(pause)
		d.gap.Raise()
	}
}

// catchUp goes as far as the platform allows. Channels and threads have rate limits of
// their own, so the failure of one kind of reading does not hold up another.
func (d *destination) catchUp() (failures []error) {
	failed := func(err error) bool {
		if err != nil {
			failures = append(failures, err)
		}
		return err != nil
	}
	if s := d.surveying(); s != nil {
		ended := !failed(d.runSurvey(s))
		if d.room != nil {
			failed(d.room.catchUp())
		}
		if ended {
			close(s.done)
		}
	} else if d.room != nil {
		failed(d.room.catchUp())
	}
	for _, ref := range d.inTurn() {
		if !d.isBehind(ref) {
			continue
		}
		if err := d.fetch(d.background, ref); d.ctx.Err() != nil || failed(err) && channels.Classify(err).Kind == channels.RateLimited {
			break
		}
	}

	d.mu.Lock()
	s, behind := d.survey, len(d.behind)
	d.mu.Unlock()
	if s == nil || behind > 0 || len(failures) > 0 || d.surveying() != nil || d.ctx.Err() != nil {
		return failures
	}
	if !s.blind && len(d.progress.Load().Channels) > 0 && !d.unlisted.Load() {
		d.saveProgress(func(p *progress) { p.Until = s.began })
	}
	d.delayed.Store(false)
	if !s.brief && failed(d.checkCards(s)) {
		return failures
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.survey == s {
		d.survey = nil
	}
	return nil
}

// fetch stores the replies and edits that a thread has not heard, and puts them in the queue.
func (d *destination) fetch(ctx context.Context, ref mess.Ref) error {
	d.mu.Lock()
	was, behind := d.behind[ref]
	wait := d.readAgain.Sub(d.planner.Clock.Now())
	d.mu.Unlock()
	if wait > 0 {
		return &channels.Error{Kind: channels.RateLimited, Message: "waiting out a rate limit", RetryAfter: wait}
	}

	moved, err := d.fetchHistory(ctx, ref, was.reread)
	if err == nil && was.found {
		err = d.fetchThumbsOf(ctx, ref)
	}
	if err != nil && !channels.MayMend(err) {
		d.planner.Log.Error("cannot read missed replies", "ref", ref, "destination", d.at.Name, "problem", err)
		if err = nil; behind {
			err = d.markIncomplete(ctx, ref)
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if err != nil && channels.Classify(err).Kind == channels.RateLimited {
		d.readAgain = d.planner.Clock.Now().Add(max(channels.Classify(err).RetryAfter, time.Second))
	}
	switch {
	case d.behind[ref] != was:
	case err == nil:
		delete(d.behind, ref)
	case moved && behind:
		// The stored cursor says where to go on.
		was.reread, was.changed = false, true
		d.behind[ref] = was
	}
	return err
}

func (d *destination) markIncomplete(ctx context.Context, ref mess.Ref) error {
	_, err := d.planner.Update(ctx, ref, func(r store.Record) (store.Record, error) {
		delivery, ok := planner.DeliveryTo(r, d.at.Name)
		if !ok || delivery.Incomplete {
			return r, planner.ErrUnchanged
		}
		delivery.Incomplete = true
		return planner.WithDelivery(r, delivery), nil
	})
	return err
}

// fetchHistory keeps the pages that it has read before a failure, and reports whether there were any.
func (d *destination) fetchHistory(ctx context.Context, ref mess.Ref, fromStart bool) (moved bool, err error) {
	d.cursorMu.Lock()
	r, err := d.planner.Store.Get(ctx, d.planner.Name, ref)
	d.cursorMu.Unlock()
	was, _ := planner.DeliveryTo(r, d.at.Name)
	if errors.Is(err, store.ErrNotFound) || err == nil && was.Post.ID == "" {
		return false, nil
	} else if err != nil {
		return false, err
	}
	from := was.Cursor
	if fromStart {
		from = ""
	}
	replies, cursor, readErr := channels.HistoryOf(d.at.Link.Platform).History(ctx, channels.Post(was.Post), from)
	switch {
	case readErr != nil && channels.Classify(readErr).Kind == channels.CardLost:
		return false, d.cardLost(ctx, ref, was.Post.ID)
	case len(replies) == 0 && (readErr != nil && cursor == from || cursor == was.Cursor && !was.Incomplete):
		return false, readErr
	}

	d.cursorMu.Lock()
	defer d.cursorMu.Unlock()
	var missed []*event
	// Read the queue before the store: a reply that leaves the queue meanwhile is then in Heard.
	queued, now, since := d.queuedReplies(ref), d.planner.Now(), d.progress.Load().Until.Add(-overlap)
	_, err = d.planner.Store.Commit(ctx, d.planner.Name, store.Write{
		Refs: []mess.Ref{ref},
		Decide: func(s store.Snapshot) (store.Change, error) {
			delivery, _ := planner.DeliveryTo(s.Records[ref], d.at.Name)
			missed = slices.DeleteFunc(unheard(replies, slices.Concat(delivery.Heard, queued), since, ref, now), func(e *event) bool {
				return e.Edited && d.hasEdit(s.Records[ref], e)
			})
			change := store.Change{Arrive: d.arrivals(missed...)}
			incomplete := delivery.Incomplete && readErr != nil
			if delivery.Post.ID == was.Post.ID && (delivery.Cursor != cursor || delivery.Incomplete != incomplete) {
				delivery.Cursor, delivery.Incomplete = cursor, incomplete
				change.Put = []store.Record{planner.WithDelivery(s.Records[ref], delivery)}
			}
			return change, nil
		},
	})
	if err != nil {
		return false, err
	}
	d.enqueue(missed...)
	return true, readErr
}

// unheard makes events of the replies that are new, and of those that were edited since a time.
func unheard(replies []channels.Reply, heard []string, since time.Time, ref mess.Ref, now time.Time) (missed []*event) {
	for _, reply := range replies {
		e := fromReply(reply, ref, now)
		switch {
		case !slices.Contains(heard, reply.ID):
			e = firstHeard(reply, ref, now)
		case slices.Contains(heard, e.ID) || reply.Edited.Before(since):
			continue
		}
		e.stored = true
		missed = append(missed, e)
	}
	return missed
}

// hasEdit knows an edit that was heard live, to which history may give a coarser time.
func (d *destination) hasEdit(r store.Record, e *event) bool {
	versions := planner.VersionsOf(r, d.at.Name, e.ReplyID)
	if len(versions) == 0 {
		return false
	}
	last := versions[len(versions)-1]
	return last.Edited() && !last.Received.Before(e.Sent) && (last.Erased() || strings.Contains(mess.Words(last.Content()), strings.TrimSpace(e.Text)))
}

// catchUpTimeout bounds catchUpNow once its turn has come.
const catchUpTimeout = 10 * time.Second

// catchUpNow takes turns with other destinations, since after an outage thousands of timers are due at once.
func (d *destination) catchUpNow(ctx context.Context, r store.Record, delivery store.Delivery) error {
	defer d.at.Link.AwaitTurn(ctx)()
	ctx, cancel := context.WithTimeout(channels.Background(ctx), catchUpTimeout)
	defer cancel()
	ref := r.Thread.Ref
	if delivery.Post.ID == "" && d.outbox.Unconfirmed(d.at.Name, ref) {
		return errors.New("its card may have been posted, and is being looked for")
	}
	if backlog, able := d.at.Link.Platform.(channels.Backlog); able {
		if !d.at.Status().Online {
			return errors.New("replies to its card may be waiting for the connection")
		}
		if err := backlog.Drained(ctx); err != nil {
			return err
		}
	}
	if err := d.fetch(ctx, ref); err != nil {
		return err
	}
	// The sweeper may not have come to this card yet.
	if d.at.Link.Crowded() {
		if err := d.fetchThumbs(ctx, r); err != nil {
			return err
		}
	}
	d.mu.Lock()
	q := d.queues[ref]
	d.mu.Unlock()
	if q == nil {
		return nil
	}
	select {
	case <-q.empty:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
