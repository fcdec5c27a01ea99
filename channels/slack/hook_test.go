package slack_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestForgedStaleAndReplayedRequestsAreRefused(t *testing.T) {
	o := newOffice(t, signedOptions)
	o.connect()
	_, card := o.post()
	refused := func(status int, err error) int {
		must(t, err)
		return status
	}
	equal(t, "a wrong signature", refused(o.chat.SendBadSignature(o.ana, card, "forged")), http.StatusUnauthorized)
	equal(t, "an old timestamp", refused(o.chat.SendStale(o.ana, card, "stale")), http.StatusUnauthorized)
	o.heardNext(card)
	equal(t, "a replay", refused(o.chat.Replay()), http.StatusConflict)
	equal(t, "replies that got through", len(o.relay.Replies), 0)
}

func TestTheHookRefusesWhatSlackWouldNotSend(t *testing.T) {
	signed, socket := newOffice(t, signedOptions).bot, newOffice(t, socketOptions).bot
	for _, c := range []struct {
		name, method, body string
		hook               http.Handler
		want               int
	}{
		{"no signature", http.MethodPost, `{"type":"url_verification","challenge":"x"}`, signed, http.StatusUnauthorized},
		{"a huge body", http.MethodPost, strings.Repeat("x", 1<<20+1), signed, http.StatusRequestEntityTooLarge},
		{"a check of the certificate, which is never signed", http.MethodPost, "ssl_check=1&token=x", signed, http.StatusOK},
		{"a GET", http.MethodGet, "", signed, http.StatusMethodNotAllowed},
		{"Socket Mode", http.MethodPost, "{}", socket, http.StatusNotFound},
	} {
		answer := httptest.NewRecorder()
		c.hook.ServeHTTP(answer, httptest.NewRequest(c.method, "/hooks/office", strings.NewReader(c.body)))
		equal(t, c.name, answer.Code, c.want)
	}
}

func TestAClickBeforeRunFailsVisibly(t *testing.T) {
	o := newOffice(t, signedOptions)
	_, card := o.post()
	if _, err := o.chat.Click(o.ctx, o.ana, card, "Claim"); err == nil {
		t.Error("a click that nobody took was acknowledged")
	}
}

func TestSignedModeCatchesUpNowAndThen(t *testing.T) {
	o := newOffice(t, signedOptions)
	o.connect()
	must(t, o.clock.BlockUntilContext(o.ctx, 1))
	o.clock.Advance(15 * time.Minute)
	next(o, o.relay.Connections)
}

func TestASignedButUnreadableRequestIsAcknowledgedOnce(t *testing.T) {
	o := newOffice(t, signedOptions)
	o.connect()
	now := fmt.Sprint(time.Now().Unix())
	send := func(body, signatureFormat string) int {
		mac := hmac.New(sha256.New, []byte(o.chat.SigningSecret()))
		fmt.Fprintf(mac, "v0:%s:%s", now, body)
		req := httptest.NewRequest(http.MethodPost, "/hooks/office", strings.NewReader(body))
		req.Header.Set("X-Slack-Request-Timestamp", now)
		req.Header.Set("X-Slack-Signature", fmt.Sprintf(signatureFormat, mac.Sum(nil)))
		answer := httptest.NewRecorder()
		o.bot.ServeHTTP(answer, req)
		return answer.Code
	}
	for _, body := range []string{"[1]", `{"event":7}`, `payload={"type":"block_actions","actions":[{}]}`} {
		equal(t, body, send(body, "v0=%x"), http.StatusOK)
		equal(t, body+" again, signed in capitals", send(body, "v0=%X"), http.StatusConflict)
	}
	equal(t, "what may have been a click", send("payload=%7B", "v0=%x"), http.StatusServiceUnavailable)
}
