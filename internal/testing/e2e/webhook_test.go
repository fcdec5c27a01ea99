package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"messrelay/internal/testing/sim/discordsim"
)

// listen starts a webhook's receiver, which keeps the bodies that accept takes.
func listen(t *testing.T, accept func(http.Header, []byte) bool) (url string, bodies *output) {
	bodies = &output{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err != nil || !accept(r.Header, body) {
			w.WriteHeader(http.StatusUnauthorized)
		} else {
			_, _ = bodies.Write(append(body, '\n'))
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, bodies
}

func TestARobotGetsASignedEventAndAnswersOverREST(t *testing.T) {
	t.Parallel()
	url, events := listen(t, func(h http.Header, body []byte) bool {
		mac := hmac.New(sha256.New, []byte("shared-key"))
		fmt.Fprintf(mac, "%s.%s.%s", h.Get("webhook-id"), h.Get("webhook-timestamp"), body)
		return h.Get("webhook-signature") == "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil))
	})
	discord := discordsim.New(t, discordsim.Options{})
	r := &room{world: newWorld(t), chat: discord}
	const public = "https://mess.example"
	r.configure(fmt.Sprintf(`
public_url: %s
tenants:
  default:
    channels:
      board: {webhook: %q}
    executors:
      robot: {webhooks: [{url: %q, secret: shared-key}]}
`, public, discord.AddWebhook(discord.Channel()), url+"/hidden-path"))

	agent := r.agent()
	ref := agent.ask("Vacuum the hall")
	r.card("Vacuum the hall", public+"/requests/"+ref)
	r.eventually("the robot hears", func() bool { return events.String() != "" })
	var event struct {
		APIURL string `json:"api_url"`
	}
	r.must(json.Unmarshal([]byte(events.String()), &event))

	token := strings.TrimSpace(r.run("token", "create", "--name", "robot", "--role", "executor").stdout)
	request, err := http.NewRequestWithContext(r.ctx, http.MethodPost, strings.Replace(event.APIURL, public, r.daemon().URL, 1)+"/actions",
		strings.NewReader(`{"action": "done", "text": "The hall is clean"}`))
	r.must(err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	r.must(err)
	r.must(response.Body.Close())

	agent.call("mess_status", args{"ref": ref}).has("status: completed", "executor: robot", "The hall is clean")
	r.card("Done by robot", "The hall is clean")
	r.eventually("the robot hears of the end", func() bool { return strings.Contains(events.String(), `"status":"completed"`) })
	if strings.Contains(r.log(), "hidden-path") {
		t.Error("the log shows the URL")
	}
}

func TestAnExecutorsFileIsNotifiedAcrossARestart(t *testing.T) {
	t.Parallel()
	url, pushes := listen(t, func(http.Header, []byte) bool { return true })
	w := newWorld(t)
	w.configure("tenants: {default: {allow_private_webhooks: [127.0.0.1]}}")
	w.describeExecutor("ana", "capabilities: [camera]\nnotifications: [{type: ntfy, topic: ana-phone, server: '"+url+"'}]")
	agent := w.agent()
	for _, intent := range []string{"Read the meter", "Look at the roof"} {
		ref := agent.call("mess_request", args{"intent": intent, "requires": []string{"camera"}}).field("ref")
		w.eventually("it is delivered", func() bool { return !strings.Contains(agent.call("mess_status", args{"ref": ref}).text, "delivery:") })
		contains(t, pushes.String(), `"topic":"ana-phone","title":"`+intent)
		w.crash()
	}
	if n := strings.Count(pushes.String(), "\n"); n != 2 {
		t.Errorf("%d pushes for two requests", n)
	}
}
