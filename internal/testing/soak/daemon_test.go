//go:build linux

package soak

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"messrelay/internal/api"
	"messrelay/internal/daemon/rundir"
	"messrelay/internal/secret"
	"messrelay/internal/testing/e2e/program"
)

var logDir = flag.String("logs", "", "a folder in which to keep each daemon's log")

func TestMain(m *testing.M) {
	defer program.Remove()
	m.Run()
}

// host runs one daemon after another in one MESS_DIR.
type host struct {
	t       testing.TB
	dir     string
	env     []string
	program string

	mu      sync.Mutex
	current *daemon
}

func newHost(t testing.TB) *host {
	home := t.TempDir()
	h := &host{t: t, dir: filepath.Join(home, "mess"), program: program.Path(t)}
	h.env = []string{"HOME=" + home, "MESS_DIR=" + h.dir, "MESS_LISTEN=127.0.0.1:0", "GODEBUG=gctrace=1", program.ExitAtOnce}
	must(t, os.MkdirAll(h.dir, 0o700))
	return h
}

func (h *host) configure(yaml string) {
	must(h.t, os.WriteFile(filepath.Join(h.dir, "relay.yaml"), []byte(yaml), 0o600))
}

func (h *host) command(args ...string) *exec.Cmd {
	cmd := exec.Command(h.program, args...)
	cmd.Dir, cmd.Env = h.dir, h.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// daemon is one run of `mess-relay serve`.
type daemon struct {
	cmd *exec.Cmd
	// life ends with the process.
	life      context.Context
	listening chan struct{}
	// record is set once it listens.
	record rundir.Record

	mu    sync.Mutex
	lines []string
}

// launch returns while the daemon is still starting.
func (h *host) launch() *daemon {
	life, ended := context.WithCancel(context.Background())
	d := &daemon{cmd: h.command("serve"), life: life, listening: make(chan struct{})}
	stderr, err := d.cmd.StderrPipe()
	must(h.t, err)
	must(h.t, d.cmd.Start())
	go func() {
		defer ended()
		lines := bufio.NewScanner(stderr)
		lines.Buffer(nil, 64<<20)
		for lines.Scan() {
			d.mu.Lock()
			d.lines = append(d.lines, lines.Text())
			d.mu.Unlock()
			if strings.Contains(lines.Text(), "msg=listening") {
				close(d.listening)
			}
		}
		_ = d.cmd.Wait() // The log says how it ended.
	}()
	h.t.Cleanup(func() {
		d.end(syscall.SIGKILL)
		if *logDir != "" {
			must(h.t, os.MkdirAll(*logDir, 0o700))
			must(h.t, os.WriteFile(filepath.Join(*logDir, fmt.Sprint(d.cmd.Process.Pid, ".log")), []byte(d.log()), 0o600))
		}
		found := findings{}
		if found.checkSealed("a daemon's log", d.log()); !none(found) {
			h.t.Error(found)
		}
		if log := d.log(); unsound.MatchString(log) {
			h.t.Errorf("a daemon broke:\n%.6000s", log[unsound.FindStringIndex(log)[0]:])
		} else if h.t.Failed() && d == h.latest() {
			h.t.Logf("the last daemon's log:\n%.6000s", strings.Join(logLine.FindAllString(log, -1), "\n"))
		}
	})
	return d
}

var (
	unsound = regexp.MustCompile(`panic: |panic serving|fatal error: |DATA RACE`)
	logLine = regexp.MustCompile(`level=.*`)
)

// tryStart reports whether the daemon got as far as listening.
func (h *host) tryStart() (*daemon, bool) {
	d := h.launch()
	select {
	case <-d.listening:
	case <-d.life.Done():
		return d, false
	}
	var err error
	d.record, err = rundir.In(h.dir).Read()
	must(h.t, err)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.current = d
	return d, true
}

func (h *host) start() *daemon {
	d, ok := h.tryStart()
	if !ok {
		h.t.Fatalf("the daemon did not start:\n%s", d.log())
	}
	return d
}

// latest returns the last daemon that listened, which may be dead.
func (h *host) latest() *daemon {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.current
}

func (d *daemon) end(signal syscall.Signal) {
	_ = d.cmd.Process.Signal(signal) // It may have ended.
	<-d.life.Done()
}

func (d *daemon) log() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return strings.Join(d.lines, "\n")
}

