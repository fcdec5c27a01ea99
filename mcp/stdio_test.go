package mcp_test

import (
	"bufio"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"messrelay/channels"
	"messrelay/mcp"
)

// pipe is a client that writes its own lines.
type pipe struct {
	t     *testing.T
	out   io.WriteCloser
	lines chan string
}

func openPipe(t *testing.T, o mcp.Options) pipe {
	t.Helper()
	in, out := serve(t, o)
	p := pipe{t, out, make(chan string, 1000)}
	go func() {
		defer close(p.lines)
		for lines := bufio.NewScanner(in); lines.Scan(); {
			p.lines <- lines.Text()
		}
	}()
	return p
}

func (p pipe) write(line string) {
	p.t.Helper()
	if _, err := io.WriteString(p.out, line+"\n"); err != nil {
		p.t.Fatal(err)
	}
}

func (p pipe) expect(parts ...string) {
	p.t.Helper()
	line := receive(p.t, p.lines)
	for _, part := range parts {
		if !strings.Contains(line, part) {
			p.t.Fatalf("want %s in %s", part, line)
		}
	}
}

func (p pipe) ping() {
	p.t.Helper()
	p.write(`{"jsonrpc":"2.0","id":"ping","method":"ping"}`)
	p.expect(`"id":"ping"`, `"result"`)
}

func (p pipe) expectEnd() {
	p.t.Helper()
	p.out.Close()
	if line := receive(p.t, p.lines); line != "" {
		p.t.Errorf("want nothing more, got %s", line)
	}
}

func callLine(id int, tool, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, id, tool, arguments)
}

func TestBadLinesGetErrorsAndTheServerGoesOn(t *testing.T) {
	p := openPipe(t, mcp.Options{Exchange: unreachable{}})
	p.write("\n \r")
	p.write("{not json")
	p.expect("-32700")

	huge := strings.Repeat("x", 16<<20)
	p.write(callLine(7, "mess", `{"id":1,"message":"`+huge+`"}`))
	p.expect(`"id":7,`, "16 MiB")
	p.write(`{"method":"tools/call","params":{"id":1,"name":"` + huge + `"},"jsonrpc":"2.0","id":"last"}`)
	p.expect(`"id":"last"`, "16 MiB")

	p.write(callLine(8, "mess_status", "{}")) // panics in the Exchange
	p.expect(`"id":8,`, "-32603")
	p.ping()
	p.expectEnd()
}

func TestBatch(t *testing.T) {
	p := openPipe(t, mcp.Options{Exchange: unreachable{}})
	p.write(`[{"jsonrpc":"2.0","id":1,"method":"ping"},{"jsonrpc":"2.0","method":"notifications/initialized"},{"jsonrpc":"2.0","id":2,"method":"ping"}]`)
	p.expect(`[{"jsonrpc":"2.0","id":1,"result":{}},{"jsonrpc":"2.0","id":2,"result":{}}]`)
}

func TestBlockedWaitsStarveNothingAndCancelledOnesGetNoReply(t *testing.T) {
	w := newWorld(t)
	p := openPipe(t, w.options())
	const waits = 200
	for id := range waits {
		p.write(callLine(id, "mess_wait", "{}"))
		receive(t, w.waits)
	}
	p.write(callLine(0, "mess_status", "{}"))
	p.expect(`"id":0,`, "still running")
	p.write(callLine(1000, "mess_request", `{"intent":"Is the door shut?"}`))
	p.expect(`"id":1000,`, "Request created")

	const cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`
	for id := range waits {
		p.write(fmt.Sprintf(cancel, id))
		p.write(callLine(2000+id, "mess_wait", "{}") + "\n" + fmt.Sprintf(cancel, 2000+id))
	}
	p.ping()
	p.expectEnd()
}

func TestEndOfInputEndsWaitsButStillGivesTheRef(t *testing.T) {
	w := newWorld(t)
	p := openPipe(t, w.options())
	p.write(callLine(1, "mess_request", `{"intent":"Is the door shut?","wait":50}`))
	p.out.Close()
	p.expect("Request created", "do not ask again")
	p.expectEnd()
}

func TestUnsubscribingEndsUpdates(t *testing.T) {
	const modern = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	w := newWorld(t)
	p := openPipe(t, w.options())
	for w.relay.Idle(t.Context()) { // The server has yet to follow the relay's changes.
		runtime.Gosched()
	}
	ref := w.connect().ask("Is the door shut?")
	p.write(`{"jsonrpc":"2.0","id":1,"method":"resources/subscribe","params":{"uri":"thread://` + ref + `"}}`)
	p.expect(`"id":1,"result"`)
	p.write(`{"jsonrpc":"2.0","id":2,"method":"resources/unsubscribe","params":{"uri":"thread://` + ref + `"}}`)
	p.expect(`"id":2,"result"`)
	p.write(`{"jsonrpc":"2.0","id":3,"method":"subscriptions/listen","params":{` + modern +
		`,"notifications":{"resourceSubscriptions":["thread://` + ref + `/envelope"]}}}`)
	p.expect("subscriptions/acknowledged")
	w.act(ref, channels.ActClaim, "")
	p.expect("resources/updated", "/envelope", `subscriptionId":3`)
	p.ping()
	p.expectEnd()
}
