package mirror

import (
	"errors"
	"math/rand/v2"
	"time"

	"messrelay/store"
)

// failure is the last error and its backoff. It is zero after a success.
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
	// The jitter keeps two relays from conflicting again.
	pause -= rand.N(pause / 4)
	if e, ok := errors.AsType[*store.TreeError](err); ok && e.Wait > 0 {
		pause = e.Wait
	}
	next.retry = now.Add(pause)
	return next
}

// persistent reports whether a failure has lasted long enough to be shown to users.
func (f failure) persistent() bool {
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

// fileError returns err if it is about one file, and a quick retry would not help.
func fileError(err error) (*store.TreeError, bool) {
	e, ok := errors.AsType[*store.TreeError](err)
	return e, ok && e.Path != "" && (e.Fault == store.Broken || e.Fault == store.Invalid || e.Fault == store.TooLarge)
}
