package slacksim

import (
	"encoding/json"
	"slices"

	"messrelay/internal/testing/sim"
)

// message is a message as Slack stores and sends it.
type message struct {
	Type         string          `json:"type"`
	Subtype      string          `json:"subtype,omitempty"`
	TS           string          `json:"ts"`
	ThreadTS     string          `json:"thread_ts,omitempty"`
	ParentUserID string          `json:"parent_user_id,omitempty"`
	User         string          `json:"user"`
	Team         string          `json:"team,omitempty"`
	UserTeam     string          `json:"user_team,omitempty"`
	BotID        string          `json:"bot_id,omitempty"`
	AppID        string          `json:"app_id,omitempty"`
	Metadata     *metadata       `json:"metadata,omitempty"`
	Files        []*fileInfo     `json:"files,omitempty"`
	Edited       *edit           `json:"edited,omitempty"`
	Reactions    []reaction      `json:"reactions,omitempty"`
	ReplyCount   int             `json:"reply_count,omitempty"`
	LatestReply  string          `json:"latest_reply,omitempty"`
	ReplyUsers   []string        `json:"reply_users,omitempty"`
	BotProfile   json.RawMessage `json:"bot_profile,omitempty"`
	Root         *rootInfo       `json:"root,omitempty"`
	content

	channel   *channel
	ephemeral bool
	edits     int
	// pings outlives edits, since a notification cannot be taken back.
	pings []string
}

// content is the part of a message that its author writes.
type content struct {
	Text        string       `json:"text"`
	Blocks      []*node      `json:"blocks,omitempty"`
	Attachments []attachment `json:"attachments,omitempty"`
}

type attachment struct {
	Color    string  `json:"color,omitempty"`
	Fallback string  `json:"fallback,omitempty"`
	Title    string  `json:"title,omitempty"`
	Text     string  `json:"text,omitempty"`
	FromURL  string  `json:"from_url,omitempty"`
	Blocks   []*node `json:"blocks,omitempty"`

	ImageURL   string          `json:"image_url,omitempty"`
	Fields     json.RawMessage `json:"fields,omitempty"`
	ListRecord json.RawMessage `json:"list_record,omitempty"`

	// These describe a forwarded message.
	IsShare     bool            `json:"is_share,omitempty"`
	IsMessage   bool            `json:"is_msg_unfurl,omitempty"`
	AuthorID    string          `json:"author_id,omitempty"`
	AuthorName  string          `json:"author_name,omitempty"`
	Files       []*fileInfo     `json:"files,omitempty"`
	Attachments []attachment    `json:"attachments,omitempty"`
	Shared      json.RawMessage `json:"message_blocks,omitempty"`
}

type metadata struct {
	EventType    string          `json:"event_type"`
	EventPayload json.RawMessage `json:"event_payload,omitempty"`
}

type edit struct {
	User string `json:"user"`
	TS   string `json:"ts"`
}

type reaction struct {
	Name  string   `json:"name"`
	Count int      `json:"count"`
	Users []string `json:"users"`
}

type rootInfo struct {
	TS    string `json:"ts"`
	User  string `json:"user"`
	BotID string `json:"bot_id,omitempty"`
	Text  string `json:"text"`
}

func (c content) allBlocks() []*node {
	all := slices.Clone(c.Blocks)
	for _, a := range c.Attachments {
		all = append(all, a.Blocks...)
	}
	return all
}

func (m *message) isReply() bool { return m.ThreadTS != "" && m.ThreadTS != m.TS }

func (s *Server) newMessage(c *channel, author *user, threadTS string, body content) *message {
	m := &message{
		Type: "message", TS: s.newTS(), ThreadTS: threadTS, User: author.ID, Team: author.TeamID,
		BotID: author.Profile.BotID, channel: c,
	}
	if author.ID == s.botUser {
		m.AppID = AppID
	}
	if author.Stranger {
		m.UserTeam = author.TeamID
	}
	s.write(m, body)
	return m
}

func (s *Server) write(m *message, body content) {
	s.assignIDs(body.allBlocks())
	m.content = body
	// In a thread, @here and @channel notify nobody.
	m.pings = appendNew(m.pings, filter(s.read(body).pings, func(ping string) bool { return ping != "everyone" || !m.isReply() })...)
}

