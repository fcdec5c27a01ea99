package discordsim

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"strings"
	"time"
)

const (
	opDispatch       = 0
	opHeartbeat      = 1
	opIdentify       = 2
	opPresence       = 3
	opVoiceState     = 4
	opResume         = 6
	opReconnect      = 7
	opRequestMembers = 8
	opInvalidSession = 9
	opHello          = 10
	opHeartbeatAck   = 11

	closeUnknownError      = 4000
	closeBadOpcode         = 4001
	closeBadFrame          = 4002
	closeNotIdentified     = 4003
	closeBadToken          = 4004
	closeIdentifiedTwice   = 4005
	closeBadSeq            = 4007
	closeFlooding          = 4008
	closeTimedOut          = 4009
	closeBadShard          = 4010
	closeTooManyGuilds     = 4011
	closeBadVersion        = 4012
	closeBadIntents        = 4013
	closeDisallowedIntents = 4014

	intentGuilds          = 1 << 0
	intentMembers         = 1 << 1
	intentPresences       = 1 << 8
	intentGuildMessages   = 1 << 9
	intentGuildReactions  = 1 << 10
	intentDirectMessages  = 1 << 12
	intentDirectReactions = 1 << 13
	intentMessageContent  = 1 << 15
	knownIntents          = 1<<17 - 1 | 3<<20 | 3<<24

	resumePath      = "/resume"
	dailyIdentifies = 1000
)

type frame struct {
	Op   int             `json:"op"`
	Data json.RawMessage `json:"d"`
	Seq  *int            `json:"s"`
	Name *string         `json:"t"`
}

// login is what a bot asks for. Asking again after a fatal close is a violation.
type login struct {
	token   string
	intents int
	shard   shard
}

type gateway struct {
	conns       map[*conn]bool
	sessions    map[string]*session
	banned      map[login]int
	delivered   []event // those that others caused
	handshakes  []Handshake
	stats       GatewayStats
	unreachable bool
	down        map[int]bool // by shard
}

func newGateway() gateway {
	return gateway{conns: map[*conn]bool{}, sessions: map[string]*session{}, banned: map[login]int{}, down: map[int]bool{}}
}

func (s *Server) gatewayURL() string { return "ws" + strings.TrimPrefix(s.http.URL, "http") }

func (s *Server) identifyBudget() *bucket {
	return s.bucket("identifies", dailyIdentifies, 24*time.Hour)
}

func (s *Server) gatewayForBot() object {
	budget := s.identifyBudget()
	return object{"url": s.gatewayURL(), "shards": s.recommendedShards(), "session_start_limit": object{
		"total": dailyIdentifies, "remaining": budget.remaining, "max_concurrency": s.opts.MaxConcurrency,
		"reset_after": budget.resets.Sub(s.clock.Now()).Milliseconds(),
	}}
}

func (s *Server) receive(c *conn, data []byte) {
	defer s.write()()
	if c.closed || c.silent {
		return
	}
	// A short interval must not turn the heartbeats that it asks for into a flood.
	allowance := 119 + int(time.Minute/s.opts.HeartbeatInterval)
	var f frame
	switch {
	case len(data) > maxFrameBytes || json.Unmarshal(data, &f) != nil:
		s.expel(c, closeBadFrame, "a frame is not JSON of at most %d bytes", maxFrameBytes)
	case !s.bucket("frames "+c.id, allowance, time.Minute).take():
		s.expel(c, closeFlooding, "too many frames in a minute")
	case f.Op == opHeartbeat:
		s.heartbeat(c, f.Data)
	case (f.Op == opIdentify || f.Op == opResume) && c.session != nil:
		s.expel(c, closeIdentifiedTwice, "op %d on a connection that has a session", f.Op)
	case f.Op == opIdentify:
		s.identify(c, f.Data)
	case f.Op == opResume:
		s.resume(c, f.Data)
	case f.Op != opPresence && f.Op != opVoiceState && f.Op != opRequestMembers:
		s.expel(c, closeBadOpcode, "a bot cannot send op %d", f.Op)
	case c.session == nil:
		s.expel(c, closeNotIdentified, "op %d before Identify", f.Op)
	}
}

func (s *Server) heartbeat(c *conn, data json.RawMessage) {
	var seq *int
	if json.Unmarshal(data, &seq) != nil {
		s.expel(c, closeBadFrame, "a heartbeat holds neither a number nor null")
		return
	}
	s.gateway.stats.Heartbeats++
	c.watchdog.Reset(s.opts.HeartbeatInterval + heartbeatGrace)
	c.send(frame{Op: opHeartbeatAck})
}

