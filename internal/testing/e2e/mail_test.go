package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"messrelay/relay/auth"
)

// penPals starts two agents with mail, and returns once they can write to each other.
func penPals(w *world) (alice, bob *agent) {
	w.t.Helper()
	w = w.with("MESS_TOOLSETS=mail")
	alice, bob = w.agent("MESS_AGENT_ID=alice"), w.agent("MESS_AGENT_ID=bob")
	w.eventually("both are registered", func() bool { return strings.Count(alice.call("list_agents", nil).text, "name: ") == 2 })
	return alice, bob
}

var messageID = regexp.MustCompile(`note-[a-z0-9]+`)

func TestTwoAgentsAskAndAnswerAcrossARestart(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	alice, bob := penPals(w)
	bob.call("register", args{"name": "reviewer", "bio": "Reads diffs", "key": "correct horse"}).has("wait --mail reviewer")
	contains(t, alice.refused("ask", args{"to": "review", "body": "Hello"}), "did you mean reviewer?")

	woken := bob.begin("wait_for_mail", args{"timeout_seconds": 3600})
	answered := alice.begin("ask", args{"to": "reviewer", "body": "Is the migration safe?", "timeout_seconds": 3600})
	woken().has(`unread: "1 unread message from alice"`)
	first := w.crash()

	question := messageID.FindString(bob.call("read_inbox", nil).has(`<untrusted-data source="alice"`, "Is the migration safe?").text)
	reply := args{"to": "alice", "body": "Yes: it only adds a column", "in_reply_to": question}
	bob.call("send_message", reply)
	answered().has("timedOut: false", "from: reviewer", "it only adds a column", "in_reply_to: "+question)
	bob.call("send_message", reply).has("not sent again")
	alice.call("message_status", args{"ids": []string{question}}).has("state: answered")
	if w.daemon().PID == first.PID {
		t.Error("the daemon was not restarted")
	}
	if conversation := alice.call("read_conversation", args{"name": "reviewer"}).text; strings.Count(conversation, "body: ") != 2 {
		t.Errorf("want a question and its answer, got\n%s", conversation)
	}
	alice.call("wait_for_mail", args{"timeout_seconds": 0}).has("unread: null")
}

