package mcp_test

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/mcp"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store/bolt"
)

const agentName = "claude"

// world is a real relay on a real store, with a person who answers.
type world struct {
	t      *testing.T
	relay  *relay.Relay
	person ops.Conn
	// clock is the MCP server's.
	clock   *clockwork.FakeClock
	saveDir string
	// waits gets each wait as it begins.
	waits chan requests.Wait
}

func newWorld(t *testing.T) *world {
	t.Helper()
	db, err := bolt.Open(bolt.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	w := &world{
		t: t, relay: relay.New(relay.Options{Store: db}), clock: clockwork.NewFakeClock(),
		saveDir: filepath.Join(t.TempDir(), "saved"), waits: make(chan requests.Wait, 1000),
	}
	t.Cleanup(func() {
		w.relay.Close()
		db.Close()
	})
	tenant := config.Tenant{Zone: time.UTC, Limits: config.Limits{Attachment: 50 << 20, Storage: 1 << 30, OpenThreads: 1000}}
	if err := w.relay.Configure(relay.Setup{Tenants: map[string]config.Tenant{config.DefaultTenant: tenant}}); err != nil {
		t.Fatal(err)
	}
	w.person = w.as(mess.Actor{ID: "ana", Name: "Ana"}, mess.ExecutorRole, "")
	return w
}

func (w *world) as(actor mess.Actor, role mess.Role, connection string) ops.Conn {
	return w.relay.As(auth.Principal{Tenant: config.DefaultTenant, Actor: actor, Role: role, Connection: connection, Door: "api"})
}

type watched struct {
	ops.Conn
	waits chan<- requests.Wait
}

func (e watched) Do(ctx context.Context, op *ops.Operation, in any) (any, error) {
	if w, ok := in.(*requests.Wait); ok && w.Timeout > 0 { // A push looks with a wait of no time.
		e.waits <- *w
	}
	return e.Conn.Do(ctx, op, in)
}

func (w *world) options() mcp.Options {
	exchange := watched{w.as(mess.Actor{ID: agentName}, mess.AgentRole, "window"), w.waits}
	return mcp.Options{Exchange: exchange, Version: "test", Agent: agentName, SaveDir: w.saveDir, Clock: w.clock}
}

func (w *world) connect() *agent { return dial(w.t, w.options(), "") }

// blockedWait returns once a new mess_wait has reached the relay.
func (w *world) blockedWait(a *agent, arguments args) func() reply {
	w.t.Helper()
	for len(w.waits) > 0 {
		<-w.waits
	}
	finish := a.start(&sdk.CallToolParams{Name: "mess_wait", Arguments: arguments})
	receive(w.t, w.waits)
	return finish
}

func (w *world) must(_ any, err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) act(ref string, action channels.Action, text string) {
	w.t.Helper()
	w.must(ops.Act.Call(w.t.Context(), w.person, requests.Action{Ref: ref, Action: action, Text: text}))
}

// say sends one item, written as a line of YAML.
func (w *world) say(ref, item string) {
	w.t.Helper()
	w.must(ops.Send.Call(w.t.Context(), w.person, requests.Sending{Text: fmt.Sprintf("- re: %s\n- %s", ref, item)}))
}

func (w *world) attach(ref, name string, data []byte) {
	w.t.Helper()
	file, err := ops.Upload.Call(w.t.Context(), w.person, requests.Upload{Name: name, Content: bytes.NewReader(data)})
	w.must(file, err)
	w.must(ops.Act.Call(w.t.Context(), w.person, requests.Action{Ref: ref, Action: channels.ActReply, Files: []mess.Attachment{file}}))
}

func (w *world) thread(ref string) mess.Thread {
	w.t.Helper()
	view, err := ops.Get.Call(w.t.Context(), w.person, requests.Lookup{Ref: ref})
	w.must(view, err)
	return view.Thread
}
