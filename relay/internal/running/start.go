package running

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"messrelay/relay/internal/timers"
	"messrelay/store"
)

// A host may have thousands of stored tenants, of which most have nothing to do. Such a tenant
// sleeps: it has no workers and has loaded nothing, until a call, a chat event or a record wakes it.

// life is where a tenant stands between New and Stop.
type life struct {
	ctx     context.Context
	cancel  context.CancelFunc
	working sync.WaitGroup

	// mu is held while the tenant wakes.
	mu             sync.Mutex
	awake, stopped atomic.Bool
	// clean is set if nothing was undelivered once this replica had the tenant, so that
	// no other can have posted what is undelivered now.
	clean bool
	// unwatch ends the watches that outlast sleep.
	unwatch []func()

	used    atomic.Bool
	failure atomic.Pointer[error]
}

// MaySleep is false for the few tenants that are worth checking at each start, and for those
// with files to watch.
func (t *Tenant) MaySleep() bool { return t.Config.Stored && len(t.Mirrors) == 0 }

// Succeed makes the tenant ready to be woken, once the one that it replaces, if any, has stopped.
func (t *Tenant) Succeed(old *Tenant) {
	t.life.ctx, t.life.cancel = context.WithCancel(t.LeaseContext())
	if t.Cluster != nil {
		t.life.unwatch = append(t.life.unwatch, t.Cluster.WatchPins(t.Name, t.hearReplica))
	}
	if old == nil {
		t.InheritChannels(nil)
	} else {
		t.InheritChannels(old.Tenant)
	}
}

// WakeOnRecords has the next record wake a tenant that may sleep. It reads nothing, and comes before Start.
func (t *Tenant) WakeOnRecords() {
	if !t.MaySleep() || t.Standby() {
		return
	}
	t.life.mu.Lock()
	defer t.life.mu.Unlock()
	t.life.unwatch = append(t.life.unwatch, t.Feed.Subscribe(t.Name, "", func(store.Record) {
		if !t.Awake() {
			go t.Wake()
		}
	}))
}

// Start wakes the tenant, unless it may sleep and has no work.
func (t *Tenant) Start() {
	if !t.MaySleep() || !t.Standby() && !t.doze() {
		t.Wake()
	}
}

// doze reports whether the store has no work for the tenant.
func (t *Tenant) doze() bool {
	t.life.mu.Lock()
	defer t.life.mu.Unlock()
	if t.Awake() || t.life.stopped.Load() {
		return true
	}
	ctx := t.life.ctx
	undelivered, _, listErr := t.Store.List(ctx, t.Name, store.Query{Kind: store.AnyKind, Set: store.Undelivered, Limit: 1})
	alarms, alarmsErr := t.Store.Alarms(ctx, t.Name, 1)
	behind, intakeErr := t.Intake.HasWork(ctx)
	t.life.clean = listErr == nil && len(undelivered) == 0
	return t.life.clean && len(alarms) == 0 && !behind && errors.Join(alarmsErr, intakeErr) == nil
}

// Wake returns once the tenant is awake, even if that failed in part. It returns false for
// one that was stopped first.
func (t *Tenant) Wake() bool {
	if t.life.used.Store(true); t.Awake() {
		return true
	}
	t.life.mu.Lock()
	defer t.life.mu.Unlock()
	if t.Awake() || t.life.stopped.Load() {
		return t.Awake()
	}
	switch err := t.startWorkers(t.life.ctx); {
	case t.life.stopped.Load():
		return false
	case err != nil:
		t.life.failure.Store(new(fmt.Errorf("starting tenant %s: %w", t.Name, err)))
		t.Failed(t)
	}
	t.life.awake.Store(true)
	return true
}

// Awake never blocks.
func (t *Tenant) Awake() bool { return t.life.awake.Load() }

// StartErr says what went wrong as the tenant woke, if anything did.
func (t *Tenant) StartErr() error {
	if err := t.life.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Drowsy reports whether the tenant is awake, although it may sleep and nothing has needed
// it since the last time of asking.
func (t *Tenant) Drowsy() bool {
	return !t.life.used.Swap(false) && t.Awake() && t.MaySleep() && !t.Delivering()
}

func (t *Tenant) startWorkers(ctx context.Context) error {
	working := &t.life.working
	if t.Cluster != nil {
		working.Go(func() { t.followSettings(ctx) })
	}
	err := errors.Join(t.watchTokens(ctx), t.loadRules(ctx))
	if !t.Standby() {
		t.outbox.Unsent = t.life.clean
		err = errors.Join(err, t.outbox.Start(ctx, t.Feed, t.Intake), t.Intake.Start(ctx))
		working.Go(func() { t.AdHoc.Run(ctx) })
		working.Go(func() { t.withdrawAbandoned(ctx) })
	}
	if !t.Standby() && !t.Config.Stored {
		working.Go(func() {
			if err := t.migrate(ctx); err != nil && ctx.Err() == nil {
				t.Log.Warn("some webhooks stay unencrypted until the next start", "problem", err)
			}
		})
	}
	err = errors.Join(err, t.loadPeople(ctx))
	for _, m := range t.Mirrors {
		m.Serve(t.Planner)
	}
	clock := &timers.Timers{Planner: t.Planner, Feed: t.Feed, CatchUp: t.Intake.CatchUp}
	working.Go(func() {
		if t.followPeople(ctx); !t.Standby() {
			working.Go(func() { t.followDevices(ctx) })
			clock.Run(ctx)
		}
	})
	return err
}

// Stop leaves what is unfinished in the store, and the mirrors running.
func (t *Tenant) Stop() {
	t.life.stopped.Store(true)
	t.life.cancel()
	t.life.mu.Lock()
	for _, unwatch := range t.life.unwatch {
		unwatch()
	}
	t.life.mu.Unlock()
	t.outbox.Stop()
	t.life.working.Wait()
	t.people.stop()
	// It comes last, so that events are taken while the calls in flight finish.
	t.Intake.Stop()
}
