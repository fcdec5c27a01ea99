package github

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"

	gh "github.com/google/go-github/v66/github"
)

// maxDelivery is the most that GitHub sends.
const maxDelivery = 25 << 20

// ServeHTTP takes GitHub's signed deliveries. A push only signals Wake: its body
// is hashed as it streams by and never believed, so a replay costs one poll.
func (t *Tree) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "deliveries come by POST", http.StatusMethodNotAllowed)
		return
	}
	if t.opts.WebhookSecret.IsZero() {
		http.Error(w, "the relay has no webhook secret; set the same one there and on GitHub", http.StatusUnauthorized)
		return
	}
	mac := hmac.New(sha256.New, []byte(t.opts.WebhookSecret.Reveal()))
	if _, err := io.Copy(mac, http.MaxBytesReader(w, r.Body, maxDelivery)); err != nil {
		http.Error(w, "the body is too large or was cut off", http.StatusRequestEntityTooLarge)
		return
	}
	want := "sha256=" + hex.EncodeToString(mac.Sum(nil))
	if !hmac.Equal([]byte(r.Header.Get(gh.SHA256SignatureHeader)), []byte(want)) {
		http.Error(w, "the signature is wrong; set the same secret in the relay and on GitHub", http.StatusUnauthorized)
		return
	}
	if gh.WebHookType(r) == "push" {
		t.pushed.Store(true)
		t.signal()
	}
	w.WriteHeader(http.StatusNoContent)
}
