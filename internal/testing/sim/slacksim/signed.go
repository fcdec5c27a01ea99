package slacksim

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"messrelay/internal/testing/sim"
)

// hook is the app's request URL.
type hook struct {
	url  string
	last *signedRequest
	// idle closes when the latest event has been answered. Events go one at a
	// time, so that only Reorder changes their order.
	idle chan struct{}
}

type signedRequest struct {
	url    string
	header http.Header
	body   []byte
}

type hookAnswer struct {
	status int
	header http.Header
	body   []byte
}

var hookClient = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// DeliverTo turns Socket Mode off and sends events, interactions and commands to
// a loopback URL, signed. It fails unless the URL answers Slack's challenge.
func (s *Server) DeliverTo(address string) error {
	u, err := url.Parse(address)
	if err != nil || !net.ParseIP(u.Hostname()).IsLoopback() {
		return fmt.Errorf("%q is not a URL with a loopback address, such as 127.0.0.1", address)
	}
	challenge := rand.Text()
	payload := encode(result{"type": "url_verification", "token": legacyToken, "challenge": challenge})
	answer, err := s.call(sign(address, delivery{kind: kindEvent, payload: payload}, s.signingSecret, s.opts.Clock.Now()))
	if err != nil {
		return err
	}
	if answer.status != http.StatusOK || !bytes.Contains(answer.body, []byte(challenge)) {
		return fmt.Errorf("url_verification got status %d and %q, not its challenge", answer.status, answer.body)
	}
	s.mu.Lock()
	defer s.unlock()
	for _, k := range s.liveSockets() {
		s.disconnect(k, "link_disabled")
	}
	s.hook = &hook{url: address, idle: make(chan struct{})}
	close(s.hook.idle)
	return nil
}

func (s *Server) deliversOverHTTP() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hook != nil && !s.unreachable
}

func sign(address string, d delivery, secret string, at time.Time) *signedRequest {
	r := &signedRequest{url: address, header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}}
	switch d.kind {
	case kindEvent:
		r.header.Set("Content-Type", "application/json")
		r.body = d.payload
	case kindInteractive:
		r.body = []byte(url.Values{"payload": {string(d.payload)}}.Encode())
	case kindCommand:
		form := args{url.Values{}}
		form.addJSON(d.payload)
		r.body = []byte(form.Encode())
	}
	if d.retry > 0 {
		r.header.Set("X-Slack-Retry-Num", strconv.Itoa(d.retry))
		r.header.Set("X-Slack-Retry-Reason", d.retryReason)
	}
	timestamp := strconv.FormatInt(at.Unix(), 10)
	mac := hmac.New(sha256.New, []byte(secret))
	_, _ = fmt.Fprintf(mac, "v0:%s:%s", timestamp, r.body)
	r.header.Set("X-Slack-Request-Timestamp", timestamp)
	r.header.Set("X-Slack-Signature", fmt.Sprintf("v0=%x", mac.Sum(nil)))
	return r
}

// call sends a request and waits for the answer.
func (s *Server) call(r *signedRequest) (hookAnswer, error) {
	ctx, cancel := context.WithTimeoutCause(s.life, s.opts.AckTimeout, errNoAck)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewReader(r.body))
	if err != nil {
		return hookAnswer{}, err
	}
	req.Header = r.header.Clone()
	res, err := hookClient.Do(req)
	if err != nil {
		return hookAnswer{}, errors.Join(err, context.Cause(ctx))
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	return hookAnswer{res.StatusCode, res.Header, body}, err
}

func (s *Server) sendToHook(d delivery, done chan<- outcome) {
	r := sign(s.hook.url, d, s.signingSecret, s.opts.Clock.Now())
	s.hook.last = r
	previous, finished := s.hook.idle, make(chan struct{})
	if d.kind == kindEvent {
		s.hook.idle = finished
	}
	s.spawn(func() {
		defer close(finished)
		if d.kind == kindEvent {
			<-previous
		}
		answer, err := s.call(r)
		if err == nil && answer.status/100 != 2 {
			err = fmt.Errorf("the app answered with status %d", answer.status)
		}
		// Plain text in answer to a command is shown as a message.
		if d.kind == kindCommand && len(answer.body) > 0 && !json.Valid(answer.body) {
			answer.body = encode(content{Text: string(answer.body)})
		}
		done <- outcome{payload: answer.body, err: err, noRetry: answer.header.Get("X-Slack-No-Retry") == "1"}
	})
}

// Replay sends the latest HTTP delivery again, byte for byte, and returns the status.
func (s *Server) Replay() (int, error) {
	return s.probe(func() *signedRequest { return s.hook.last })
}

// SendBadSignature delivers a reply that nobody wrote, signed with the wrong
// secret, and returns the status.
func (s *Server) SendBadSignature(who sim.Person, root sim.Message, text string) (int, error) {
	return s.probe(func() *signedRequest { return s.forge(who, root, text, "the wrong secret", 0) })
}

// SendStale delivers a reply that nobody wrote, rightly signed but six minutes
// ago, and returns the status.
func (s *Server) SendStale(who sim.Person, root sim.Message, text string) (int, error) {
	return s.probe(func() *signedRequest { return s.forge(who, root, text, s.signingSecret, 6*time.Minute) })
}

func (s *Server) forge(who sim.Person, root sim.Message, text, secret string, age time.Duration) *signedRequest {
	c, author := s.channel(root.Channel), s.user(who.ID)
	if c == nil || author == nil {
		return nil
	}
	payload := s.callback(newMessageEvent(s.newMessage(c, author, root.ID, s.typed(text))))
	return sign(s.hook.url, delivery{kind: kindEvent, payload: payload}, secret, s.opts.Clock.Now().Add(-age))
}

func (s *Server) probe(build func() *signedRequest) (int, error) {
	var r *signedRequest
	s.mu.Lock()
	if s.hook != nil {
		r = build()
	}
	s.mu.Unlock()
	if r == nil {
		return 0, errors.New("nothing to send: this needs DeliverTo, and an earlier delivery or a known person and channel")
	}
	answer, err := s.call(r)
	return answer.status, err
}
