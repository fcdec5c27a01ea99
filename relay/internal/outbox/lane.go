package outbox

import (
	"context"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/ledger"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
)

// maxUpkeep is how many cards a lane tends at once. New cards go one at a time,
// so that they appear in order.
const maxUpkeep = 4

// lane schedules the work for one destination. It has no goroutine of its own:
// whatever changes its state calls dispatch.
type lane struct {
	ctx      context.Context
	ledger   *ledger.Ledger
	to       *tenant.Destination
	platform channels.Platform
	listener Listener
	working  *sync.WaitGroup

	mu      sync.Mutex
	running bool
	jobs    map[mess.Ref]*job
	timers  map[clockwork.Timer]struct{}

	toPost, toLook, toTend queue
	posting, looking       bool
	// gapInPost is set if events have been missed since the last post began.
	gapInPost bool
	tending   int

	// resent holds when each card was queued that has lately been sent again.
	resent map[mess.Ref]time.Time

	health health
	// gates hold when each kind of call may next be made.
	gates map[call]time.Time
}

func newLane(ctx context.Context, l *ledger.Ledger, to *tenant.Destination, working *sync.WaitGroup) *lane {
	return &lane{
		ctx: ctx, ledger: l, to: to, platform: to.Link.Platform, working: working,
		jobs: map[mess.Ref]*job{}, timers: map[clockwork.Timer]struct{}{}, gates: map[call]time.Time{},
		health: health{due: true, pause: newPause(30 * time.Second)},
	}
}

// start takes up work that an earlier run left, any of which may have been sent.
func (l *lane) start(backlog []store.Record, listener Listener) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range backlog {
		l.update(r)
		if j := l.jobs[r.Thread.Ref]; j != nil {
			j.cardDoubt.open = j.delivery.Post.ID == "" && l.mayStand(j.delivery)
			j.noteDoubt.open = j.delivery.Post.ID != "" && len(j.delivery.Tasks) > 0
			j.resumed = j.noteDoubt.open
			l.place(j)
		}
	}
	l.listener, l.running = listener, true
	l.dispatch()
}

func (l *lane) stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running = false
	for timer := range l.timers {
		timer.Stop()
	}
}

func (l *lane) idle() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.jobs) == 0
}

func (l *lane) unsettled() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.posting || l.looking || !l.running {
		return true
	}
	for _, j := range l.jobs {
		if !j.running && j.cardDoubt.open {
			return true
		}
	}
	return false
}

// offer tells the lane of a stored record.
func (l *lane) offer(r store.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.update(r)
	l.dispatch()
}

func (l *lane) update(r store.Record) {
	d, _ := ledger.DeliveryTo(r, l.to.Name)
	j := l.jobs[r.Thread.Ref]
	switch {
	case j == nil && !d.Unfinished(), j != nil && r.Seq <= j.record.Seq:
		return
	case j == nil:
		j = &job{}
		// A card that is restored from a thread file may stand already.
		j.cardDoubt.open = d.Sending && d.Post.ID == "" && l.to.OneWay() == nil
		l.jobs[r.Thread.Ref] = j
		l.checkSoon()
	}
	// News of the thread should not wait for a retry of something else.
	wake := isNews(j.record, j.delivery, r, d) && d.Post.ID != "" && (j.running || !j.noteDoubt.open) || d.Post.ID != j.delivery.Post.ID
	j.record, j.delivery = r, d
	if !j.running && (j.asleep == nil || wake || !d.Unfinished()) {
		l.place(j)
	}
}

// isNews reports whether a thread has changed, or has more to say, since it was read.
func isNews(was store.Record, had store.Delivery, r store.Record, d store.Delivery) bool {
	return r.Revision > was.Revision || len(d.Tasks) > len(had.Tasks)
}

