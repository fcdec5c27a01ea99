package e2e

import (
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"gopkg.in/yaml.v3"
)

// agent is an MCP client with its own `mess-relay mcp`.
type agent struct {
	w       *world
	session *sdk.ClientSession
	stderr  output
}

type args = map[string]any

// agent starts an agent, with more variables if any are given.
func (w *world) agent(env ...string) *agent {
	w.t.Helper()
	return w.agentOf(&sdk.Implementation{Name: "e2e", Version: "1"}, env...)
}

func (w *world) agentOf(client *sdk.Implementation, env ...string) *agent {
	w.t.Helper()
	a := &agent{w: w}
	cmd := w.command(env, "mcp")
	cmd.Stderr = &a.stderr
	var err error
	a.session, err = sdk.NewClient(client, nil).Connect(w.ctx, &sdk.CommandTransport{Command: cmd}, nil)
	if err != nil {
		w.t.Fatalf("connecting: %v\n%s", err, &a.stderr)
	}
	w.t.Cleanup(func() {
		a.leave()
		checkSound(w.t, a.stderr.String())
		if w.t.Failed() {
			w.t.Logf("an agent's stderr:\n%s", &a.stderr)
		}
	})
	return a
}

// leave ends the agent's process.
func (a *agent) leave() { _ = a.session.Close() }

// awaitSaid returns once the agent's process has written text to stderr.
func (a *agent) awaitSaid(text string) {
	a.w.t.Helper()
	a.w.eventually("stderr says "+text, func() bool { return strings.Contains(a.stderr.String(), text) })
}

// result is what a tool returned.
type result struct {
	t       *testing.T
	text    string
	images  []*sdk.ImageContent
	isError bool
}

// begin makes a call in the background, and returns the way to await its result.
func (a *agent) begin(tool string, arguments args) func() result {
	var answer *sdk.CallToolResult
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = a.session.CallTool(a.w.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments})
		done <- err
	}()
	return func() result {
		a.w.t.Helper()
		select {
		case err := <-done:
			a.w.must(err)
		case <-a.w.ctx.Done():
			a.w.t.Fatalf("%s %v did not return", tool, arguments)
		}
		r := result{t: a.w.t, isError: answer.IsError}
		for _, content := range answer.Content {
			switch content := content.(type) {
			case *sdk.TextContent:
				r.text += content.Text
			case *sdk.ImageContent:
				r.images = append(r.images, content)
			}
		}
		return r
	}
}

// call calls a tool that must succeed.
func (a *agent) call(tool string, arguments args) result {
	a.w.t.Helper()
	return a.begin(tool, arguments)().ok()
}

// refused calls a tool that must fail, and returns why it did.
func (a *agent) refused(tool string, arguments args) string {
	a.w.t.Helper()
	r := a.begin(tool, arguments)()
	if !r.isError {
		a.w.t.Fatalf("%s %v succeeded:\n%s", tool, arguments, r.text)
	}
	return r.text
}

// ask makes a request and returns its ref.
func (a *agent) ask(intent string) string {
	a.w.t.Helper()
	return a.call("mess_request", args{"intent": intent}).field("ref")
}

// beginWait waits on a ref for longer than a test lasts.
func (a *agent) beginWait(ref string) func() result {
	return a.begin("mess_wait", args{"ref": ref, "timeout": 3600})
}

func (r result) ok() result {
	r.t.Helper()
	if r.isError {
		r.t.Fatalf("the tool failed:\n%s", r.text)
	}
	return r
}

// has fails the test unless the call succeeded and its text holds each part.
func (r result) has(parts ...string) result {
	r.t.Helper()
	contains(r.t, r.ok().text, parts...)
	return r
}

// field returns a scalar at the top of the result's YAML.
func (r result) field(name string) string {
	r.t.Helper()
	var fields map[string]yaml.Node
	if err := yaml.Unmarshal([]byte(r.ok().text), &fields); err != nil || fields[name].Value == "" {
		r.t.Fatalf("no %s (%v) in:\n%s", name, err, r.text)
	}
	return fields[name].Value
}

func (a *agent) offered() []*sdk.Tool {
	a.w.t.Helper()
	list, err := a.session.ListTools(a.w.ctx, nil)
	a.w.must(err)
	return list.Tools
}
