package mcp_test

import (
	"context"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"
	"gopkg.in/yaml.v3"

	"messrelay/mcp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const waitLimit = time.Minute

type args = map[string]any

// serve runs a server on pipes, and returns the client's ends.
func serve(t *testing.T, o mcp.Options) (io.ReadCloser, io.WriteCloser) {
	t.Helper()
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	served := make(chan error, 1)
	go func() {
		served <- mcp.Serve(context.Background(), serverIn, serverOut, o)
		serverOut.Close()
	}()
	t.Cleanup(func() {
		clientOut.Close()
		go func() { _, _ = io.Copy(io.Discard, clientIn) }()
		if err := receive(t, served); err != nil {
			t.Errorf("Serve: %v", err)
		}
	})
	return clientIn, clientOut
}

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case v := <-from:
		return v
	case <-time.After(waitLimit):
		t.Fatal("nothing arrived")
		panic("unreachable")
	}
}

// agent is the official client, connected to a server.
type agent struct {
	*sdk.ClientSession
	t        *testing.T
	updates  chan string
	progress chan float64
}

func dial(t *testing.T, o mcp.Options, version string) *agent {
	t.Helper()
	a := &agent{t: t, updates: make(chan string, 100), progress: make(chan float64, 100)}
	client := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ClientOptions{
		ResourceUpdatedHandler: func(_ context.Context, r *sdk.ResourceUpdatedNotificationRequest) { a.updates <- r.Params.URI },
		ProgressNotificationHandler: func(_ context.Context, r *sdk.ProgressNotificationClientRequest) {
			a.progress <- r.Params.Progress
		},
	})
	in, out := serve(t, o)
	var err error
	a.ClientSession, err = client.Connect(t.Context(), &sdk.IOTransport{Reader: io.NopCloser(in), Writer: out}, &sdk.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { a.Close() })
	return a
}

// shown has every key of a result that the tests read.
type shown struct {
	Ref, Status, Message, Intent, Requestor, Executor, Priority, Created string
	Error, Code, Next, Note, Cut, Cursor, More, Withheld, ID, Effect     string
	URI, Text, Path, Description, Type                                   string
	MIMEType                                                             string `yaml:"mimeType"`
	HasUpdates                                                           bool   `yaml:"hasUpdates"`
	TimedOut                                                             bool   `yaml:"timedOut"`
	Waited                                                               int
	Answer                                                               []said
	Question, Latest                                                     said
	Attachments                                                          []struct{ Name, Resource string }
	Messages                                                             []message
	History                                                              []struct{ Action string }
	Threads, Results, Capabilities                                       []shown
	OtherRefs                                                            []string `yaml:"otherRefs"`
	Envelope, Current                                                    *shown
	// Updated is a time in a thread, and a list in the result of a wait.
	Updated yaml.Node
}

type said struct {
	From, Name, Text string
	Files            []string
}

type message struct {
	From, Received, Re, Ref, Part, YAML string
	MESS                                []map[string]any `yaml:"MESS"`
}

type reply struct {
	*sdk.CallToolResult
	shown
	t    *testing.T
	text string
	// rows is a result that is a list, or the threads that a wait returned.
	rows []shown
}

// start makes a call, and returns a function that waits for its result.
func (a *agent) start(params *sdk.CallToolParams) func() reply {
	var result *sdk.CallToolResult
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = a.CallTool(a.t.Context(), params)
		done <- err
	}()
	return func() reply {
		a.t.Helper()
		if err := receive(a.t, done); err != nil {
			a.t.Fatalf("%s: %v", params.Name, err)
		}
		return parse(a.t, result)
	}
}

// parse also holds every result to the rules that all must keep.
func parse(t *testing.T, result *sdk.CallToolResult) reply {
	t.Helper()
	r := reply{CallToolResult: result, t: t, text: result.Content[0].(*sdk.TextContent).Text}
	if len(r.text) > 16<<10 || result.StructuredContent != nil {
		t.Errorf("the result has %d bytes, and structured content %v", len(r.text), result.StructuredContent)
	}
	var document yaml.Node
	err := yaml.Unmarshal([]byte(r.text), &document)
	switch {
	case err != nil:
	case document.Content[0].Kind == yaml.SequenceNode:
		err = document.Decode(&r.rows)
	default:
		if err = document.Decode(&r.shown); err == nil && r.Updated.Kind == yaml.SequenceNode {
			err = r.Updated.Decode(&r.rows)
		}
	}
	if err != nil {
		t.Fatalf("%v in\n%s", err, r.text)
	}
	if len(r.rows) > 50 || len(r.Messages) > 50 {
		t.Errorf("the result has %d rows and %d messages", len(r.rows), len(r.Messages))
	}
	if match := listCursor.FindStringSubmatch(r.text); match != nil {
		r.Cursor = match[1]
	}
	return r
}

var (
	listCursor = regexp.MustCompile(`(?m)^# There is more.* cursor: "(.*)"$`)
	fenceLine  = regexp.MustCompile(`^ *# <(/?)untrusted-data (?:source="[^" ]+" )?id="(\w+)">$`)
)

func (a *agent) try(tool string, arguments any) reply {
	a.t.Helper()
	return a.start(&sdk.CallToolParams{Name: tool, Arguments: arguments})()
}

func (a *agent) call(tool string, arguments any) reply {
	a.t.Helper()
	r := a.try(tool, arguments)
	if r.IsError {
		a.t.Fatalf("%s: %s", tool, r.text)
	}
	return r
}

func (a *agent) ask(intent string) string {
	a.t.Helper()
	return a.call("mess_request", args{"intent": intent}).Ref
}

// pages repeats a call until it gives no cursor.
func (a *agent) pages(tool string, arguments args) []reply {
	a.t.Helper()
	all := []reply{a.call(tool, arguments)}
	for all[len(all)-1].Cursor != "" {
		arguments["cursor"] = all[len(all)-1].Cursor
		all = append(all, a.call(tool, arguments))
	}
	return all
}

// expect fails with the whole result unless ok.
func (r reply) expect(ok bool, what string) {
	r.t.Helper()
	if !ok {
		r.t.Fatalf("want %s, got\n%s", what, r.text)
	}
}

// unfenced returns the lines outside fences, and the fences' id.
func (r reply) unfenced() (text, id string) {
	r.t.Helper()
	depth := 0
	for line := range strings.Lines(r.text) {
		switch match := fenceLine.FindStringSubmatch(strings.TrimSuffix(line, "\n")); {
		case match == nil && depth == 0:
			text += line
		case match == nil:
		case match[1] == "":
			depth, id = depth+1, match[2]
		default:
			r.expect(match[2] == id, "a fence to end with its own id")
			depth--
		}
	}
	r.expect(depth == 0, "every fence closed")
	return text, id
}
