package outbox

import (
	"time"

	"github.com/cenkalti/backoff/v5"

	"messrelay/store"
)

// job is one thread's unfinished work at one destination. The lane's lock
// guards it, but memory belongs to whoever set running.
type job struct {
	record   store.Record
	delivery store.Delivery
	running  bool
	// queued is the queue that the job is in, if any.
	queued *queue
	// turn is the one that the job last took.
	turn uint64
	// asleep ends the job's wait for a retry.
	asleep func()
	memory
}

// memory is what a job knows beyond the store. A restart forgets it, and
// assumes the worst.
type memory struct {
	// cardDoubt is set while the card may have been posted; noteDoubt likewise
	// for the first task's notes.
	cardDoubt, noteDoubt doubt
	// resent is set if the card was posted again after a doubt.
	resent bool
	// resumed is set while the first task is one that an earlier run left, which
	// may have posted any number of its notes.
	resumed bool
	// said holds the keys of the first task's notes that have been posted.
	said  map[string]bool
	pause *backoff.ExponentialBackOff
}

// doubt is a post that may have arrived.
type doubt struct {
	open   bool
	misses int
}

// lookGap is how long a platform gets to show a post in its history.
const lookGap = 5 * time.Second

// miss records a look that found nothing, and reports whether that settles it.
func (d *doubt) miss() (notSent bool) {
	if d.misses++; d.misses < 2 {
		return false
	}
	*d = doubt{}
	return true
}

func newPause(longest time.Duration) *backoff.ExponentialBackOff {
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval, pause.Multiplier, pause.RandomizationFactor, pause.MaxInterval = 500*time.Millisecond, 1.7, 0.2, longest
	pause.Reset()
	return pause
}

func (j *job) nextPause() time.Duration {
	if j.pause == nil {
		j.pause = newPause(time.Minute)
	}
	return j.pause.NextBackOff()
}
