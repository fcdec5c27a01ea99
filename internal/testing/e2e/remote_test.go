package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"messrelay/relay/auth"
)

func TestATokenFromItsMakingToItsEnd(t *testing.T) {
	h := newHub(t, twoTenants)
	made := h.run("token", "create", "--tenant", "home", "--name", "laptop", "--expires", "30d")
	if !regexp.MustCompile(`^mess_home_[0-9a-f]{32}\n$`).MatchString(made.stdout) {
		t.Fatalf("got %+v", made)
	}
	token := strings.TrimSpace(made.stdout)
	overStdio, overHTTP := h.elsewhere(token).agent("MESS_AGENT_ID=boss"), h.remote(token)
	ref := overStdio.ask("Is the door shut?")
	if status := overStdio.call("mess_status", args{"ref": ref}).has("requestor: laptop"); strings.Contains(status.text, "untrusted") {
		t.Errorf("the agent's own words are fenced:\n%s", status.text)
	}
	contains(t, h.elsewhere(token).run("token", "list").stderr, "admin")
	contains(t, h.run("token", "list", "--tenant", "home").stdout, "laptop", "agent")

	h.succeeds("claim", "--tenant", "home", ref)
	overHTTP.beginWait(ref)().has("status: claimed")
	h.remote(token).call("mess_wait", args{"ref": ref, "timeout": 0}).has("timedOut: true")
	overStdio.call("mess_status", args{"ref": ref})

	waited := overStdio.beginWait(ref)
	events := h.open(token, "GET", exchanges+"-/events", "")
	defer events.Body.Close()
	listening := h.open(token, "GET", "/mcp", "", "Accept", "text/event-stream", "Mcp-Session-Id", h.session(token, "2025-11-25").id)
	defer listening.Body.Close()
	overHTTP.call("mess_capabilities", nil)
	contains(t, h.run("token", "revoke", "--tenant", "home", "laptop").stdout, "Revoked")
	contains(t, waited().text, "revoked")
	rest, _ := io.ReadAll(events.Body)
	contains(t, string(rest), "event: error", "revoked")
	_, err := io.ReadAll(listening.Body)
	h.must(err)

	journal := h.run("journal", "--tenant", "home").stdout
	contains(t, journal, "token.create", "token.revoke", "request", "claim", "refused: forbidden", "refused: unauthenticated")
	if strings.Contains(journal+h.server.stderr.String(), token) {
		t.Error("the token is in the journal or the log")
	}
}

func TestAskSuggestsReplyingOnlyToWhoMay(t *testing.T) {
	h := newHub(t, twoTenants)
	ask := func(token string) string {
		return h.elsewhere(token).exits(0, "ask", "Is it shut?", "--no-wait").stderr
	}
	contains(t, ask(h.adminToken("home")), "Answer at", " reply ")
	omits(t, ask(h.token("home", auth.TokenSpec{Name: "laptop"})), "Answer at", " reply ")
}

func TestAFloodIsToldHowLongToWait(t *testing.T) {
	h := newHub(t, "tenants: {home: {limits: {writes_per_minute: 1}}}")
	token := h.token("home", auth.TokenSpec{Name: "house"})
	h.rest(token, "POST", "/requests", `{"intent": "One"}`).is(201)
	contains(t, h.remote(token).refused("mess_request", args{"intent": "Two"}), "code: rate_limited", "retryAfter: ")
	if got := h.rest(token, "POST", "/requests", `{"intent": "Two"}`).is(429); got.header.Get("Retry-After") != got.field("retry_after") {
		t.Errorf("Retry-After is %q in %s", got.header.Get("Retry-After"), got.body)
	}
}

func TestAHeldRequestIsInNoFileUntilApproved(t *testing.T) {
	h := newHub(t, "tenants: {default: {approval: {hold: [{agent: intern}]}}}")
	intern := h.remote(h.token("default", auth.TokenSpec{Name: "intern"}))
	ref := intern.call("mess_request", args{"intent": "Buy a pony"}).has("code: approval_required").field("ref")
	filed := func(ref string) bool {
		found, err := filepath.Glob(filepath.Join(h.dir, "*", ref))
		return err == nil && len(found) > 0
	}
	later := h.agent().ask("Is the door shut?")
	h.eventually("a later request is in the folder", func() bool { return filed(later) })
	if filed(ref) {
		t.Error("the held request is in the folder")
	}
	contains(t, h.run("approve", ref).stdout, "Approved")
	h.eventually("it is in the folder", func() bool { return filed(ref) })

	ref = intern.ask("Buy another")
	h.succeeds("refuse", ref, "One is plenty")
	intern.beginWait(ref)().has("status: declined", "One is plenty")
}

