package telegramsim

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"messrelay/internal/testing/sim"
)

// Post implements sim.Chat.
func (s *Server) Post(who sim.Person, channel, text string, files ...sim.File) sim.Message {
	s.mu.Lock()
	defer s.unlock()
	c, topic := s.place(channel)
	return s.write(who, message{chat: c, topic: topic, formatted: typed(text)}, files)
}

// PostAnonymously writes as an admin who remains anonymous does: in the group's name.
func (s *Server) PostAnonymously(group, text string) {
	s.mu.Lock()
	defer s.unlock()
	c, topic := s.place(group)
	standIn := user{ID: 1087968824, IsBot: true, FirstName: "Group", Username: "GroupAnonymousBot"}
	s.announce("message", s.add(&message{chat: c, topic: topic, from: standIn, formatted: typed(text), content: Fields{"sender_chat": c}}))
}

// Forward passes on a message's words to another chat.
func (s *Server) Forward(who sim.Person, was sim.Message, channel string) sim.Message {
	s.mu.Lock()
	defer s.unlock()
	m := s.find(was.ID)
	c, topic := s.place(channel)
	origin := Fields{"forward_origin": Fields{"type": "user", "date": m.date, "sender_user": m.from}}
	return s.write(who, message{chat: c, topic: topic, formatted: m.formatted, content: origin}, nil)
}

// Reply answers any message. Images alone go as photos, and with other files as documents.
func (s *Server) Reply(who sim.Person, to sim.Message, text string, files ...sim.File) sim.Message {
	return s.ReplyWith(who, to, text, nil, files...)
}

// ReplyWith is Reply for a message with further fields, such as a location or entities.
func (s *Server) ReplyWith(who sim.Person, to sim.Message, text string, content Fields, files ...sim.File) sim.Message {
	s.mu.Lock()
	defer s.unlock()
	parent := s.find(to.ID)
	return s.write(who, message{chat: parent.chat, topic: parent.topic, parent: parent, formatted: typed(text), content: content}, files)
}

// write sends several files as an album, in which only the first has the words and is a reply.
func (s *Server) write(who sim.Person, first message, files []sim.File) sim.Message {
	if first.from = s.people[number(who.ID)]; first.chat.status == "" {
		first.chat.status = member
	}
	m := s.add(&first)
	if len(files) == 0 {
		s.announce("message", m)
	}
	as := s.asPhoto
	if slices.ContainsFunc(files, func(f sim.File) bool { return f.Type != "image/jpeg" && f.Type != "image/png" }) {
		as = s.asDocument
	}
	for i, f := range files {
		if i > 0 {
			m = s.add(&message{chat: first.chat, topic: first.topic, from: first.from, root: first.root})
		}
		more := m.content
		m.content, m.files = as(f), files[i:i+1]
		if len(files) > 1 {
			m.content["media_group_id"] = text(-first.chat.ID) + text(first.id)
		}
		maps.Copy(m.content, more)
		s.announce("message", m)
	}
	return s.view(&first)
}

// announce tells the bot of a message, unless privacy mode hides it.
func (s *Server) announce(kind string, m *message) {
	album, _ := m.content["media_group_id"].(string)
	first, _, _ := strings.Cut(m.text, " ")
	forBot := m.service || m.parent != nil && m.parent.from == s.bot || album != "" && m.root != nil ||
		strings.HasPrefix(first, "/") && strings.HasSuffix(first, s.BotMention())
	if m.chat.status == admin || m.chat.status == member && (forBot || m.chat.Type == "private") {
		s.enqueue(kind, album, m.wire())
	}
}

// Command implements sim.Chat.
func (s *Server) Command(_ context.Context, who sim.Person, channel, command string) error {
	s.Post(who, channel, command)
	return nil
}

// Open follows a link to the bot and taps Start: in a group, if the link asks for one.
func (s *Server) Open(who sim.Person, link, group string) error {
	query, _ := strings.CutPrefix(link, "https://t.me/"+s.bot.Username+"?")
	switch kind, code, _ := strings.Cut(query, "="); {
	case code == "" || len(code) > 64 || strings.Trim(strings.ToLower(code), "abcdefghijklmnopqrstuvwxyz0123456789_-") != "":
	case kind == "start":
		s.Post(who, who.ID, "/start "+code)
		return nil
	case kind == "startgroup":
		s.Post(who, group, "/start"+s.BotMention()+" "+code)
		return nil
	}
	return errors.New("that link starts no bot: " + link)
}

// Edit implements sim.Chat.
func (s *Server) Edit(was sim.Message, text string) {
	s.mu.Lock()
	defer s.unlock()
	m := s.find(was.ID)
	m.formatted, m.editDate = typed(text), s.opts.Clock.Now().Unix()
	m.edits++
	s.announce("edited_message", m)
}

// Delete removes a message, of which no bot is told.
func (s *Server) Delete(m sim.Message) {
	s.mu.Lock()
	defer s.unlock()
	s.find(m.ID).deleted = true
}

// React replaces a person's reaction. There are no skin tones, and the update names no topic.
func (s *Server) React(who sim.Person, on sim.Message, emoji string) {
	s.mu.Lock()
	defer s.unlock()
	m, id := s.find(on.ID), number(who.ID)
	old := []reaction{}
	if was := m.reactions[id]; was != "" {
		old = append(old, reaction{"emoji", was})
	}
	m.reactions[id] = string([]rune(emoji)[0])
	if m.chat.status == admin || m.chat.Type == "private" {
		s.enqueue("message_reaction", "", Fields{
			"chat": m.chat, "message_id": m.id, "user": s.people[id], "date": s.opts.Clock.Now().Unix(),
			"old_reaction": old, "new_reaction": []reaction{{"emoji", m.reactions[id]}},
		})
	}
}
