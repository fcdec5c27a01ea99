package discordsim

import (
	"encoding/json"
	"slices"
	"time"
)

const (
	replyMessage         = 19
	commandMessage       = 20
	threadStarterMessage = 21

	flagSuppressEmbeds = 1 << 2
	flagHasThread      = 1 << 5
	flagEphemeral      = 1 << 6
	flagLoading        = 1 << 7
	flagSilent         = 1 << 12
	flagVoice          = 1 << 13
	flagHasSnapshot    = 1 << 14
	flagComponentsV2   = 1 << 15
)

type message struct {
	id      string
	kind    int
	channel *channel
	author  *user
	body
	flags    int
	mentions mentions
	// pings is fixed when the message is sent: an edit notifies nobody.
	pings   []string
	replyTo *message
	// forwarded is a copy of a message, as it was when it was forwarded.
	forwarded *message
	// reactions holds the bot's, and votes those of others.
	reactions []string
	votes     []vote
	// extra holds fields that only people's apps can fill.
	extra     object
	edits     int
	editedAt  time.Time
	deleted   bool
	nonce     json.RawMessage
	webhookID string
	// onlyFor is the one reader of an ephemeral message.
	onlyFor *user
}

// body is the part of a message that the message-content intent guards.
type body struct {
	content    string
	embeds     []embed
	components []component
	uploads    []*upload
}

type reference struct {
	Type            int    `json:"type"`
	MessageID       string `json:"message_id"`
	ChannelID       string `json:"channel_id,omitempty"`
	GuildID         string `json:"guild_id,omitempty"`
	FailIfNotExists *bool  `json:"fail_if_not_exists,omitempty"`
}

type wireBody struct {
	Content     string       `json:"content"`
	Embeds      []embed      `json:"embeds"`
	Components  []component  `json:"components"`
	Attachments []attachment `json:"attachments"`
}

type wireMessage struct {
	ID        string `json:"id"`
	Type      int    `json:"type"`
	ChannelID string `json:"channel_id"`
	Author    *user  `json:"author"`
	wireBody
	Flags           int             `json:"flags"`
	Timestamp       timestamp       `json:"timestamp"`
	EditedTimestamp timestamp       `json:"edited_timestamp"`
	Mentions        []*user         `json:"mentions"`
	MentionRoles    []string        `json:"mention_roles"`
	MentionEveryone bool            `json:"mention_everyone"`
	Pinned          bool            `json:"pinned"`
	TTS             bool            `json:"tts"`
	WebhookID       string          `json:"webhook_id,omitempty"`
	Reactions       []object        `json:"reactions,omitempty"`
	Thread          *channel        `json:"thread,omitempty"`
	Reference       *reference      `json:"message_reference,omitempty"`
	Referenced      json.RawMessage `json:"referenced_message,omitempty"`
	Snapshots       []object        `json:"message_snapshots,omitempty"`

	// History never holds these.
	Nonce       json.RawMessage `json:"nonce,omitempty"`
	GuildID     string          `json:"guild_id,omitempty"`
	Member      object          `json:"member,omitempty"`
	ChannelType *int            `json:"channel_type,omitempty"`

	extra object
}

func (w wireMessage) MarshalJSON() ([]byte, error) {
	type fields wireMessage
	return merged(fields(w), w.extra), nil
}

// snapshot is what a forward holds of a message, which leaves out its author.
func (s *Server) snapshot(m *message, readable bool) json.RawMessage {
	rest := object{"type": m.kind, "mentions": list(m.mentions.users), "mention_roles": list(m.mentions.roles)}
	if stickers, ok := m.extra["sticker_items"]; ok {
		rest["sticker_items"] = stickers
	}
	return merged(s.wireBody(m.body, readable), rest)
}

func (s *Server) wireBody(b body, readable bool) wireBody {
	if !readable {
		b = body{}
	}
	w := wireBody{b.content, list(b.embeds), list(b.components), []attachment{}}
	for _, u := range b.uploads {
		w.Attachments = append(w.Attachments, s.signed(u))
	}
	return w
}

