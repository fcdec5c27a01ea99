package launch

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

type heard struct{ key, body string }

// flaky returns an Exchange whose daemon takes the first call and dies before
// it answers, and what that daemon heard.
func flaky(t *testing.T) (*Exchange, <-chan heard) {
	calls := make(chan heard, 10)
	var count atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		calls <- heard{r.Header.Get("Idempotency-Key"), string(body)}
		switch {
		case count.Add(1) == 1:
			if strings.HasSuffix(r.URL.Path, "/events") {
				fmt.Fprint(w, "id: 7\n\n")
			}
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		case strings.HasSuffix(r.URL.Path, "/events"):
			fmt.Fprintf(w, "event: change\ndata: {\"ref\":\"from-%s\"}\n\n", r.Header.Get("Last-Event-ID"))
		default:
			fmt.Fprint(w, "{}")
		}
	}))
	t.Cleanup(server.Close)
	env := map[string]string{"MESS_DIR": t.TempDir(), "MESS_URL": server.URL, "MESS_TOKEN": "token"}
	exchange, err := New(Options{Env: func(name string) string { return env[name] }})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(exchange.Close)
	return exchange, calls
}

func TestAWriteIsResentUnderTheSameKey(t *testing.T) {
	exchange, calls := flaky(t)
	if _, err := ops.Send.Call(t.Context(), exchange, requests.Sending{Text: "hello"}); err != nil {
		t.Fatal(err)
	}
	if first, second := <-calls, <-calls; first != second || first.key == "" {
		t.Errorf("sent %+v, then %+v", first, second)
	}
}

func TestAWaitResumesWithTheTimeLeft(t *testing.T) {
	exchange, calls := flaky(t)
	if _, err := ops.Wait.Call(t.Context(), exchange, requests.Wait{Timeout: time.Hour}); err != nil {
		t.Fatal(err)
	}
	<-calls
	var resumed struct {
		Seconds float64 `json:"timeout_seconds"`
	}
	if err := json.Unmarshal([]byte((<-calls).body), &resumed); err != nil || resumed.Seconds >= 3600 || resumed.Seconds < 3000 {
		t.Errorf("resumed with %v seconds (%v), want a little under an hour", resumed.Seconds, err)
	}
}

func TestAnUploadIsResentWholeOrNotAtAll(t *testing.T) {
	exchange, calls := flaky(t)
	if _, err := ops.Upload.Call(t.Context(), exchange, requests.Upload{Name: "a.txt", Content: strings.NewReader("whole")}); err != nil {
		t.Fatal(err)
	}
	if first, second := <-calls, <-calls; first.body != "whole" || second.body != "whole" {
		t.Errorf("sent %+v, then %+v", first, second)
	}

	exchange, calls = flaky(t)
	pipe := io.MultiReader(strings.NewReader("once"))
	if _, err := ops.Upload.Call(t.Context(), exchange, requests.Upload{Name: "a.txt", Content: pipe}); mess.CodeOf(err) != mess.Unavailable || len(calls) != 1 {
		t.Errorf("got %v after %d calls, want a refusal after one", err, len(calls))
	}
}

func TestFollowGoesOnFromWhereItWasCutOff(t *testing.T) {
	exchange, _ := flaky(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var refs []mess.Ref
	_, _ = ops.Follow.Call(ctx, exchange, requests.Following{Changed: func(change requests.Change) {
		refs = append(refs, change.Ref)
		cancel()
	}})
	if got := fmt.Sprint(refs); got != "[from-7]" {
		t.Errorf("followed %s", got)
	}
}
