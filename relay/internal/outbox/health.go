package outbox

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"

	"messrelay/channels"
)

// health is what a lane knows of whether it can post.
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
}

// idleCheckPause is the pause between checks of a broken destination that
// nothing is waiting for. Platforms ban those who keep sending bad tokens.
const idleCheckPause = 5 * time.Minute

// warningPause is the pause between checks of a destination that works only in
// part, so that a granted permission or intent needs no restart.
const warningPause = time.Minute

// checkSoon brings the next check of a broken destination forward.
func (l *lane) checkSoon() {
	if h := &l.health; h.known && !h.ok && !h.checking {
		l.checkAfter(time.Second - l.ledger.Clock.Since(h.last))
	}
}

func (l *lane) checkAfter(pause time.Duration) {
	h := &l.health
	if h.cancelNext != nil {
		h.cancelNext()
	}
	if h.due = pause <= 0; !h.due {
		h.cancelNext = l.after(pause, func() { h.due = true })
	}
}

func (l *lane) dispatchCheck() {
	h := &l.health
	// Checking an executor opens a conversation with them, so that waits for need.
	if !h.due || h.checking || !l.to.IsChannel() && len(l.jobs) == 0 {
		return
	}
	h.due, h.checking = false, true
	l.run(func() func() {
		var place channels.Place
		failure := l.try(checkPlace, func(ctx context.Context) (err error) {
			place, err = l.platform.Check(ctx, l.to.Address())
			return err
		})
		return func() {
			h.known, h.checking, h.last = true, false, l.ledger.Clock.Now()
			if failure != nil {
				l.broken(failure)
				return
			}
			h.ok = true
			l.to.SetPlace(place)
			if len(place.Warnings) > 0 {
				l.checkAfter(warningPause)
			}
			if !h.postRefused || l.toPost.empty() {
				l.to.SetProblem("")
			}
		}
	})
}

// broken stops new cards until a check passes.
func (l *lane) broken(failure *channels.Error) {
	if !l.running {
		return
	}
	l.health.ok = false
	l.to.SetProblem(failure.Message)
	pause := max(l.health.pause.NextBackOff(), failure.RetryAfter)
	if len(l.jobs) == 0 && failure.Kind == channels.Broken {
		pause = idleCheckPause
	}
	l.checkAfter(pause)
}
