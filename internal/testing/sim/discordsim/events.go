package discordsim

import "encoding/json"

type event struct {
	name string
	// guild is nil for what goes to shard 0, unless it is about the session itself.
	guild      *Guild
	toAnyShard bool
	// intent is what a session must have asked for; zero reaches all.
	intent int
	data   json.RawMessage
	// blanked replaces data for sessions without the message-content intent.
	blanked json.RawMessage
	// byOthers is false for the echoes of what the bot did.
	byOthers    bool
	interaction *interaction
}

// session outlives its connection, and keeps its events for a resume.
type session struct {
	id      string
	intents int
	shard   shard
	guilds  int
	conn    *conn
	sent    []event // sent[i] has the sequence number i+1
}

func (se *session) deliver(e event) {
	if se.intents&e.intent != e.intent || !e.toAnyShard && !se.shard.holds(e.guild) {
		return
	}
	if e.blanked != nil && se.intents&intentMessageContent == 0 {
		e.data = e.blanked
	}
	se.sent = append(se.sent, e)
	if se.conn != nil {
		se.send(len(se.sent))
	}
}

// send counts each time that a bot is given an interaction, as it may answer once for each.
func (se *session) send(seq int) {
	e := se.sent[seq-1]
	if e.interaction != nil {
		e.interaction.deliveries++
	}
	se.conn.send(frame{Op: opDispatch, Data: e.data, Seq: &seq, Name: &e.name})
}

func (g *Guild) event(name string, payload any) {
	g.server.broadcast(event{name: name, guild: g, intent: intentGuilds, data: encode(payload)})
}

func (s *Server) broadcast(e event) {
	if e.interaction != nil {
		e.guild = e.interaction.channel.guild
	}
	if e.guild != nil && (e.guild.removed || e.guild.unavailable) {
		return
	}
	if e.byOthers && len(s.gateway.sessions) > 0 {
		s.gateway.delivered = append(s.gateway.delivered, e)
	}
	for _, se := range s.gateway.sessions {
		se.deliver(e)
	}
}

// Redeliver implements sim.Chat. It counts only interactions and events about
// other people's messages, not echoes, and sends them under new sequence numbers.
func (s *Server) Redeliver(n int) {
	defer s.write()()
	all := s.gateway.delivered
	for _, e := range all[max(len(all)-n, 0):] {
		for _, se := range s.gateway.sessions {
			se.deliver(e)
		}
	}
}

// Dispatch sends every session an event that the server would not send by itself.
func (s *Server) Dispatch(name string, data json.RawMessage) {
	defer s.write()()
	s.broadcast(event{name: name, toAnyShard: true, data: data})
}
