package slacksim

import (
	"errors"
	"slices"
	"time"
)

// legacyToken fills the deprecated verification token that payloads still carry.
const legacyToken = "legacy-verification-token"

var (
	errNobodyListens = errors.New("no app is connected")
	errNoAck         = errors.New("the app did not acknowledge in time")
	errSocketClosed  = errors.New("the socket closed before the acknowledgement")

	retryDelays = []time.Duration{0, time.Minute, 5 * time.Minute}
)

type eventCallback struct {
	Type           string          `json:"type"`
	Token          string          `json:"token"`
	TeamID         string          `json:"team_id"`
	AppID          string          `json:"api_app_id"`
	EventID        string          `json:"event_id"`
	EventTime      int64           `json:"event_time"`
	Authorizations []authorization `json:"authorizations,omitempty"`
	ExtShared      bool            `json:"is_ext_shared_channel"`
	Event          any             `json:"event"`
}

type authorization struct {
	TeamID     string `json:"team_id"`
	UserID     string `json:"user_id"`
	IsBot      bool   `json:"is_bot"`
	Enterprise bool   `json:"is_enterprise_install"`
}

// messageEvent announces a new message, whose members stand at its top level.
type messageEvent struct {
	*message
	Channel     string `json:"channel"`
	ChannelType string `json:"channel_type"`
	EventTS     string `json:"event_ts"`
}

func newMessageEvent(m *message) messageEvent {
	return messageEvent{message: m, Channel: m.channel.ID, ChannelType: m.channel.kind(), EventTS: m.TS}
}

// event is any other event.
type event struct {
	Type        string         `json:"type"`
	Subtype     string         `json:"subtype,omitempty"`
	Hidden      bool           `json:"hidden,omitempty"`
	Channel     string         `json:"channel,omitempty"`
	ChannelType string         `json:"channel_type,omitempty"`
	TS          string         `json:"ts,omitempty"`
	EventTS     string         `json:"event_ts,omitempty"`
	DeletedTS   string         `json:"deleted_ts,omitempty"`
	Message     *message       `json:"message,omitempty"`
	Previous    *message       `json:"previous_message,omitempty"`
	User        string         `json:"user,omitempty"`
	Tab         string         `json:"tab,omitempty"`
	View        *view          `json:"view,omitempty"`
	Reaction    string         `json:"reaction,omitempty"`
	ItemUser    string         `json:"item_user,omitempty"`
	Item        *reactedItem   `json:"item,omitempty"`
	FileID      string         `json:"file_id,omitempty"`
	Tokens      *revokedTokens `json:"tokens,omitempty"`
	OldChannel  string         `json:"old_channel_id,omitempty"`
	NewChannel  string         `json:"new_channel_id,omitempty"`
}

type revokedTokens struct {
	Bot []string `json:"bot"`
}

// delivery is one payload on its way to the app, by either transport.
type delivery struct {
	kind        string
	payload     []byte
	retry       int
	retryReason string
}

// The kinds of delivery, by their names in Socket Mode.
const (
	kindEvent       = "events_api"
	kindInteractive = "interactive"
	kindCommand     = "slash_commands"
)

// outcome is the app's acknowledgement with its payload, or why there was none.
type outcome struct {
	payload []byte
	err     error
	noRetry bool
}

// send starts a delivery. The channel always gets one outcome.
func (s *Server) send(d delivery) <-chan outcome {
	done := make(chan outcome, 1)
	switch {
	case s.unreachable || s.life.Err() != nil:
		done <- outcome{err: errNobodyListens}
	case s.hook != nil:
		s.sendToHook(d, done)
	default:
		s.sendToSocket(d, done)
	}
	return done
}

func (s *Server) publishChange(e event) {
	c := e.Previous.channel
	e.Type, e.Hidden, e.Channel, e.ChannelType, e.TS = "message", true, c.ID, c.kind(), s.newTS()
	e.EventTS = e.TS
	s.publishIn(c, e)
}

