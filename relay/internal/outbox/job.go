package outbox

import (
	"time"

	"github.com/cenkalti/backoff/v5"

	"messrelay/store"
)

// job is one thread's unfinished work at one destination. The queue's lock
// guards it, except that the goroutine which runs the job uses memory without the lock.
type job struct {
	record   store.Record
	delivery store.Delivery
	running  bool
	// released is closed when the running turn ends, if a click waits for that.
	released chan struct{}
	// queued is the list that the job is in, if any.
	queued *readyList
	// turn is the one that the job last took.
	turn uint64
	// asleep is set while the job waits for a retry, and cancels that timer.
	asleep func()
	// gap is set if events have been missed while the card may have stood, unknown to the store.
	gap bool
	memory
}

// memory is what a job knows beyond the store. A restart forgets it, and
// assumes the worst.
type memory struct {
	// card is the last attempt to post the card, and remark that for the first task's remarks.
	card, remark attempt
	// resent is set if the card was posted again after an unconfirmed attempt.
	resent bool
	// resumed is set while the first task is one that an earlier run left, which
	// may have posted any number of its remarks.
	resumed bool
	// said holds the keys of the first task's remarks that have been posted.
	said map[string]bool
	// edited is the card's last edit, until that is stored.
	edited edit
	pause  *backoff.ExponentialBackOff
}

// edit is the digest that a post was given. That is empty if the edit may or may not have arrived.
type edit struct{ post, shown string }

// shown is the digest of the card as it stands, or empty if that is not known.
func (j *job) shown(d store.Delivery) string {
	if j.edited.post == d.Post.ID {
		return j.edited.shown
	}
	return d.Shown
}

func (j *job) isReady() bool { return !j.running && j.asleep == nil }

// attempt is one try at posting.
type attempt struct {
	// unconfirmed is set if it may or may not have arrived, as after a timeout.
	unconfirmed bool
	// inherited is set if that is only because an earlier run may have made it, and nothing is known to have failed.
	inherited bool
	// misses counts the reads of history that did not find it.
	misses int
}

// historyDelay is how long a platform gets to show a post in its history.
const historyDelay = 5 * time.Second

// miss records that history lacks the post. History can lag, so it takes two misses.
func (a *attempt) miss() (notSent bool) {
	if a.misses++; a.misses < 2 {
		return false
	}
	*a = attempt{}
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