func TestMCPOverHTTPTurnsAwayWhatABrowserCouldSend(t *testing.T) {
	h := newHub(t, "public_url: https://mess.example.org\n"+twoTenants)
	token := h.token("home", auth.TokenSpec{Name: "house"})
	post := func(body string, headers ...string) response {
		return h.http(token, "POST", "/mcp", body, append(headers, "Content-Type", "application/json")...)
	}
	const hello = `{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "e2e", "version": "1"}}}`
	post(hello, "Origin", "https://other.example").is(403)
	post(hello, "Origin", "null").is(403)
	post(hello, "Host", "other.example").is(403, "public_url")
	session := post(hello, "Host", "mess.example.org", "Origin", "https://mess.example.org").is(200, "mess-relay").header.Get("Mcp-Session-Id")

	request := func(padding int) string {
		return `{"jsonrpc": "2.0", "id": 2, "method": "tools/call",` + strings.Repeat(" ", padding) + `"params": {"name": "mess_request", "arguments": {"intent": "` + private + `"}}}`
	}
	post(request(5<<20), "Mcp-Session-Id", session).is(200, "Request created")
	// The body is only announced: a refusal would break off the sending of a real one.
	conn, err := net.Dial("tcp", strings.TrimPrefix(h.url, "http://"))
	h.must(err)
	defer conn.Close()
	_, err = fmt.Fprintf(conn, "POST /mcp HTTP/1.1\r\nHost: mess.example.org\r\nAuthorization: Bearer %s\r\n"+
		"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n", token, 16<<20+1)
	h.must(err)
	status, err := bufio.NewReader(conn).ReadString('\n')
	h.must(err)
	contains(t, status, " 413 ")

	// The session is nobody's identity.
	token = h.token("lab", auth.TokenSpec{Name: "house"})
	post(`{"jsonrpc": "2.0", "id": 3, "method": "tools/call", "params": {"name": "mess_status"}}`, "Mcp-Session-Id", session).is(404)
}

