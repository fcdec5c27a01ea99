package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"messrelay/config"
	"messrelay/internal/testing/pgtest"
)

func (w *world) inRelayDir(name string) string { return filepath.Join(config.RelayDir(w.dir), name) }

// refusesToStart checks every command that would open the store.
func (w *world) refusesToStart(parts ...string) {
	w.t.Helper()
	for _, command := range [][]string{{"list"}, {"serve"}, {"backup", w.atHome("empty.backup")}} {
		contains(w.t, w.exits(1, command...).stderr, parts...)
	}
	w.diagnose(1).has("failed store", parts...)
}

func TestALostStoreIsNotReplacedByAnEmptyOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	ref, saved, file := w.post("Feed the cat"), w.atHome("monday.backup"), w.inRelayDir("relay.db")
	w.succeeds("backup", saved)
	for _, lose := range []func() error{
		func() error { return os.Remove(file) },
		func() error { return os.Truncate(file, 0) },
		func() error { return errors.Join(os.Remove(file), os.RemoveAll(w.inRelayDir("blobs"))) },
		// The first release wrote no mark.
		func() error { return errors.Join(os.Remove(file), os.Remove(w.inRelayDir("store.json"))) },
	} {
		w.succeeds("stop")
		w.must(lose())
		w.refusesToStart("the store is lost: "+file, "mess-relay restore", "To start afresh")
		w.succeeds("restore", saved)
		contains(t, w.succeeds("list"), ref)
	}

	w.succeeds("stop")
	w.must(os.Remove(file))
	for _, name := range []string{"store.json", "blobs"} {
		w.failsWith(w.inRelayDir(name), "list")
		w.must(os.RemoveAll(w.inRelayDir(name)))
	}
	w.succeeds("list")
}

func TestALostDatabaseIsNotReplacedByAnEmptyStore(t *testing.T) {
	t.Parallel()
	server, bare := pgtest.Start(t), newWorld(t)
	bare.succeeds("list")
	bare.succeeds("stop")
	w := bare.with("MESS_STORE=" + server.NewDatabase(t))
	ref, saved := w.post("Feed the cat"), w.atHome("monday.backup")
	w.succeeds("backup", saved)
	w.succeeds("stop")

	bare.refusesToStart("is in PostgreSQL", "set MESS_STORE")
	emptied := bare.with("MESS_STORE=" + server.NewDatabase(t))
	emptied.refusesToStart("database is empty", "mess-relay restore", "store.json")
	emptied.succeeds("restore", saved)
	contains(t, emptied.succeeds("list"), ref)
}

func TestAStoreDeletedUnderTheDaemonIsRescued(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not remove open files")
	}
	w := newWorld(t)
	ref, rescued := w.post("Feed the cat"), w.inRelayDir("rescued.backup")
	w.must(os.Remove(w.inRelayDir("relay.db")))
	w.failsWith("mess-relay restore "+rescued, "ask", "--no-wait", "Mow the lawn")
	w.succeeds("restore", rescued)
	listed := w.succeeds("list")
	contains(t, listed, ref)
	omits(t, listed, "Mow the lawn")
}
