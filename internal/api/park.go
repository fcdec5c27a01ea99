package api

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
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
	if c.server.waits.Add(1) > plainWaits {
		// HTTP/2 cannot give up a connection, and has less need to.
		if conn, _, err := http.NewResponseController(c.w).Hijack(); err == nil {
			go c.server.waitParked(conn, c.Pattern, c.exchange, w)
			return nil
		}
	}
	return c.answer(c.exchange.Wait(c.Context(), w))
}

// waitParked serves a wait on a bare connection, which ends with the answer.
func (s *Server) waitParked(conn net.Conn, route string, exchange relay.Exchange, w relay.Wait) {
	defer conn.Close()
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
