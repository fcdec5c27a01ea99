package mirror

import (
	"errors"
	"math/rand/v2"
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

// failure is how the last tries went. It is zero after one that worked.
type failure struct {
	err   error
	fault store.Fault
	// count is of the failures in a row, and retry when to try next.
	count int
	retry time.Time
}

// backoffs holds the first and the longest pause after each kind of failure.
var backoffs = map[store.Fault][2]time.Duration{
	store.Conflict:  {100 * time.Millisecond, 5 * time.Second},
	store.Temporary: {500 * time.Millisecond, 30 * time.Second},
	store.Broken:    {2 * time.Second, 2 * time.Minute},
}

func (f failure) after(err error, now time.Time) failure {
	if err == nil {
		return failure{}
	}
	next := failure{err: err, fault: store.FaultOf(err), count: f.count + 1}
	bounds, listed := backoffs[next.fault]
	if !listed {
		bounds = backoffs[store.Temporary]
	}
	pause := min(bounds[0]<<min(f.count, 10), bounds[1])
	// The jitter parts two relays that lost to each other.
	pause -= rand.N(pause / 4)
	if e, ok := errors.AsType[*store.TreeError](err); ok && e.Wait > 0 {
		pause = e.Wait
	}
	next.retry = now.Add(pause)
	return next
}

// lasting tells a failure that is worth showing from a lost race or a hiccup.
func (f failure) lasting() bool {
	switch f.fault {
	case "":
		return false
	case store.Conflict:
		return f.count >= 15
	case store.Temporary:
		return f.count >= 3
	}
	return true
}