// client calls as an agent or, given a name, as that person.
func (d *daemon) client(opts api.ClientOptions) *api.Client {
	token := d.record.AgentToken
	if opts.Name != "" {
		token = d.record.OwnerToken
	}
	// Another test's daemon may take the port of a dead one, and cannot prove the key.
	opts.URL, opts.Token, opts.RunKey = d.record.URL, secret.New(token), secret.New(d.record.RunKey)
	client, err := api.NewClient(opts)
	if err != nil {
		panic(err)
	}
	return client
}

var (
	collection  = regexp.MustCompile(`\d+->\d+->(\d+) MB`)
	ownFunction = regexp.MustCompile(`(?m)^messrelay\S+\w\(|created by \S+`)
)

// footprint is what some daemons hold on to.
type footprint struct {
	daemons, goroutines, heapMB, collections int
	// peakMB is the most that any of them has had resident.
	peakMB int
	// places counts the goroutines by where they wait.
	places map[string]int
}

func (f footprint) String() string {
	return fmt.Sprintf("%d goroutines, %d MB of live heap", f.goroutines, f.heapMB)
}

// autopsy ends the hosts' daemons with SIGQUIT, on which Go prints every goroutine.
func autopsy(hosts []*host) footprint {
	f := footprint{daemons: len(hosts), places: map[string]int{}}
	for _, h := range hosts {
		f.peakMB = max(f.peakMB, peakMB(h.t, h.latest().cmd.Process))
	}
	for _, h := range hosts {
		h.latest().end(syscall.SIGQUIT)
		f.add(h.latest().log())
	}
	return f
}

func (f *footprint) add(output string) {
	log, stacks, _ := strings.Cut(output, "SIGQUIT")
	for _, stack := range strings.Split(stacks, "\ngoroutine ")[1:] {
		if !isPooled(stack) && !strings.Contains(stack, "created by runtime.") {
			f.goroutines++
			f.places[ownFunction.FindString(stack)]++
		}
	}
	var heaps []int
	for _, match := range collection.FindAllStringSubmatch(log, -1) {
		mb, _ := strconv.Atoi(match[1])
		heaps = append(heaps, mb)
	}
	if f.collections += len(heaps); len(heaps) > 0 {
		f.heapMB += slices.Min(heaps[max(0, len(heaps)-3):])
	}
}

// isPooled picks out the goroutines of idle HTTP connections. One whose answer
// was never closed waits elsewhere, and counts.
func isPooled(stack string) bool {
	return strings.Contains(stack, "persistConn).writeLoop") || strings.Contains(stack, "net/http.") && strings.Contains(stack, "bufio.(*Reader).Peek") && !strings.Contains(stack, "websocket")
}

var highWater = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMB is the most memory that a running process has had resident.
func peakMB(t testing.TB, process *os.Process) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid))
	must(t, err)
	match := highWater.FindSubmatch(status)
	if match == nil {
		t.Fatal("the process has ended")
	}
	kb, _ := strconv.Atoi(string(match[1]))
	return kb >> 10
}

// processorTime is what a running process has used, which other work on the machine does not stretch.
func processorTime(t testing.TB, process *os.Process) time.Duration {
	const user, system, tick = 11, 12, 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", process.Pid))
	must(t, err)
	_, rest, _ := strings.Cut(string(stat), ") ")
	fields := strings.Fields(rest)
	inUser, _ := strconv.Atoi(fields[user])
	inSystem, _ := strconv.Atoi(fields[system])
	return time.Duration(inUser+inSystem) * tick
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