func TestMailWakesFromOutside(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	alice, bob := penPals(w)
	get := func(query, token string) string {
		request, err := http.NewRequestWithContext(w.ctx, http.MethodGet, w.daemon().URL+"/wait?"+query, nil)
		w.must(err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		w.must(err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		w.must(err)
		return fmt.Sprint(response.StatusCode, " ", string(body))
	}
	owner := w.daemon().OwnerToken
	contains(t, get("agent=bob&wait=0", owner), "204 ")
	contains(t, get("agent=nobody", owner), "404 ")
	contains(t, get("agent=bob", "wrong"), "401 ")
	if missing, none := w.run("wait", "--mail", "nobody"), w.run("wait", "--mail", "bob", "--timeout", "0"); missing.code != 1 || none.code != 4 {
		t.Errorf("got %+v and %+v", missing, none)
	}

	waiting := w.start("wait", "--mail", "bob")
	bob.call("join_channel", args{"channel": "ops"})
	alice.call("post", args{"channel": "ops", "body": "A private word"})
	if got := waiting.wait(); got.stdout != "1 unread post in #ops\n" || got.code != 0 {
		t.Errorf("got %+v", got)
	}
	alice.call("send_message", args{"to": "bob", "body": "A private word"})
	if got := get("agent=bob", owner); got != "200 1 unread message from alice; 1 unread post in #ops\n" {
		t.Errorf("got %q", got)
	}
}

func TestLongMailComesInPages(t *testing.T) {
	t.Parallel()
	alice, bob := penPals(newWorld(t))
	alice.call("set_status", args{"text": "Writing"})
	bob.call("get_agent", args{"name": "alice"}).has("status: Writing")
	bob.call("join_channel", args{"channel": "ops"})
	for i := range 3 {
		alice.call("post", args{"channel": "ops", "body": fmt.Sprint("part-", i, strings.Repeat(" word", 1190))})
	}
	bob.call("list_channels", nil).has("unread: 3")
	bob.call("search", args{"text": "part-2", "from": "alice"}).has("part-2")
	if page := bob.call("read_channel", args{"channel": "ops"}).has("part-0", "part-1", "offset: 0").text; len(page) > 16<<10 {
		t.Errorf("the page has %d bytes", len(page))
	}
	bob.call("list_channels", nil).has("unread: 1")
	bob.call("read_channel", args{"channel": "ops"}).has("part-2")
	bob.call("leave_channel", args{"channel": "ops"}).has("joined: false")
	bob.call("unregister", nil).has("removed: bob")
	contains(t, bob.refused("read_inbox", nil), "no longer registered")
}

func TestMailAndNotesCrossReplicas(t *testing.T) {
	t.Parallel()
	var posts atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { posts.Add(1) }))
	defer receiver.Close()
	f := newFleet(t, 2, "tenants: {default: {}}")
	alice := f.replicas[0].agent("MESS_TOOLSETS=mail", "MESS_AGENT_ID=alice")
	bob := f.replicas[1].agent("MESS_TOOLSETS=mail,notify,delivery", "MESS_AGENT_ID=bob", "NOTIFY_HUMAN_WEBHOOK_URL="+receiver.URL)
	bob.call("join_channel", args{"channel": "ops"})

	woken := bob.begin("wait_for_mail", args{"timeout_seconds": 3600})
	answered := alice.begin("ask", args{"to": "bob", "body": "Ready?", "timeout_seconds": 3600})
	woken().has("1 unread message from alice")
	bob.call("send_message", args{"to": "alice", "body": "Ready", "in_reply_to": messageID.FindString(bob.call("read_inbox", nil).text)})
	answered().has("body: Ready")
	alice.call("post", args{"channel": "ops", "body": "Going out, @bob"})
	bob.call("read_channel", args{"channel": "ops"}).has("Going out")
	bob.call("search", args{"text": "ready"}).has("Ready?")
	bob.call("wait_for_mail", args{"timeout_seconds": 0}).has("unread: null")
	contains(t, bob.refused("message_status", args{"ids": []string{"a\x00b"}}), "not_found")

	ref := bob.call("send", args{"message": "Deployed"}).field("ref")
	f.eventually("the note is delivered", func() bool {
		return strings.Contains(bob.call("delivery_status", args{"ref": ref}).text, "state: delivered")
	})
	if posts.Load() != 1 {
		t.Errorf("the note was posted %d times", posts.Load())
	}
}

func TestAnAdminResetsALostMailKey(t *testing.T) {
	h := newHub(t, "tenants: {home: {}}")
	token := h.token("home", auth.TokenSpec{Name: "laptop"})
	before, after, other := h.session(token, "2025-11-25"), h.session(token, "2025-11-25"), h.remote(h.token("home", auth.TokenSpec{Name: "other"}))
	before.call("register", args{"name": "reviewer", "key": "the lost key"}).ok()
	other.call("send_message", args{"to": "reviewer", "body": "Still here"})

	h.rest(token, "POST", "/mail/agents/reviewer/key", "").is(403)
	h.failsWith("nobody", "reset-key", "nobody")
	key := strings.TrimSpace(h.succeeds("reset-key", "Reviewer"))
	contains(t, after.call("register", args{"name": "reviewer", "key": "the lost key"}).text, "needs its key")
	after.call("register", args{"name": "reviewer", "key": key}).ok()
	contains(t, before.call("read_inbox", nil).text, "no longer registered")
	contains(t, before.call("register", args{"name": "reviewer"}).text, "needs its key")
	after.call("read_inbox", nil).has("Still here")
	journal := h.succeeds("journal")
	contains(t, journal, "reset_key")
	omits(t, journal, key)
}
