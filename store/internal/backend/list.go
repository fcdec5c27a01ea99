package backend

import (
	"encoding/base64"
	"slices"

	"messrelay/mess"
	"messrelay/store"
)

// OrderKey sorts records as List does, in reverse.
func OrderKey(r store.Record) []byte { return TimeKey(r.Thread.Created, r.Thread.Ref) }

// CursorAfter is the cursor of the page that follows a record.
func CursorAfter(r store.Record) string { return base64.RawURLEncoding.EncodeToString(OrderKey(r)) }

// ReadCursor returns the OrderKey in a cursor. It is empty for the first page.
func ReadCursor(cursor string) ([]byte, error) {
	end, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || cursor != "" && len(end) <= timeLength {
		return nil, mess.Refuse(mess.Invalid, "%.40q is not a cursor; pass the one that the last page gave, or none", cursor)
	}
	return end, nil
}

// Full reports whether a result has reached its limit. Zero is no limit.
func Full(count, limit int) bool { return limit > 0 && count >= limit }

// OnlyOpen reports whether a query's statuses rule out every finished thread, so
// that only the open ones need be read.
func OnlyOpen(q store.Query) bool {
	return len(q.Statuses) > 0 && !slices.ContainsFunc(q.Statuses, mess.Status.Final)
}

// SortArrivals puts chat events in the order in which they were sent.
func SortArrivals(all []store.Arrival) {
	slices.SortStableFunc(all, func(a, b store.Arrival) int { return a.Sent.Compare(b.Sent) })
}
