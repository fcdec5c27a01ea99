package daemon

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/internal/api"
	"messrelay/internal/daemon/rundir"
	"messrelay/internal/secret"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// onDemand is a daemon in this process, on a clock that the test moves.
type onDemand struct {
	t      *testing.T
	dir    rundir.Dir
	clock  *clockwork.FakeClock
	client *api.Client
	exited chan struct{}
}

func startOnDemand(t *testing.T) *onDemand {
	env := map[string]string{"MESS_DIR": t.TempDir(), "MESS_LISTEN": "127.0.0.1:0"}
	d := &onDemand{t: t, dir: rundir.In(env["MESS_DIR"]), clock: clockwork.NewFakeClock(), exited: make(chan struct{})}
	ready := make(chan struct{})
	go func() {
		defer close(d.exited)
		err := Run(t.Context(), Options{
			Env: func(name string) string { return env[name] }, OnDemand: true,
			Clock: d.clock, Log: slog.New(slog.DiscardHandler), Ready: func() { close(ready) },
		})
		if err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(func() { <-d.exited })
	select {
	case <-ready:
	case <-d.exited:
		t.FailNow()
	}
	record, err := d.dir.Read()
	d.must(err)
	d.client, err = api.NewClient(api.ClientOptions{URL: record.URL, Token: secret.New(record.AgentToken)})
	d.must(err)
	return d
}

func (d *onDemand) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *onDemand) send(text string) {
	d.t.Helper()
	_, err := ops.Send.Call(d.t.Context(), d.client, requests.Sending{Text: text})
	d.must(err)
}

// exitsWithin moves the clock on a minute at a time.
func (d *onDemand) exitsWithin(limit time.Duration) bool {
	for range limit / time.Minute {
		d.clock.Advance(time.Minute)
		select {
		case <-d.exited:
			return true
		case <-time.After(2 * time.Millisecond):
		}
	}
	return false
}

// ages is more than a daemon needs to notice anything, however busy the machine.
const ages = 14 * 24 * time.Hour

func TestAnIdleDaemonExits(t *testing.T) {
	d := startOnDemand(t)
	if d.exitsWithin(idleLimit - time.Minute) {
		t.Fatal("it exited early")
	}
	d.send("- request: {intent: Feed the cat}")
	if d.exitsWithin(3 * idleLimit) {
		t.Fatal("it exited with a thread open")
	}

	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	following := make(chan requests.Change, 100)
	go ops.Follow.Call(ctx, d.client, requests.Following{Changed: func(change requests.Change) { following <- change }}) //nolint:errcheck // It ends with ctx.
	for d.send("- cancel: {re: last}"); len(following) == 0; d.send("- cancel: {re: last}") {
		d.send("- request: {intent: Is anyone following?}")
	}
	if d.exitsWithin(3 * idleLimit) {
		t.Fatal("it exited with a client connected")
	}

	leave()
	if !d.exitsWithin(ages) {
		t.Fatal("it did not exit")
	}
	if record, _ := d.dir.Read(); !record.Stopped {
		t.Error("its exit looks like a crash")
	}
}

func TestADaemonWhoseFolderIsRemovedExits(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not remove open files")
	}
	d := startOnDemand(t)
	d.send("- request: {intent: Feed the cat}")
	d.must(os.RemoveAll(string(d.dir)))
	if !d.exitsWithin(ages) {
		t.Fatal("it did not exit")
	}
}

func TestADeletedRecordComesBack(t *testing.T) {
	d := startOnDemand(t)
	d.send("- request: {intent: Feed the cat}")
	before, err := d.dir.Read()
	d.must(err)
	d.must(os.Remove(filepath.Join(string(d.dir), "daemon.json")))
	for range ages / time.Minute {
		if d.exitsWithin(time.Minute) {
			t.Fatal("it exited with a thread open")
		}
		if now, _ := d.dir.Read(); now.RunKey == before.RunKey {
			return
		}
	}
	t.Fatal("no client can find the daemon")
}

func TestOnlyAStalledClientIsDropped(t *testing.T) {
	const limit = 250 * time.Millisecond
	server := httptest.NewServer(paced(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.ReadAll(r.Body); err != nil {
			fmt.Fprint(w, "stalled")
			return
		}
		select {
		case <-r.Context().Done():
		case <-time.After(2 * limit):
			fmt.Fprint(w, "waited")
		}
	}), limit))
	defer server.Close()

	for body, want := range map[string]string{"{}": "waited", "{": "stalled"} {
		conn, err := net.Dial("tcp", server.Listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(conn, "POST / HTTP/1.1\r\nHost: test\r\nConnection: close\r\nContent-Length: 2\r\n\r\n"+body)
		if answer, _ := io.ReadAll(conn); !strings.HasSuffix(string(answer), want) {
			t.Errorf("the body %q got %q, want %s", body, answer, want)
		}
		conn.Close()
	}
}
