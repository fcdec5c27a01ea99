package discordsim

// GatewayStats counts the frames that bots have sent, refused ones too. Unpaced are the
// Identifies that came too soon, which only RealisticRateLimits refuses.
type GatewayStats struct{ Identifies, Unpaced, Resumes, Heartbeats int }

// Handshake is what the gateway does in place of READY or RESUMED.
type Handshake int

// The ways in which a handshake can go wrong.
const (
	HandshakeReconnect      Handshake = iota + 1 // op 7
	HandshakeInvalidSession                      // op 9, not resumable
	HandshakeSilence                             // nothing, ever again, on that socket
)

// GatewayStats returns the counts so far.
func (s *Server) GatewayStats() GatewayStats {
	defer s.read()()
	return s.gateway.stats
}

// Connected implements sim.Chat.
func (s *Server) Connected() bool {
	defer s.read()()
	for c := range s.gateway.conns {
		if c.session != nil && !c.silent {
			return true
		}
	}
	return false
}

// SetReachable implements sim.Chat. Cutting the sockets ends their sessions, so
// a later Resume gets op 9.
func (s *Server) SetReachable(reachable bool) {
	defer s.write()()
	if s.gateway.unreachable = !reachable; !reachable {
		s.cutSockets()
		clear(s.gateway.sessions)
	}
}

// CutSockets drops every connection without a close frame. The sessions live on,
// and a Resume replays what they missed.
func (s *Server) CutSockets() {
	defer s.write()()
	s.cutSockets()
}

func (s *Server) cutSockets() {
	for c := range s.gateway.conns {
		c.cut()
	}
}

func (c *conn) cut() {
	c.closed = true
	c.detach()
	_ = c.ws.Close()
}

func (s *Server) eachConn(do func(*conn)) {
	defer s.write()()
	for c := range s.gateway.conns {
		do(c)
	}
}

// CloseGateway closes every connection with a code. 4007 and 4009 end the
// session; after 4004 and 4010 to 4014, identifying as before is a violation.
func (s *Server) CloseGateway(code int) {
	s.eachConn(func(c *conn) { s.closeConn(c, code) })
}

// RequestReconnect sends op 7. Further events wait for the Resume.
func (s *Server) RequestReconnect() {
	s.eachConn(func(c *conn) {
		c.send(frame{Op: opReconnect})
		c.detach()
	})
}

// InvalidateSession sends op 9.
func (s *Server) InvalidateSession(resumable bool) {
	s.eachConn(func(c *conn) {
		c.send(invalidSession(resumable))
		if !resumable {
			s.endSession(c)
		}
		c.detach()
	})
}

// RequestHeartbeat sends op 1, which a bot must answer at once.
func (s *Server) RequestHeartbeat() {
	s.eachConn(func(c *conn) { c.send(frame{Op: opHeartbeat}) })
}

// GoSilent leaves the present sockets open but sends nothing more on them, not
// even heartbeat acknowledgements. New ones work, and can resume.
func (s *Server) GoSilent() {
	s.eachConn(func(c *conn) { c.silent = true })
}

// SetIdentifyBudget sets how many more sessions may start today. One Identify
// beyond that revokes the token.
func (s *Server) SetIdentifyBudget(remaining int) {
	defer s.write()()
	s.identifyBudget().remaining = remaining
}

// SpoilHandshakes makes the next valid Identify or Resume frames go wrong, one each.
func (s *Server) SpoilHandshakes(how ...Handshake) {
	defer s.write()()
	s.gateway.handshakes = append(s.gateway.handshakes, how...)
}

func (s *Server) spoilHandshake(c *conn) bool {
	if len(s.gateway.handshakes) == 0 {
		return false
	}
	switch s.gateway.handshakes[0] {
	case HandshakeReconnect:
		c.send(frame{Op: opReconnect})
	case HandshakeInvalidSession:
		c.send(invalidSession(false))
	case HandshakeSilence:
		c.silent = true
	}
	s.gateway.handshakes = s.gateway.handshakes[1:]
	return true
}
