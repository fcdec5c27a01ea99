package outbox

import (
	"context"
	"time"

	"messrelay/channels"
	"messrelay/mess"
)

// Reserve starts no update of a thread's card until release is called. A click takes it
// before it is stored, so that the edit which it causes is left to AnswerClick.
func (o *Outbox) Reserve(destination string, ref mess.Ref) (release func()) {
	q := o.queues[destination]
	count := func(by int) {
		q.mu.Lock()
		defer q.mu.Unlock()
		if q.reserved[ref] += by; q.reserved[ref] == 0 {
			delete(q.reserved, ref)
		}
		if j := q.jobs[ref]; j != nil && j.isReady() {
			q.place(j)
			q.dispatch()
		}
	}
	count(1)
	return func() { count(-1) }
}

// AnswerClick edits a reserved card in answer to a stored click on it, and reports whether
// the person has seen it change. If not, the card is brought up to date like any other.
func (o *Outbox) AnswerClick(destination string, ref mess.Ref, click channels.Click, deadline time.Time) bool {
	q := o.queues[destination]
	q.awaitTurn(ref, deadline)
	changed := q.answer(ref, click)
	switch {
	case changed == nil:
		return false
	case click.Token != "": // Nothing else may answer the click while the edit can.
		return <-changed
	}
	select {
	case ok := <-changed:
		return ok
	case <-time.After(time.Until(deadline)):
		return false
	}
}

// awaitTurn waits for a job's running turn. A quick person clicks while the last post or edit is being stored.
func (q *queue) awaitTurn(ref mess.Ref, deadline time.Time) {
	q.mu.Lock()
	j := q.jobs[ref]
	if j == nil || !j.running {
		q.mu.Unlock()
		return
	}
	if j.released == nil {
		j.released = make(chan struct{})
	}
	released := j.released
	q.mu.Unlock()
	select {
	case <-released:
	case <-time.After(time.Until(deadline)):
	}
}

// answer runs the edit as a turn of the card's job, so that it overlaps no other.
// It returns nil if the job is busy, or the click was on another message.
func (q *queue) answer(ref mess.Ref, click channels.Click) <-chan bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	platform, able := q.platform.(channels.Answerer)
	j := q.jobs[ref]
	if !able || !q.running || j == nil || !j.isReady() {
		return nil
	}
	r, d := j.record, j.delivery
	if d.Post.ID == "" || click.On != "" && click.On != d.Post.ID {
		return nil
	}
	kind := editCard
	if click.Token != "" {
		kind = acknowledge
	}
	changed := make(chan bool, 1)
	j.running = true
	q.run(func() func() {
		card, _ := q.to.Card(r, d.Key)
		shown := digest(card)
		ok := shown != j.shown(d) && q.edit(j, d, kind, shown, func(ctx context.Context) error {
			return platform.AnswerWithCard(ctx, channels.Post(d.Post), click.Token, card)
		}) == nil
		return func() { q.release(j, 0); changed <- ok }
	})
	return changed
}
