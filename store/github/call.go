package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	gh "github.com/google/go-github/v66/github"

	"messrelay/internal/secret"
	"messrelay/store"
)

const tokenFix = `make a token with "Contents: read and write" on the repository, and set it as MESS_GITHUB_TOKEN or github.token`

// refusedPause spaces the tries of content that a rule refuses, as each counts towards the limits.
const refusedPause = 15 * time.Minute

// refusal is GitHub's error answer with its usual meaning. It keeps the status for
// callers to whom it means something else, as a 404 may mean an empty repository.
type refusal struct {
	status  int
	message string
	meaning *store.TreeError
}

func (r *refusal) Error() string { return r.meaning.Error() }
func (r *refusal) Unwrap() error { return r.meaning }

// statusOf returns the status of a refusal, and otherwise zero.
func statusOf(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status
	}
	return 0
}

func mentions(text string, phrases ...string) bool {
	text = strings.ToLower(text)
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			return true
		}
	}
	return false
}

// get makes one call within the limits, and explains its failure.
func get[T any](ctx context.Context, t *Tree, do func(*gh.Client) (T, *gh.Response, error)) (T, error) {
	var none T
	if err := t.limits.allow(0); err != nil {
		return none, err
	}
	// go-github leaves the body of a 304 unclosed, for which http.Client's own
	// Timeout would keep a goroutine.
	call, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// A client remembers rate limits by the real clock, so each call gets its own.
	client := gh.NewClient(&http.Client{Transport: withContext{call, t.transport}})
	client.BaseURL, client.UserAgent = t.base, "mess-relay"
	value, resp, err := do(client)
	switch {
	case err == nil:
		t.limits.served(resp.Header)
		return value, nil
	case ctx.Err() != nil:
		return none, ctx.Err()
	case resp != nil && resp.StatusCode >= http.StatusMultipleChoices:
		return none, t.explain(resp.Response, err)
	}
	if known, ok := errors.AsType[*store.TreeError](err); ok {
		return none, known
	}
	return none, &store.TreeError{Fault: store.Temporary, Cause: "no answer from GitHub: " + secret.Redact(err.Error(), t.opts.Token)}
}

// getJSON reads a path below the repository. Given an ETag it asks only for a change,
// which GitHub does not count, and fails with status 304 if there is none.
func getJSON[T any](ctx context.Context, t *Tree, path, etag string) (_ *T, newETag string, _ error) {
	value, err := get(ctx, t, func(c *gh.Client) (*T, *gh.Response, error) {
		req, err := c.NewRequest(http.MethodGet, "repos/"+t.opts.Repo+path, nil)
		if err != nil {
			return nil, nil, err
		}
		if etag != "" {
			req.Header.Set("If-None-Match", etag)
		}
		value := new(T)
		resp, err := c.Do(ctx, req, value)
		if err == nil {
			newETag = resp.Header.Get("ETag")
		}
		return value, resp, err
	})
	return value, newETag, err
}

// put is get for a call that creates content.
func put[T any](ctx context.Context, t *Tree, do func(*gh.Client) (T, *gh.Response, error)) (T, error) {
	if err := t.limits.allow(1); err != nil {
		var none T
		return none, err
	}
	value, err := get(ctx, t, do)
	status := statusOf(err)
	if err == nil || status != 0 {
		t.limits.wrote()
		t.writeRefused = status == http.StatusForbidden && store.FaultOf(err) == store.Broken
	}
	return value, err
}

func (t *Tree) explain(resp *http.Response, err error) error {
	status, message := resp.StatusCode, secret.Redact(messageOf(err), t.opts.Token)
	said := fmt.Sprintf("(%d %.200q)", status, message)
	e := &store.TreeError{Fault: store.Broken}
	switch {
	case isRateLimit(resp, message):
		e = t.limits.refused(resp.Header)
		t.opts.Log.Warn("GitHub's rate limit was reached", "repo", t.opts.Repo, "wait", e.Wait)
	case mentions(message, "secret detected", "cannot contain secrets"):
		e = &store.TreeError{
			Fault: store.Invalid, Wait: refusedPause, Cause: "GitHub's push protection found a secret in it",
			Fix: "an admin can remove the message that holds the secret with `mess-relay erase`",
		}
	case mentions(message, "file path is restricted"):
		e = &store.TreeError{Fault: store.Invalid, Wait: refusedPause, Cause: "a push rule of the repository refuses it " + said, Fix: "lift that rule in its settings"}
	case mentions(message, "rule violation", "protected branch"):
		e = t.protected(said)
	case status == http.StatusUnauthorized:
		e.Cause, e.Fix = "GitHub refused the token, which may have expired "+said, tokenFix
	case status == http.StatusForbidden && mentions(message, "archived"):
		e.Cause, e.Fix = t.opts.Repo+" is archived", "unarchive it in its settings"
	case status == http.StatusForbidden:
		e.Cause, e.Fix = "the token lacks a permission on "+t.opts.Repo+" "+said, tokenFix
	case status == http.StatusNotFound:
		e.Cause = "there is no repository " + t.opts.Repo + ", or the token has no access to it"
		e.Fix = "check the name, or " + tokenFix
	default:
		e.Fault, e.Cause = store.Temporary, "GitHub failed "+said
	}
	return &refusal{status, message, e}
}

func (t *Tree) protected(said string) *store.TreeError {
	return &store.TreeError{
		Fault: store.Broken,
		Cause: fmt.Sprintf("branch %q of %s is protected %s", t.branch, t.opts.Repo, said),
		Fix:   "let the token's owner bypass the rule, or lift it in the repository's settings",
	}
}

func messageOf(err error) string {
	if e, ok := errors.AsType[*gh.ErrorResponse](err); ok {
		return e.Message
	}
	if e, ok := errors.AsType[*gh.AbuseRateLimitError](err); ok {
		return "secondary rate limit: " + e.Message
	}
	return ""
}
