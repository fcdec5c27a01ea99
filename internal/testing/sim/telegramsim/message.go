package telegramsim

import (
	"maps"
	"slices"
	"strings"

	"messrelay/internal/testing/sim"
)

// Fields are a JSON object's.
type Fields = map[string]any

type message struct {
	chat      *chat
	id, topic int64
	from      user
	// parent is what it replies to, and root the start of that chain.
	parent, root   *message
	date, editDate int64
	formatted
	markup markup
	// content holds the fields of a file, or of whatever else is not text.
	content Fields
	files   []sim.File

	service, deleted bool
	pings            []string
	edits            int
	// reactions holds everyone's one emoji.
	reactions map[int64]string
}

func (s *Server) add(m *message) *message {
	if m.chat.Type != "supergroup" {
		for s.shared++; len(m.chat.messages) < s.shared-1; {
			m.chat.messages = append(m.chat.messages, &message{chat: m.chat, deleted: true})
		}
	}
	m.chat.messages = append(m.chat.messages, m)
	m.id, m.date, m.reactions = int64(len(m.chat.messages)), s.opts.Clock.Now().Unix(), map[int64]string{}
	if m.parent != nil {
		if m.root = m.parent.root; m.root == nil {
			m.root = m.parent
		}
	}
	return m
}

func (c *chat) message(id int64) *message {
	if id < 1 || id > int64(len(c.messages)) || c.messages[id-1].deleted {
		return nil
	}
	return c.messages[id-1]
}

// find returns a message that a test has seen, even if it has been deleted.
func (s *Server) find(id string) *message {
	chat, n, _ := strings.Cut(id, ":")
	return s.chats[number(chat)].messages[number(n)-1]
}

func (m *message) name() string { return text(m.chat.ID) + ":" + text(m.id) }

func (m *message) channel() string {
	if m.topic != 0 {
		return text(m.chat.ID) + "/" + text(m.topic)
	}
	return text(m.chat.ID)
}

// wire is the message as a bot gets it.
func (m *message) wire() Fields {
	w := m.alone()
	switch {
	case m.parent != nil && !m.parent.deleted:
		w["reply_to_message"] = m.parent.alone()
	case m.topic != 0:
		w["reply_to_message"] = m.chat.message(m.topic).alone()
	}
	return w
}

func (m *message) alone() Fields {
	w := Fields{"message_id": m.id, "date": m.date, "chat": m.chat, "from": m.from}
	words, entities := "text", "entities"
	if len(m.files) > 0 {
		words, entities = "caption", "caption_entities"
	}
	if m.text != "" {
		w[words] = m.text
	}
	if len(m.entities) > 0 {
		w[entities] = m.entities
	}
	if m.editDate != 0 {
		w["edit_date"] = m.editDate
	}
	if len(m.markup.Keyboard) > 0 {
		w["reply_markup"] = m.markup
	}
	if m.topic != 0 {
		w["message_thread_id"], w["is_topic_message"] = m.topic, true
	} else if m.root != nil && m.chat.Type == "supergroup" {
		w["message_thread_id"] = m.root.id
	}
	maps.Copy(w, m.content)
	return w
}

func (s *Server) view(m *message) sim.Message {
	v := sim.Message{
		ID: m.name(), Channel: m.channel(), Author: text(m.from.ID), FromBot: m.from == s.bot,
		Text: m.visible(), Pings: m.pings, Files: m.files, Edits: m.edits, Wire: encode(m.wire()),
	}
	if m.root != nil {
		v.Root = m.root.name()
	}
	if v.FromBot {
		v.HiddenLinks = m.hiddenLinks()
	}
	for _, e := range m.entities {
		if e.Type == "pre" {
			v.Code = append(v.Code, formatted{text: m.under(e)}.cleaned())
		}
	}
	for _, b := range slices.Concat(m.markup.Keyboard...) {
		v.Buttons = append(v.Buttons, b.Text)
	}
	if emoji := m.reactions[s.bot.ID]; emoji != "" {
		v.Reactions = []string{emoji}
	}
	return v
}

func (s *Server) views(messages []*message, wanted func(*message) bool) (all []sim.Message) {
	for _, m := range messages {
		if !m.deleted && !m.service && wanted(m) {
			all = append(all, s.view(m))
		}
	}
	return all
}

// Messages implements sim.Chat.
func (s *Server) Messages(channel string) []sim.Message { return s.MessagesAfter(channel, "") }

// MessagesAfter is Messages without those up to one with an ID.
func (s *Server) MessagesAfter(channel, id string) []sim.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, topic := s.place(channel)
	_, after, _ := strings.Cut(id, ":")
	return s.views(c.messages[number(after):], func(m *message) bool { return m.root == nil && m.topic == topic })
}

// Thread lists the replies to a message, and the replies to those.
func (s *Server) Thread(root sim.Message) []sim.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	start := s.find(root.ID)
	return s.views(start.chat.messages[start.id:], func(m *message) bool { return m.root == start })
}

// Private lists the answers to a person's clicks, and what the bot first wrote to them directly.
func (s *Server) Private(who sim.Person) []sim.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.private[who.ID])
}
