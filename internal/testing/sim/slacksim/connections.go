package slacksim

import "slices"

func (s *Server) liveSockets() []*socket {
	return filter(s.sockets.open, func(k *socket) bool { return k.conn != nil && !k.dead })
}

// Connections counts the bot's working sockets.
func (s *Server) Connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.liveSockets())
}

// Unacknowledged counts the envelopes that still await the bot's acknowledgement.
func (s *Server) Unacknowledged() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := 0
	for _, p := range s.sockets.envelopes {
		if p.done != nil {
			n++
		}
	}
	return n
}

// WarnOfRefresh warns the bot's sockets. They work for ten more seconds on the
// clock, and then close with "refresh_requested".
func (s *Server) WarnOfRefresh() {
	s.mu.Lock()
	defer s.unlock()
	for _, k := range s.liveSockets() {
		k.queue(encode(controlFrame{Type: "disconnect", Reason: "warning"}))
		due := s.opts.Clock.Now().Add(warningLead)
		s.spawn(func() {
			running := s.sleep(s.opts.Clock.Until(due))
			s.mu.Lock()
			defer s.unlock()
			if running && slices.Contains(s.sockets.open, k) {
				s.disconnect(k, "refresh_requested")
			}
		})
	}
}

// Disconnect closes the bot's sockets with a reason: "refresh_requested",
// "link_disabled" or "too_many_websockets".
func (s *Server) Disconnect(reason string) {
	s.mu.Lock()
	defer s.unlock()
	for _, k := range s.liveSockets() {
		s.disconnect(k, reason)
	}
}

// FreezeSockets lets the bot's sockets die unnoticed, as in a laptop's sleep: no
// frame or ping passes, and they take their share until the bot closes them.
func (s *Server) FreezeSockets() {
	s.mu.Lock()
	defer s.unlock()
	for _, k := range s.liveSockets() {
		k.dead = true
	}
}

// AddSecondProcess connects another process of the same app, which takes and
// acknowledges its share of the payloads until stop is called.
func (s *Server) AddSecondProcess() (stop func()) { return s.addStandIn(&socket{}) }

// AddDeadSocket adds a socket that takes its share of the payloads and never
// answers, until stop is called.
func (s *Server) AddDeadSocket() (stop func()) { return s.addStandIn(&socket{dead: true}) }

func (s *Server) addStandIn(k *socket) (stop func()) {
	s.mu.Lock()
	defer s.unlock()
	s.sockets.open = append(s.sockets.open, k)
	return func() {
		s.mu.Lock()
		defer s.unlock()
		s.cut(k)
	}
}

// answerPing answers a client's ping, unless the socket is frozen.
func (s *Server) answerPing(k *socket) func(string) error {
	pong := k.conn.PingHandler()
	return func(data string) error {
		s.mu.Lock()
		dead := k.dead
		s.mu.Unlock()
		if dead {
			return nil
		}
		return pong(data)
	}
}
