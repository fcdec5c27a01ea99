package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// awaitReady returns the body of /ready, once that has a status and holds some text.
func (w *world) awaitReady(status int, text string) (body string) {
	w.t.Helper()
	w.eventually(fmt.Sprintf("/ready is %d with %q", status, text), func() bool {
		resp, err := http.Get(w.daemon().URL + "/ready")
		w.must(err)
		defer resp.Body.Close()
		data, err := io.ReadAll(resp.Body)
		w.must(err)
		body = string(data)
		return resp.StatusCode == status && strings.Contains(body, text)
	})
	return body
}

func TestAFullDiskIsNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	pid := w.serve().cmd.Process.Pid
	ref := w.post("Feed the cat")
	// A limit on the size of the daemon's files stands in for a full disk.
	limit := func(size uint64) {
		w.must(unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
	}

	recovers := func(intent string) {
		limit(unix.RLIM_INFINITY)
		w.post(intent)
		w.awaitReady(200, "ok")
	}

	limit(100)
	omits(t, w.awaitReady(503, "disk is full"), w.dir)
	w.diagnose(1).has("failed daemon", "disk is full")
	contains(t, w.succeeds("list"), ref)
	recovers("Mow the lawn")

	// This leaves room for the probe's file, and none for the store to grow.
	limit(200 << 10)
	for i, owner := 0, w.owner(); ; i++ {
		if _, err := ops.Send.Call(w.ctx, owner, requests.Sending{Text: fmt.Sprintf("request: {intent: Task %d, context: [%s]}", i, strings.Repeat("x", 20_000))}); err != nil {
			contains(t, err.Error(), "file too large")
			break
		}
	}
	w.awaitReady(503, "file too large")
	recovers("Water the roses")
}

func TestALongQueueIsNamed(t *testing.T) {
	t.Parallel()
	w, release := newWorld(t), make(chan struct{})
	slow := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
	defer slow.Close()
	defer close(release)
	tenants := fmt.Sprintf("tenants:\n  default: {channels: {robot: {webhook: %q}}}\n", slow.URL)
	w.configure(tenants)
	looper := w.agent("MESS_AGENT_ID=looper")
	for batch := range 15 {
		var text strings.Builder
		for i := range 20 {
			fmt.Fprintf(&text, "- request: {intent: Task %d of %d}\n", i, batch)
		}
		looper.call("mess", args{"message": text.String()})
	}

	omits(t, w.awaitReady(503, "the queue is long, with 300 cards"), "looper", "robot")
	w.diagnose(1).has("failed channel", "300 cards", "looper", "cancel --agent")

	// Another tenant is still served.
	w.configure(tenants + "  lab: {}\n")
	w.awaitReady(200, "the queue is long")
}

func TestAFrozenDaemonIsNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	agent := w.agent()
	ref := agent.ask("Feed the cat")
	waiter := w.start("wait", ref, "--timeout", "10s")
	waiter.says("Waiting")
	pid := w.daemon().PID
	w.must(syscall.Kill(pid, syscall.SIGSTOP))
	defer syscall.Kill(pid, syscall.SIGCONT) //nolint:errcheck // The test's stop would say so.

	named := []string{"frozen", fmt.Sprint("process ", pid)}
	commands := []*process{waiter, w.start("list"), w.start("ask", "Mow the lawn"), w.start("stop")}
	calls := []func() result{agent.begin("mess_wait", args{"ref": ref, "timeout": 10}), agent.begin("mess_status", args{})}
	if found := w.diagnose(1).has("failed daemon", named...); found.count("failed") != 1 {
		t.Errorf("doctor blames something else too: %q", found.lines)
	}
	for _, command := range commands {
		contains(t, command.wait().is(t, 1).stderr, named...)
	}
	for _, call := range calls {
		contains(t, call().text, named...)
	}

	w.must(syscall.Kill(pid, syscall.SIGCONT))
	agent.call("mess_status", args{"ref": ref}).has("status: pending")
	w.wantStarts(1)
}
