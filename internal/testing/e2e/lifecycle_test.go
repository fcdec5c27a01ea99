package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"messrelay/internal/daemon/rundir"
	"messrelay/relay/requests"
)

func TestClientsShareOneDaemonThatOutlivesThem(t *testing.T) {
	t.Parallel()
	r := discordRoom(t)
	agents := []*agent{r.agent(), r.agent(), r.bare.agent()}
	ref := agents[0].ask("Feed the cat")
	for _, agent := range agents {
		agent.call("mess_status", args{"ref": ref})
		agent.leave()
	}
	r.click(r.card(ref), "Done")
	r.finalCard(ref)

	if runtime.GOOS != "windows" {
		for path, want := range map[string]os.FileMode{"": 0o700, "daemon.json": 0o600, "daemon.log": 0o600, ".gitignore": 0o600} {
			info, err := os.Stat(filepath.Join(r.dir, "relay", path))
			r.must(err)
			if got := info.Mode().Perm(); got != want {
				t.Errorf("relay/%s has mode %v, want %v", path, got, want)
			}
		}
	}
}

func TestOneOfManyClientsStartsTheDaemon(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, agent := range []*agent{w.agent(), w.agent(), w.agent(), w.agent()} {
		agent.call("mess_status", args{})
	}
	w.wantStarts(1)
}

func TestStopHoldsUntilTheNextCall(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	contains(t, w.run("stop").stdout, "No daemon")
	agent := w.agent()
	ref := agent.ask("Feed the cat")
	first := w.daemon()

	contains(t, w.run("stop").stdout, fmt.Sprint("pid ", first.PID))
	contains(t, w.run("stop").stdout, "No daemon")
	w.wantStarts(1)

	agent.call("mess_status", args{"ref": ref}).has("status: pending")
	if next := w.daemon(); next.RunKey == first.RunKey || next.AgentToken != first.AgentToken {
		t.Error("want a new run with the same tokens")
	}
}

func TestAConnectedClientBringsBackACrashedDaemonWithItsChat(t *testing.T) {
	t.Parallel()
	r := discordRoom(t)
	asker := r.agent()
	ref := asker.ask("Feed the cat")
	card := r.card(ref)
	r.bare.agent().call("mess_status", args{})
	asker.leave()

	r.crash()
	r.eventually("the daemon is back", func() bool { return r.starts() == 2 })
	r.clickAfterRestart(card, "Done")
	r.finalCard(ref)
}

func TestARestartKeepsTheVariablesThatTheFileRefersTo(t *testing.T) {
	t.Parallel()
	r := discordRoom(t)
	_, token := r.variable("_TOKEN")
	r.configure(r.discordConfig("${BOT}", r.chat.Channel()))
	first := r.bare.agent("BOT=" + token)
	first.call("mess_status", args{})
	first.leave()

	r.crash()
	r.card(r.bare.agent().ask("Feed the cat"))
}

func TestANewerBinaryReplacesTheDaemon(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	old := w.agent()
	ref := old.ask("Feed the cat")

	newer := w.with()
	newer.program = filepath.Join(filepath.Dir(w.dir), filepath.Base(w.program))
	copyProgram(w, newer.program)
	w.must(os.Chtimes(newer.program, time.Time{}, time.Now().Add(time.Hour)))
	newer.succeeds("list")
	w.wantStarts(1)
	upgraded := newer.agent()
	upgraded.call("mess_status", args{"ref": ref})
	upgraded.awaitSaid("newer build")

	old.call("mess_status", args{"ref": ref})
	w.agent().call("mess_status", args{"ref": ref})
	w.wantStarts(2)
}

// copyProgram keeps other tests from forking meanwhile: their children would
// hold the copy open for writing, and it could not be run.
func copyProgram(w *world, to string) {
	program, err := os.ReadFile(w.program)
	w.must(err)
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	w.must(os.WriteFile(to, program, 0o700))
}

func TestServeTakesOverAndIsNeverRestarted(t *testing.T) {
	t.Parallel()
	r := discordRoom(t)
	agent := r.agent()
	ref := agent.ask("Feed the cat")
	waited := agent.beginWait(ref)

	serve := r.serve()
	again := r.run("serve")
	contains(t, again.stderr, "already serves", "mess-relay stop")
	other := r.agent("MESS_DISCORD_TOKEN=another-token").refused("mess_status", args{})
	contains(t, other, "MESS_DISCORD_TOKEN", "mess-relay serve")
	if strings.Contains(other, "another-token") || again.code != 1 {
		t.Errorf("got exit code %d and %q, want 1 and no token", again.code, other)
	}
	r.agent("MESS_GITHUB_ONLY=false").call("mess_cancel", args{"ref": ref})
	waited().has("status: cancelled")

	r.succeeds("stop")
	if ended := serve.wait(); ended.code != 0 {
		t.Errorf("serve ended with %+v", ended)
	}
}

