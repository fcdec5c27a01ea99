package mcp_test

import (
	"bufio"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/mcp"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// door is MCP over HTTP, for the agent that the path names.
type door struct {
	*world
	ctx context.Context
	url string
}

func newDoor(t *testing.T) door {
	w := newWorld(t)
	h := mcp.NewHTTP(mcp.HTTPOptions{Relay: w.relay, Version: "test", PublicURL: func() string { return "" }, Clock: w.clock, Log: slog.New(slog.DiscardHandler)})
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if err := h.Serve(rw, r, httpCaller(r.URL.Path[1:])); err != nil {
			t.Error(err)
		}
	}))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(func() {
		cancel()
		server.Close()
		h.Close()
	})
	return door{w, ctx, server.URL + "/"}
}

// send returns a channel of the answer's lines. Without a session it speaks 2026-07-28.
func (d door) send(session, method, name, params string) <-chan string {
	version, id := "2025-11-25", `"id": 7,`
	if session == "" {
		version = "2026-07-28"
		params += `, "_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}`
	}
	if strings.HasPrefix(method, "notifications/") {
		id = ""
	}
	body := fmt.Sprintf(`{"jsonrpc": "2.0", %s "method": %q, "params": {%s}}`, id, method, params)
	req, err := http.NewRequestWithContext(d.ctx, http.MethodPost, d.url+agentName, strings.NewReader(body))
	d.must(req, err)
	if method == "" {
		req.Method = http.MethodGet
	}
	req.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {version}, "Mcp-Method": {method}, "Mcp-Name": {name}, "Mcp-Session-Id": {session},
	}
	lines := make(chan string, 100)
	go func() {
		defer close(lines)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return
		}
		defer resp.Body.Close()
		lines <- resp.Status
		for scanner := bufio.NewScanner(resp.Body); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	return lines
}

// until reads lines up to one that holds a text.
func (d door) until(lines <-chan string, text string) {
	d.t.Helper()
	var seen []string
	for line := range lines {
		if seen = append(seen, line); strings.Contains(line, text) {
			return
		}
	}
	d.t.Fatalf("%q is missing from %q", text, seen)
}

func (d door) ask() string {
	receipt, err := ops.Send.Call(d.ctx, d.as(mess.Actor{ID: agentName}, mess.AgentRole, ""), requests.Sending{Text: "- request: {intent: Shut?}"})
	d.must(receipt, err)
	return string(receipt.Threads[0].Thread.Ref)
}

func httpCaller(agent string) auth.Principal {
	return auth.Principal{Tenant: config.DefaultTenant, Actor: mess.Actor{ID: agent}, Role: mess.AgentRole}
}

func (d door) session() string {
	id, err := d.relay.OpenClient(d.ctx, httpCaller(agentName))
	d.must(id, err)
	return id
}

func TestABlockedCallSendsBytesAndOutlivesOthersCancellations(t *testing.T) {
	for _, stateless := range []bool{true, false} {
		d, session := newDoor(t), ""
		if !stateless {
			session = d.session()
		}
		ref := d.ask()
		wait := d.send(session, "tools/call", "mess_wait", fmt.Sprintf(`"name": "mess_wait", "arguments": {"ref": %q, "timeout": 3600}`, ref))
		for range 2 {
			d.must(nil, d.clock.BlockUntilContext(d.ctx, 1))
			d.clock.Advance(15 * time.Second)
			d.until(wait, ":")
		}
		d.until(d.send(d.session(), "notifications/cancelled", "", `"requestId": 7`), "202")
		d.until(d.send("", "notifications/cancelled", "", `"requestId": 7`), "202")
		d.act(ref, channels.ActDone, "Shut and locked")
		d.until(wait, `data: {"jsonrpc":"2.0","id":7,"result":{`)
		d.until(d.send(session, "tools/call", "mess_wait", `"name": "mess_wait", "arguments": {"timeout": 0}`), "timedOut: true")
	}
}

func TestSubscriptionsWorkOverHTTP(t *testing.T) {
	d := newDoor(t)
	ref := d.ask()
	uri := fmt.Sprintf("%q", "thread://"+ref)
	someSession := d.session()
	older := d.send(someSession, "", "", "")
	d.until(older, "200")
	d.until(d.send(someSession, "resources/subscribe", "", `"uri": `+uri), "result")
	newer := d.send("", "subscriptions/listen", "", `"notifications": {"resourceSubscriptions": [`+uri+`]}`)
	d.until(newer, "acknowledged")

	// A stream begins to follow a moment after it opens.
	for len(older) == 0 && d.ctx.Err() == nil {
		d.act(ref, channels.ActProgress, "Going")
	}
	for _, stream := range []<-chan string{older, newer} {
		d.until(stream, "notifications/resources/updated")
	}
}
