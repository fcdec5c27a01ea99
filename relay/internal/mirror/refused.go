package mirror

import (
	"errors"
	"time"

	"messrelay/mess"
	"messrelay/store"
)

const stuckPause = time.Minute

// stuck is a thread that the tree will not take.
type stuck struct {
	why string
	// It is tried again at retry, or once it is past revision.
	retry    time.Time
	revision int
}

func (w *worker) postpone(ref mess.Ref, revision int, why error) {
	pause := stuckPause
	if e, ok := errors.AsType[*store.TreeError](why); ok {
		pause = max(pause, e.Wait)
	}
	s := stuck{string(ref) + " cannot be written: " + why.Error(), w.Clock.Now().Add(pause), revision}
	if s.why != w.stuck[ref].why {
		w.log().Warn("a thread is left out for now", "problem", s.why)
	}
	w.stuck[ref] = s
}

// nextRetry is when the first postponed thread gets another try, or zero.
func (w *worker) nextRetry() (at time.Time) {
	for _, s := range w.stuck {
		if s.retry.After(w.Clock.Now()) {
			at = mess.Sooner(at, s.retry)
		}
	}
	return at
}

// isolateFailure reports whether a batch has failed because of one of its threads. It
// postpones that one or, if the tree does not say which it is, halves the next batch.
func (w *worker) isolateFailure(b *pendingBatch, err error) bool {
	e, ok := errors.AsType[*store.TreeError](err)
	if !ok {
		return false
	}
	var refused plan
	switch _, named := fileError(err); {
	case named:
		if refused, ok = b.owner(e.Path); !ok {
			return false
		}
		e = &store.TreeError{Path: w.displayPath(e.Path), Cause: e.Cause, Fix: e.Fix, Wait: e.Wait}
	case e.Fault != store.Invalid:
		return false
	case len(b.plans) > 1:
		w.batchLimit = len(b.plans) / 2
		return true
	default:
		refused = b.plans[0]
	}
	w.batchLimit = batchThreads
	w.postpone(refused.Ref, refused.Revision, e)
	return true
}