// wire renders a message for a bot that has the message-content intent, or lacks it.
func (s *Server) wire(m *message, intent bool) wireMessage {
	w := s.wireAlone(m, intent)
	if m.replyTo != nil {
		w.Referenced = encode(nil)
		if !m.replyTo.deleted {
			w.Referenced = encode(s.wireAlone(m.replyTo, intent))
		}
	}
	return w
}

func (s *Server) wireAlone(m *message, intent bool) wireMessage {
	readable := intent || m.author == s.bot || m.channel.Type == directChannel || slices.Contains(m.mentions.users, s.bot)
	w := wireMessage{
		ID: m.id, Type: m.kind, ChannelID: m.channel.ID, Author: m.author, Flags: m.flags, WebhookID: m.webhookID,
		wireBody:  s.wireBody(m.body, readable),
		Timestamp: createdAt(m.id), EditedTimestamp: timestamp(m.editedAt),
		Mentions: list(m.mentions.users), MentionRoles: list(m.mentions.roles), MentionEveryone: m.mentions.everyone,
	}
	if m.flags&flagSuppressEmbeds != 0 {
		w.Embeds = []embed{}
	}
	if m.flags&flagHasThread != 0 {
		w.Thread = s.channels[m.id]
	}
	w.Reactions = s.countReactions(m)
	if readable {
		w.extra = m.extra
	}
	if to := m.replyTo; to != nil {
		w.Reference = &reference{MessageID: to.id, ChannelID: to.channel.ID, GuildID: to.channel.GuildID}
	}
	if original := m.forwarded; original != nil {
		w.Reference = &reference{Type: 1, MessageID: original.id, ChannelID: original.channel.ID, GuildID: original.channel.GuildID}
		w.Snapshots = []object{{"message": s.snapshot(original, readable)}}
	}
	return w
}

func (s *Server) overREST(m *message) wireMessage { return s.wire(m, !s.opts.NoMessageContent) }

// publish stores a new message and tells the gateway.
func (s *Server) publish(m *message) {
	if m.id == "" {
		m.id = s.newID()
	}
	s.messages[m.id] = m
	if m.onlyFor != nil {
		return
	}
	if m.flags&flagSilent == 0 {
		m.pings = m.mentions.notified(m.channel)
	}
	c := m.channel
	if c.isArchived() {
		s.setArchived(c, false)
	}
	c.history, c.LastMessageID = append(c.history, m), nullable(m.id)
	s.announce("MESSAGE_CREATE", m)
}

func (s *Server) markEdited(m *message) {
	m.edits++
	m.editedAt = s.clock.Now()
	s.announce("MESSAGE_UPDATE", m)
}

func (m *message) drop() {
	m.deleted = true
	m.channel.history = slices.DeleteFunc(m.channel.history, func(other *message) bool { return other == m })
}

func (s *Server) remove(m *message) {
	m.drop()
	s.announceTo(m, event{name: "MESSAGE_DELETE", data: encode(struct {
		ID        string `json:"id"`
		ChannelID string `json:"channel_id"`
		GuildID   string `json:"guild_id,omitempty"`
	}{m.id, m.channel.ID, m.channel.GuildID})})
}

func (s *Server) announce(name string, m *message) {
	render := func(intent bool) json.RawMessage {
		w := s.wire(m, intent)
		w.ChannelType = &m.channel.Type
		if w.GuildID = m.channel.GuildID; w.GuildID != "" && m.webhookID == "" {
			w.Member = m.channel.guild.partialMember(m.author)
		}
		if name == "MESSAGE_CREATE" {
			w.Nonce = m.nonce
		}
		return encode(w)
	}
	s.announceTo(m, event{name: name, data: render(true), blanked: render(false)})
}

// announceTo sends an event about m to the sessions that may know of m.
func (s *Server) announceTo(m *message, e event) {
	if m.onlyFor != nil || !s.botSees(m.channel) {
		return
	}
	e.guild, e.intent, e.byOthers = m.channel.guild, intentGuildMessages, m.author != s.bot && m.kind != threadStarterMessage
	if m.channel.Type == directChannel {
		e.intent = intentDirectMessages
	}
	s.broadcast(e)
}
