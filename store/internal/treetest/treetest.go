// Package treetest holds every store.Tree to one contract.
package treetest

import (
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"messrelay/store"
)

// waitTimeout is generous, for a loaded machine.
const waitTimeout = time.Minute

// Fixture is an empty tree, and another writer's way into the same files.
type Fixture struct {
	Tree store.Tree
	// Put, Link and Remove act as another tool would, by paths in the tree, and
	// must lead to a signal on Wake. Remove also takes a directory.
	Put    func(path, text string)
	Link   func(path, target string)
	Remove func(path string)
	// Age, if set, makes a file look old enough to be shelved.
	Age func(path string)
	// Files returns the bytes of the regular files that are really there.
	Files func() map[string]string
}

// Mirror drives a Tree as its caller would, and fails the test on a surprise.
type Mirror struct {
	Fixture
	t     testing.TB
	known map[string][]store.File
}

// NewMirror makes the first Scan.
func NewMirror(t testing.TB, f Fixture) *Mirror {
	t.Helper()
	m := &Mirror{f, t, map[string][]store.File{}}
	m.Scan()
	return m
}

// Scan returns the paths of the entries that changed.
func (m *Mirror) Scan() []string {
	m.t.Helper()
	entries, err := m.Tree.Scan(m.t.Context())
	if err != nil {
		m.t.Fatalf("Scan: %v", err)
	}
	var paths []string
	for _, e := range entries {
		m.known[e.Path] = e.Files
		paths = append(paths, e.Path)
	}
	if !slices.IsSorted(paths) {
		m.t.Errorf("Scan is out of order: %q", paths)
	}
	return paths
}

// Quiet expects a Scan to find nothing.
func (m *Mirror) Quiet() {
	m.t.Helper()
	if changed := m.Scan(); len(changed) > 0 {
		m.t.Fatalf("Scan = %q, want nothing", changed)
	}
}

// Await scans on each signal, until the files known are exactly want. It returns
// the entries that changed on the way.
func (m *Mirror) Await(want map[string]string) []string {
	m.t.Helper()
	wanted := map[string]store.File{}
	for path, text := range want {
		wanted[path] = File(path, text)
	}
	var changed []string
	for timeout := time.After(waitTimeout); !maps.Equal(m.files(), wanted); {
		select {
		case <-m.Tree.Wake():
			changed = append(changed, m.Scan()...)
		case <-timeout:
			m.t.Fatalf("known files = %v, want %v", m.files(), wanted)
		}
	}
	slices.Sort(changed)
	return slices.Compact(changed)
}

func (m *Mirror) files() map[string]store.File {
	files := map[string]store.File{}
	for _, entry := range m.known {
		for _, f := range entry {
			files[f.Path] = f
		}
	}
	return files
}

// Apply expects a batch to land.
func (m *Mirror) Apply(b store.Batch) {
	m.t.Helper()
	if err := m.Tree.Apply(m.t.Context(), b); err != nil {
		m.t.Fatalf("Apply: %v", err)
	}
	after, err := b.Outcome(m.known)
	if err != nil {
		m.t.Fatalf("Apply took a batch that is not valid: %v", err)
	}
	maps.Copy(m.known, after)
}

// Refused expects a batch to fail with a fault.
func (m *Mirror) Refused(b store.Batch, want store.Fault) store.TreeError {
	m.t.Helper()
	return WantFault(m.t, m.Tree.Apply(m.t.Context(), b), want)
}

// Holds expects the files that are really there.
func (m *Mirror) Holds(want map[string]string) {
	m.t.Helper()
	if got := m.Files(); !maps.Equal(got, want) {
		m.t.Fatalf("files = %.200q, want %.200q", got, want)
	}
}

// WantFault expects a TreeError with a fault.
func WantFault(t testing.TB, err error, want store.Fault) store.TreeError {
	t.Helper()
	e, ok := errors.AsType[*store.TreeError](err)
	if !ok || e.Fault != want {
		t.Fatalf("error = %v (%s), want one that is %s", err, store.FaultOf(err), want)
	}
	return *e
}

// File describes a file that holds text.
func File(path, text string) store.File {
	return store.File{Path: path, Version: store.VersionOf([]byte(text)), Size: int64(len(text))}
}

// Writing is a batch that writes files, given as path, text, path, text.
func Writing(pairs ...string) store.Batch {
	b := store.Batch{Message: "Update"}
	for pair := range slices.Chunk(pairs, 2) {
		b.Writes = append(b.Writes, store.FileWrite{Path: pair[0], Data: []byte(pair[1])})
	}
	return b
}