// post stores a message and tells the app, whoever wrote it.
func (s *Server) post(m *message) {
	m.channel.messages = append(m.channel.messages, m)
	if root := m.channel.message(m.ThreadTS); root != nil {
		m.ParentUserID = root.User
		if m.Subtype == "thread_broadcast" {
			m.Root = &rootInfo{TS: root.TS, User: root.User, BotID: root.BotID, Text: root.Text}
		}
		root.countReplies()
	}
	s.publishIn(m.channel, newMessageEvent(m))
}

func (m *message) replies() []*message {
	return filter(m.channel.since(m.TS), func(r *message) bool { return r.isReply() && r.ThreadTS == m.TS })
}

func (m *message) countReplies() {
	replies := m.replies()
	m.ThreadTS, m.LatestReply, m.ReplyCount = "", "", len(replies)
	m.ReplyUsers = nil
	for _, r := range replies {
		if len(m.ReplyUsers) < 5 {
			m.ReplyUsers = appendNew(m.ReplyUsers, r.User)
		}
	}
	if len(replies) > 0 {
		m.ThreadTS, m.LatestReply = m.TS, replies[len(replies)-1].TS
	}
}

func (s *Server) edit(m *message, body content) {
	before := *m
	s.write(m, body)
	m.edits++
	m.Edited = &edit{User: m.User, TS: s.newTS()}
	s.publishChange(event{Subtype: "message_changed", Message: m, Previous: &before})
}

func (s *Server) remove(m *message) {
	isIt := func(other *message) bool { return other == m }
	if m.ephemeral {
		for id, shown := range s.ephemerals {
			s.ephemerals[id] = slices.DeleteFunc(shown, isIt)
		}
		return
	}
	m.channel.messages = slices.DeleteFunc(m.channel.messages, isIt)
	if root := m.channel.message(m.ThreadTS); root != nil {
		root.countReplies()
	}
	s.publishChange(event{Subtype: "message_deleted", DeletedTS: m.TS, Previous: m})
}

func (s *Server) showPrivately(userID string, m *message) {
	m.ephemeral = true
	s.ephemerals[userID] = append(s.ephemerals[userID], m)
}

// Messages implements sim.Chat. A reply that was also sent to the channel is in Thread only.
func (s *Server) Messages(channelID string) []sim.Message {
	return s.MessagesAfter(channelID, "")
}

// MessagesAfter is Messages from after an ID on, for a reader that keeps looking.
func (s *Server) MessagesAfter(channelID, id string) []sim.Message {
	return s.list(channelID, id, func(m *message) bool { return !m.isReply() && m.TS > id })
}

// Thread implements sim.Chat.
func (s *Server) Thread(root sim.Message) []sim.Message {
	return s.list(root.Channel, root.ID, func(m *message) bool { return m.isReply() && m.ThreadTS == root.ID })
}

// Private implements sim.Chat.
func (s *Server) Private(p sim.Person) []sim.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seenAll(s.ephemerals[p.ID])
}

func (s *Server) list(channelID, from string, keep func(*message) bool) []sim.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.channel(channelID)
	if c == nil {
		return nil
	}
	return s.seenAll(filter(c.since(from), keep))
}

func (s *Server) seenAll(messages []*message) []sim.Message {
	var all []sim.Message
	for _, m := range messages {
		all = append(all, s.seen(m))
	}
	return all
}

// seen is a message as its reader sees it.
func (s *Server) seen(m *message) sim.Message {
	out := s.read(m.content).message()
	out.ID, out.Channel, out.Author, out.FromBot = m.TS, m.channel.ID, m.User, m.User == s.botUser
	out.Pings, out.Edits, out.Wire = slices.Clone(m.pings), m.edits, encode(m)
	if m.isReply() {
		out.Root = m.ThreadTS
	}
	for _, r := range m.Reactions {
		if slices.Contains(r.Users, s.botUser) {
			out.Reactions = append(out.Reactions, emojiFor(r.Name))
		}
	}
	for _, f := range m.Files {
		if stored := s.files[f.ID]; stored != nil {
			out.Files = append(out.Files, stored.File)
		}
	}
	return out
}

// encode marshals this package's wire types, none of which can fail to.
func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
