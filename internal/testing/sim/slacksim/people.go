package slacksim

import (
	"cmp"
	"encoding/json"
	"slices"

	"messrelay/internal/testing/sim"
)

// Reply implements sim.Chat. Typed text is encoded as by Slack's composer, where
// [label](url) makes a link under other words.
func (s *Server) Reply(who sim.Person, root sim.Message, text string, files ...sim.File) sim.Message {
	return s.Share(who, root, text, ordinary(files)...)
}

// Post writes a person's top-level message.
func (s *Server) Post(who sim.Person, channelID, text string, files ...sim.File) sim.Message {
	return s.Reply(who, sim.Message{Channel: channelID}, text, files...)
}

// Share replies with files of the special kinds.
func (s *Server) Share(who sim.Person, root sim.Message, text string, uploads ...Upload) sim.Message {
	return s.say(who.ID, root, text, func(m *message) {
		for _, upload := range uploads {
			m.Subtype = "file_share"
			m.Files = append(m.Files, s.storeFile(who.ID, upload))
		}
		// A member's message with files names the team only inside them.
		if len(uploads) > 0 && m.UserTeam == "" {
			m.Team = ""
		}
	})
}

// Broadcast writes a reply that is also sent to the channel.
func (s *Server) Broadcast(who sim.Person, root sim.Message, text string) sim.Message {
	return s.say(who.ID, root, text, func(m *message) { m.Subtype, m.Team = "thread_broadcast", "" })
}

// ReplyWithUnknownBlocks writes a reply that holds, beside its text, a block and
// elements of types that no library knows.
func (s *Server) ReplyWithUnknownBlocks(who sim.Person, root sim.Message, text string) sim.Message {
	return s.say(who.ID, root, text, func(m *message) {
		m.Blocks = append(m.Blocks,
			&node{Type: "future_block", BlockID: s.newID("b")},
			&node{Type: "actions", BlockID: s.newID("b"), Elements: []*node{{Type: "future_element", ActionID: s.newID("a")}}},
			&node{Type: "context", BlockID: s.newID("b"), Elements: []*node{{Type: "future_element"}}},
		)
	})
}

// BotMention is what a person types to mention the bot.
func (*Server) BotMention() string { return "@mess" }

// ReplyWith writes a reply and sets further members of it, from a JSON object.
func (s *Server) ReplyWith(who sim.Person, root sim.Message, text, members string) sim.Message {
	return s.say(who.ID, root, text, func(m *message) {
		m.Blocks = nil
		if err := json.Unmarshal([]byte(members), m); err != nil {
			s.t.Errorf("slacksim: %v in %s", err, members)
		}
		if m.Blocks == nil {
			m.Blocks = s.typed(text).Blocks
		}
	})
}

// Forward replies with another message, under a comment that may be empty.
func (s *Server) Forward(who sim.Person, root sim.Message, comment string, original sim.Message) sim.Message {
	return s.say(who.ID, root, comment, func(m *message) {
		shared := s.channel(original.Channel).message(original.ID)
		m.Attachments = []attachment{{
			IsShare: true, IsMessage: true, AuthorID: shared.User, AuthorName: s.user(shared.User).RealName,
			FromURL: s.web.URL + "/archives/" + original.Channel, Text: shared.Text, Files: shared.Files, Attachments: shared.Attachments,
			Shared: encode([]result{{"ts": shared.TS, "message": result{"blocks": shared.Blocks}}}),
		}}
	})
}

// OtherBotReply writes a reply as another app: with a bot_id and no subtype.
func (s *Server) OtherBotReply(root sim.Message, text string) sim.Message {
	const id = "U0OTHERBOT"
	s.mu.Lock()
	if s.user(id) == nil {
		s.users = append(s.users, s.newBotUser(id, otherBotID, "otherbot"))
	}
	s.unlock()
	return s.say(id, root, text, func(*message) {})
}

func (s *Server) say(userID string, under sim.Message, text string, adjust func(*message)) sim.Message {
	s.mu.Lock()
	defer s.unlock()
	c, author := s.channel(under.Channel), s.user(userID)
	if c == nil || author == nil {
		s.t.Errorf("slacksim: there is no user %q or no channel %q", userID, under.Channel)
		return sim.Message{}
	}
	m := s.newMessage(c, author, cmp.Or(under.Root, under.ID), s.typed(text))
	adjust(m)
	s.post(m)
	return s.seen(m)
}

// Edit implements sim.Chat.
func (s *Server) Edit(m sim.Message, text string) {
	s.changeMessage(m, func(m *message) { s.edit(m, s.typed(text)) })
}

// Delete implements sim.Chat.
func (s *Server) Delete(m sim.Message) { s.changeMessage(m, s.remove) }

// Unfurl adds a link's preview to a message, anyone's. That sends
// message_changed although nobody edited it.
func (s *Server) Unfurl(m sim.Message) {
	s.changeMessage(m, func(m *message) {
		before := *m
		preview := attachment{Title: "Example Domain", Fallback: "Example Domain", FromURL: "https://example.com/"}
		m.Attachments = append(slices.Clip(m.Attachments), preview)
		s.publishChange(event{Subtype: "message_changed", Message: m, Previous: &before})
	})
}

func (s *Server) changeMessage(m sim.Message, change func(*message)) {
	s.changeChannel(m.Channel, func(c *channel) {
		if stored := c.message(m.ID); stored != nil {
			change(stored)
		} else {
			s.t.Errorf("slacksim: there is no message %q in %s", m.ID, c.ID)
		}
	})
}
