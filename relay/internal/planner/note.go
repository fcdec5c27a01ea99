package planner

import (
	"strings"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/routing"
	"messrelay/store"
)

// NewNote makes the record of a note, which its author need not read.
func NewNote(kind store.Kind, from mess.Actor, door string, at time.Time, n mess.NoteBody) store.Record {
	const randomLetters = 12
	ref := mess.Ref(mess.NotePrefix + newKey()[:randomLetters])
	r := store.Record{Kind: kind, Thread: mess.OpenNote(ref, from, door, at, n), Revision: 1, Read: 1, Announced: at}
	if kind == store.Mail {
		r.Thread.Priority = mess.Background
	}
	return r
}

// NoteDelivery queues a note's card. Its key is in the ref, which the card shows
// anyway, for platforms that have no other place for it on a card without buttons.
func NoteDelivery(r store.Record, destination string, now time.Time) store.Delivery {
	key := strings.TrimPrefix(string(r.Thread.Ref), mess.NotePrefix)
	return store.Delivery{Destination: destination, Key: key, State: store.Queued, Queued: now}
}

// scheduleNote sends a note where a request of normal priority would go first.
// It waits out quiet hours, and is never escalated.
func (l *Planner) scheduleNote(r store.Record, now time.Time) store.Record {
	for _, stop := range Unreached(r, routing.New(l.Routing(), r, now)) {
		switch {
		case stop.Step > 0:
		case stop.At.After(now):
			wake(&r, stop.At)
		default:
			r = WithDelivery(r, NoteDelivery(r, stop.Destination, now))
		}
	}
	return r
}
