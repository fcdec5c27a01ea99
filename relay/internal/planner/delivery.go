package planner

import (
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"messrelay/mess"
	"messrelay/store"
)

// CardAlias finds a record by the key of one of its cards.
func CardAlias(destination, key string) string { return "card:" + destination + ":" + key }

// PostAlias finds a record by the platform's ID for one of its cards.
func PostAlias(destination, id string) string { return "post:" + destination + ":" + id }

// newKey has 100 random bits, and leaves room for a part number within the 25
// characters of a Discord nonce.
func newKey() string { return strings.ToLower(rand.Text()[:20]) }

// WantsCard reports whether a card that is not yet posted is still worth posting.
func WantsCard(t mess.Thread) bool { return !t.Status.Final() || t.AwaitsReply() || t.IsNote() }

// DeliveryTo returns a record's delivery to a destination.
func DeliveryTo(r store.Record, destination string) (store.Delivery, bool) {
	if i := deliveryIndex(r, destination); i >= 0 {
		return r.Deliveries[i], true
	}
	return store.Delivery{}, false
}

func deliveryIndex(r store.Record, destination string) int {
	return slices.IndexFunc(r.Deliveries, func(d store.Delivery) bool { return d.Destination == destination })
}

// WithDelivery returns the record with d in place of its delivery to the same
// destination, and findable by d's card.
func WithDelivery(r store.Record, d store.Delivery) store.Record {
	r.Deliveries = slices.Clone(r.Deliveries)
	if i := deliveryIndex(r, d.Destination); i >= 0 {
		r.Deliveries[i] = d
	} else {
		r.Deliveries = append(r.Deliveries, d)
	}
	r = withAlias(r, CardAlias(d.Destination, d.Key))
	if d.Post.ID != "" {
		r = withAlias(r, PostAlias(d.Destination, d.Post.ID))
	}
	return r
}

// Unwanted returns the record once a card that is not posted need not be. Where
// one has stood before, the delivery stays, so that a follow-up finds its way.
func Unwanted(r store.Record, destination string) store.Record {
	d, ok := DeliveryTo(r, destination)
	hasStood := slices.ContainsFunc(r.Aliases, func(alias string) bool { return strings.HasPrefix(alias, PostAlias(destination, "")) })
	if !ok || !hasStood {
		r.Deliveries = slices.DeleteFunc(slices.Clone(r.Deliveries), func(d store.Delivery) bool { return d.Destination == destination })
		return r
	}
	d.State, d.Problem, d.Tasks = store.Delivered, "", nil
	return WithDelivery(r, d)
}

func withAlias(r store.Record, alias string) store.Record {
	if !slices.Contains(r.Aliases, alias) {
		r.Aliases = append(slices.Clip(r.Aliases), alias)
	}
	return r
}

// Queue gives a delivery more to do, after what it has.
func Queue(d *store.Delivery, now time.Time, tasks ...store.Task) {
	d.Tasks = slices.Concat(d.Tasks, Keyed(tasks...))
	// A card that was refused, or may stand unseen, is not sent again by itself.
	if d.State == store.Delivered && !d.Vouched {
		d.State, d.Queued = store.Queued, now
	}
}

// Keyed gives each task its key.
func Keyed(tasks ...store.Task) []store.Task {
	for i := range tasks {
		tasks[i].Key = newKey()
	}
	return tasks
}

// Placed returns the record once a person has shown where an unplaced card stands.
// The card then catches up with its thread.
func Placed(r store.Record, d store.Delivery, post store.Post, now time.Time) store.Record {
	d.Tasks = slices.Concat(Keyed(store.Task{Rest: true}), d.Tasks)
	d.Post, d.Vouched, d.Sending, d.State, d.Problem, d.Queued = post, false, false, store.Queued, "", now
	return WithDelivery(r, d)
}

// CardLost returns the record once one of its cards has gone: with a new one
// queued, if that is still wanted.
func CardLost(r store.Record, destination, postID string, now time.Time) (store.Record, error) {
	d, ok := DeliveryTo(r, destination)
	if !ok || d.Post.ID != postID {
		return r, ErrUnchanged
	}
	if r.Thread.IsNote() && !r.Thread.AwaitsReply() {
		// Whoever deletes a note has seen it.
		d.State, d.Problem, d.Tasks = store.Delivered, "", nil
		return WithDelivery(r, d), nil
	}
	// The key is new because a platform may remember the old one as posted.
	return WithDelivery(r, store.Delivery{
		Destination: destination, Key: newKey(), State: store.Queued, Queued: now, Asked: d.Asked, Reminded: d.Reminded, Heard: d.Heard,
		Tasks: slices.DeleteFunc(slices.Clone(d.Tasks), func(t store.Task) bool { return t.Message == "" }),
	}), nil
}
