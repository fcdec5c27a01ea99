package outbox

import (
	"context"
	"time"

	"messrelay/channels"
	"messrelay/store"
)

// call is a kind of request that a platform limits on its own.
type call int

const (
	checkPlace call = iota
	postCard
	editCard
	acknowledge
	changeThread
	say
	react
	readHistory
)

// callTimeout allows for an upload on a slow line.
const callTimeout = 2 * time.Minute

// try makes a call, unless the platform has said to wait with calls of its kind.
func (q *queue) try(kind call, request func(context.Context) error) *channels.Error {
	if q.planner.LeaseContext().Err() != nil {
		return &channels.Error{Kind: channels.Temporary, Message: "another replica takes over"}
	}
	q.mu.Lock()
	wait := q.limitedFor(kind)
	q.mu.Unlock()
	if wait > 0 {
		return &channels.Error{Kind: channels.RateLimited, Message: "waiting out a rate limit", RetryAfter: wait}
	}

	ctx, cancel := context.WithTimeout(q.ctx, callTimeout)
	defer cancel()
	var err error
	if kind != acknowledge {
		err = q.to.Confirm(ctx)
	}
	if err == nil {
		err = request(ctx)
	}
	if err == nil {
		return nil
	}
	failure := *channels.Classify(err)
	if failure.Kind == channels.RateLimited {
		if failure.RetryAfter <= 0 {
			failure.RetryAfter = time.Second
		}
		q.mu.Lock()
		defer q.mu.Unlock()
		q.limitedUntil[kind] = q.planner.Clock.Now().Add(failure.RetryAfter)
		q.after(failure.RetryAfter, func() {})
	}
	return &failure
}

func (q *queue) limitedFor(kind call) time.Duration {
	return q.limitedUntil[kind].Sub(q.planner.Clock.Now())
}

// postpone records why a job failed, and returns how long it should wait. A
// rate limit costs it no attempt.
func (q *queue) postpone(j *job, failure *channels.Error) time.Duration {
	r, d := q.current(j)
	state, pause := store.Waiting, failure.RetryAfter
	if failure.Kind != channels.RateLimited {
		state, pause = store.Retry, j.nextPause()
	}
	if d.Unfinished() && (d.State != state || d.Problem != failure.Message) && q.ctx.Err() == nil {
		if state == store.Retry {
			q.planner.Log.Warn("a delivery will be tried again", "ref", r.Thread.Ref, "destination", q.to.Name, "problem", failure.Message)
		}
		// If this fails, the delivery is still unfinished, which is what matters.
		_ = q.save(r.Thread.Ref, d, func(_ store.Record, d *store.Delivery) { d.State, d.Problem = state, failure.Message })
	}
	return pause
}
