package github

import (
	"context"
	"net/http"
	"strings"
	"time"

	"messrelay/internal/secret"
	"messrelay/store"
)

const maxRedirects = 3

// transport adds the token, and follows a renamed repository's redirects itself:
// net/http would turn a PATCH into a GET, and go-github would carry the token to
// any host. It is used by one call at a time.
type transport struct {
	wire  *http.Transport
	token secret.Text
	// named is the repository's path as configured, and current where it was last found.
	named, current string
}

func newTransport(token secret.Text, repoPath string) *transport {
	wire := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: 90 * time.Second, ResponseHeaderTimeout: 30 * time.Second}
	return &transport{wire: wire, token: token, named: repoPath, current: repoPath}
}

func (t *transport) RoundTrip(original *http.Request) (*http.Response, error) {
	req := original.Clone(original.Context())
	req.Header.Set("Authorization", "Bearer "+t.token.Reveal())
	rest := strings.TrimPrefix(req.URL.Path, t.named)
	if t.current != t.named {
		req.URL.Path, req.URL.RawPath = t.current+rest, ""
	}
	for range maxRedirects {
		resp, err := t.wire.RoundTrip(req)
		if err != nil || resp.StatusCode/100 != 3 || resp.StatusCode == http.StatusNotModified {
			return resp, err
		}
		resp.Body.Close()
		to, err := resp.Location()
		if err != nil || to.Scheme != req.URL.Scheme || to.Host != req.URL.Host {
			break
		}
		if moved, ok := strings.CutSuffix(to.Path, rest); ok {
			t.current = moved
		}
		req = req.Clone(req.Context())
		req.URL = to
		if req.GetBody != nil {
			if req.Body, err = req.GetBody(); err != nil {
				return nil, err
			}
		}
	}
	t.current = t.named
	return nil, &store.TreeError{
		Fault: store.Broken,
		Cause: "GitHub redirects to another host or in a circle, and the token was not sent on",
		Fix:   "check the repository's name and the API address",
	}
}

// withContext ends its requests when ctx ends.
type withContext struct {
	ctx  context.Context
	next http.RoundTripper
}

func (w withContext) RoundTrip(req *http.Request) (*http.Response, error) {
	return w.next.RoundTrip(req.WithContext(w.ctx))
}
