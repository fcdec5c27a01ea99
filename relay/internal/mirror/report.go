package mirror

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"messrelay/internal/advice"
	"messrelay/mess"
	"messrelay/store"
)

const (
	// largeTree is the number of entries from which a start does not wait for a scan, and old days are shelved.
	largeTree = 2000
	// describeTTL is how long a repository's settings are cached.
	describeTTL = time.Minute
	shownFiles  = 20
)

// report is an immutable snapshot of the worker's state after a round.
type report struct {
	// outdated is closed when there is a later one.
	outdated chan struct{}

	scanned, synced, large bool
	// writable says that there is something to write, and busy also to read.
	writable, busy                      bool
	cursor                              store.Seq
	dirty                               map[mess.Ref]bool
	flushesTried, scansTried, scansDone int64
	serials                             map[string]int
	catalog                             Catalog

	failure  failure
	progress string
	// files says what is wrong with single files, and threads says the same by thread.
	files     []string
	threads   map[mess.Ref]string
	warnings  []string
	described time.Time
}

func (w *worker) publish() {
	r := &report{
		outdated: make(chan struct{}),
		scanned:  w.scanned, synced: w.synced, large: w.Entries > largeTree || len(w.shelves) > 0,
		writable: w.anyWritable(), cursor: w.cursor, dirty: maps.Clone(w.dirty),
		flushesTried: w.flushesTried, scansTried: w.scansTried, scansDone: w.scansDone,
		serials: maps.Clone(w.serials), catalog: catalogOf(w.catalog),
		failure: w.writing, progress: w.progress(), threads: map[mess.Ref]string{}, warnings: w.warnings, described: w.described,
	}
	r.busy = r.writable || !w.caughtUp || len(w.unread) > 0
	if w.reading.persistent() || w.writing.err == nil {
		r.failure = w.reading
	}
	for ref, s := range w.stuck {
		r.threads[ref], r.files = s.why, append(r.files, s.why)
	}
	for e, problem := range w.damaged {
		r.threads[e.Ref], r.threads[e.name()] = problem, problem
	}
	r.files = slices.Concat(slices.Collect(maps.Values(w.damaged)), r.files, r.catalog.Problems)
	if slices.Sort(r.files); len(r.files) > shownFiles {
		r.files = append(r.files[:shownFiles], fmt.Sprintf("%d more files have problems; the log names them", len(r.files)-shownFiles))
	}
	w.share(r)
	close(w.report.Swap(r).outdated)
}

// describe fetches the repository's settings, and turns them into warnings.
func (w *worker) describe(ctx context.Context) {
	info, err := w.Tree.Describe(ctx)
	if w.described = w.Clock.Now(); err != nil {
		w.log().Debug("cannot look at the repository's settings", "problem", err)
		return
	}
	warnings := advice.Warnings(info, len(w.Destinations) > 0)
	if err := advice.Refusal(info); err != nil {
		warnings = append(warnings, err.Error())
	}
	for _, warning := range warnings {
		if !slices.Contains(w.warnings, warning) {
			w.log().Warn(warning)
		}
	}
	w.warnings = warnings
}

const nothingLost = " (nothing is lost: changes wait in the relay's store)"

// Problem says what stops the whole mirror, or is empty.
func (m *Mirror) Problem() string {
	if f := m.report.Load().failure; f.persistent() {
		return f.err.Error() + nothingLost
	}
	return ""
}

// Problems adds to Problem what is still to be read, and what is wrong with single files.
func (m *Mirror) Problems() []string {
	r := m.report.Load()
	return nonEmpty(slices.Concat([]string{m.Problem(), r.progress}, r.files))
}

var namesAThread = regexp.MustCompile(`\d{4}-\d\d-\d\d-\w`)

// ProblemsOf says what keeps a thread out of the tree. It names no other thread,
// since its reader may know only this one.
func (m *Mirror) ProblemsOf(ref mess.Ref) []string {
	whole := m.Problem()
	if namesAThread.MatchString(whole) {
		whole = "a file holds the mirror up, and `mess-relay doctor` tells an admin which" + nothingLost
	}
	return nonEmpty([]string{whole, m.report.Load().threads[ref]})
}

// Warnings lists the problems that do not stop the mirror. It may wait, until ctx ends,
// for the repository's settings.
func (m *Mirror) Warnings(ctx context.Context) []string {
	r := m.report.Load()
	if last := r.described; m.Remote && !m.planner.Load().Standby() && m.planner.Load().Clock.Since(last) > describeTTL {
		m.describeWanted.Store(!last.IsZero())
		m.wake.Raise()
		r = m.await(ctx, func(r *report) bool { return r.described.After(last) || r.failure.persistent() })
	}
	return nonEmpty(slices.Concat(r.warnings, []string{r.progress}, r.files))
}

func nonEmpty(texts []string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}
