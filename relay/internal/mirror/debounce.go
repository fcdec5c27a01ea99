package mirror

import (
	"time"

	"golang.org/x/time/rate"

	"messrelay/mess"
	"messrelay/store"
)

// debounce delays writes, so that one covers many changes.
type debounce struct {
	// A write waits until nothing has changed for quiet, but no longer than maxDelay.
	quiet, maxDelay time.Duration
	commits         *rate.Limiter

	seen        store.Seq
	first, last time.Time
	// behind is set while a backlog is being written and no new changes come, so a delay would gain nothing.
	behind bool
}

func newDebounce(remote bool) debounce {
	if remote {
		// GitHub advises at most six pushes a minute.
		return debounce{quiet: time.Second, maxDelay: 10 * time.Second, commits: rate.NewLimiter(rate.Every(10*time.Second), 2)}
	}
	return debounce{quiet: 50 * time.Millisecond, maxDelay: 500 * time.Millisecond, commits: rate.NewLimiter(rate.Inf, 1)}
}

// observe is told the Seq and the time of the latest change.
func (p *debounce) observe(seq store.Seq, at time.Time) {
	if seq > p.seen {
		p.seen, p.first, p.last = seq, mess.Sooner(p.first, at), at
	}
}

// reset ends the current delay.
func (p *debounce) reset() { p.first = time.Time{} }

func (p *debounce) next(now time.Time) time.Time {
	at := now
	if !p.first.IsZero() && !p.behind {
		at = mess.Sooner(p.last.Add(p.quiet), p.first.Add(p.maxDelay))
	}
	if lacking := 1 - p.commits.TokensAt(now); lacking > 0 && p.commits.Limit() != rate.Inf {
		at = mess.Later(at, now.Add(time.Duration(lacking/float64(p.commits.Limit())*float64(time.Second))))
	}
	return at
}
