package planner

import (
	"fmt"
	"slices"
	"time"

	"messrelay/mess"
	"messrelay/store"
)

// Depend returns the record as the requests that it needs now stand: failed if
// one of them came to nothing, and no longer waiting for those that are done.
func (l *Planner) Depend(r store.Record, needed map[mess.Ref]store.Record, now time.Time) store.Record {
	for _, ref := range r.Needs {
		if status := needed[ref].Thread.Status; status.Folder() == mess.CanceledFolder {
			why := fmt.Sprintf("It depends on %s, which is %s.", ref, status)
			item := mess.StatusItem(mess.Failed, why)
			item.Body = item.Body.WithText("reason", why)
			r.Needs = nil
			return l.End(r, item, now, now)
		}
	}
	r.Needs = slices.DeleteFunc(slices.Clone(r.Needs), func(ref mess.Ref) bool { return needed[ref].Thread.Status.Final() })
	return r
}

// Tie returns a request whose Needs have just been set, scheduled, and then those
// of the needed records that must tell it when they end.
func (l *Planner) Tie(r store.Record, needed map[mess.Ref]store.Record, now time.Time) []store.Record {
	r = l.Schedule(l.Depend(r, needed, now), now)
	tied := []store.Record{r}
	for _, ref := range slices.Compact(slices.Sorted(slices.Values(r.Needs))) {
		other := needed[ref]
		other.NeededBy = append(slices.Clip(other.NeededBy), r.Thread.Ref)
		tied = append(tied, other)
	}
	return tied
}
