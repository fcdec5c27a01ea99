package api

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"runtime/debug"
	"time"

	"messrelay/relay"
)

const (
	// plainWaits is how many waits are served as any other call. net/http keeps some
	// 50 KB of buffers and stacks for each, so the rest are parked.
	plainWaits = 256
	// answerPatience is how long a parked wait's client gets to take its answer.
	answerPatience = 30 * time.Second
)

func (c call) await(w relay.Wait) error {
	defer c.server.waits.Add(-1)
	if c.server.waits.Add(1) > plainWaits && c.park(w) {
		return nil
	}
	return c.answer(c.exchange.Wait(c.Context(), w))
}

// park fails for HTTP/2, which cannot give up a connection and has less need to.
func (c call) park(w relay.Wait) (parked bool) {
	// It counts here before net/http forgets it, so that a shutdown sees it throughout.
	c.server.parked.Add(1)
	conn, _, err := http.NewResponseController(c.w).Hijack()
	if err != nil {
		c.server.parked.Add(-1)
		return false
	}
	go c.server.waitParked(conn, c.Pattern, c.exchange, w)
	return true
}

// HasParked reports whether waits are open that the http.Server knows nothing of.
func (s *Server) HasParked() bool { return s.parked.Load() > 0 }

// AwaitParked does for those waits what http.Server.Shutdown does for other calls.
func (s *Server) AwaitParked(ctx context.Context) error {
	for s.HasParked() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Millisecond):
		}
	}
	return nil
}

// waitParked serves a wait on a bare connection, which ends with the answer.
func (s *Server) waitParked(conn net.Conn, route string, exchange relay.Exchange, w relay.Wait) {
	defer s.endParked(conn, route)
	ctx, gone := context.WithCancel(context.Background())
	go func() {
		defer gone()
		for ignored := make([]byte, 16); ; {
			if _, err := conn.Read(ignored); err != nil {
				return
			}
		}
	}()
	waited, err := exchange.Wait(ctx, w)
	s.answerParked(ctx, conn, route, waited, err)
}

// endParked also keeps a panic to its own call, as net/http would.
func (s *Server) endParked(conn net.Conn, route string) {
	if problem := recover(); problem != nil {
		s.opts.Log.Error("panic serving a wait", "route", route, "error", problem, "stack", string(debug.Stack()))
	}
	conn.Close()
	s.parked.Add(-1)
}

func (s *Server) answerParked(ctx context.Context, conn net.Conn, route string, waited relay.Waited, err error) {
	answer := &heldAnswer{header: http.Header{}}
	s.respond(ctx, answer, route, func() error { return call{w: answer}.answer(waited, err) })
	response := http.Response{
		ProtoMajor: 1, ProtoMinor: 1, Close: true,
		StatusCode: answer.status, Header: answer.header, ContentLength: int64(answer.Len()), Body: io.NopCloser(answer),
	}
	out := bufio.NewWriter(conn)
	// A client that has gone needs no answer.
	_ = errors.Join(conn.SetWriteDeadline(time.Now().Add(answerPatience)), response.Write(out), out.Flush())
}

// heldAnswer is an http.ResponseWriter that keeps what it is given.
type heldAnswer struct {
	bytes.Buffer
	header http.Header
	status int
}

func (a *heldAnswer) Header() http.Header    { return a.header }
func (a *heldAnswer) WriteHeader(status int) { a.status = status }