func TestARobotWorksOverTheExchangeServersRoutes(t *testing.T) {
	h := newHub(t, twoTenants)
	admin, house := h.adminToken("home"), h.token("home", auth.TokenSpec{Name: "house"})
	const profile = `{"executor_id": "vacuum", "display_name": "Vacuum", "capabilities": ["clean"]}`
	h.http("", "GET", "/health", "").is(200, `"storage"`, `"mode"`)
	h.rest(house, "POST", "/register", profile).is(403)
	h.rest(admin, "POST", "/register", `{}`).is(400, "executor_id")
	robot := h.rest(admin, "POST", "/register", profile).is(201).field("api_key")
	h.rest(admin, "POST", "/register", profile).is(409)
	h.rest(robot, "PATCH", "/executors/mower", `{"display_name": "Mine"}`).is(403)
	h.rest(robot, "PATCH", "/executors/vacuum", `{"capabilities": ["mop"]}`).is(200)
	h.rest(house, "GET", "/executors", "").is(200, `"display_name":"Vacuum","capabilities":["mop"]`, `"last_seen":"2`)

	poll := func(token, path string) <-chan response {
		answer := make(chan response, 1)
		go func() { answer <- h.rest(token, "GET", path, "") }()
		return answer
	}
	work := poll(robot, "/requests?status=pending&wait=3600")
	h.rest(house, "POST", "/requests", `{"priority": "urgent"}`).is(400, "intent")
	ref := h.rest(house, "POST", "/requests", `{"intent": "Clean the hall"}`, "Idempotency-Key", "k").is(201, `"status":"pending"`).field("ref")
	h.rest(house, "POST", "/requests", `{"intent": "Clean the hall again"}`, "Idempotency-Key", "k").is(201, ref)
	(<-work).is(200, ref, `"executor_id":null`)

	path := "/requests/" + ref
	news := poll(house, path+"?wait=3600&seen=1")
	h.rest(robot, "PATCH", path, `{}`).is(400)
	h.rest(robot, "PATCH", path, `{"status": "claimed", "message": "Rolling"}`).is(200, `"status":"claimed"`)
	(<-news).is(200, `"executor_id":"vacuum"`, "Rolling")
	const done = `{"status": "completed", "mess": [{"status": {"code": "completed"}}, {"response": {"content": ["Spotless"]}}]}`
	for range 2 {
		h.rest(robot, "PATCH", path, done, "Idempotency-Key", "k").is(200, `"status":"completed"`)
	}
	h.rest(robot, "PATCH", path, `{"status": "claimed"}`).is(409)

	own := h.rest(robot, "POST", "/requests", `{"intent": "Empty my bin"}`).is(201).field("ref")
	h.rest(robot, "PATCH", "/requests/"+own, `{"status": "cancelled"}`).is(200)
	next := h.rest(robot, "GET", "/requests?limit=1", "").is(200, own).field("next")
	h.rest(robot, "GET", "/requests?limit=1&cursor="+next, "").is(200, ref)
	h.rest(house, "PATCH", path, `{"message": "And the stairs?"}`).is(200)
	h.rest(robot, "GET", "/requests?limit=1", "").is(200, ref)
	h.rest(robot, "GET", "/requests?wait=soon", "").is(400)

	lab := h.adminToken("lab")
	for _, format := range []string{"v1", "v2"} {
		s := h.specimen(house, format)
		files := h.rest(house, "GET", "/export/"+s.ref+"?format="+format, "").is(200).body
		h.http(lab, "POST", exchanges+"lab/import", files).is(201, `"imported":1`)
		h.http(lab, "GET", exchanges+"lab/requests/"+s.ref+"/attachments/"+s.file, "").is(200, private)
	}
	h.rest(admin, "POST", "/import", "Not a thread").is(400)
}

func TestMetricsShowATokenItsOwnTenant(t *testing.T) {
	t.Parallel()
	r := discordRoom(t)
	locked := r.chat.AddChannel("locked")
	r.chat.SetBotAccess(locked, false)
	h := r.bare.hub(r.sharedBot() + fmt.Sprintf("tenants:\n  home: {channels: {chores: {id: %q}}}\n  lab: {channels: {bench: {id: %q}}}\n", r.chat.Channel(), locked))
	home, lab := h.token("home", auth.TokenSpec{Name: "house"}), h.token("lab", auth.TokenSpec{Name: "robot"})
	h.remote(lab).ask("Is the laser off?")
	h.remote(home).ask("Is the door shut?")
	r.click(r.card("door"), "Done")

	omits(t, h.http(home, "GET", "/metrics", "").is(403, "--read-only").body, "mess_")
	scraper := h.token("home", auth.TokenSpec{Name: "prometheus", ReadOnly: true})
	var shown response
	h.eventually("the card is closed", func() bool {
		shown = h.http(scraper, "GET", "/metrics", "").is(200)
		return strings.Contains(shown.body, `mess_queue_depth{destination="chores",tenant="home"} 0`)
	})
	shown.is(200, `mess_connection_up{connection="bot",tenant="home"} 1`,
		`mess_delivery_seconds_count{destination="chores",tenant="home"} 1`, `mess_answer_seconds_count{status="completed",tenant="home"} 1`)
	if strings.Contains(shown.body, `"lab"`) || strings.Contains(shown.body, "go_goroutines") {
		t.Errorf("home sees more than its own:\n%s", shown.body)
	}
	all := h.http(h.daemon().OwnerToken, "GET", "/metrics", "").is(200, `tenant="home"`, "go_goroutines",
		`mess_queue_depth{destination="bench",tenant="lab"} 1`, `mess_destination_up{destination="bench",tenant="lab"} 0`, `mess_open_requests{tenant="lab"} 1`)
	if strings.Contains(all.body, `mess_queue_age_seconds{destination="bench",tenant="lab"} 0`+"\n") {
		t.Error("the stuck card has no age")
	}
}
