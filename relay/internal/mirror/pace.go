package mirror

import (
	"time"

	"golang.org/x/time/rate"

	"messrelay/store"
)

// pace gathers changes into few writes.
type pace struct {
	// A write waits until nothing has changed for quiet, but no longer than patience.
	quiet, patience time.Duration
	commits         *rate.Limiter

	seen        store.Seq
	first, last time.Time
	// behind is set while a backlog is left and no new work comes, which leaves nothing to gather.
	behind bool
}

func newPace(remote bool) pace {
	if remote {
		// GitHub advises at most six pushes a minute.
		return pace{quiet: time.Second, patience: 10 * time.Second, commits: rate.NewLimiter(rate.Every(10*time.Second), 2)}
	}
	return pace{quiet: 50 * time.Millisecond, patience: 500 * time.Millisecond, commits: rate.NewLimiter(rate.Inf, 1)}
}

// observe is told the Seq and the time of the latest change.
func (p *pace) observe(seq store.Seq, at time.Time) {
	if seq > p.seen {
		p.seen, p.first, p.last = seq, earliest(p.first, at), at
	}
}

// gathered starts over, once the changes so far are on their way.
func (p *pace) gathered() { p.first = time.Time{} }

func (p *pace) next(now time.Time) time.Time {
	at := now
	if !p.first.IsZero() && !p.behind {
		at = earliest(p.last.Add(p.quiet), p.first.Add(p.patience))
	}
	if lacking := 1 - p.commits.TokensAt(now); lacking > 0 && p.commits.Limit() != rate.Inf {
		at = latest(at, now.Add(time.Duration(lacking/float64(p.commits.Limit())*float64(time.Second))))
	}
	return at
}
