package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"messrelay/relay/auth"
)

// httpClient speaks MCP by hand: in a session if it has an id, and else in 2026-07-28.
type httpClient struct {
	h                  *hub
	token, version, id string
	// application is the name in a stateless client's clientInfo, and headers are its own.
	application string
	headers     []string
}

func (h *hub) session(token, version string) httpClient {
	h.t.Helper()
	c := httpClient{h: h, token: token, version: version}
	hello := fmt.Sprintf(`{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": %q, "capabilities": {}, "clientInfo": {"name": "e2e", "version": "1"}}}`, version)
	c.id = c.send("POST", hello).is(200).header.Get("Mcp-Session-Id")
	return c
}

func (h *hub) stateless(token, application string, headers ...string) httpClient {
	return httpClient{h: h, token: token, version: "2026-07-28", application: application, headers: headers}
}

func (c httpClient) send(method, body string, headers ...string) response {
	c.h.t.Helper()
	headers = append(headers, "Content-Type", "application/json", "Mcp-Protocol-Version", c.version, "Mcp-Session-Id", c.id)
	return c.h.http(c.token, method, "/mcp?toolsets="+everyToolset, body, append(headers, c.headers...)...)
}

func (c httpClient) call(tool string, arguments args) result {
	c.h.t.Helper()
	params := args{"name": tool, "arguments": arguments}
	if c.application != "" {
		params["_meta"] = args{
			"io.modelcontextprotocol/protocolVersion": c.version, "io.modelcontextprotocol/clientCapabilities": args{},
			"io.modelcontextprotocol/clientInfo": args{"name": c.application, "version": "1"},
		}
	}
	body, err := json.Marshal(args{"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": params})
	c.h.must(err)
	var reply struct {
		Result struct {
			Content []struct{ Text string }
			IsError bool
		}
	}
	c.h.must(json.Unmarshal([]byte(c.send("POST", string(body), "Mcp-Method", "tools/call", "Mcp-Name", tool).is(200, "content").body), &reply))
	return result{t: c.h.t, text: reply.Result.Content[0].Text, isError: reply.Result.IsError}
}

const mcpPing = `{"jsonrpc": "2.0", "id": "p", "method": "ping"}`

func TestAnMCPSessionLastsUntilItIsEnded(t *testing.T) {
	h := newHub(t, twoTenants)
	token := h.token("home", auth.TokenSpec{Name: "house"})
	c := h.session(token, "2025-11-25")
	c.call("register", args{"name": "builder"}).ok()
	h.succeeds("stop")
	h.server.wait()
	c.h = h.hub(twoTenants)
	c.call("set_status", args{"text": "Back"}).has("name: builder")

	missing, unknown, odd, borrowed := c, c, c, c
	missing.id, unknown.id, odd.id = "", strings.Repeat("A", len(c.id)), c.id[:5]
	borrowed.token = c.h.token("home", auth.TokenSpec{Name: "house"})
	for _, method := range []string{"POST", "GET", "DELETE"} {
		missing.send(method, mcpPing).is(400, "Mcp-Session-Id")
		for _, other := range []httpClient{unknown, odd, borrowed} {
			other.send(method, mcpPing).is(404, "initialize")
		}
	}

	stream := c.h.open(token, "GET", "/mcp", "", "Accept", "text/event-stream", "Mcp-Session-Id", c.id)
	defer stream.Body.Close()
	c.send("DELETE", "").is(200)
	_, err := io.ReadAll(stream.Body)
	h.must(err)
	for _, method := range []string{"POST", "GET", "DELETE"} {
		c.send(method, mcpPing).is(404)
	}
}

func TestEveryReplicaKnowsAnMCPSession(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2, twoTenants)
	first, second := &hub{world: f.world, url: f.daemon().URL}, &hub{world: f.replicas[1].world, url: f.replicas[1].daemon().URL}
	here := first.session(first.token("home", auth.TokenSpec{Name: "house"}), "2025-11-25")
	there := here
	there.h = second
	here.call("register", args{"name": "builder"}).ok()
	ref := here.call("mess_request", args{"intent": "Is the door shut?"}).field("ref")
	there.call("set_status", args{"text": "Moved"}).has("name: builder")
	there.call("mess_status", args{"ref": "last"}).has(ref)
	there.send("DELETE", "").is(200)
	here.send("POST", mcpPing).is(404)
}

