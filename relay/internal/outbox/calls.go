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
	changeThread
	say
	react
	readHistory
)

// callTimeout allows for an upload on a slow line.
const callTimeout = 2 * time.Minute

// try makes a call, unless the platform has said to wait with calls of its kind.
func (l *lane) try(kind call, request func(context.Context) error) *channels.Error {
	if l.ledger.Tenure().Err() != nil {
		return &channels.Error{Kind: channels.Temporary, Message: "another replica takes over"}
	}
	l.mu.Lock()
	wait := l.closedFor(kind)
	l.mu.Unlock()
	if wait > 0 {
		return &channels.Error{Kind: channels.RateLimited, Message: "waiting out a rate limit", RetryAfter: wait}
	}

	ctx, cancel := context.WithTimeout(l.ctx, callTimeout)
	defer cancel()
	err := request(ctx)
	if err == nil {
		return nil
	}
	failure := *channels.Classify(err)
	if failure.Kind == channels.RateLimited {
		if failure.RetryAfter <= 0 {
			failure.RetryAfter = time.Second
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.gates[kind] = l.ledger.Clock.Now().Add(failure.RetryAfter)
		l.after(failure.RetryAfter, func() {})
	}
	return &failure
}

func (l *lane) closedFor(kind call) time.Duration {
	return l.gates[kind].Sub(l.ledger.Clock.Now())
}

// postpone records why a job failed, and returns how long it should wait. A
// rate limit costs it no attempt.
func (l *lane) postpone(j *job, failure *channels.Error) time.Duration {
	r, d := l.current(j)
	state, pause := store.Waiting, failure.RetryAfter
	if failure.Kind != channels.RateLimited {
		state, pause = store.Retry, j.nextPause()
	}
	if d.Unfinished() && (d.State != state || d.Problem != failure.Message) && l.ctx.Err() == nil {
		if state == store.Retry {
			l.ledger.Log.Warn("a delivery will be tried again", "ref", r.Thread.Ref, "destination", l.to.Name, "problem", failure.Message)
		}
		// If this fails, the delivery is still unfinished, which is what matters.
		_ = l.save(r.Thread.Ref, d, func(_ store.Record, d *store.Delivery) { d.State, d.Problem = state, failure.Message })
	}
	return pause
}
