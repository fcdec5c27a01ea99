package mirror

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
)

// placeOf names where a destination's cards go, whatever the config calls it. It
// is a hash because a webhook's address is a secret.
func placeOf(to *tenant.Destination) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q%q%q", to.Config.ID, to.Config.User, to.Config.Webhook.URL.Reveal())))
}

// cardsOf says in a file where an open request's cards stand, for a store that is rebuilt from it.
func cardsOf(l *planner.Planner, r store.Record) (cards []mess.Card) {
	for _, d := range r.Deliveries {
		if to := l.Destinations[d.Destination]; to != nil && !to.ForApprovals() && !r.Thread.Status.Final() {
			cards = append(cards, mess.Card{Place: placeOf(to), Key: d.Key, Heard: d.Heard})
		}
	}
	return cards
}

// cardKeys changes when the files of an open request have to list other cards.
func cardKeys(r store.Record) (keys string) {
	for _, d := range r.Deliveries {
		if !r.Thread.Status.Final() {
			keys += d.Key
		}
	}
	return keys
}

// reclaimCards gives a request those of its listed cards that stand in the tenant's
// own channels. The outbox looks for each, and posts it only if it is not there.
func reclaimCards(l *planner.Planner, r store.Record, cards []mess.Card) store.Record {
	for _, name := range slices.Sorted(maps.Keys(l.Destinations)) {
		to := l.Destinations[name]
		i := slices.IndexFunc(cards, func(c mess.Card) bool { return c.Place == placeOf(to) })
		if i < 0 || r.Thread.Status.Final() {
			continue
		}
		r.Announced = r.Thread.Created
		d := store.Delivery{Destination: name, Key: cards[i].Key, Heard: cards[i].Heard, State: store.Queued, Queued: r.Announced, Asked: r.Announced, Reminded: l.Now(), Sending: true}
		if to.OneWay() != nil {
			d.State, d.Problem = store.Uncertain, "the request was restored from a file, so its card may or may not have been posted"
		}
		r = planner.WithDelivery(r, d)
	}
	return r
}

// withNewCards posts cards for a request that is claimed already, wherever it would go if it were pending.
func withNewCards(l *planner.Planner, r store.Record, now time.Time) store.Record {
	thread := r.Thread
	r.Thread.Status, r.Thread.Expires = mess.Pending, time.Time{}
	r = l.Schedule(r, now)
	r.Thread = thread
	return r
}
