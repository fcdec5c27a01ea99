package e2e

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"messrelay/internal/api"
	"messrelay/internal/daemon/rundir"
	"messrelay/internal/secret"
	"messrelay/internal/testing/e2e/program"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

// waitLimit bounds a whole test. The default is for a busy machine under the race
// detector; with MESS_TEST_TIMEOUT=15s, a test that hangs fails sooner.
var waitLimit = func() time.Duration {
	if timeout, err := time.ParseDuration(os.Getenv("MESS_TEST_TIMEOUT")); err == nil {
		return timeout
	}
	return 90 * time.Second
}()

// world is one user's machine: a home, a MESS_DIR and a clean environment.
// Whatever is started in it ends with the test.
type world struct {
	// timeout ends ctx. Each tap in a browser starts it again, as those tests have many steps.
	timeout *time.Timer
	t       *testing.T
	ctx     context.Context
	// program is the binary that commands run.
	program string
	// dir is MESS_DIR.
	dir string
	// env is given to every command, before that command's own variables.
	env []string
}

func newWorld(t *testing.T, env ...string) *world {
	t.Helper()
	home := t.TempDir()
	w := &world{t: t, program: binary(t), dir: filepath.Join(home, "mess")}
	w.env = append([]string{
		"HOME=" + home, "USERPROFILE=" + home, "SYSTEMROOT=" + os.Getenv("SYSTEMROOT"),
		"MESS_DIR=" + w.dir, "MESS_LISTEN=127.0.0.1:0", program.ExitAtOnce,
	}, env...)
	ctx, cancel := context.WithCancel(context.Background())
	w.ctx, w.timeout = ctx, time.AfterFunc(waitLimit, cancel)
	t.Cleanup(func() {
		cancel()
		if out, err := w.command([]string{"MESS_URL="}, "stop").CombinedOutput(); err != nil {
			t.Errorf("stopping the daemon: %v\n%s", err, out)
		}
		checkSound(t, w.log())
		if t.Failed() {
			t.Logf("the daemon's log:\n%s", w.log())
		}
	})
	return w
}

// with returns the same world, in which commands get more variables.
func (w *world) with(env ...string) *world {
	other := *w
	other.env = slices.Concat(w.env, env)
	return &other
}

// serve starts the daemon as a person does, and returns once it listens.
func (w *world) serve() *process {
	w.t.Helper()
	p := w.start("serve")
	w.eventually("serve listens", func() bool {
		select {
		case <-p.exited:
			w.t.Fatalf("serve ended:\n%s", &p.stderr)
		default:
		}
		return strings.Contains(p.stderr.String(), "msg=listening")
	})
	return p
}

// daemon returns the record of the daemon that ran last.
func (w *world) daemon() rundir.Record {
	w.t.Helper()
	record, err := rundir.In(w.dir).Read()
	w.must(err)
	return record
}

// crash does kill -9 to the daemon, and returns its record.
func (w *world) crash() rundir.Record {
	w.t.Helper()
	record := w.daemon()
	if record.Stopped {
		w.t.Fatal("no daemon is running")
	}
	daemon, err := os.FindProcess(record.PID)
	w.must(err)
	w.must(daemon.Kill())
	return record
}

// owner calls the running daemon's REST API as the person at this machine.
func (w *world) owner() *api.Client {
	w.t.Helper()
	record := w.daemon()
	client, err := api.NewClient(api.ClientOptions{URL: record.URL, Token: secret.New(record.OwnerToken)})
	w.must(err)
	w.t.Cleanup(client.Close)
	return client
}

// log is that of the daemons that were started on demand.
func (w *world) log() string {
	log, err := os.ReadFile(rundir.In(w.dir).LogFile())
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		w.t.Error(err)
	}
	return string(log)
}

// configure writes the config file.
func (w *world) configure(yaml string) {
	w.t.Helper()
	w.must(os.MkdirAll(w.dir, 0o700))
	draft := filepath.Join(w.dir, "draft")
	w.must(os.WriteFile(draft, []byte(yaml), 0o600))
	w.must(os.Rename(draft, filepath.Join(w.dir, "relay.yaml")))
}

// eventually polls, for what another process gives no signal of.
func (w *world) eventually(what string, holds func() bool) {
	w.t.Helper()
	for !holds() {
		select {
		case <-w.ctx.Done():
			w.t.Fatalf("gave up waiting until %s", what)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// checkSound looks in a process's output for a failure that a restart would hide.
// With GOFLAGS=-race, the binary too is built to report races.
func checkSound(t *testing.T, output string) {
	t.Helper()
	for _, sign := range []string{"panic: ", "panic serving", "fatal error: ", "DATA RACE"} {
		if strings.Contains(output, sign) {
			t.Errorf("a process reported %q", sign)
		}
	}
}

// contains fails the test unless text holds each of the parts.
func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

func omits(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("%q must not be in:\n%q", part, text)
		}
	}
}

// threads lists up to 200 threads, as the owner sees them.
func (w *world) threads(q requests.Query) []requests.View {
	w.t.Helper()
	owner := w.owner()
	defer owner.Close()
	q.Limit = 200
	page, err := ops.List.Call(w.ctx, owner, q)
	w.must(err)
	return page.Threads
}

func (w *world) awaitDelivered() {
	w.t.Helper()
	w.eventually("all is delivered", func() bool { return len(w.threads(requests.Query{Set: store.Undelivered})) == 0 })
}

// starts counts the daemons that clients have started.
func (w *world) starts() int { return strings.Count(w.log(), "msg=listening") }

func (w *world) wantStarts(want int) {
	w.t.Helper()
	if got := w.starts(); got != want {
		w.t.Fatalf("the daemon started %d times, want %d", got, want)
	}
}
