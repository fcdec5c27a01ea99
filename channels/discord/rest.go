package discord

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
	"messrelay/internal/secret"
)

const (
	userAgent = "DiscordBot (https://github.com/bwmarrin/discordgo, v" + discordgo.VERSION + ") mess-relay"
	// callTimeout leaves time for a full upload on a slow line.
	callTimeout = 2 * time.Minute
	maxAnswer   = 32 << 20
)

// client is the HTTP layer under discordgo. It sends requests to the configured
// address, keeps to the rate limits and classifies failures, because the library
// would sleep regardless of the context and resend posts on its own.
type client struct {
	base      *url.URL
	transport *http.Transport
	// token and limiter are unset for interactions, which need neither.
	token   secret.Text
	limiter *limiter
}

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		MaxIdleConnsPerHost:   32,
		IdleConnTimeout:       time.Hour,
		TLSHandshakeTimeout:   10 * time.Second,
		ResponseHeaderTimeout: 30 * time.Second,
		// Pings keep a quiet connection warm, and expose one that died in a sleep.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second, PingTimeout: 5 * time.Second},
	}
}

// call runs discordgo against the client. Each call gets its own session, as a
// shared one would hold a lock per route for as long as a request takes.
func call[T any](ctx context.Context, c *client, do func(*discordgo.Session) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	last := &exchange{client: c, ctx: ctx}
	result, err := do(&discordgo.Session{
		Client:      &http.Client{Transport: last},
		UserAgent:   userAgent,
		Ratelimiter: discordgo.NewRatelimiter(),
	})
	if err == nil {
		return result, nil
	}
	// The wrapping error quotes the URL, which may hold an interaction's token.
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		if last.failure != nil {
			return result, last.failure
		}
		return result, adapter.Fail(channels.Rejected, "the request to Discord is malformed: %v", wrapped.Err)
	}
	return result, adapter.Fail(uncertainIf(last.creates), "Discord's answer could not be read: %v", err)
}

// get decodes a resource that discordgo's own types cannot hold.
func get[T any](ctx context.Context, c *client, endpoint string) (T, error) {
	return call(ctx, c, func(s *discordgo.Session) (T, error) {
		return decode[T](s.Request(http.MethodGet, endpoint, nil))
	})
}

// send makes a request whose answer does not matter.
func (c *client) send(ctx context.Context, method, endpoint string, payload any) error {
	_, err := call(ctx, c, func(s *discordgo.Session) ([]byte, error) { return s.Request(method, endpoint, payload) })
	return err
}

// create posts a payload with its files, and returns the ID of what it made.
func (c *client) create(ctx context.Context, endpoint string, payload any, files []*discordgo.File) (string, error) {
	contentType := "application/json"
	body, err := json.Marshal(payload)
	if len(files) > 0 {
		contentType, body, err = discordgo.MultipartBodyWithJSON(payload, files)
	}
	if err != nil {
		return "", adapter.Fail(channels.Rejected, "the message could not be encoded: %v", err)
	}
	return call(ctx, c, func(s *discordgo.Session) (string, error) {
		bucket := s.Ratelimiter.LockBucket(endpoint)
		made, err := decode[struct{ ID string }](s.RequestWithLockedBucket(http.MethodPost, endpoint, contentType, body, bucket, 0))
		if err == nil && made.ID == "" {
			err = errors.New("it has no ID")
		}
		return made.ID, err
	})
}

func decode[T any](data []byte, err error) (value T, _ error) {
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	return value, err
}

// exchange is the transport of one call.
type exchange struct {
	*client
	ctx context.Context
	// creates is set for a request that would make a double if it were repeated.
	creates bool
	failure error
}

// RoundTrip lets discordgo see nothing but successes.
func (e *exchange) RoundTrip(req *http.Request) (*http.Response, error) {
	var body []byte
	if body, e.failure = e.do(req); e.failure != nil {
		return nil, e.failure
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(body))}, nil
}

func (e *exchange) do(req *http.Request) ([]byte, error) {
	path := strings.TrimPrefix(req.URL.String(), discordgo.EndpointAPI)
	route := routeOf(req.Method, path)
	e.creates = route.createsMessage()

	var sent atomic.Bool
	req = req.Clone(httptrace.WithClientTrace(e.ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }}))
	target, err := url.Parse(e.base.String() + "/" + path)
	if err != nil {
		return nil, adapter.Fail(channels.Rejected, "the request to Discord has a malformed address")
	}
	req.URL, req.Host = target, ""
	if !e.token.IsZero() {
		req.Header.Set("Authorization", "Bot "+e.token.Reveal())
	}
	if e.limiter != nil {
		if err := e.limiter.wait(e.ctx, route); err != nil {
			return nil, err
		}
	}

	resp, err := e.transport.RoundTrip(req)
	if err != nil {
		return nil, adapter.Fail(uncertainIf(e.creates && sent.Load()), "Discord did not answer: %s", e.redact(err.Error()))
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	if err != nil {
		return nil, adapter.Fail(uncertainIf(e.creates), "Discord's answer broke off: %v", err)
	}

	var refused *refusal
	if resp.StatusCode >= http.StatusMultipleChoices {
		refused = refusalOf(route, resp, body)
		refused.failure.Message = e.redact(refused.failure.Message)
	}
	if e.limiter != nil {
		e.limiter.learn(route, resp.Header, refused)
	}
	if refused != nil {
		return nil, refused
	}
	return body, nil
}

func (c *client) redact(text string) string { return secret.Redact(text, c.token) }
