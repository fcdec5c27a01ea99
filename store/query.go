package store

import (
	"slices"
	"strings"
	"time"

	"messrelay/internal/plaintext"
	"messrelay/mess"
)

// Query picks records. Its zero fields pick all requests.
type Query struct {
	// Kind is found without reading the records of other kinds, unless Set narrows it.
	Kind Kind
	Set  Set
	// Stem picks this ref, and those that add a slug to it.
	Stem      mess.Ref
	Requestor string
	Executor  string
	Statuses  []mess.Status
	// Since picks threads updated at or after it.
	Since time.Time
	// Text picks threads whose ref or words hold each of its words, whatever the case and accents.
	Text string

	// BySeq puts the latest write first, and not the newest thread. No Kind, Set or Stem then spares a read.
	BySeq bool

	Cursor string
	Limit  int
}

// Set is a group of records. A backend finds Open, Active, Undelivered and
// Stuck ones, and a Stem, without reading the others.
type Set string

// The sets. The empty one is every record.
const (
	Open     Set = "open"
	Finished Set = "finished"
	// Active records are open or unread, or have a message that waits for approval.
	Active      Set = "active"
	Undelivered Set = "undelivered"
	// Stuck records have a delivery that failed or is uncertain.
	Stuck Set = "stuck"
)

// Has reports whether a record is in the set.
func (s Set) Has(r Record) bool {
	switch s {
	case Open:
		return !r.Thread.Status.Final()
	case Finished:
		return r.Thread.Status.Final()
	case Active:
		return !r.Thread.Status.Final() || r.Unread() || len(r.Waiting()) > 0
	case Undelivered:
		return r.Undelivered()
	case Stuck:
		return slices.ContainsFunc(r.Deliveries, Delivery.Stuck)
	}
	return true
}

// Matches is the meaning of a Query, for every backend.
func (q Query) Matches(r Record) bool {
	t := r.Thread
	return (q.Kind == AnyKind || q.Kind == r.Kind) && q.Set.Has(r) &&
		(q.Stem == "" || t.Ref == q.Stem || strings.HasPrefix(string(t.Ref), string(q.Stem)+"-")) &&
		(q.Requestor == "" || t.Requestor == q.Requestor) &&
		(q.Executor == "" || t.Executor.ID == q.Executor) &&
		(len(q.Statuses) == 0 || slices.Contains(q.Statuses, t.Status)) &&
		!t.Updated.Before(q.Since) &&
		(q.Text == "" || mentions(t, q.Text))
}

func mentions(t mess.Thread, search string) bool {
	parts := []string{string(t.Ref), t.Intent, t.Requestor, t.Request().Details, mess.Words(t.Request().Context)}
	for _, m := range t.Messages {
		parts = append(parts, m.From.String(), mess.Words(m.Content()))
	}
	text := plaintext.Fold(strings.Join(parts, "\n"))
	for word := range strings.FieldsSeq(plaintext.Fold(search)) {
		if !strings.Contains(text, word) {
			return false
		}
	}
	return true
}
