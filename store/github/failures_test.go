package github_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"messrelay/internal/secret"
	sim "messrelay/internal/testing/sim/githubsim"
	"messrelay/store"
	"messrelay/store/github"
	tt "messrelay/store/internal/treetest"
)

func TestFailuresNameTheirCauseAndPass(t *testing.T) {
	access := func(a sim.Access) func(*sim.Server, bool) {
		return func(hub *sim.Server, on bool) {
			if hub.SetAccess(sim.ReadWrite); on {
				hub.SetAccess(a)
			}
		}
	}
	for cause, c := range map[string]struct {
		set   func(*sim.Server, bool)
		fault store.Fault
		reads bool
	}{
		"refused the token":  {access(sim.Revoked), store.Broken, false},
		"no repository":      {access(sim.NoAccess), store.Broken, false},
		"lacks a permission": {access(sim.ReadOnly), store.Broken, true},
		"is protected":       {(*sim.Server).SetProtected, store.Broken, true},
		"no answer":          {(*sim.Server).SetOffline, store.Temporary, false},
	} {
		t.Run(cause, func(t *testing.T) {
			f, m := start(t)
			c.set(f.hub, true)
			e := m.Refused(tt.Writing(tt.OpenFile, "two"), c.fault)
			if !strings.Contains(e.Cause, cause) || (e.Fix == "") != (c.fault == store.Temporary) {
				t.Errorf("error = %v", e)
			}
			if c.reads {
				m.Quiet()
			} else {
				f.scanFails(c.fault)
			}
			c.set(f.hub, false)
			m.Quiet()
			m.Apply(tt.Writing(tt.OpenFile, "two"))
			m.Holds(files{tt.OpenFile: "two"})
		})
	}
}

func TestAnEchoedTokenIsMasked(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintf(w, `{"message": %q}`, r.Header.Get("Authorization"))
	}))
	defer echo.Close()
	tree, err := github.New(github.Options{Repo: sim.Repo, Token: secret.New("hush"), APIURL: echo.URL})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := tree.Scan(t.Context()); err == nil || !strings.Contains(err.Error(), "Bearer [secret]") {
		t.Errorf("Scan = %v", err)
	}
}

func TestRateLimitsAreObeyed(t *testing.T) {
	for _, status := range []int{http.StatusForbidden, http.StatusTooManyRequests} {
		for _, c := range []struct {
			fault sim.Fault
			waits []time.Duration
		}{
			{sim.Fault{Effect: sim.PrimaryLimit, RetryAfter: 20 * time.Minute}, []time.Duration{20 * time.Minute}},
			{sim.Fault{Effect: sim.SecondaryLimit, RetryAfter: 7 * time.Second}, []time.Duration{7 * time.Second}},
			{sim.Fault{Effect: sim.SecondaryLimit, Times: 2}, []time.Duration{time.Minute, 2 * time.Minute}},
		} {
			f, m := start(t)
			c.fault.Status = status
			f.hub.Inject(c.fault)
			for _, wait := range c.waits {
				if e := m.Refused(tt.Writing(tt.OpenFile, "two"), store.RateLimited); e.Wait != wait {
					t.Errorf("%+v: wait %s, want %s", c.fault, e.Wait, wait)
				}
				f.clock.Advance(wait - time.Second)
				f.scanFails(store.RateLimited)
				f.cost(1)
				f.clock.Advance(time.Second)
			}
			m.Apply(tt.Writing(tt.OpenFile, "two"))
		}
	}
}

func TestPacingStaysUnderTheLimits(t *testing.T) {
	for _, opts := range []sim.Options{{WritesPerMinute: 80, WritesPerHour: 500}, {CallsPerHour: 200}} {
		f := open(t, opts)
		tt.NewMirror(t, f.Fixture)
		var photos store.Batch
		for i := range 510 {
			photos.Writes = append(photos.Writes, store.FileWrite{Path: fmt.Sprint(tt.Open, "/", i), Data: fmt.Append([]byte{0xff}, i)})
		}
		for err := f.tree.Apply(t.Context(), photos); err != nil; err = f.tree.Apply(t.Context(), photos) {
			f.clock.Advance(tt.WantFault(t, err, store.RateLimited).Wait)
		}
		if counts := f.hub.Counts(); counts.RateLimited > 0 || counts.ByKind[sim.CreateBlob] != 510 || len(f.Files()) != 510 {
			t.Errorf("counts = %+v with %d files", counts, len(f.Files()))
		}
	}
}

func TestWebhook(t *testing.T) {
	for name, c := range map[string]struct {
		ours, theirs, event string
		size, status        int
		wakes               bool
	}{
		"push":         {"a", "a", "push", 10, http.StatusNoContent, true},
		"ping":         {"a", "a", "ping", 10, http.StatusNoContent, false},
		"wrong secret": {"a", "b", "push", 10, http.StatusUnauthorized, false},
		"no secret":    {"", "", "push", 10, http.StatusUnauthorized, false},
		"too large":    {"a", "a", "push", 25<<20 + 1, http.StatusRequestEntityTooLarge, false},
	} {
		tree, err := github.New(github.Options{
			Repo: sim.Repo, Token: secret.New("x"), APIURL: sim.New(t, sim.Options{}).APIURL(), WebhookSecret: secret.New(c.ours),
		})
		if err != nil {
			t.Fatal(err)
		}
		body := strings.Repeat(" ", c.size)
		mac := hmac.New(sha256.New, []byte(c.theirs))
		mac.Write([]byte(body))
		req, answer := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), httptest.NewRecorder()
		req.Header.Set("X-GitHub-Event", c.event)
		req.Header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
		tree.ServeHTTP(answer, req)
		if woke := len(tree.Wake()) > 0; answer.Code != c.status || woke != c.wakes {
			t.Errorf("%s: status %d, woke %t", name, answer.Code, woke)
		}
	}
}
