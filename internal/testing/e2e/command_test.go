package e2e

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"messrelay/internal/terminal"
)

func (w *world) command(env []string, args ...string) *exec.Cmd {
	cmd := exec.Command(w.program, args...)
	cmd.Dir, cmd.Env = filepath.Dir(w.dir), slices.Concat(w.env, env)
	return cmd
}

// process is a command that was started.
type process struct {
	w              *world
	cmd            *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
}

// start runs a command in the background.
func (w *world) start(args ...string) *process {
	w.t.Helper()
	return w.launch(w.command(nil, args...))
}

func (w *world) launch(cmd *exec.Cmd) *process {
	w.t.Helper()
	p := &process{w: w, cmd: cmd, exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	w.must(p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // The exit code tells.
		close(p.exited)
	}()
	w.t.Cleanup(func() {
		_ = p.cmd.Process.Kill()
		<-p.exited
	})
	return p
}

func (p *process) ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// ran is a command that has ended.
type ran struct {
	stdout, stderr string
	code           int
}

func (p *process) wait() ran {
	p.w.t.Helper()
	select {
	case <-p.exited:
	case <-p.w.ctx.Done():
		p.w.t.Fatalf("%v did not end:\n%s", p.cmd.Args, &p.stderr)
	}
	return ran{p.stdout.String(), p.stderr.String(), p.cmd.ProcessState.ExitCode()}
}

// run runs a command to its end.
func (w *world) run(args ...string) ran {
	w.t.Helper()
	return w.start(args...).wait()
}

// is fails the test unless the command ended with a code.
func (r ran) is(t *testing.T, code int) ran {
	t.Helper()
	if r.code != code {
		t.Fatalf("the exit code is %d, not %d\nstdout: %s\nstderr: %s", r.code, code, r.stdout, r.stderr)
	}
	return r
}

func (r ran) printed(t *testing.T, stdout string) {
	t.Helper()
	if r.stdout != stdout {
		t.Fatalf("stdout is %q, not %q", r.stdout, stdout)
	}
}

// exits runs a command that must end with a code.
func (w *world) exits(code int, args ...string) ran {
	w.t.Helper()
	return w.run(args...).is(w.t, code)
}

// succeeds runs a command that must end with 0, and returns its stdout.
func (w *world) succeeds(args ...string) string {
	w.t.Helper()
	return w.exits(0, args...).stdout
}

// failsWith runs a command that must fail and say something.
func (w *world) failsWith(text string, args ...string) {
	w.t.Helper()
	r := w.run(args...)
	if contains(w.t, r.stderr, text); r.code == 0 {
		w.t.Fatalf("%v succeeded", args)
	}
}

// piping runs a command with text on its stdin.
func (w *world) piping(stdin string, args ...string) ran {
	w.t.Helper()
	var stdout, stderr strings.Builder
	cmd := w.command(nil, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	w.must(cmd.Start())
	_ = cmd.Wait() // The exit code tells.
	return ran{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// jsonOf decodes a stdout that must hold one value and nothing else.
func jsonOf[T any](t *testing.T, r ran) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &value); err != nil {
		t.Fatalf("stdout is not one JSON value: %v\n%s", err, r.stdout)
	}
	return value
}

func (w *world) request(ref string) terminal.Request {
	w.t.Helper()
	return jsonOf[terminal.Request](w.t, w.exits(0, "show", ref, "--json"))
}

// post asks without waiting, and returns the ref.
func (w *world) post(args ...string) string {
	w.t.Helper()
	return strings.TrimSpace(w.exits(0, append([]string{"ask", "--no-wait"}, args...)...).stdout)
}

// says waits for text on stderr.
func (p *process) says(text string) {
	p.w.t.Helper()
	p.saysAfter(0, text)
}

func (p *process) saysAfter(offset int, text string) (end int) {
	p.w.t.Helper()
	for {
		over := p.w.ctx.Err() != nil
		select {
		case <-p.exited:
			over = true
		case <-time.After(10 * time.Millisecond):
		}
		said := p.stderr.String()
		if i := strings.Index(said[offset:], text); i >= 0 {
			return offset + i + len(text)
		}
		if over {
			p.w.t.Fatalf("%q never came:\n%s", text, said)
		}
	}
}

// output can be read while a process writes to it.
type output struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}
