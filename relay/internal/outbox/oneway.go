package outbox

import (
	"messrelay/channels"
	"messrelay/mess"
	"messrelay/store"
)

// Webhooks and some chats have no history in which to find a card after a crash. So a
// delivery is marked as Sending before its post, and only a marked one is unconfirmed.

// mayStand reports whether an earlier run may have left a card that must not be
// posted again unseen.
func (q *queue) mayStand(d store.Delivery) bool {
	if platform := q.to.OneWay(); platform != nil {
		return d.Sending && !platform.Repeatable()
	}
	return d.Sending || channels.HasHistory(q.platform)
}

// markSending returns what must be called before a card is sent, or nil. A one-way
// platform calls it once it has reached the receiver.
func (q *queue) markSending(r store.Record, d store.Delivery) func() error {
	if channels.HasHistory(q.platform) || d.Sending {
		return nil
	}
	return func() error {
		return q.save(r.Thread.Ref, d, func(_ store.Record, d *store.Delivery) { d.Sending = true })
	}
}

// unmarkSending takes the mark back after a post that did not take effect.
func (q *queue) unmarkSending(j *job, failure *channels.Error) {
	if r, d := q.current(j); d.Sending && failure.Kind != channels.Uncertain && !q.mayHaveHeard(d) {
		// If this fails, a restart finds the card unconfirmed, which asks nobody twice.
		_ = q.save(r.Thread.Ref, d, func(_ store.Record, d *store.Delivery) { d.Sending = false })
	}
}

// mayHaveHeard reports whether a robot may be acting on a card that is not known
// to have arrived. It must then be told how the request ended.
func (q *queue) mayHaveHeard(d store.Delivery) bool {
	platform := q.to.OneWay()
	return d.Sending && platform != nil && platform.Repeatable()
}

// Deaf is the Listener of an outbox whose destinations are all one-way.
type Deaf struct{}

// PostSettled implements Listener.
func (Deaf) PostSettled(string) {}

// CardFound implements Listener.
func (Deaf) CardFound(_ string, _ mess.Ref, adopt func() error) error { return adopt() }
