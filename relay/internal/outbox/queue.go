package outbox

import (
	"context"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
)

// maxUpdates is how many cards a queue updates at once. New cards go one at a time,
// so that they appear in order.
const maxUpdates = 4

// queue schedules the work for one destination. It has no goroutine of its own:
// whatever changes its state calls dispatch.
type queue struct {
	ctx      context.Context
	planner  *planner.Planner
	to       *tenant.Destination
	platform channels.Platform
	listener Listener
	working  *sync.WaitGroup

	mu      sync.Mutex
	running bool
	jobs    map[mess.Ref]*job
	timers  map[clockwork.Timer]struct{}
	// reserved counts the clicks that are about to edit each thread's card.
	reserved map[mess.Ref]int

	toPost, toReconcile, toUpdate readyList
	posting, reconciling          bool
	updating                      int

	// resent holds the cards that were just posted again, each with the time it was first queued.
	resent map[mess.Ref]time.Time

	health health
	// limitedUntil holds when each kind of call may next be made.
	limitedUntil map[call]time.Time
}

func newQueue(ctx context.Context, l *planner.Planner, to *tenant.Destination, working *sync.WaitGroup) *queue {
	return &queue{
		ctx: ctx, planner: l, to: to, platform: to.Link.Platform, working: working,
		jobs: map[mess.Ref]*job{}, reserved: map[mess.Ref]int{}, timers: map[clockwork.Timer]struct{}{}, limitedUntil: map[call]time.Time{},
		health: health{due: true, pause: newPause(30 * time.Second)},
	}
}

// start takes up work that an earlier run left, any of which may have been sent.
func (q *queue) start(backlog []store.Record, listener Listener) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, r := range backlog {
		q.track(r)
		if j := q.jobs[r.Thread.Ref]; j != nil {
			j.card.unconfirmed = j.delivery.Post.ID == "" && q.mayStand(j.delivery)
			j.card.inherited = j.card.unconfirmed && j.delivery.State == store.Queued
			j.remark.unconfirmed = j.delivery.Post.ID != "" && len(j.delivery.Tasks) > 0
			j.resumed = j.remark.unconfirmed
			if q.to.OneWay() == nil {
				j.edited = edit{post: j.delivery.Post.ID}
			}
			q.place(j)
		}
	}
	q.listener, q.running = listener, true
	q.dispatch()
}

func (q *queue) stop() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running = false
	for timer := range q.timers {
		timer.Stop()
	}
}

func (q *queue) idle() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.jobs) == 0
}

func (q *queue) unsettled() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.posting || q.reconciling || !q.running {
		return true
	}
	for _, j := range q.jobs {
		if !j.running && j.card.unconfirmed {
			return true
		}
	}
	return false
}

// offer tells the queue of a stored record.
func (q *queue) offer(r store.Record) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.track(r)
	q.dispatch()
}

func (q *queue) track(r store.Record) {
	d, _ := planner.DeliveryTo(r, q.to.Name)
	j := q.jobs[r.Thread.Ref]
	switch {
	case j == nil && !d.Unfinished(), j != nil && r.Seq <= j.record.Seq:
		return
	case j == nil:
		j = &job{}
		// A card that is restored from a thread file may stand already.
		j.card.unconfirmed = d.Sending && d.Post.ID == "" && q.to.OneWay() == nil
		q.jobs[r.Thread.Ref] = j
		q.checkSoon()
	}
	// A change to the thread ends the wait for a retry, so that it shows at once.
	wake := isNews(j.record, j.delivery, r, d) && d.Post.ID != "" && (j.running || !j.remark.unconfirmed) || d.Post.ID != j.delivery.Post.ID
	j.record, j.delivery = r, d
	if !j.running && (j.asleep == nil || wake || !d.Unfinished()) {
		q.place(j)
	}
}

// isNews reports whether a thread has changed, or has more to say, since it was read.
func isNews(was store.Record, had store.Delivery, r store.Record, d store.Delivery) bool {
	return r.Revision > was.Revision || len(d.Tasks) > len(had.Tasks)
}

