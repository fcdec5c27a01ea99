// Package mirror keeps a tree of thread files and the store in step, both ways,
// and moves threads in and out as archives. The store is the truth: files add to
// it, and only the marker of an erasure takes anything away.
//
// One goroutine (worker.go) reads files (read.go, merge.go) and writes threads
// (write.go, plan.go). It keeps an index of the tree (index.go, shelf.go), and publishes its
// state for other goroutines (report.go). import.go and export.go need no worker.
package mirror

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/feed"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// Options says which tree to mirror.
type Options struct {
	// Tree must be new, because its Scan reports only what changed since the last. The caller closes it.
	Tree store.Tree
	// Location is the folder, or the repository.
	Location string
	// Remote is set for GitHub, which is polled, and written to sparingly.
	Remote bool
	Feed   *feed.Feed
}

// Mirror serves one tenant and one tree. Its methods are safe for concurrent use:
// they signal the worker, and read the report that it publishes.
type Mirror struct {
	Options
	made    time.Time
	planner atomic.Pointer[planner.Planner]
	report  atomic.Pointer[report]

	// latest is the Seq of the last record that the feed told of, and latestAt when.
	latest   atomic.Uint64
	latestAt atomic.Int64
	// debouncing is set while a write is scheduled, so a change need not wake the worker.
	debouncing atomic.Bool
	// waiters counts the calls that are waiting for a write, and flushRequests all such calls so far.
	waiters, flushRequests atomic.Int64
	// scanRequests counts the calls so far that asked for a scan.
	scanRequests atomic.Int64
	// describeWanted asks the worker to fetch the repository's settings again.
	describeWanted atomic.Bool
	wake           feed.Signal

	cancel  context.CancelFunc
	working sync.WaitGroup
}

// New makes a Mirror that does nothing until Serve.
func New(o Options) *Mirror {
	m := &Mirror{Options: o, made: time.Now(), wake: feed.NewSignal()}
	m.report.Store(&report{busy: true, outdated: make(chan struct{})})
	return m
}

// Name is what the mirror is called in problems and in the log.
func (m *Mirror) Name() string {
	if m.Remote {
		return "github"
	}
	return "folder"
}

// Serve starts the mirror, or has it go on under the tenant's changed config.
func (m *Mirror) Serve(l *planner.Planner) {
	if m.planner.Swap(l) != nil {
		m.wake.Raise()
		return
	}
	var ctx context.Context
	ctx, m.cancel = context.WithCancel(l.LeaseContext())
	if l.Standby() {
		m.working.Go(func() { m.standBy(ctx) })
		return
	}
	unsubscribe := m.Feed.Subscribe(l.Name, "", func(r store.Record) {
		m.latestAt.Store(l.Clock.Now().UnixNano())
		if m.latest.Store(uint64(r.Seq)); !m.debouncing.Load() {
			m.wake.Raise()
		}
	})
	m.working.Go(func() {
		defer unsubscribe()
		if l.Cluster != nil {
			m.lead(ctx)
		} else {
			newWorker(m).run(ctx)
		}
	})
}

func (m *Mirror) log() *slog.Logger { return m.planner.Load().Log.With("mirror", m.Name()) }

// closeTimeout is how long Close goes on writing. The rest is written after the next start.
const closeTimeout = 3 * time.Second

// Close writes what it quickly can, and stops a mirror that was served.
func (m *Mirror) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	m.flushUntil(ctx, func(r *report) bool { return !r.writable && r.cursor >= store.Seq(m.latest.Load()) })
	m.cancel()
	m.working.Wait()
}

// Idle reports whether there is nothing to write, or no way to write it.
func (m *Mirror) Idle() bool {
	r := m.report.Load()
	return r.failure.fault == store.Broken || !r.busy && r.cursor >= store.Seq(m.latest.Load())
}

// Flush writes threads at once, up to the change that each Seq names. It reports false if they are not in
// the tree by the end of ctx, or cannot be for now; they are then written later.
func (m *Mirror) Flush(ctx context.Context, seqs map[mess.Ref]store.Seq) bool {
	refs := slices.Collect(maps.Keys(seqs))
	seen := func(r *report) bool {
		return !slices.ContainsFunc(refs, func(ref mess.Ref) bool { return seqs[ref] > r.cursor })
	}
	written := func(r *report) bool {
		return seen(r) && !slices.ContainsFunc(refs, func(ref mess.Ref) bool { return r.dirty[ref] })
	}
	return written(m.flushUntil(ctx, func(r *report) bool { return written(r) || seen(r) && !r.busy }))
}

// flushUntil has the worker skip its pauses until done, or until it has tried and failed.
func (m *Mirror) flushUntil(ctx context.Context, done func(*report) bool) *report {
	if r := m.report.Load(); done(r) {
		return r
	}
	m.waiters.Add(1)
	defer m.waiters.Add(-1)
	request := m.flushRequests.Add(1)
	m.wake.Raise()
	return m.await(ctx, func(r *report) bool { return done(r) || r.flushesTried >= request && r.failure.persistent() })
}

// Rescan returns once a scan that started after the call has listed the tree, or has failed.
func (m *Mirror) Rescan(ctx context.Context) {
	request := m.scanRequests.Add(1)
	m.wake.Raise()
	m.await(ctx, func(r *report) bool {
		return r.scansDone >= request || r.scansTried >= request && r.failure.persistent()
	})
}

// scanTimeout bounds AwaitScan, counted from New.
const scanTimeout = 4 * time.Second

// AwaitScan returns once the first scan has listed the tree and read its catalog, or
// has failed. For a large tree it returns at once, and the stored index is used.
func (m *Mirror) AwaitScan(ctx context.Context) {
	ctx, cancel := context.WithDeadline(ctx, m.made.Add(scanTimeout))
	defer cancel()
	m.await(ctx, func(r *report) bool { return r.scanned || r.large || r.failure.persistent() })
}

// AwaitSync returns once the files found by the first scan are in the store, or
// reading has failed. For a large tree it returns at once.
func (m *Mirror) AwaitSync(ctx context.Context) {
	m.await(ctx, func(r *report) bool { return r.synced || r.large || r.failure.persistent() })
}

func (m *Mirror) await(ctx context.Context, done func(*report) bool) *report {
	for {
		r := m.report.Load()
		if done(r) {
			return r
		}
		select {
		case <-r.outdated:
		case <-m.planner.Load().LeaseContext().Done():
			return r
		case <-ctx.Done():
			return r
		}
	}
}

// NextSerial is one above the highest serial of a day among the tree's names,
// those of unread and damaged files too.
func (m *Mirror) NextSerial(day string) int { return m.report.Load().serials[day] + 1 }
