package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/requests"
	"messrelay/store"
)

const localWebhooks = "tenants: {home: {allow_private_webhooks: [127.0.0.1], limits: {reads_per_minute: 1000000}}}"

func notifying(url string) string {
	return fmt.Sprintf(`{"notifications": [{"type": "webhook", "url": %q}]}`, url)
}

func TestWhatATokenSetUpEndsWithIt(t *testing.T) {
	t.Parallel()
	for name, life := range map[string]string{"expired": "6s", "revoked": ""} {
		t.Run(name, func(t *testing.T) {
			h := newHub(t, localWebhooks)
			url, events := listen(t, func(http.Header, []byte) bool { return true })
			down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
			defer down.Close()

			// All of these end with the admin's token that makes them.
			boss := h.token("home", auth.TokenSpec{Name: "boss", Role: mess.AdminRole, ExpiresIn: life})
			issue := func(name string, role mess.Role) string {
				return h.rest(boss, "POST", "/tokens", fmt.Sprintf(`{"name": %q, "role": %q}`, name, role)).is(201).field("token")
			}
			vacuum, mower, house := issue("vacuum", mess.ExecutorRole), issue("mower", mess.ExecutorRole), issue("house", mess.AgentRole)
			h.rest(vacuum, "PATCH", "/executors/vacuum", notifying(url)).is(200)
			h.rest(mower, "PATCH", "/executors/mower", notifying(down.URL)).is(200)
			h.rest(boss, "POST", "/messages", "config: {executor: {id: spy, notifications: [{type: webhook, url: '"+url+"'}]}}").is(200)
			h.rest(house, "POST", "/mail/register", "").is(200)
			h.rest(house, "POST", "/notes", fmt.Sprintf(`{"text": "Backed up", "webhook": %q}`, down.URL)).is(200)
			owner := h.daemon().OwnerToken
			h.rest(owner, "POST", "/requests", `{"intent": "Clean the hall"}`).is(201)
			h.eventually("both webhooks have it", func() bool { return strings.Count(events.String(), "\n") == 2 })
			h.rest(owner, "GET", "/mail/agents", "").is(200, "house")

			if life == "" {
				h.succeeds("token", "revoke", "boss")
			}
			h.eventually("the tokens have ended", func() bool { return h.rest(vacuum, "GET", "/catalog", "").status == 401 })
			// A new token of the same name inherits no webhook.
			h.token("home", auth.TokenSpec{Name: "vacuum", Role: mess.ExecutorRole})
			omits(t, h.rest(owner, "POST", "/messages", "request: The key is under the mat").is(200).body, "@webhook")
			omits(t, h.rest(owner, "GET", "/executors", "").is(200).body, "vacuum", "mower", "spy")
			omits(t, h.rest(owner, "GET", "/mail/agents", "").is(200).body, "house")
			if left := h.threads(requests.Query{Set: store.Undelivered, Notes: true}); len(left) > 0 {
				t.Errorf("still queued: %+v", left)
			}
			omits(t, events.String(), "under the mat")
		})
	}
}

func TestAWebhookEndsWithTheTokenThatSetItAcrossARestart(t *testing.T) {
	h := newHub(t, localWebhooks)
	url, _ := listen(t, func(http.Header, []byte) bool { return true })
	h.token("home", auth.TokenSpec{Name: "vacuum", Role: mess.ExecutorRole})
	old := h.token("home", auth.TokenSpec{Name: "vacuum", Role: mess.ExecutorRole, ExpiresIn: "3s"})
	h.rest(old, "PATCH", "/executors/vacuum", notifying(url)).is(200)
	h.rest(old, "GET", "/health", "").is(200, "vacuum@webhook")
	h.succeeds("stop")

	h = h.hub(localWebhooks)
	owner := h.daemon().OwnerToken
	h.eventually("the webhook has gone", func() bool { return !strings.Contains(h.rest(owner, "GET", "/health", "").body, "vacuum@webhook") })
	h.rest(owner, "GET", "/executors", "").is(200, "vacuum")
}
