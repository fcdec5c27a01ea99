//go:build linux

package soak

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"messrelay/config"
	"messrelay/internal/api"
	"messrelay/mess"
	"messrelay/relay/ops"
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
	receipt, err := ops.Send.Call(h.t.Context(), client, requestFor(mark{request: len(h.intents)}.String()+strings.Repeat("a", padding)))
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

func TestRelayDBAloneHasEverythingAfterACrash(t *testing.T) {
	t.Parallel()
	h := newBareHost(t)
	d := h.start()
	for range 5 {
		must(t, h.ask(0))
	}
	d.end(syscall.SIGKILL)

	copied := bareHost{newBareHost(t).host, h.intents}
	data, err := os.ReadFile(filepath.Join(config.RelayDir(h.dir), "relay.db"))
	must(t, err)
	must(t, os.MkdirAll(config.RelayDir(copied.dir), 0o700))
	must(t, os.WriteFile(filepath.Join(config.RelayDir(copied.dir), "relay.db"), data, 0o600))
	copied.requireAll()

	// A restore must not be undone by what a later crash left.
	backup := filepath.Join(t.TempDir(), "backup")
	h.succeeds("backup", backup)
	d = h.start()
	later := bareHost{h.host, map[mess.Ref]string{}}
	must(t, later.ask(1))
	d.end(syscall.SIGKILL)
	h.succeeds("restore", "--replace", backup)
	h.requireAll()
}

func TestADiskThatFillsLosesNothing(t *testing.T) {
	t.Parallel()
	const padding, room = 20_000, 1 << 20
	h := newBareHost(t)
	d := h.start()
	must(t, h.ask(0))
	d.limitFiles(t, room)
	var refusal error
	for tries := 2 * room / padding; refusal == nil && tries > 0; tries-- {
		refusal = h.ask(padding)
	}
	requireError(t, refusal, "relay.db", "file too large", "disk has room")
	h.succeeds("backup", filepath.Join(t.TempDir(), "backup"))
	d.end(syscall.SIGKILL)
	h.requireAll()
}
