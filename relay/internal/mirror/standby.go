package mirror

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/feed"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
)

// summary is the part of a report that the replicas on standby are shown.
type summary struct {
	// Prefix and Versions say where in the store the catalog is, and when it has changed.
	Prefix   string                   `json:"prefix"`
	Versions map[string]store.Version `json:"versions"`
	Serials  map[string]int           `json:"serials"`

	Failure  string              `json:"failure,omitempty"`
	Progress string              `json:"progress,omitempty"`
	Files    []string            `json:"files,omitempty"`
	Threads  map[mess.Ref]string `json:"threads,omitempty"`
	Warnings []string            `json:"warnings,omitempty"`
}

func (m *Mirror) summaryKey() string { return "mirror/" + m.Name() }

// pushKey changes when a replica on standby has been told of a push.
func (m *Mirror) pushKey() string { return "push/" + m.Name() }

func (w *worker) share(r *report) {
	// The catalog must be in the store before others are told to read it.
	if w.Cluster == nil || len(w.unsaved) > 0 {
		return
	}
	s := summary{
		Prefix: w.prefix, Versions: map[string]store.Version{}, Serials: maps.Clone(r.serials),
		Progress: r.progress, Files: r.files, Threads: r.threads, Warnings: r.warnings,
	}
	today := mess.Day(w.Now())
	maps.DeleteFunc(s.Serials, func(day string, _ int) bool { return day < today })
	for at, file := range w.catalog {
		s.Versions[at] = file.Version
	}
	if r.failure.persistent() {
		s.Failure = r.failure.err.Error()
	}
	tenant.Share(w.Lease, w.Planner.Name, w.summaryKey(), s)
}

// lead runs the worker on the replica that holds the lease.
func (m *Mirror) lead(ctx context.Context) {
	l := m.planner.Load()
	// Another replica may have written since this one last did.
	m.Tree.Forget()
	defer tenant.Unshare(l.Lease, l.Name, m.summaryKey())
	defer l.Cluster.WatchPins(l.Name, func(key string) {
		if key == m.pushKey() {
			m.scanRequests.Add(1)
			m.wake.Raise()
		}
	})()
	newWorker(m).run(ctx)
}

// standBy keeps the report in step with that of the replica that runs the mirror.
func (m *Mirror) standBy(ctx context.Context) {
	l, changed := m.planner.Load(), feed.NewSignal()
	defer l.Cluster.WatchPins(l.Name, func(key string) {
		if key == m.summaryKey() {
			changed.Raise()
		}
	})()
	changed.Raise()
	var read summary
	for {
		select {
		case <-ctx.Done():
			return
		case <-m.Tree.Wake():
			tenant.Share(l.Lease, l.Name, m.pushKey(), rand.Text())
		case <-changed:
			if err := m.copyReport(ctx, &read); err != nil {
				time.AfterFunc(time.Second, changed.Raise)
			}
		}
	}
}

// copyReport publishes the leader's summary as this replica's report. The catalog is
// loaded again only if it differs from that of read, the summary last used.
func (m *Mirror) copyReport(ctx context.Context, read *summary) error {
	l := m.planner.Load()
	s := tenant.Shared[summary](l.Lease, l.Name, m.summaryKey())
	if s.Prefix == "" { // No replica leads just now.
		s.Prefix, s.Versions = cmp.Or(read.Prefix, newIndex(m.Location).prefix), read.Versions
	}
	r := &report{
		outdated: make(chan struct{}), scanned: true, synced: true, catalog: m.Catalog(),
		serials: s.Serials, progress: s.Progress, files: s.Files, threads: s.Threads, warnings: s.Warnings,
	}
	defer func() { close(m.report.Swap(r).outdated) }()
	if s.Failure != "" {
		r.failure = failure{err: errors.New(s.Failure), fault: store.Broken}
	}
	if s.Prefix != read.Prefix || !maps.Equal(s.Versions, read.Versions) {
		state, err := l.Store.State(ctx, l.Name, s.Prefix+catalogKey)
		if err != nil {
			return err
		}
		files := map[string]catalogFile{}
		for key, data := range state {
			if file, err := decodeCatalogFile(ctx, l, data); err == nil {
				files[key] = file
			}
		}
		r.catalog, *read = catalogOf(files), s
	}
	return nil
}
