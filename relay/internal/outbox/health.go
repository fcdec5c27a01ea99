package outbox

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"

	"messrelay/channels"
	"messrelay/relay/internal/tenant"
)

// health is what a queue knows of whether it can post.
type health struct {
	// known is set after the first check, and ok while nothing is wrong.
	known, ok bool
	// due asks for a check, and checking is one under way.
	due, checking bool
	// postRefused is set from a refused post until one succeeds: a check that
	// passes does not show that such a fault is mended.
	postRefused bool
	last        time.Time
	pause       *backoff.ExponentialBackOff
	cancelNext  func()
	// good is the last check, unless that failed. Only the check under way uses it.
	good tenant.Check
}

// idleCheckPause is the pause between checks of a broken destination that
// nothing is waiting for. Platforms ban those who keep sending bad tokens.
const idleCheckPause = 5 * time.Minute

// warningPause is the pause between checks of a destination that works only in
// part, so that a granted permission or intent needs no restart. For a stored tenant it
// grows with the age of the warning.
const warningPause, longestWarningPause = time.Minute, 6 * time.Hour

// checkSoon brings the next check of a broken destination forward.
func (q *queue) checkSoon() {
	if h := &q.health; h.known && !h.ok && !h.checking {
		q.checkAfter(time.Second - q.planner.Clock.Since(h.last))
	}
}

func (q *queue) checkAfter(pause time.Duration) {
	h := &q.health
	if h.cancelNext != nil {
		h.cancelNext()
	}
	if h.due = pause <= 0; !h.due {
		h.cancelNext = q.after(pause, func() { h.due = true })
	}
}

func (q *queue) dispatchCheck() {
	h := &q.health
	// Checking an executor opens a direct conversation, so wait until there is a card for them.
	if !h.due || h.checking || !q.to.IsChannel() && len(q.jobs) == 0 {
		return
	}
	h.due, h.checking = false, true
	first, working := !h.known, h.ok
	q.run(func() func() {
		failure := q.check(first, working)
		return func() {
			h.known, h.checking, h.last = true, false, q.planner.Clock.Now()
			if failure != nil {
				q.broken(failure)
				return
			}
			h.ok = true
			if q.to.SetPlace(h.good.Place); len(h.good.Place.Warnings) > 0 {
				pause := min(max(warningPause, h.good.Last.Sub(h.good.Since)), longestWarningPause)
				q.checkAfter(pause - h.last.Sub(h.good.Last))
			}
			if !h.postRefused || q.toPost.empty() {
				q.to.SetProblem("")
			}
		}
	})
}

// check sets health.good, from the store if it can at first, or says what is wrong.
// No card waits for the check of a destination that is working.
func (q *queue) check(first, working bool) *channels.Error {
	good := &q.health.good
	if first {
		var found bool
		if *good, found = q.to.RecallCheck(q.ctx); found {
			return nil
		}
	}
	var place channels.Place
	failure := q.try(checkPlace, func(ctx context.Context) (err error) {
		if working {
			ctx = channels.Background(ctx)
		}
		place, err = q.platform.Check(ctx, q.to.Address())
		return err
	})
	switch {
	case failure == nil:
		*good = q.to.KeepCheck(q.ctx, *good, place)
	case failure.Kind == channels.Broken && !good.Last.IsZero():
		*good = tenant.Check{}
		q.to.ForgetCheck(q.ctx)
	}
	return failure
}

// broken stops new cards until a check passes.
func (q *queue) broken(failure *channels.Error) {
	if !q.running {
		return
	}
	q.health.ok = false
	q.to.SetProblem(failure.Message)
	pause := max(q.health.pause.NextBackOff(), failure.RetryAfter)
	if len(q.jobs) == 0 && failure.Kind == channels.Broken {
		pause = idleCheckPause
	}
	q.checkAfter(pause)
}
