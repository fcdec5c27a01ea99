package slacksim_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/slack-go/slack"

	"messrelay/internal/testing/sim/slacksim"
)

func TestSignedDelivery(t *testing.T) {
	type request struct{ body, retry string }
	w := newWorld(t, slacksim.Options{})
	card := w.card()
	got := make(chan request, 10)
	app := httptest.NewServer(http.HandlerFunc(func(res http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		verifier, err := slack.NewSecretsVerifier(r.Header, w.SigningSecret())
		if err == nil {
			_, _ = verifier.Write(body)
			err = verifier.Ensure()
		}
		retry := r.Header.Get("X-Slack-Retry-Num")
		switch payload := parse(body); {
		case err != nil:
			res.WriteHeader(http.StatusUnauthorized)
		case payload.text("challenge") != "":
			_, _ = io.WriteString(res, payload.text("challenge"))
		case payload.text("event.text") != "" && retry == "":
			res.WriteHeader(http.StatusInternalServerError)
		default:
			got <- request{string(body), retry}
		}
	}))
	defer app.Close()
	deaf := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer deaf.Close()

	equal(t, w.DeliverTo(deaf.URL) != nil, true)
	must(t, w.DeliverTo(app.URL))
	equal(t, w.connect().first.text("reason"), "link_disabled")

	w.Reply(w.ana, card, "shut")
	event := <-got
	equal(t, []string{parse([]byte(event.body)).text("event.text"), event.retry}, []string{"shut", "1"})
	status, _ := w.Replay()
	equal(t, status, 200)
	equal(t, <-got, event)
	status, _ = w.SendBadSignature(w.ana, card, "a")
	equal(t, status, 401)
	status, _ = w.SendStale(w.ana, card, "a")
	equal(t, status, 401)

	_, err := w.click(card, "Claim")()
	must(t, err)
	form, _ := url.ParseQuery((<-got).body)
	equal(t, parse([]byte(form.Get("payload"))).text("actions.0.action_id"), "claim")
	must(t, w.Command(w.ctx, w.ana, w.Channel(), "/mess"))
	form, _ = url.ParseQuery((<-got).body)
	equal(t, form.Get("command"), "/mess")
}
