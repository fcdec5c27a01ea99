package webhook

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"regexp"
	"sync/atomic"
	"time"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
	"messrelay/internal/outbound"
)

const (
	maxAnswer = 64 << 10
	// A receiver's Retry-After is believed within these.
	leastWait, longestWait = time.Second, time.Hour
)

// client makes the calls of one webhook. Its errors are in our own words, since
// those of net/http and of the receiver may quote the URL.
type client struct {
	Options
	target *url.URL
	http   *http.Client
	// gone is set once the receiver has asked not to be called again.
	gone atomic.Pointer[channels.Error]
	// limited counts the rate limits since the last success.
	limited atomic.Int64
}

func newClient(o Options, target *url.URL) *client {
	return &client{Options: o, target: target, http: outbound.Client(o.Foreign, o.Allowed)}
}

type call struct {
	method  string
	url     *url.URL
	header  http.Header
	body    []byte
	subject channels.Subject
}

// answer is zero if none came.
type answer struct {
	status int
	body   []byte
}

func (c *client) do(ctx context.Context, call call) (answer, error) {
	if gone := c.gone.Load(); gone != nil {
		return answer{}, gone
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		if tell := call.subject.Connected; tell != nil && tell() != nil {
			_ = got.Conn.Close() // The call then fails, which is all that is wanted.
			cancel()
			return
		}
		connected.Store(true)
	}})
	request, err := http.NewRequestWithContext(ctx, call.method, call.url.String(), bytes.NewReader(call.body))
	if err != nil {
		return answer{}, adapter.Fail(channels.Broken, "the webhook's URL or method is not valid; mend it")
	}
	request.Header.Set("User-Agent", "mess-relay")
	for name, value := range c.Headers {
		request.Header.Set(name, value.Reveal())
	}
	request.Header.Set("Content-Type", "application/json")
	maps.Copy(request.Header, call.header)

	response, err := c.http.Do(request)
	if err != nil {
		return answer{}, unanswered(err, connected.Load())
	}
	defer response.Body.Close()
	a := answer{status: response.StatusCode}
	a.body, _ = io.ReadAll(io.LimitReader(response.Body, maxAnswer)) // The status says what happened.
	if a.status/100 == 2 {
		c.limited.Store(0)
		return a, nil
	}
	return a, c.refusal(a, response.Header)
}

func unanswered(err error, connected bool) *channels.Error {
	_, badName := errors.AsType[*net.DNSError](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case connected:
		return adapter.Fail(channels.Uncertain, "the webhook gave no answer")
	case errors.Is(err, outbound.ErrPrivate):
		return adapter.Fail(channels.Broken, "the webhook leads to a private or loopback address, and its URL is not from the config; "+
			"use a public one, or have the relay's operator add the address to allow_private_webhooks in the config file")
	case badName:
		return adapter.Fail(channels.Temporary, "the webhook's host name cannot be found; check its URL and the network")
	case badCertificate:
		return adapter.Fail(channels.Broken, "the webhook's TLS certificate is not trusted; renew it, or add its authority to this machine's")
	}
	return adapter.Fail(channels.Temporary, "cannot connect to the webhook; check that its server is up")
}

// errorCode is how Slack names a failure. It is too plain to hold a URL.
var errorCode = regexp.MustCompile(`^[a-z]+(_[a-z]+){1,5}$`)

func (c *client) refusal(a answer, header http.Header) *channels.Error {
	said := fmt.Sprintf("the webhook answered HTTP %d", a.status)
	if errorCode.Match(a.body) && !bytes.Contains([]byte(c.target.String()), a.body) {
		said += " (" + string(a.body) + ")"
	}
	switch status := a.status; {
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable && header.Get("Retry-After") != "":
		return &channels.Error{Kind: channels.RateLimited, Message: said, RetryAfter: c.retryAfter(a, header)}
	case status == http.StatusServiceUnavailable, status == http.StatusRequestTimeout:
		return adapter.Fail(channels.Temporary, "%s", said)
	case status >= http.StatusInternalServerError && header.Get("Retry-After") != "":
		return &channels.Error{Kind: channels.Uncertain, Message: said, RetryAfter: c.retryAfter(a, header)}
	case status >= http.StatusInternalServerError:
		return adapter.Fail(channels.Uncertain, "%s", said)
	case status < http.StatusBadRequest:
		return adapter.Fail(channels.Broken, "%s, and redirects are not followed; give its final URL", said)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return adapter.Fail(channels.Broken, "%s; check its URL, secret and headers", said)
	case status == http.StatusGone:
		return c.retire("%s, so it is not called again; give another URL, or restart the relay once it is back", said)
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		return adapter.Fail(channels.Broken, "%s; check that it still exists, and its URL", said)
	}
	return adapter.Fail(channels.Rejected, "%s", said)
}

// retire fails this call and all later ones.
func (c *client) retire(format string, args ...any) *channels.Error {
	c.gone.Store(adapter.Fail(channels.Broken, format, args...))
	return c.gone.Load()
}

// retryAfter doubles the wait each time for a receiver that names none, as ntfy does.
func (c *client) retryAfter(a answer, header http.Header) time.Duration {
	const mostDoublings = 7
	wait := adapter.UsualRetryAfter << min(c.limited.Add(1)-1, mostDoublings)
	if header.Get("Retry-After") != "" {
		wait = adapter.RetryAfter(header, c.Clock.Now())
	}
	return min(max(cmp.Or(discordWait(c.target, a), wait), leastWait), longestWait)
}
