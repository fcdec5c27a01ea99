// Package mirror keeps a tree of thread files and the store in step, both ways,
// and moves threads in and out as archives. The store is the truth: files add to
// it, and only the marker of an erasure takes anything away.
//
// One worker (worker.go) reads files in (inward.go, take.go) and writes threads out
// (outward.go, plan.go). It remembers the tree in index.go, and tells others how it
// stands in report.go. import.go and export.go do without a worker.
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
	"messrelay/relay/internal/ledger"
	"messrelay/store"
)

// Options says which tree to mirror.
type Options struct {
	// Tree must be new, as it remembers what its mirror knows. The caller closes it.
	Tree store.Tree
	// Location is the folder, or the repository.
	Location string
	// Remote is set for GitHub, which is polled, and written to sparingly.
	Remote bool
	Feed   *feed.Feed
}

// Mirror serves one tenant and one tree. A single goroutine does its work, and
// tells everyone else about it through a report.
type Mirror struct {
	Options
	made   time.Time
	ledger atomic.Pointer[ledger.Ledger]
	report atomic.Pointer[report]

	// latest is the Seq of the last record that the feed told of, and latestAt when.
	latest   atomic.Uint64
	latestAt atomic.Int64
	// gathering is set while the worker has a time to write at, and so need not be woken.
	gathering atomic.Bool
	// waiters counts those who want their changes written now, and pleas all who ever did.
	waiters, pleas atomic.Int64
	// looks counts those who have asked for a fresh scan.
	looks atomic.Int64
	// describeWanted asks for a fresh look at how the tree is set up.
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
func (m *Mirror) Serve(l *ledger.Ledger) {
	if m.ledger.Swap(l) != nil {
		m.wake.Raise()
		return
	}
	var ctx context.Context
	ctx, m.cancel = context.WithCancel(l.Tenure())
	if l.Standby() {
		m.working.Go(func() { m.standBy(ctx) })
		return
	}
	unsubscribe := m.Feed.Subscribe(l.Name, "", func(r store.Record) {
		m.latestAt.Store(l.Clock.Now().UnixNano())
		if m.latest.Store(uint64(r.Seq)); !m.gathering.Load() {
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

func (m *Mirror) log() *slog.Logger { return m.ledger.Load().Log.With("mirror", m.Name()) }

// closePatience is how long Close goes on writing. The rest is written after the next start.
const closePatience = 3 * time.Second

// Close writes what it quickly can, and stops a mirror that was served.
func (m *Mirror) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closePatience)
	defer cancel()
	m.hurry(ctx, func(r *report) bool { return !r.writable && r.cursor >= store.Seq(m.latest.Load()) })
	m.cancel()
	m.working.Wait()
}

// Idle reports whether there is nothing to write, or no way to write it.
func (m *Mirror) Idle() bool {
	r := m.report.Load()
	return r.failure.fault == store.Broken || !r.busy && r.cursor >= store.Seq(m.latest.Load())
}

// Flush writes threads at once, as of their Seqs. It reports false if they are not in
// the tree by the end of ctx, or cannot be for now; they are then written later.
func (m *Mirror) Flush(ctx context.Context, seqs map[mess.Ref]store.Seq) bool {
	refs := slices.Collect(maps.Keys(seqs))
	seen := func(r *report) bool {
		return !slices.ContainsFunc(refs, func(ref mess.Ref) bool { return seqs[ref] > r.cursor })
	}
	written := func(r *report) bool {
		return seen(r) && !slices.ContainsFunc(refs, func(ref mess.Ref) bool { return r.due[ref] })
	}
	return written(m.hurry(ctx, func(r *report) bool { return written(r) || seen(r) && !r.busy }))
}

// hurry has the worker skip its pauses until done, or until it has tried and failed.
func (m *Mirror) hurry(ctx context.Context, done func(*report) bool) *report {
	if r := m.report.Load(); done(r) {
		return r
	}
	m.waiters.Add(1)
	defer m.waiters.Add(-1)
	plea := m.pleas.Add(1)
	m.wake.Raise()
	return m.await(ctx, func(r *report) bool { return done(r) || r.heard >= plea && r.failure.lasting() })
}

// Rescan returns once the tree's names as of now are known, or cannot be.
func (m *Mirror) Rescan(ctx context.Context) {
	look := m.looks.Add(1)
	m.wake.Raise()
	m.await(ctx, func(r *report) bool { return r.scannedFor >= look || r.looked >= look && r.failure.lasting() })
}

// scanPatience is how long after its start a mirror can be waited for.
const scanPatience = 4 * time.Second

// AwaitScan returns once the tree's names and its catalog are known, or cannot
// soon be. What is remembered of a large tree has to do.
func (m *Mirror) AwaitScan(ctx context.Context) {
	ctx, cancel := context.WithDeadline(ctx, m.made.Add(scanPatience))
	defer cancel()
	m.await(ctx, func(r *report) bool { return r.scanned || r.large || r.failure.lasting() })
}

// AwaitSync returns once what the tree held at the start has been read, or cannot
// be. A tree that is known to be large is not worth waiting for.
func (m *Mirror) AwaitSync(ctx context.Context) {
	m.await(ctx, func(r *report) bool { return r.synced || r.large || r.failure.lasting() })
}

func (m *Mirror) await(ctx context.Context, done func(*report) bool) *report {
	for {
		r := m.report.Load()
		if done(r) {
			return r
		}
		select {
		case <-r.outdated:
		case <-m.ledger.Load().Tenure().Done():
			return r
		case <-ctx.Done():
			return r
		}
	}
}

// NextSerial is one above the highest serial of a day among the tree's names,
// those of unread and damaged files too.
func (m *Mirror) NextSerial(day string) int { return m.report.Load().serials[day] + 1 }
