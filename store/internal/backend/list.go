package backend

import (
	"encoding/base64"
	"encoding/binary"
	"slices"

	"messrelay/mess"
	"messrelay/store"
)

// OrderKey sorts records as List does, in reverse.
func OrderKey(r store.Record) []byte { return TimeKey(r.Thread.Created, r.Thread.Ref) }

// Position is a record's place in the order of a query: its OrderKey, or its Seq in 8 bytes.
func Position(q store.Query, r store.Record) []byte {
	if q.BySeq {
		return binary.BigEndian.AppendUint64(nil, uint64(r.Seq))
	}
	return OrderKey(r)
}

// CursorAfter is the cursor of the page that follows a record.
func CursorAfter(q store.Query, r store.Record) string {
	return base64.RawURLEncoding.EncodeToString(Position(q, r))
}

// ReadCursor returns the Position in a query's cursor. It is empty for the first page.
func ReadCursor(q store.Query) ([]byte, error) {
	end, err := base64.RawURLEncoding.DecodeString(q.Cursor)
	fits := q.BySeq && len(end) == 8 || !q.BySeq && len(end) > timeLength
	if err != nil || q.Cursor != "" && !fits {
		return nil, mess.Refuse(mess.Invalid, "%.40q is not a cursor; pass the one that the last page gave, or none", q.Cursor)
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
