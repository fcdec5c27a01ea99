package slacksim

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"
)

const (
	maxSockets  = 10
	maxAckBytes = 20 * 1024
	warningLead = 10 * time.Second
)

type socketMode struct {
	tickets map[string]bool
	// open holds the sockets that get a share of the payloads, in turn.
	open      []*socket
	turn      int
	envelopes map[string]*pendingAck
}

type socket struct {
	// conn is nil for the stand-ins of AddSecondProcess and AddDeadSocket.
	conn *websocket.Conn
	// frames waits to be written. A nil frame closes the socket.
	frames [][]byte
	wake   chan struct{}
	dead   bool
}

type pendingAck struct {
	socket *socket
	timer  *time.Timer
	// done is nil once the delivery has its outcome.
	done chan<- outcome
	late bool
}

type envelope struct {
	Type            string          `json:"type"`
	EnvelopeID      string          `json:"envelope_id"`
	Payload         json.RawMessage `json:"payload"`
	AcceptsResponse bool            `json:"accepts_response_payload"`
	RetryAttempt    *int            `json:"retry_attempt,omitempty"`
	RetryReason     *string         `json:"retry_reason,omitempty"`
}

type controlFrame struct {
	Type        string          `json:"type"`
	Reason      string          `json:"reason,omitempty"`
	Connections int             `json:"num_connections,omitempty"`
	Info        *connectionInfo `json:"connection_info,omitempty"`
}

type connectionInfo struct {
	AppID string `json:"app_id"`
}

func (s *Server) openConnection(a args) (result, *refusal) {
	if a.Has("token") {
		return nil, malformed("invalid_auth", "the app token belongs in the Authorization header")
	}
	ticket := rand.Text()
	s.sockets.tickets[ticket] = true
	return result{"url": "ws" + strings.TrimPrefix(s.web.URL, "http") + "/link/?ticket=" + ticket + "&app_id=" + AppID}, nil
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	k := s.accept(w, r)
	if k == nil {
		return
	}
	for {
		_, frame, err := k.conn.ReadMessage()
		s.mu.Lock()
		if err != nil {
			s.cut(k)
			s.unlock()
			return
		}
		if !k.dead {
			s.takeAck(frame)
		}
		s.unlock()
	}
}

func (s *Server) accept(w http.ResponseWriter, r *http.Request) *socket {
	s.mu.Lock()
	defer s.unlock()
	ticket := r.URL.Query().Get("ticket")
	if s.unreachable || s.life.Err() != nil {
		http.Error(w, "Service Unavailable", http.StatusServiceUnavailable)
		return nil
	}
	if !s.sockets.tickets[ticket] {
		s.Violate("a socket URL was used twice or made up; call apps.connections.open for each connection")
		http.Error(w, "Unauthorized", http.StatusUnauthorized)
		return nil
	}
	delete(s.sockets.tickets, ticket)
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return nil
	}
	k := &socket{conn: conn, wake: make(chan struct{}, 1)}
	conn.SetPingHandler(s.answerPing(k))
	switch {
	case s.hook != nil:
		s.disconnect(k, "link_disabled")
	case len(s.sockets.open) >= maxSockets:
		s.Violate("an app may hold at most %d sockets", maxSockets)
		s.disconnect(k, "too_many_websockets")
	default:
		s.sockets.open = append(s.sockets.open, k)
		k.queue(encode(controlFrame{Type: "hello", Connections: len(s.sockets.open), Info: &connectionInfo{AppID}}))
	}
	s.spawn(func() { s.writeFrames(k) })
	return k
}

func (k *socket) queue(frame []byte) {
	if k.dead {
		return
	}
	k.frames = append(k.frames, frame)
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

func (s *Server) writeFrames(k *socket) {
	pings := time.NewTicker(s.opts.PingInterval)
	defer pings.Stop()
	for err := error(nil); err == nil; {
		ping := false
		select {
		case <-k.wake:
		case <-pings.C:
			ping = true
		case <-s.life.Done():
			_ = k.conn.Close()
			return
		}
		s.mu.Lock()
		frames, dead := k.frames, k.dead
		k.frames = nil
		s.mu.Unlock()
		if ping && !dead {
			err = k.conn.WriteMessage(websocket.PingMessage, nil)
		}
		for _, frame := range frames {
			if frame == nil {
				err = k.conn.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseGoingAway, ""))
			} else {
				err = k.conn.WriteMessage(websocket.TextMessage, frame)
			}
		}
	}
}

func (s *Server) sendToSocket(d delivery, done chan<- outcome) {
	if len(s.sockets.open) == 0 {
		done <- outcome{err: errNobodyListens}
		return
	}
	s.sockets.turn++
	k := s.sockets.open[s.sockets.turn%len(s.sockets.open)]
	if k.conn == nil && !k.dead {
		done <- outcome{} // The second process took it.
		return
	}
	e := envelope{Type: d.kind, EnvelopeID: s.newID("envelope-"), Payload: d.payload, AcceptsResponse: d.kind != kindEvent}
	if d.kind == kindEvent {
		e.RetryAttempt, e.RetryReason = &d.retry, &d.retryReason
	}
	p := &pendingAck{socket: k, done: done}
	p.timer = time.AfterFunc(s.opts.AckTimeout, func() {
		s.mu.Lock()
		defer s.unlock()
		p.late = p.done != nil
		p.settle(outcome{err: errNoAck})
	})
	s.sockets.envelopes[e.EnvelopeID] = p
	k.queue(encode(e))
}

func (p *pendingAck) settle(o outcome) {
	if p.done != nil {
		p.timer.Stop()
		p.done <- o
		p.done = nil
	}
}

func (s *Server) takeAck(frame []byte) {
	var ack struct {
		EnvelopeID string          `json:"envelope_id"`
		Payload    json.RawMessage `json:"payload"`
	}
	err := json.Unmarshal(frame, &ack)
	switch p := s.sockets.envelopes[ack.EnvelopeID]; {
	case len(frame) >= maxAckBytes:
		s.Violate("an acknowledgement of %d bytes is too large", len(frame))
	case err != nil || p == nil:
		s.Violate("a frame acknowledges no known envelope: %.100s", frame)
	case p.late:
		s.Violate("%s was acknowledged later than %s", ack.EnvelopeID, s.opts.AckTimeout)
	default:
		p.settle(outcome{payload: ack.Payload})
	}
}

func (s *Server) retire(k *socket) {
	s.sockets.open = slices.DeleteFunc(s.sockets.open, func(other *socket) bool { return other == k })
}

// cut drops a socket without a word.
func (s *Server) cut(k *socket) {
	s.retire(k)
	if k.conn != nil {
		_ = k.conn.Close()
	}
	for _, p := range s.sockets.envelopes {
		if p.socket == k {
			p.settle(outcome{err: errSocketClosed})
		}
	}
}

func (s *Server) cutSockets() {
	for _, k := range slices.Clone(s.sockets.open) {
		s.cut(k)
	}
}

func (s *Server) disconnect(k *socket, reason string) {
	s.retire(k)
	k.queue(encode(controlFrame{Type: "disconnect", Reason: reason}))
	k.queue(nil)
}
