package slack

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
	"github.com/jonboulle/clockwork"
	"github.com/slack-go/slack/socketmode"

	"messrelay/channels/internal/adapter"
)

const (
	greetingTimeout = 15 * time.Second
	writeTimeout    = 5 * time.Second
	// watchEvery is the time between our pings.
	watchEvery = 3 * time.Second
	// deadAfter gives a pong five seconds, as Slack's own clients do.
	deadAfter = watchEvery + 5*time.Second
	maxFrame  = 8 << 20
	// writeBuffer holds the largest ack: Slack drops one that comes in fragments.
	writeBuffer = 32 << 10

	// lost is our reason for a socket that ended without one from Slack.
	lost = "lost"
)

// socket is one Socket Mode connection.
type socket struct {
	conn *websocket.Conn
	// siblings is how many other sockets the app had when this one opened.
	siblings int
	// ending gives the first reason to replace the socket.
	ending chan string
	// resume is closed once the handler knows of any gap, so that it can put the
	// replies that it missed before new ones.
	resume chan struct{}
	closed chan struct{}
	// heard is the wall time of the last sign of life, in Unix nanoseconds.
	heard atomic.Int64
	// silent is set if the socket died without a word, so that Slack may still count it.
	silent  atomic.Bool
	writing sync.Mutex
}

// dial opens a socket, and serves it once it is resumed.
func (r *receiver) dial(ctx context.Context) (*socket, error) {
	address, err := r.socketURL(ctx)
	if err != nil {
		return nil, err
	}
	dialer := websocket.Dialer{Proxy: r.wire.Proxy, HandshakeTimeout: greetingTimeout, WriteBufferSize: writeBuffer}
	conn, err := adapter.DialSocket(ctx, dialer, address, nil)
	if err != nil {
		return nil, r.failed("open a socket to Slack", err)
	}
	conn.SetReadLimit(maxFrame)
	release := context.AfterFunc(ctx, func() { conn.Close() })

	s := &socket{conn: conn, ending: make(chan string, 1), resume: make(chan struct{}), closed: make(chan struct{})}
	if err := s.greet(); err != nil {
		release()
		conn.Close()
		return nil, r.failed("open a socket to Slack", err)
	}
	s.heard.Store(r.opts.Clock.Now().UnixNano())
	ticker := r.opts.Clock.NewTicker(watchEvery)
	r.tasks.Go(func() {
		defer ticker.Stop()
		r.watch(s, ticker)
	})
	r.tasks.Go(func() {
		defer release()
		select {
		case <-s.resume:
		case <-ctx.Done(): // Nobody will resume it, and reading ends at once.
		}
		r.read(s)
	})
	return s, nil
}

func (s *socket) greet() error {
	var hello socketmode.Request
	_ = s.conn.SetReadDeadline(time.Now().Add(greetingTimeout)) // a broken socket fails the read
	switch err := s.conn.ReadJSON(&hello); {
	case err != nil:
		return err
	case hello.Reason == "link_disabled":
		return errSocketModeOff
	case hello.Reason == "too_many_websockets":
		return errCrowded
	case hello.Type != socketmode.RequestTypeHello:
		return fmt.Errorf("the first frame is %q and no greeting", hello.Type)
	}
	s.siblings = max(hello.NumConnections-1, 0)
	return s.conn.SetReadDeadline(time.Time{})
}

func (r *receiver) read(s *socket) {
	defer s.end(lost)
	defer close(s.closed)
	defer s.conn.Close()

	alive := func() { s.heard.Store(r.opts.Clock.Now().UnixNano()) }
	noting := func(handle func(string) error) func(string) error {
		return func(data string) error {
			alive()
			return handle(data)
		}
	}
	s.conn.SetPingHandler(noting(s.conn.PingHandler()))
	s.conn.SetPongHandler(noting(s.conn.PongHandler()))
	for {
		_, data, err := s.conn.ReadMessage()
		if err != nil {
			r.opts.Log.Debug("a Slack socket closed", "error", err)
			return
		}
		alive()
		var frame socketmode.Request
		switch err := decode(data, &frame); {
		case err != nil:
			r.opts.Log.Warn("Slack sent an unreadable frame", "error", err)
		case frame.Type == socketmode.RequestTypeDisconnect:
			s.end(frame.Reason)
		case frame.EnvelopeID != "":
			r.deliver(delivery{
				kind:    frame.Type,
				payload: frame.Payload,
				ack:     func(body any) { r.ack(s, frame.EnvelopeID, body) },
				refuse:  func() {}, // silence is how a socket refuses
			})
		}
	}
}

func (r *receiver) ack(s *socket, envelope string, body any) {
	frame, err := json.Marshal(socketmode.Response{EnvelopeID: envelope, Payload: body})
	if err == nil {
		s.writing.Lock()
		defer s.writing.Unlock()
		_ = s.conn.SetWriteDeadline(time.Now().Add(writeTimeout)) // a broken socket fails the write
		err = s.conn.WriteMessage(websocket.TextMessage, frame)
	}
	if err != nil {
		r.opts.Log.Debug("an ack did not reach Slack", "error", err)
		s.conn.Close()
	}
}

// watch closes a socket that has fallen silent. It goes by the wall clock, which
// unlike the monotonic one runs on while a laptop sleeps: a tick that comes late
// means that Slack has long given up on the socket, whatever is still in its buffer.
func (r *receiver) watch(s *socket, ticker clockwork.Ticker) {
	ticked := s.heard.Load()
	for {
		select {
		case <-s.closed:
			return
		case <-ticker.Chan():
		}
		now := r.opts.Clock.Now().UnixNano()
		if time.Duration(now-min(ticked, s.heard.Load())).Abs() > deadAfter {
			s.silent.Store(true)
			r.wire.CloseIdleConnections() // they are as dead
			s.conn.Close()
			return
		}
		ticked = now
		_ = s.conn.WriteControl(websocket.PingMessage, nil, time.Now().Add(writeTimeout)) // silence will tell
	}
}

// retire closes a socket that has been replaced, once its last frames are in.
func (s *socket) retire(clock clockwork.Clock) {
	timer := clock.NewTimer(overlap)
	defer timer.Stop()
	select {
	case <-s.closed:
	case <-timer.Chan():
		s.conn.Close()
	}
}

func (s *socket) end(reason string) {
	select {
	case s.ending <- reason:
	default:
	}
}

func (s *socket) isClosed() bool {
	select {
	case <-s.closed:
		return true
	default:
		return false
	}
}
