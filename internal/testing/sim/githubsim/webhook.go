package githubsim

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"slices"
	"time"
)

const deliveryTimeout = 10 * time.Second

type hook struct {
	url, secret string
	statuses    []int
}

// DeliverTo sends a push event to a loopback URL whenever a branch moves, signed
// unless the secret is empty. Like GitHub, it never tries twice. An empty URL stops it.
func (s *Server) DeliverTo(url, secret string) {
	s.set(func() { s.hook.url, s.hook.secret = url, secret })
}

// Deliveries returns the status that each delivery got, or zero for no answer.
func (s *Server) Deliveries() []int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.hook.statuses)
}

func (s *Server) announce(branch, before, after string) {
	if s.hook.url == "" || s.offline || s.life.Err() != nil {
		return
	}
	var push struct {
		Ref        string `json:"ref"`
		Before     string `json:"before"`
		After      string `json:"after"`
		Forced     bool   `json:"forced"`
		Repository struct {
			FullName string `json:"full_name"`
		} `json:"repository"`
	}
	push.Ref, push.Before, push.After = "refs/heads/"+branch, before, after
	push.Forced, push.Repository.FullName = before != "" && !s.history(after)[before], s.opts.Repo
	body, _ := json.Marshal(push) // plain data
	to := s.hook
	s.workers.Go(func() {
		status := to.deliver(s.life, body)
		s.set(func() { s.hook.statuses = append(s.hook.statuses, status) })
	})
}

func (h hook) deliver(ctx context.Context, body []byte) (status int) {
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, h.url, bytes.NewReader(body))
	if err != nil {
		return 0
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-GitHub-Event", "push")
	req.Header.Set("X-GitHub-Delivery", rand.Text())
	if h.secret != "" {
		mac := hmac.New(sha256.New, []byte(h.secret))
		mac.Write(body)
		req.Header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	}
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	return resp.StatusCode
}
