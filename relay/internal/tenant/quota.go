package tenant

import (
	"context"
	"slices"
	"sync"
	"time"

	"messrelay/mess"
	"messrelay/store"
)

// textQuota is a tenant's store under limits.text, whichever way the text comes in. At the
// limit it takes no new thread, but those that are open can still be answered. That leaves
// ways to grow, so at twice the limit the tenant is Overfull.
type textQuota struct {
	store.Store
	tenant *Tenant

	mu       sync.Mutex
	size     int64
	measured time.Time
	// commitsLeft is how many more may pass before the next measurement.
	commitsLeft int64
}

// Measuring takes longer the more there is, so it is done only as often as commits of the
// largest size could fill the room that is left, or every few.
const (
	largestCommit = 8 << 20
	fewCommits    = 32
)

func (q *textQuota) isFull(ctx context.Context) (bool, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	t, limit := q.tenant, q.tenant.Config.Limits.Text
	if q.commitsLeft--; q.commitsLeft < 0 || q.size >= limit && t.Clock.Since(q.measured) > time.Minute {
		size, err := q.Size(ctx, t.Name)
		if err != nil {
			return false, err
		}
		q.size, q.measured, q.commitsLeft = size, t.Clock.Now(), max(fewCommits, (limit-size)/largestCommit)
		if size >= 2*limit && t.Config.Stored && !t.Suspended {
			t.Overfull(t.Name)
		}
	}
	return q.size >= limit, nil
}

var errTextFull = mess.Refuse(mess.OverLimit, "nothing was stored: this tenant keeps all the text that it may. "+
	"An admin can set retention, which removes old threads within the hour, and the relay's operator can raise limits.text")

func (q *textQuota) Commit(ctx context.Context, tenant store.Tenant, w store.Write) (store.Committed, error) {
	full, err := q.isFull(ctx)
	if err != nil {
		return store.Committed{}, err
	}
	decide := w.Decide
	w.Decide = func(s store.Snapshot) (store.Change, error) {
		change, err := decide(s)
		if err == nil && full && slices.ContainsFunc(change.Put, func(r store.Record) bool { return r.Seq == 0 }) {
			err = errTextFull
		}
		return change, err
	}
	return q.Store.Commit(ctx, tenant, w)
}