func TestAnotherRepositoryIsAnError(t *testing.T) {
	t.Parallel()
	github := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(github.Close)
	w := newWorld(t, "MESS_GITHUB_API_URL="+github.URL, "MESS_GITHUB_TOKEN=ghp_example")
	w.agent("MESS_GITHUB_REPO=ana/home").call("mess_status", args{})
	contains(t, w.agent("MESS_GITHUB_REPO=ana/work").refused("mess_status", args{}), "MESS_GITHUB_REPO", "ana/home", "ana/work", "mess-relay stop")
	w.wantStarts(1)
}

func TestAFailedStartGivesItsReason(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.configure("lisen: 127.0.0.1:0")
	agent := w.agent()
	contains(t, agent.refused("mess_status", args{}), "did not start", "lisen")
	w.configure("")
	ref := agent.ask("Feed the cat")

	taken, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	defer taken.Close()
	unlucky := w.agent("MESS_LISTEN=" + taken.Addr().String())
	for range 2 {
		contains(t, unlucky.refused("mess_status", args{}), taken.Addr().String(), "a free address")
	}
	agent.call("mess_status", args{"ref": ref})
	w.wantStarts(2)
}

func TestNoTokenGoesToWhoeverTakesADeadDaemonsPort(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	first := w.agent()
	ref := first.ask("Feed the cat")
	first.leave()
	dead := w.crash()

	var heard output
	successor := httptest.NewUnstartedServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		request, _ := httputil.DumpRequest(r, true)
		fmt.Fprintf(&heard, "%s", request)
		fmt.Fprint(rw, `{"status":"ok","service":"mess-relay"}`)
	}))
	successor.Listener.Close()
	w.eventually("the port is free", func() bool {
		var err error
		successor.Listener, err = net.Listen("tcp", strings.TrimPrefix(dead.URL, "http://"))
		return err == nil
	})
	successor.Start()
	defer successor.Close()

	w.agent().call("mess_status", args{"ref": ref}).has("status: pending")
	contains(t, heard.String(), "GET /health")
	if strings.Contains(heard.String(), "Authorization") {
		t.Errorf("the other program was sent:\n%s", &heard)
	}
}

func TestADaemonElsewhereIsUsedAndNoneStarted(t *testing.T) {
	t.Parallel()
	server := newWorld(t)
	server.serve()
	record := server.daemon()
	client := newWorld(t, "MESS_URL="+record.URL, "MESS_TOKEN="+record.AgentToken)

	client.agent().ask("Feed the cat")
	contains(t, client.agent("MESS_TOKEN=wrong").refused("mess_status", args{}), "MESS_TOKEN")
	if threads := server.threads(requests.Query{}); len(threads) != 1 {
		t.Errorf("the daemon has %d threads, want 1", len(threads))
	}
	if _, err := os.Stat(rundir.In(client.dir).LockFile()); err == nil {
		t.Error("a daemon was started beside the client")
	}
}

func TestAShutdownFinishesACallInFlight(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	server := w.start("serve", "--log-format", "json", "--log-level", "debug")
	w.eventually("serve listens", func() bool { return strings.Contains(server.stderr.String(), `"msg":"listening"`) })
	record := w.daemon()
	conn, err := net.Dial("tcp", strings.TrimPrefix(record.URL, "http://"))
	w.must(err)
	defer conn.Close()
	const body = `{"intent": "Just in time"}`
	fmt.Fprintf(conn, "POST %s-/requests HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", exchanges, record.AgentToken, len(body))
	answer := bufio.NewReader(conn)
	first, _ := answer.ReadString('\n')
	contains(t, first, "100 Continue")

	stop := w.start("stop")
	w.eventually("it is stopping", func() bool { return strings.Contains(server.stderr.String(), `"msg":"stopping"`) })
	fmt.Fprint(conn, body)
	rest, _ := io.ReadAll(answer)
	contains(t, string(rest), "201 Created")
	stop.wait()
	log := server.wait().stderr
	contains(t, log, `"route":"POST /api/v1/exchanges/{tenant}/requests"`)
	for line := range strings.Lines(log) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
	contains(t, w.run("list").stdout, "Just in time")
}