// publishIn sends an event if the bot may hear what happens in c. In a shared channel
// there is one event, which names the first workspace that may hear it.
func (s *Server) publishIn(c *channel, e any) {
	hearer := first(c.sides, func(side *Server) bool {
		return !side.revoked && side.channel(c.ID).BotIsIn && side.granted(c.scope("history"))
	})
	if hearer != nil {
		hearer.publish(e)
	}
}

func (s *Server) publish(e any) {
	switch {
	case s.revoked:
	case s.holding:
		s.held = append(s.held, s.callback(e))
	default:
		s.release(s.callback(e))
	}
}

func (s *Server) callback(e any) []byte {
	callback := eventCallback{
		Type: "event_callback", Token: legacyToken, TeamID: s.teamID, AppID: AppID,
		EventID: s.newID("Ev"), EventTime: s.opts.Clock.Now().Unix(), Event: e,
		Authorizations: []authorization{{TeamID: s.teamID, UserID: s.botUser, IsBot: true}},
	}
	var channelID string
	switch e := e.(type) {
	case messageEvent:
		channelID = e.Channel
	case event:
		if channelID = e.Channel; e.Item != nil {
			channelID = e.Item.Channel
		}
		if e.Type == "tokens_revoked" {
			callback.Authorizations = nil
		}
	}
	if c := s.channel(channelID); c != nil {
		callback.ExtShared = len(c.sides) > 1
	}
	// An outsider's event carries their organisation; only authorizations names ours.
	if posted, ok := e.(messageEvent); ok && posted.UserTeam != "" {
		callback.TeamID, callback.ExtShared = posted.UserTeam, true
	}
	return encode(callback)
}

// release delivers an event, with retries. One that finds nobody connected is lost.
func (s *Server) release(payload []byte) {
	if s.unreachable || s.hook == nil && len(s.sockets.open) == 0 {
		return
	}
	s.sent = append(s.sent, payload)
	attempt := s.send(delivery{kind: kindEvent, payload: payload})
	s.spawn(func() {
		for i, delay := range retryDelays {
			last := <-attempt
			if last.err == nil || last.noRetry || !s.sleep(delay) {
				return
			}
			s.mu.Lock()
			attempt = s.send(delivery{kind: kindEvent, payload: payload, retry: i + 1, retryReason: s.retryReason(last.err)})
			s.unlock()
		}
	})
}

func (s *Server) retryReason(err error) string {
	switch {
	case s.hook == nil:
		return "timeout"
	case errors.Is(err, errNoAck):
		return "http_timeout"
	}
	return "http_error"
}

// Redeliver implements sim.Chat. Echoes of the bot's own posts and edits count
// as events; clicks, forms and commands are never sent twice.
func (s *Server) Redeliver(n int) {
	s.mu.Lock()
	defer s.unlock()
	for _, payload := range s.sent[max(0, len(s.sent)-n):] {
		s.send(delivery{kind: kindEvent, payload: payload, retry: 1, retryReason: s.retryReason(errNoAck)})
	}
}

// Reorder holds back the events that arise during do, then sends the last one first.
func (s *Server) Reorder(do func()) {
	s.mu.Lock()
	s.holding = true
	s.unlock()
	do()
	s.mu.Lock()
	defer s.unlock()
	for _, payload := range slices.Backward(s.held) {
		s.release(payload)
	}
	s.holding, s.held = false, nil
}

// SendUnknownEvent sends an event of a type that no library knows.
func (s *Server) SendUnknownEvent() {
	s.mu.Lock()
	defer s.unlock()
	s.publish(event{Type: "future_event", EventTS: s.newTS()})
}

// SetReachable implements sim.Chat. It stops HTTP deliveries too.
func (s *Server) SetReachable(reachable bool) {
	s.mu.Lock()
	defer s.unlock()
	s.unreachable = !reachable
	if !reachable {
		s.cutSockets()
	}
}

// Connected implements sim.Chat.
func (s *Server) Connected() bool {
	return s.Connections() > 0 || s.deliversOverHTTP()
}
