package e2e

import (
	"fmt"
	"testing"
	"time"

	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/requests"
)

func TestARetryIsAnsweredWhateverHasChanged(t *testing.T) {
	const config = "tenants: {home: {limits: {writes_per_minute: 1000}%s}}"
	h := newHub(t, fmt.Sprintf(config, ""))
	house, robot := h.token("home", auth.TokenSpec{Name: "house"}), h.token("home", auth.TokenSpec{Name: "vacuum", Role: mess.ExecutorRole})
	post := func(token, path, body, key string) response {
		t.Helper()
		return h.rest(token, "POST", path, body, "Idempotency-Key", key)
	}

	deadline := time.Now().Add(3 * time.Second).Format(time.RFC3339)
	urgent := fmt.Sprintf("[{request: {intent: Catch the bus, needed_by: %q}}, {query: {type: capabilities}}]", deadline)
	post(house, "/messages", urgent, "late").is(200, `"created"`)

	ref := h.rest(house, "POST", "/requests", `{"intent": "Clean"}`).is(201).field("ref")
	h.rest(robot, "PATCH", "/requests/"+ref, `{"status": "needs_input", "message": "Which room?"}`).is(200)
	for range 2 {
		post(house, "/messages", "answer: The hall", "implied").is(200, ref, `"revision":3`)
	}
	post(house, "/messages", "answer: The hall", "another").is(400, "Missing re")

	own := h.rest(robot, "POST", "/requests", `{"intent": "Empty my bin"}`).is(201).field("ref")
	post(robot, "/threads/last/actions", `{"action": "claim"}`, "act").is(200, own)
	h.rest(robot, "POST", "/requests", `{"intent": "Charge me"}`).is(201)
	post(robot, "/threads/last/actions", `{"action": "claim"}`, "act").is(200, own)

	butler := h.token("home", auth.TokenSpec{Name: "butler"})
	h.rest(butler, "POST", "/mail/register", "").is(200)
	const letter = `{"to": "butler", "body": "Tea at five"}`
	first := post(house, "/mail/messages", letter, "mail").is(200).body
	h.rest(butler, "POST", "/mail/unregister", "").is(200)
	post(house, "/mail/messages", letter, "mail").is(200, first)

	const note = `{"text": "Backed up", "webhook": "http://127.0.0.1:1/hook"}`
	first = post(house, "/notes", note, "note").is(200).field("thread")
	h.configure(fmt.Sprintf(config, ", approval: {hold: [{agent: house}]}"))
	h.eventually("notes are refused", func() bool { return h.rest(house, "POST", "/notes", note).status == 403 })
	if again := post(house, "/notes", note, "note").is(200).field("thread"); again != first {
		t.Errorf("the retry gave %s, want %s", again, first)
	}

	h.eventually("the deadline has passed", func() bool { return len(h.threads(requests.Query{Statuses: []mess.Status{mess.Expired}})) == 1 })
	post(house, "/messages", urgent, "late").is(200, "Catch the bus", `"effect":"created"`, `"type":"capabilities"`)
	post(house, "/messages", urgent, "new").is(400)
}

func TestARetryIsAnsweredPastTheRateLimit(t *testing.T) {
	h := newHub(t, "tenants: {home: {limits: {writes_per_minute: 1}}}")
	house := h.token("home", auth.TokenSpec{Name: "house"})
	ask := func(key string) response {
		return h.rest(house, "POST", "/requests", `{"intent": "Clean"}`, "Idempotency-Key", key)
	}
	ask("one").is(201, ask("one").is(201).field("ref"))
	ask("two").is(429)
}
