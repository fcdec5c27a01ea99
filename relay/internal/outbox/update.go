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

// update brings a posted card up to date and does its next task. It returns how
// long the job should then wait.
func (q *queue) update(j *job) time.Duration {
	r, d := q.current(j)
	ref := r.Thread.Ref

	// A card that cannot be edited must not silence its conversation, or the reverse.
	failure := q.refresh(j, r, d)
	shown, post, done := j.shown(d), d.Post, ""
	var taskFailure *channels.Error
	if len(d.Tasks) > 0 && !isLost(failure) {
		if post, taskFailure = q.perform(j, r.Thread, d, d.Tasks[0]); taskFailure == nil {
			done, j.remark, j.resumed, j.said, j.pause = d.Tasks[0].Key, attempt{}, false, nil, nil
		}
	}
	if failure == nil || isLost(taskFailure) {
		failure = taskFailure
	}
	if isLost(failure) {
		j.memory = memory{}
		return q.pauseAfter(j, q.change(ref, func(r store.Record) (store.Record, error) {
			return planner.CardLost(r, q.to.Name, d.Post.ID, q.planner.Now())
		}))
	}
	last := len(d.Tasks) <= 1 && failure == nil
	if last && !planner.WantsCard(r.Thread) {
		failure = q.archive(post)
	}

	if done != "" || shown != d.Shown || failure == nil {
		err := q.save(ref, d, func(latest store.Record, d *store.Delivery) {
			d.Post, d.Shown = post, shown
			d.Tasks = slices.DeleteFunc(slices.Clone(d.Tasks), func(t store.Task) bool { return t.Key == done })
			if last && failure == nil && len(d.Tasks) == 0 && unchanged(r, latest) {
				d.State, d.Problem = store.Delivered, ""
			}
		})
		if err != nil {
			j.remark.unconfirmed = done != ""
			return j.nextPause()
		}
	}
	j.edited = edit{}
	switch {
	case failure == nil || done != "":
		return 0
	case taskFailure == errUnconfirmed:
		return historyDelay
	}
	if q.hopeless(r, d, failure) {
		return q.giveUp(j, d, store.Failed, failure.Message)
	}
	pause := q.postpone(j, failure)
	if latest, now := q.current(j); isNews(r, d, latest, now) && !j.remark.unconfirmed {
		return 0
	}
	return pause
}

// unchanged reports whether a card that was made of r still shows the latest.
func unchanged(r, latest store.Record) bool {
	return latest.Revision == r.Revision && latest.Approval == r.Approval
}

func isLost(failure *channels.Error) bool { return failure != nil && failure.Kind == channels.CardLost }

// refresh edits the card if it differs from the thread.
func (q *queue) refresh(j *job, r store.Record, d store.Delivery) *channels.Error {
	card, _ := q.to.Card(r, d.Key)
	shown := digest(card)
	if shown == j.shown(d) {
		return nil
	}
	send := func(ctx context.Context) error { return q.platform.EditCard(ctx, channels.Post(d.Post), card) }
	failure := q.edit(j, d, editCard, shown, send)
	if isRejected(failure) {
		// Whatever the platform dislikes, the buttons must match the thread.
		card.Body, card.Details, card.Fields = "", nil, nil
		failure = q.edit(j, d, editCard, shown, send)
	}
	if isRejected(failure) {
		q.planner.Log.Error("an edit was refused", "ref", r.Thread.Ref, "destination", q.to.Name, "problem", failure.Message)
		j.edited.shown, failure = shown, nil
	}
	return failure
}

// edit makes a call that gives the card a digest. One that fails may have taken effect all the same.
func (q *queue) edit(j *job, d store.Delivery, kind call, shown string, send func(context.Context) error) *channels.Error {
	j.edited = edit{post: d.Post.ID}
	failure := q.try(kind, send)
	if failure == nil {
		j.edited.shown = shown
	}
	return failure
}

func isRejected(failure *channels.Error) bool {
	return failure != nil && failure.Kind == channels.Rejected
}

// isRefused reports whether the same call would fail again.
func isRefused(failure *channels.Error) bool {
	return isRejected(failure) || failure != nil && failure.Kind == channels.Broken
}

// perform does one task, and returns the post, which opening a thread changes.
func (q *queue) perform(j *job, t mess.Thread, d store.Delivery, task store.Task) (store.Post, *channels.Error) {
	post := channels.Post(d.Post)
	switch {
	case task.Wipe:
		return d.Post, q.wipe(t, d, task)
	case task.React != "":
		return d.Post, q.optional(react, "react to a reply", func(ctx context.Context) error {
			return channels.ReactionsOf(q.platform).React(ctx, post, channels.Spot{ID: task.ReplyID, In: task.ReplyIn}, channels.Reaction(task.React))
		})
	}
	remarks := q.remarks(t, d, task)
	if post.Thread == "" && needsThread(t, task, len(remarks)) {
		failure := q.optional(changeThread, "open a thread", func(ctx context.Context) error {
			opened, err := channels.ThreadsOf(q.platform).OpenThread(ctx, post, q.to.Templates.ThreadName(t))
			if err == nil {
				d.Post = store.Post(opened)
			}
			return err
		})
		if failure != nil {
			return d.Post, failure
		}
	}
	for _, remark := range remarks {
		if failure := q.sayOnce(j, t, d, remark); failure != nil {
			return d.Post, failure
		}
	}
	return d.Post, nil
}

// needsThread reports whether a task's remarks start a conversation, or would crowd the channel.
// A notice or a last word does neither, and few remarks get a reply.
func needsThread(t mess.Thread, task store.Task, remarks int) bool {
	return !t.IsNote() && (remarks > 1 || remarks == 1 && task.Notice == "" && planner.WantsCard(t))
}

// wipe is not optional: words that must go are tried until they have.
func (q *queue) wipe(t mess.Thread, d store.Delivery, task store.Task) *channels.Error {
	post := channels.Post(d.Post)
	if retractor, ok := q.platform.(channels.Retractor); ok {
		for i, id := range d.Said {
			if failure := q.try(changeThread, func(ctx context.Context) error { return retractor.Retract(ctx, post, id) }); failure != nil {
				return failure
			}
			// If this fails, the next wipe only repeats it.
			_ = q.save(t.Ref, d, func(_ store.Record, latest *store.Delivery) { latest.Said = d.Said[i+1:] })
		}
	}
	wiper, ok := q.platform.(channels.Wiper)
	if !ok {
		return nil
	}
	name := ""
	if task.Rename {
		name = q.to.Templates.ThreadName(t)
	}
	return q.try(changeThread, func(ctx context.Context) error { return wiper.Wipe(ctx, post, name) })
}

func (q *queue) archive(post store.Post) *channels.Error {
	archiver, ok := q.platform.(channels.Archiver)
	if !ok {
		return nil
	}
	failure := q.optional(changeThread, "archive a thread", func(ctx context.Context) error { return archiver.Archive(ctx, channels.Post(post)) })
	if isLost(failure) {
		return nil
	}
	return failure
}

// optional makes a call that is not worth waiting for if it is not allowed.
func (q *queue) optional(kind call, what string, request func(context.Context) error) *channels.Error {
	failure := q.try(kind, request)
	if isRefused(failure) {
		q.planner.Log.Warn("cannot "+what, "destination", q.to.Name, "problem", failure.Message)
		return nil
	}
	return failure
}