// admit checks the token of an Identify or a Resume.
func (s *Server) admit(c *conn, token string, intents int, sh shard) bool {
	c.login = login{strings.TrimPrefix(token, "Bot "), intents, sh}
	if code, banned := s.gateway.banned[c.login]; banned {
		s.Violate("gateway: connected again, unchanged, after the fatal close %d", code)
	}
	if s.revoked || c.login.token != s.token {
		s.closeConn(c, closeBadToken)
		return false
	}
	return true
}

func (s *Server) identify(c *conn, data json.RawMessage) {
	var req struct {
		Token      string                     `json:"token"`
		Intents    *int                       `json:"intents"`
		Properties map[string]json.RawMessage `json:"properties"`
		Shard      *shard                     `json:"shard"`
	}
	if json.Unmarshal(data, &req) != nil || req.Properties == nil {
		s.expel(c, closeBadFrame, "Identify is malformed or lacks properties")
		return
	}
	s.gateway.stats.Identifies++
	intents, sh := valueOr(req.Intents, -1), valueOr(req.Shard, shard{0, 1})
	if !s.admit(c, req.Token, intents, sh) {
		return
	}
	switch {
	case intents&^knownIntents != 0:
		s.expel(c, closeBadIntents, "the intents are missing or unknown")
	case intents&(intentMembers|intentPresences) != 0, intents&intentMessageContent != 0 && s.opts.NoMessageContent:
		s.closeConn(c, closeDisallowedIntents)
	case !sh.isValid():
		s.expel(c, closeBadShard, "there is no shard %v", sh)
	case len(s.guildsOn(sh)) > s.opts.MaxGuildsPerShard:
		s.closeConn(c, closeTooManyGuilds)
	case s.gateway.down[sh[0]]:
		s.closeConn(c, closeUnknownError)
	case !s.identifyBudget().take():
		s.Violate("gateway: Identify with no budget left, so the token was reset")
		s.revokeToken()
	case !s.isPaced(sh):
		c.send(invalidSession(false))
	case !s.spoilHandshake(c):
		s.startSession(c)
	}
}

func invalidSession(resumable bool) frame {
	return frame{Op: opInvalidSession, Data: encode(resumable)}
}

func (s *Server) startSession(c *conn) {
	sh := c.login.shard
	// A bot that starts anew will not resume, and its old sessions would gather events for ever.
	maps.DeleteFunc(s.gateway.sessions, func(_ string, old *session) bool { return old.conn == nil && old.shard[0] == sh[0] })
	guilds, stubs := s.guildsOn(sh), []object{}
	c.session = &session{id: strings.ToLower(rand.Text()), intents: c.login.intents, shard: sh, guilds: len(guilds), conn: c}
	s.gateway.sessions[c.session.id] = c.session
	for _, g := range guilds {
		stubs = append(stubs, g.stub())
	}
	c.session.deliver(event{name: "READY", toAnyShard: true, data: encode(object{
		"v": c.version, "user": s.bot, "guilds": stubs, "session_id": c.session.id, "shard": sh,
		"resume_gateway_url": s.gatewayURL() + resumePath,
		"application":        object{"id": s.bot.ID, "flags": s.application()["flags"]},
	})})
	for _, g := range guilds {
		if !g.unavailable {
			c.session.deliver(event{name: "GUILD_CREATE", guild: g, intent: intentGuilds, data: encode(g.inFull())})
		}
	}
}

func (s *Server) resume(c *conn, data json.RawMessage) {
	var req struct {
		Token     string `json:"token"`
		SessionID string `json:"session_id"`
		Seq       *int   `json:"seq"`
	}
	if json.Unmarshal(data, &req) != nil || req.Seq == nil {
		s.expel(c, closeBadFrame, "Resume is malformed or lacks seq")
		return
	}
	s.gateway.stats.Resumes++
	old := s.gateway.sessions[req.SessionID]
	was := valueOr(old, session{})
	switch {
	case !s.admit(c, req.Token, was.intents, was.shard):
	case old == nil:
		c.send(invalidSession(false))
	case *req.Seq < 0 || *req.Seq > len(old.sent):
		delete(s.gateway.sessions, old.id)
		s.expel(c, closeBadSeq, "Resume from %d, which was never sent", *req.Seq)
	case !s.spoilHandshake(c):
		if old.conn != nil {
			s.closeConn(old.conn, closeUnknownError)
		}
		old.conn, c.session = c, old
		for seq := *req.Seq + 1; seq <= len(old.sent); seq++ {
			old.send(seq)
		}
		old.deliver(event{name: "RESUMED", toAnyShard: true, data: encode(object{})})
	}
}
