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

// tend brings a posted card up to date and does its next task. It returns how
// long the job should then wait.
func (l *lane) tend(j *job) time.Duration {
	r, d := l.current(j)
	ref := r.Thread.Ref

	// A card that cannot be edited must not silence its conversation, or the reverse.
	shown, failure := l.refresh(r, d)
	post, done := d.Post, ""
	var taskFailure *channels.Error
	if len(d.Tasks) > 0 && !isLost(failure) {
		if post, taskFailure = l.perform(j, r.Thread, d, d.Tasks[0]); taskFailure == nil {
			done, j.noteDoubt, j.resumed, j.said, j.pause = d.Tasks[0].Key, doubt{}, false, nil, nil
		}
	}
	if failure == nil || isLost(taskFailure) {
		failure = taskFailure
	}
	if isLost(failure) {
		j.memory = memory{}
		return l.pauseAfter(j, l.change(ref, func(r store.Record) (store.Record, error) {
			return ledger.CardLost(r, l.to.Name, d.Post.ID, l.ledger.Now())
		}))
	}
	last := len(d.Tasks) <= 1 && failure == nil
	if last && !ledger.WantsCard(r.Thread) {
		failure = l.archive(post)
	}

	if done != "" || shown != d.Shown || failure == nil {
		err := l.save(ref, d, func(latest store.Record, d *store.Delivery) {
			d.Post, d.Shown = post, shown
			d.Tasks = slices.DeleteFunc(slices.Clone(d.Tasks), func(t store.Task) bool { return t.Key == done })
			if last && failure == nil && len(d.Tasks) == 0 && unchanged(r, latest) {
				d.State, d.Problem = store.Delivered, ""
			}
		})
		if err != nil {
			j.noteDoubt.open = done != ""
			return j.nextPause()
		}
	}
	switch {
	case failure == nil || done != "":
		return 0
	case taskFailure == errLookAgain:
		return lookGap
	}
	if l.hopeless(r, d, failure) {
		return l.giveUp(j, d, store.Failed, failure.Message)
	}
	pause := l.postpone(j, failure)
	if latest, now := l.current(j); isNews(r, d, latest, now) && !j.noteDoubt.open {
		return 0
	}
	return pause
}

// unchanged reports whether a card that was made of r still shows the latest.
func unchanged(r, latest store.Record) bool {
	return latest.Revision == r.Revision && latest.Approval == r.Approval
}

func isLost(failure *channels.Error) bool { return failure != nil && failure.Kind == channels.CardLost }

// refresh edits the card if it differs from the thread, and returns the digest
// of what it then shows.
func (l *lane) refresh(r store.Record, d store.Delivery) (shown string, failure *channels.Error) {
	card, _ := l.to.Card(r, d.Key)
	shown = digest(card)
	if shown == d.Shown {
		return shown, nil
	}
	edit := func(card channels.Card) *channels.Error {
		return l.try(editCard, func(ctx context.Context) error { return l.platform.EditCard(ctx, channels.Post(d.Post), card) })
	}
	failure = edit(card)
	if isRejected(failure) {
		// Whatever the platform dislikes, the buttons must match the thread.
		card.Body, card.Fields = "", nil
		failure = edit(card)
	}
	if isRejected(failure) {
		l.ledger.Log.Error("an edit was refused", "ref", r.Thread.Ref, "destination", l.to.Name, "problem", failure.Message)
		return shown, nil
	}
	if failure != nil {
		return d.Shown, failure
	}
	return shown, nil
}

func isRejected(failure *channels.Error) bool {
	return failure != nil && failure.Kind == channels.Rejected
}

// isRefused reports whether the same call would fail again.
func isRefused(failure *channels.Error) bool {
	return isRejected(failure) || failure != nil && failure.Kind == channels.Broken
}

// perform does one task, and returns the post, which opening a thread changes.
func (l *lane) perform(j *job, t mess.Thread, d store.Delivery, task store.Task) (store.Post, *channels.Error) {
	post := channels.Post(d.Post)
	switch {
	case task.Open:
		failure := l.optional(changeThread, "open a thread", func(ctx context.Context) error {
			opened, err := l.platform.OpenThread(ctx, post, l.to.Templates.ThreadName(t))
			if err == nil {
				post = opened
			}
			return err
		})
		return store.Post(post), failure
	case task.Wipe:
		return d.Post, l.wipe(t, post, task)
	case task.React != "":
		return d.Post, l.optional(react, "react to a reply", func(ctx context.Context) error {
			return l.platform.React(ctx, post, channels.Spot{ID: task.ReplyID, In: task.ReplyIn}, channels.Reaction(task.React))
		})
	}
	for _, note := range l.notes(t, d, task) {
		if failure := l.sayOnce(j, t, d, note); failure != nil {
			return d.Post, failure
		}
	}
	return d.Post, nil
}

// wipe is not optional: words that must go are tried until they have.
func (l *lane) wipe(t mess.Thread, post channels.Post, task store.Task) *channels.Error {
	wiper, ok := l.platform.(channels.Wiper)
	if !ok {
		return nil
	}
	name := ""
	if task.Rename {
		name = l.to.Templates.ThreadName(t)
	}
	return l.try(changeThread, func(ctx context.Context) error { return wiper.Wipe(ctx, post, name) })
}

func (l *lane) archive(post store.Post) *channels.Error {
	archiver, ok := l.platform.(channels.Archiver)
	if !ok {
		return nil
	}
	failure := l.optional(changeThread, "archive a thread", func(ctx context.Context) error { return archiver.Archive(ctx, channels.Post(post)) })
	if isLost(failure) {
		return nil
	}
	return failure
}

// optional makes a call that is not worth waiting for if it is not allowed.
func (l *lane) optional(kind call, what string, request func(context.Context) error) *channels.Error {
	failure := l.try(kind, request)
	if isRefused(failure) {
		l.ledger.Log.Warn("cannot "+what, "destination", l.to.Name, "problem", failure.Message)
		return nil
	}
	return failure
}