func TestBatchesOverHTTP(t *testing.T) {
	h := newHub(t, twoTenants)
	token := h.token("home", auth.TokenSpec{Name: "house"})
	c := h.session(token, "2025-03-26")
	const initialized = `{"jsonrpc": "2.0", "method": "notifications/initialized"}`
	c.send("POST", "["+initialized+"]").is(202)
	c.version = "" // That protocol has no such header.
	var replies []struct{ ID, Result, Error json.RawMessage }
	h.must(json.Unmarshal([]byte(c.send("POST", "\n["+mcpPing+","+initialized+`,
		{"jsonrpc": "2.0", "id": 5, "method": "tools/call", "params": {"name": "mess_request", "arguments": {"intent": "Batched"}}},
		{"jsonrpc": "2.0", "id": 6, "method": "initialize"}, 7]`).is(200).body), &replies))
	if len(replies) != 4 || string(replies[0].ID) != `"p"` || string(replies[1].ID) != "5" || replies[3].Error == nil {
		t.Fatalf("got %s", replies)
	}
	contains(t, string(replies[1].Result), "Request created")
	contains(t, string(replies[2].Error), "by itself")
	c.send("POST", "[]").is(400)
	h.session(token, "2025-06-18").send("POST", "["+mcpPing+"]").is(400, "no batches")
}

func TestClientsThatShareATokenShareNothingElse(t *testing.T) {
	h := newHub(t, twoTenants)
	writer := h.session(h.token("home", auth.TokenSpec{Name: "writer"}), "2025-11-25")
	for name, connect := range map[string]func(token, own string) httpClient{
		"sessions":     func(token, _ string) httpClient { return h.session(token, "2025-11-25") },
		"headers":      func(token, own string) httpClient { return h.stateless(token, "e2e", "Mess-Connection", own) },
		"applications": func(token, own string) httpClient { return h.stateless(token, own) },
	} {
		token := h.token("home", auth.TokenSpec{Name: name})
		one, two := connect(token, "one"), connect(token, "two")
		registered, as := one.call("register", args{"name": name + "-one"}).ok(), args{}
		if name == "applications" {
			as["connection"] = registered.field("connection")
			omits(t, one.call("set_status", args{"text": "Shared"}).text, name+"-one")
			contains(t, two.call("read_inbox", args{"connection": "guess"}).text, "not_found", "register")
		}
		writer.call("send_message", args{"to": name + "-one", "body": private}).ok()
		omits(t, two.call("read_inbox", nil).ok().text+two.call("search", args{"text": private}).ok().text, private)
		omits(t, h.rest(token, "POST", "/mail/query", "{}").is(200).body, private)
		one.call("read_inbox", as).has(private)

		ref := one.call("mess_request", args{"intent": "Is the door shut?"}).field("ref")
		contains(t, two.call("mess_cancel", args{"ref": "last"}).text, "not_found")
		if other := two.call("mess_request", args{"intent": "Is the door shut?"}).field("ref"); other == ref {
			t.Errorf("%s: another client's request counted as a repeat", name)
		}
		h.succeeds("claim", "--tenant", "home", ref)
		two.call("mess_status", nil).has(ref)
		one.call("mess_wait", args{"ref": "last", "timeout": 0}).has(ref, "timedOut: false")
	}
}

func TestRESTClientsThatShareATokenKeepTheirMail(t *testing.T) {
	h := newHub(t, twoTenants)
	token, writer := h.token("home", auth.TokenSpec{Name: "house"}), h.token("home", auth.TokenSpec{Name: "writer"})
	h.rest(token, "POST", "/mail/register", `{"name": "builder"}`).is(400, "Mess-Connection")
	h.rest(token, "POST", "/mail/register", `{"name": "house", "bio": "Shared"}`).is(200)
	h.rest(writer, "POST", "/mail/register", "").is(200)
	one := []string{"Mess-Connection", "one"}
	h.rest(token, "POST", "/mail/register", `{"name": "builder", "key": "correct horse"}`, one...).is(200)
	id := h.rest(token, "POST", "/mail/messages", `{"to": "writer", "body": "Well?"}`, one...).field("id")
	h.rest(writer, "POST", "/mail/messages", fmt.Sprintf(`{"to": "builder", "body": %q, "in_reply_to": %q}`, private, id)).field("id")
	awaitReply := fmt.Sprintf(`{"agent": "builder", "reply_to": %q, "timeout_seconds": 0}`, id)
	for _, other := range [][]string{nil, {"Mess-Connection", "two"}} {
		omits(t, h.rest(token, "POST", "/mail/query", "{}", other...).is(200).body+h.rest(token, "POST", "/mail/wait", awaitReply, other...).body, private)
	}
	h.rest(token, "POST", "/mail/wait", awaitReply, one...).is(200, private)

	h.rest(token, "POST", "/requests", `{"intent": "Look"}`, one...).is(201)
	h.rest(token, "GET", "/requests/last", "", "Mess-Connection", "two").is(404)
	h.rest(token, "GET", "/requests/last", "", one...).is(200, "Look")
}
