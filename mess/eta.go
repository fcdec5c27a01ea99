package mess

import (
	"slices"
	"time"
)

// ETA is the last estimate of the person who has claimed the request, or zero.
// zone is that of a time which names none.
func (t Thread) ETA(zone *time.Location) time.Time {
	if t.Status.Final() {
		return time.Time{}
	}
	for _, m := range slices.Backward(t.Messages) {
		if m.Status() == Pending {
			break
		}
		status, _ := m.Find(StatusKind)
		for _, f := range status.Fields() {
			if at, ok := m.Estimate(f, zone); ok {
				return at
			}
		}
	}
	return time.Time{}
}

// Estimate reads a field of m as an estimate: a time, or a duration from when m
// was sent.
func (m Message) Estimate(f Field, zone *time.Location) (time.Time, bool) {
	if f.Key != "eta" && f.Key != "estimate" {
		return time.Time{}, false
	}
	if d, err := ParseDuration(f.Value.Scalar()); err == nil {
		return m.Received.Add(d), true
	}
	at, err := ParseTime(f.Value.Scalar(), zone)
	return at, err == nil
}
