package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	api "github.com/slack-go/slack"
	"github.com/slack-go/slack/slackevents"

	"messrelay/channels"
	"messrelay/internal/sleep"
)

const (
	maxHookBody  = 1 << 20
	catchUpEvery = 15 * time.Minute
)

// runHook holds the handler for ServeHTTP. Nothing tells us when Slack could not
// reach the request URL, so every so often counts as the end of a gap.
func (r *receiver) runHook(ctx context.Context) error {
	r.running.Store(r)
	r.report(channels.Status{Online: true})
	for {
		r.handler.Connected()
		if err := sleep.On(ctx, r.opts.Clock, catchUpEvery); err != nil {
			return err
		}
	}
}

// ServeHTTP takes events, interactions and commands in signed HTTP mode.
func (a *app) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if a.socketMode() {
		http.Error(w, "this Slack app uses Socket Mode", http.StatusNotFound)
		return
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "Slack's requests are POSTs", http.StatusMethodNotAllowed)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxHookBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, "the body is over 1 MiB", http.StatusRequestEntityTooLarge)
		return
	}
	// Slack tries the certificate with a request that it does not sign.
	if form, _ := url.ParseQuery(string(body)); form.Get("ssl_check") == "1" && !json.Valid(body) {
		return
	}
	if err != nil || !a.signed(r.Header, body) {
		http.Error(w, "the signature is wrong or over five minutes old: check the signing secret and the clock", http.StatusUnauthorized)
		return
	}
	// Hex digits verify in either case.
	signature := strings.ToLower(r.Header.Get("X-Slack-Signature"))
	if repeat, _ := a.signatures.ContainsOrAdd(signature, struct{}{}); repeat {
		http.Error(w, "this request has been seen before", http.StatusConflict)
		return
	}

	answer, taken := a.take(r, body)
	switch {
	case !taken:
		// Slack's first retry can come within the second, and so be signed alike.
		a.signatures.Remove(signature)
		http.Error(w, "the relay cannot take this now", http.StatusServiceUnavailable)
	case answer != nil:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(answer) // Slack has hung up
	}
}

func (a *app) signed(header http.Header, body []byte) bool {
	verifier, err := api.NewSecretsVerifier(header, a.opts.SigningSecret.Reveal())
	if err != nil {
		return false
	}
	_, err = verifier.Write(body)
	return cmp.Or(err, verifier.Ensure()) == nil
}

// take hands a request to the running receiver and waits for its answer.
func (a *app) take(r *http.Request, body []byte) (answer any, taken bool) {
	var probe slackevents.EventsAPIURLVerificationEvent
	if json.Unmarshal(body, &probe) == nil && probe.Type == slackevents.URLVerification {
		return map[string]string{"challenge": probe.Challenge}, true
	}
	running := a.running.Load()
	if running == nil {
		return nil, false
	}
	answered := make(chan any, 1)
	d := unwrap(body)
	d.ack = func(body any) { answered <- body }
	d.refuse = func() { close(answered) }
	running.deliver(d)
	select {
	case answer, taken = <-answered:
	case <-running.ended:
	case <-r.Context().Done():
	}
	return answer, taken
}

// unwrap tells a request's kind by its body, which unlike its headers is signed.
func unwrap(body []byte) delivery {
	if json.Valid(body) {
		return delivery{kind: eventDelivery, payload: body}
	}
	form, _ := url.ParseQuery(string(body)) // the pairs that can be read are enough
	switch {
	case form.Has("payload"):
		return delivery{kind: interactionDelivery, payload: []byte(form.Get("payload"))}
	case form.Has("command"):
		fields := map[string]string{}
		for name := range form {
			fields[name] = form.Get(name)
		}
		payload, _ := json.Marshal(fields) // strings always encode
		return delivery{kind: commandDelivery, payload: payload}
	}
	return delivery{}
}
