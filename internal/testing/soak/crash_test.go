//go:build linux

package soak

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"messrelay/config"
	"messrelay/internal/api"
	"messrelay/mess"
)

// bareHost has a store, and no mirror to mend it from. intents holds what was acknowledged.
type bareHost struct {
	*host
	intents map[mess.Ref]string
}

func newBareHost(t *testing.T) bareHost {
	h := bareHost{newHost(t), map[mess.Ref]string{}}
	h.configure("tenants: {house: {limits: {open_per_agent: 10000}}}")
	return h
}

// ask notes a request that is acknowledged.
func (h bareHost) ask(padding int) error {
	client := h.latest().client(api.ClientOptions{})
	defer client.Close()
	receipt, err := client.Send(h.t.Context(), requestFor(mark{request: len(h.intents)}.String()+strings.Repeat("a", padding)))
	for _, sent := range receipt.Threads {
		h.intents[sent.Thread.Ref] = sent.Thread.Intent
	}
	return err
}

// requireAll starts a daemon, which must have the acknowledged requests and no others.
func (h bareHost) requireAll() {
	h.t.Helper()
	d := h.start()
	defer d.end(syscall.SIGKILL)
	client := d.client(api.ClientOptions{})
	defer client.Close()
	threads, err := listAll(h.t.Context(), client)
	must(h.t, err)
	if len(threads) != len(h.intents) {
		h.t.Errorf("%d requests are stored, and %d were acknowledged", len(threads), len(h.intents))
	}
	for _, thread := range threads {
		if thread.Intent != h.intents[thread.Ref] {
			h.t.Errorf("%s is not as it was acknowledged", thread.Ref)
		}
	}
}

func (h bareHost) succeeds(args ...string) {
	h.t.Helper()
	if output, err := h.command(args...).CombinedOutput(); err != nil {
		h.t.Fatalf("%s: %v\n%s", args, err, output)
	}
}

func TestALogThatWentAfterACrashIsMissed(t *testing.T) {
	t.Parallel()
	h := newBareHost(t)
	d := h.start()
	for range 5 {
		must(t, h.ask(0))
	}
	d.end(syscall.SIGKILL)

	log, backup := filepath.Join(config.RelayDir(h.dir), "relay.wal-a"), filepath.Join(t.TempDir(), "backup")
	must(t, os.Rename(log, log+".away"))
	for _, command := range [][]string{{"serve"}, {"doctor"}, {"backup", backup}, {"list"}} {
		if output, err := h.command(command...).CombinedOutput(); err == nil || !strings.Contains(string(output), log+" is damaged (it is missing)") {
			t.Errorf("%s ended with %v:\n%s", command, err, output)
		}
	}

	must(t, os.Rename(log+".away", log))
	h.succeeds("backup", backup)
	h.requireAll()

	// A restore must not be undone by the log of a later crash.
	d = h.start()
	later := bareHost{h.host, map[mess.Ref]string{}}
	must(t, later.ask(1))
	d.end(syscall.SIGKILL)
	h.succeeds("restore", "--replace", backup)
	h.requireAll()
}

func TestADiskThatFillsDuringACheckpointLosesNothing(t *testing.T) {
	t.Parallel()
	const padding, room = 20_000, 1 << 20
	h := newBareHost(t)
	d := h.start()
	for range room / padding {
		must(t, h.ask(padding))
	}
	d.end(syscall.SIGTERM)

	// The log has room for these, and relay.db has none.
	d = h.start()
	must(t, h.ask(0))
	d.limitFiles(t, room)
	for range 3 {
		_ = h.ask(padding) // A checkpoint may have failed already.
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var refusal error
	must(t, until(ctx, func() bool {
		_ = pause(ctx, 3*time.Second/2) // A checkpoint waits for a lull.
		refusal = h.ask(padding)
		return refusal != nil
	}))
	requireError(t, refusal, "relay.db", "file too large", "disk has room")
	h.succeeds("backup", filepath.Join(t.TempDir(), "backup"))
	d.end(syscall.SIGKILL)
	h.requireAll()
}
