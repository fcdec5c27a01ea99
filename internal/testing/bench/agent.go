package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// agent is an MCP client over stdio. It is written by hand so that it adds
// next to nothing to what it times.
type agent struct {
	cmd   *exec.Cmd
	stdin io.WriteCloser
	ended chan struct{}

	mu     sync.Mutex
	lastID int
	calls  map[int]chan<- answer
}

type arguments = map[string]any

// answer is a result, with the moment at which its line was read.
type answer struct {
	at   time.Time
	text string
	err  error
}

// startAgent runs a server, and returns once that is initialized.
func startAgent(s *scope, cmd *exec.Cmd) *agent {
	a := &agent{cmd: cmd, stdin: must(cmd.StdinPipe()), ended: make(chan struct{}), calls: map[int]chan<- answer{}}
	stdout := must(cmd.StdoutPipe())
	check(cmd.Start())
	go a.read(stdout)
	s.Cleanup(a.leave)
	check(receive(s, "an MCP server to start", a.send("initialize", arguments{
		"protocolVersion": "2025-06-18", "capabilities": arguments{}, "clientInfo": arguments{"name": "bench", "version": "1"},
	})).err)
	must(io.WriteString(a.stdin, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n"))
	return a
}

func (a *agent) leave() {
	_ = a.stdin.Close()
	select {
	case <-a.ended:
	case <-time.After(2 * time.Second):
		_ = a.cmd.Process.Kill()
	}
	_ = a.cmd.Wait() // How it ends is not measured.
}

func (a *agent) read(stdout io.Reader) {
	defer close(a.ended)
	for lines := bufio.NewReaderSize(stdout, 64<<10); ; {
		line, err := lines.ReadBytes('\n')
		at := time.Now()
		if err != nil {
			break
		}
		id, got := decode(line)
		got.at = at
		a.mu.Lock()
		if call, ok := a.calls[id]; ok {
			call <- got
			delete(a.calls, id)
		}
		a.mu.Unlock()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, call := range a.calls {
		call <- answer{err: errors.New("the MCP server has ended")}
	}
}

// decode gives the ID zero to a line that answers nothing.
func decode(line []byte) (id int, got answer) {
	var message struct {
		ID     int
		Error  *struct{ Message string }
		Result struct {
			Content []struct{ Text string }
			IsError bool
		}
	}
	if json.Unmarshal(line, &message) != nil {
		return 0, got
	}
	for _, content := range message.Result.Content {
		got.text += content.Text
	}
	if message.Error != nil || message.Result.IsError {
		got.err = fmt.Errorf("a call failed: %s", line)
	}
	return message.ID, got
}

func (a *agent) send(method string, params arguments) <-chan answer {
	call := make(chan answer, 2) // A failed write may be followed by the end.
	a.mu.Lock()
	a.lastID++
	id := a.lastID
	a.calls[id] = call
	a.mu.Unlock()
	if err := json.NewEncoder(a.stdin).Encode(arguments{"jsonrpc": "2.0", "id": id, "method": method, "params": params}); err != nil {
		call <- answer{err: err}
	}
	return call
}

func (a *agent) begin(tool string, args arguments) <-chan answer {
	return a.send("tools/call", arguments{"name": tool, "arguments": args})
}

// await returns a result that must hold some text.
func await(s *scope, call <-chan answer, wanted string) answer {
	got := receive(s, "a tool's result", call)
	if check(got.err); !strings.Contains(got.text, wanted) {
		s.Fatalf("%q is missing from the result:\n%s", wanted, got.text)
	}
	return got
}

var asked atomic.Int64

// newRequest is unlike any other, so that none is taken for a repeat.
func newRequest() arguments {
	return arguments{
		"intent":  fmt.Sprintf("Is the door of garage %d closed?", asked.Add(1)),
		"context": []string{"The car left at eight", "Rain is due at noon"},
	}
}

var refPattern = regexp.MustCompile(`\d{4}-\d\d-\d\d-\d+`)

// ask makes a request, and returns its ref and when that came.
func (a *agent) ask(s *scope) (ref string, at time.Time) {
	got := await(s, a.begin("mess_request", newRequest()), "ref")
	return refPattern.FindString(got.text), got.at
}