// place puts a job that is not running in the list for what it needs next.
func (q *queue) place(j *job) {
	if j.asleep != nil {
		j.asleep()
		j.asleep = nil
	}
	var next *readyList
	switch {
	case !j.delivery.Unfinished():
		delete(q.jobs, j.record.Thread.Ref)
	case j.delivery.Post.ID != "":
		if q.reserved[j.record.Thread.Ref] == 0 {
			next = &q.toUpdate
		}
	case j.card.unconfirmed:
		next = &q.toReconcile
	default:
		next = &q.toPost
	}
	if j.queued != nil && j.queued != next {
		j.queued.remove(j)
	}
	if j.queued == nil && next != nil {
		next.push(j)
	}
}

// release ends a job's turn. It goes on at once, or after a pause.
func (q *queue) release(j *job, pause time.Duration) {
	j.running = false
	if j.released != nil {
		close(j.released)
		j.released = nil
	}
	if pause <= 0 || !j.delivery.Unfinished() {
		q.place(j)
		return
	}
	j.asleep = q.after(pause, func() { q.place(j) })
}

// dispatch starts all the work that can start.
func (q *queue) dispatch() {
	if !q.running || q.planner.LeaseContext().Err() != nil {
		return
	}
	q.dispatchCheck()
	if !q.health.known {
		return
	}
	if !q.reconciling && !q.toReconcile.empty() && q.health.ok {
		q.dispatchReconcile()
	}
	if !q.posting && !q.toPost.empty() && q.health.ok && q.limitedFor(postCard) <= 0 {
		q.posting = true
		j := q.toPost.pop()
		q.run(func() func() {
			pause := q.post(j)
			return func() { q.posting = false; q.release(j, pause) }
		}, q.settled)
	}
	for q.updating < maxUpdates && !q.toUpdate.empty() {
		q.updating++
		j := q.toUpdate.pop()
		q.run(func() func() {
			pause := q.update(j)
			return func() { q.updating--; q.release(j, pause) }
		})
	}
}

// run calls work in a goroutine. The function that work returns is called with the
// lock held, and afterwards once the lock is released.
func (q *queue) run(work func() (conclude func()), afterwards ...func()) {
	q.working.Go(func() {
		conclude := work()
		q.mu.Lock()
		conclude()
		q.dispatch()
		q.mu.Unlock()
		for _, f := range afterwards {
			f()
		}
	})
}

func (q *queue) settled() { q.listener.PostSettled(q.to.Name) }

// after runs f with the lock once d has passed, unless it is cancelled. It and
// cancel are called with the lock held.
func (q *queue) after(d time.Duration, f func()) (cancel func()) {
	if !q.running {
		return func() {}
	}
	var timer clockwork.Timer
	timer = q.planner.Clock.AfterFunc(d, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if _, wanted := q.timers[timer]; wanted {
			delete(q.timers, timer)
			f()
			q.dispatch()
		}
	})
	q.timers[timer] = struct{}{}
	return func() {
		timer.Stop()
		delete(q.timers, timer)
	}
}

// current returns a running job's latest record and delivery.
func (q *queue) current(j *job) (store.Record, store.Delivery) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return j.record, j.delivery
}

// change commits a change to a record. It outlives the queue's context, because
// what has been done on the platform must be written down.
func (q *queue) change(ref mess.Ref, change func(store.Record) (store.Record, error)) error {
	r, err := q.planner.Update(context.WithoutCancel(q.ctx), ref, change)
	if err != nil {
		q.planner.Log.Error("cannot store a delivery", "ref", ref, "destination", q.to.Name, "error", err)
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.jobs[ref] != nil {
		q.track(r)
	}
	return nil
}

// save changes a delivery, unless its card has been replaced since was was read.
func (q *queue) save(ref mess.Ref, was store.Delivery, change func(store.Record, *store.Delivery)) error {
	return q.change(ref, func(r store.Record) (store.Record, error) {
		d, _ := planner.DeliveryTo(r, q.to.Name)
		if d.Key != was.Key || d.Post.ID != was.Post.ID {
			return r, planner.ErrUnchanged
		}
		change(r, &d)
		return planner.WithDelivery(r, d), nil
	})
}
