package discordsim

import (
	"io"
	"net/http"
	"time"

	"github.com/gorilla/websocket"
	"github.com/jonboulle/clockwork"
)

const (
	maxFrameBytes = 4096
	// heartbeatGrace is how late a heartbeat may be.
	heartbeatGrace = 20 * time.Second
)

// conn is one WebSocket. The server's lock guards every field but ws and out.
type conn struct {
	ws      *websocket.Conn
	out     chan outgoing
	id      string
	version int
	session *session
	// former is the session that it was last detached from.
	former *session
	// login is set by Identify or Resume.
	login          login
	watchdog       clockwork.Timer
	silent, closed bool
}

type outgoing struct {
	kind int
	data []byte
}

func (c *conn) enqueue(kind int, data []byte) {
	select {
	case c.out <- outgoing{kind, data}:
	default:
		_ = c.ws.Close() // like Discord, give up on a client that does not read
	}
}

func (c *conn) send(f frame) {
	if !c.silent && !c.closed {
		c.enqueue(websocket.TextMessage, encode(f))
	}
}

func (c *conn) writeAll() {
	for o := range c.out {
		_ = c.ws.WriteMessage(o.kind, o.data) // the reader notices a broken socket
		if o.kind == websocket.CloseMessage {
			// Wait for the client's own close, but not for ever.
			_ = c.ws.NetConn().SetReadDeadline(time.Now().Add(10 * time.Second))
		}
	}
}

func (s *Server) serveGateway(w http.ResponseWriter, r *http.Request) {
	s.sockets.Add(1)
	defer s.sockets.Done()
	c := s.accept(w, r)
	if c == nil {
		return
	}
	s.sockets.Go(c.writeAll)
	for {
		_, reader, err := c.ws.NextReader()
		var data []byte
		if err == nil {
			data, err = io.ReadAll(io.LimitReader(reader, maxFrameBytes+1))
		}
		if err != nil {
			s.forget(c)
			return
		}
		s.receive(c, data)
	}
}

func (s *Server) accept(w http.ResponseWriter, r *http.Request) *conn {
	defer s.write()()
	if s.gateway.unreachable {
		http.Error(w, "no healthy upstream", http.StatusServiceUnavailable)
		return nil
	}
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
	ws, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return nil // Upgrade has answered
	}
	query := r.URL.Query()
	c := &conn{ws: ws, out: make(chan outgoing, 1<<14), id: s.newID(), version: map[string]int{"9": 9, "10": 10}[query.Get("v")]}
	s.gateway.conns[c] = true
	c.watchdog = s.clock.AfterFunc(s.opts.HeartbeatInterval+heartbeatGrace, func() {
		defer s.write()()
		if !c.silent {
			s.closeConn(c, closeTimedOut)
		}
	})
	// The session must be over before the client sees its close confirmed.
	confirm := ws.CloseHandler()
	ws.SetCloseHandler(func(code int, text string) error {
		s.clientClosed(c, code)
		return confirm(code, text)
	})
	switch {
	case c.version == 0:
		s.expel(c, closeBadVersion, "the version is %q, not 9 or 10", query.Get("v"))
	case query.Get("encoding") != "json" || query.Has("compress"):
		s.expel(c, closeBadFrame, "only encoding=json without compress is simulated, not %q", r.URL.RawQuery)
	default:
		c.send(frame{Op: opHello, Data: encode(object{"heartbeat_interval": s.opts.HeartbeatInterval.Milliseconds()})})
	}
	return c
}

func (s *Server) clientClosed(c *conn, code int) {
	defer s.write()()
	if c.closed || code != websocket.CloseNormalClosure && code != websocket.CloseGoingAway {
		return
	}
	// This holds after op 7 too, unless another connection has already resumed.
	if c.detach(); c.former != nil && c.former.conn == nil {
		delete(s.gateway.sessions, c.former.id)
	}
}

func (s *Server) forget(c *conn) {
	defer s.write()()
	c.closed = true
	c.detach()
	c.watchdog.Stop()
	close(c.out)
	delete(s.gateway.conns, c)
	_ = c.ws.Close()
}

// detach leaves the session to gather events for a resume.
func (c *conn) detach() {
	if c.session != nil {
		c.session.conn = nil
		c.former, c.session = c.session, nil
	}
}

func (s *Server) endSession(c *conn) {
	if c.session != nil {
		delete(s.gateway.sessions, c.session.id)
		c.detach()
	}
}

func (s *Server) closeConn(c *conn, code int) {
	if c.closed {
		return
	}
	fatal := code == closeBadToken || code >= closeBadShard && code <= closeDisallowedIntents
	if fatal && c.login != (login{}) {
		s.gateway.banned[c.login] = code
	}
	if fatal || code == closeBadSeq || code == closeTimedOut {
		s.endSession(c)
	}
	c.detach()
	c.closed = true
	c.enqueue(websocket.CloseMessage, websocket.FormatCloseMessage(code, ""))
}

// expel closes a connection for a violation.
func (s *Server) expel(c *conn, code int, format string, args ...any) {
	s.Violate("gateway: closed with %d: "+format, append([]any{code}, args...)...)
	s.closeConn(c, code)
}