// place puts a job that is not running in the queue for what it needs next.
func (l *lane) place(j *job) {
	if j.asleep != nil {
		j.asleep()
		j.asleep = nil
	}
	var next *queue
	switch {
	case !j.delivery.Unfinished():
		delete(l.jobs, j.record.Thread.Ref)
	case j.delivery.Post.ID != "":
		next = &l.toTend
	case j.cardDoubt.open:
		next = &l.toLook
	default:
		next = &l.toPost
	}
	if j.queued != nil && j.queued != next {
		j.queued.remove(j)
	}
	if j.queued == nil && next != nil {
		next.push(j)
	}
}

// release ends a job's turn. It goes on at once, or after a pause.
func (l *lane) release(j *job, pause time.Duration) {
	j.running = false
	if pause <= 0 || !j.delivery.Unfinished() {
		l.place(j)
		return
	}
	j.asleep = l.after(pause, func() { l.place(j) })
}

// dispatch starts all the work that can start.
func (l *lane) dispatch() {
	if !l.running || l.ledger.Tenure().Err() != nil {
		return
	}
	l.dispatchCheck()
	if !l.health.known {
		return
	}
	if !l.posting && !l.toPost.empty() && l.health.ok && l.closedFor(postCard) <= 0 {
		l.posting, l.gapInPost = true, false
		j := l.toPost.pop()
		l.run(func() func() {
			pause := l.post(j)
			return func() { l.posting = false; l.release(j, pause) }
		}, l.settled)
	}
	if !l.looking && !l.toLook.empty() && l.health.ok {
		l.dispatchLook()
	}
	for l.tending < maxUpkeep && !l.toTend.empty() {
		l.tending++
		j := l.toTend.pop()
		l.run(func() func() {
			pause := l.tend(j)
			return func() { l.tending--; l.release(j, pause) }
		})
	}
}

// run does work without the lock, then what that returns with it, then the rest
// without it.
func (l *lane) run(work func() (conclude func()), afterwards ...func()) {
	l.working.Go(func() {
		conclude := work()
		l.mu.Lock()
		conclude()
		l.dispatch()
		l.mu.Unlock()
		for _, f := range afterwards {
			f()
		}
	})
}

func (l *lane) settled() { l.listener.PostSettled(l.to.Name) }

// after runs f with the lock once d has passed, unless it is cancelled. It and
// cancel are called with the lock held.
func (l *lane) after(d time.Duration, f func()) (cancel func()) {
	if !l.running {
		return func() {}
	}
	var timer clockwork.Timer
	timer = l.ledger.Clock.AfterFunc(d, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if _, wanted := l.timers[timer]; wanted {
			delete(l.timers, timer)
			f()
			l.dispatch()
		}
	})
	l.timers[timer] = struct{}{}
	return func() {
		timer.Stop()
		delete(l.timers, timer)
	}
}

// current returns a running job's latest record and delivery.
func (l *lane) current(j *job) (store.Record, store.Delivery) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return j.record, j.delivery
}

// change commits a change to a record. It outlives the lane's context, because
// what has been done on the platform must be written down.
func (l *lane) change(ref mess.Ref, change func(store.Record) (store.Record, error)) error {
	r, err := l.ledger.Update(context.WithoutCancel(l.ctx), ref, change)
	if err != nil {
		l.ledger.Log.Error("cannot store a delivery", "ref", ref, "destination", l.to.Name, "error", err)
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.jobs[ref] != nil {
		l.update(r)
	}
	return nil
}

// save changes a delivery, unless its card has been replaced since was was read.
func (l *lane) save(ref mess.Ref, was store.Delivery, change func(store.Record, *store.Delivery)) error {
	return l.change(ref, func(r store.Record) (store.Record, error) {
		d, _ := ledger.DeliveryTo(r, l.to.Name)
		if d.Key != was.Key || d.Post.ID != was.Post.ID {
			return r, ledger.ErrUnchanged
		}
		change(r, &d)
		return ledger.WithDelivery(r, d), nil
	})
}
