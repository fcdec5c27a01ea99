// Package sleep waits for a time, unless a context ends first.
package sleep

import (
	"context"
	"time"

	"github.com/jonboulle/clockwork"
)

// For waits in real time, and returns the error of ctx.
func For(ctx context.Context, d time.Duration) error { return On(ctx, clockwork.NewRealClock(), d) }

// On is For on a clock that a test may control.
func On(ctx context.Context, clock clockwork.Clock, d time.Duration) error {
	if d > 0 {
		timer := clock.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.Chan():
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
