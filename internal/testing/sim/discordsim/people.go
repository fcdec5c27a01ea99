package discordsim

import (
	"time"

	"messrelay/internal/testing/sim"
)

// Reply implements sim.Chat. The person writes in root's thread, and opens one
// if the bot has not. In a direct message, or when the guild has no room for a
// thread, they reply to root itself.
func (s *Server) Reply(who sim.Person, root sim.Message, text string, files ...sim.File) sim.Message {
	defer s.write()()
	return s.say(s.draftUnder(root, s.person(who)), text, files)
}

// ReplyInChannel uses Discord's Reply on a message, beside it and not in its
// thread. The ping is on, so a reply to the bot is readable without the intent.
func (s *Server) ReplyInChannel(who sim.Person, to sim.Message, text string, files ...sim.File) sim.Message {
	defer s.write()()
	return s.say(draftReply(s.stored(to), s.person(who)), text, files)
}

// BotMention is what a person's app sends for a mention of the bot.
func (s *Server) BotMention() string { return "<@" + s.bot.ID + ">" }

// BotRoleMention is the same for the role that Discord made for the bot, which has its name.
func (g *Guild) BotRoleMention() string { return "<@&" + g.botRole + ">" }

// Post writes a top-level message that replies to nothing.
func (s *Server) Post(who sim.Person, channelID, text string, files ...sim.File) sim.Message {
	defer s.write()()
	return s.say(&message{channel: mustFind("channel", s.channels, channelID), author: s.person(who)}, text, files)
}

// VoiceNote replies with a voice message.
func (s *Server) VoiceNote(who sim.Person, root sim.Message, ogg []byte, length time.Duration) sim.Message {
	defer s.write()()
	m := s.draftUnder(root, s.person(who))
	note := s.addUpload("attachments", m.channel, sim.File{Name: "voice-message.ogg", Type: "audio/ogg", Data: ogg})
	note.Duration, note.Waveform = length.Seconds(), []byte{0, 90, 200, 120, 10}
	m.flags, m.uploads = flagVoice, []*upload{note}
	return s.say(m, "", nil)
}

// Forward forwards a message with this text and these files, from out of the bot's
// reach, to root's thread or its direct channel. They arrive in message_snapshots only.
func (s *Server) Forward(who sim.Person, root sim.Message, text string, files ...sim.File) sim.Message {
	defer s.write()()
	elsewhere := &channel{ID: s.newID(), GuildID: s.newID()}
	return s.forward(who, root, message{id: s.newID(), channel: elsewhere, body: body{content: text, uploads: s.addUploads(elsewhere, files)}})
}

// ForwardMessage forwards a message of this guild.
func (s *Server) ForwardMessage(who sim.Person, root, original sim.Message) sim.Message {
	defer s.write()()
	return s.forward(who, root, *s.stored(original))
}

func (s *Server) forward(who sim.Person, root sim.Message, original message) sim.Message {
	c := s.draftUnder(root, s.person(who)).channel
	return s.say(&message{channel: c, author: s.person(who), flags: flagHasSnapshot, forwarded: &original}, "", nil)
}

// OtherBotReply has another bot write under root.
func (s *Server) OtherBotReply(root sim.Message, text string) sim.Message {
	defer s.write()()
	return s.say(s.draftUnder(root, s.addUser("Other", true)), text, nil)
}

// UnknownComponents has another bot post under root a layout that older clients
// cannot decode, with one component of a type that does not exist yet.
func (s *Server) UnknownComponents(root sim.Message) sim.Message {
	defer s.write()()
	m := s.draftUnder(root, s.addUser("Other", true))
	m.flags = flagComponentsV2
	m.components = []component{{Type: container, Components: []component{{Type: textDisplay, Content: "Poll"}, {Type: 99}}}}
	numberComponents(m.components)
	return s.say(m, "", nil)
}

// AddUnknownComponent gives a message a component of a type that does not exist
// yet. It appears in history and in the events of clicks on that message.
func (s *Server) AddUnknownComponent(to sim.Message) {
	defer s.write()()
	m := s.stored(to)
	m.components = append(m.components, component{Type: 99})
}

// Unfurl adds a link preview to a message. That sends MESSAGE_UPDATE, though
// nobody edited anything.
func (s *Server) Unfurl(of sim.Message, url string) {
	defer s.write()()
	m := s.stored(of)
	m.embeds = append(m.embeds, embed{Type: "link", URL: url, Title: "Preview"})
	s.announce("MESSAGE_UPDATE", m)
}

// Edit implements sim.Chat.
func (s *Server) Edit(target sim.Message, text string) {
	defer s.write()()
	m := s.stored(target)
	m.content = text
	m.mentions = s.findMentions(m, nil)
	s.markEdited(m)
}

// Delete implements sim.Chat. A thread outlives the message that it started from.
func (s *Server) Delete(target sim.Message) {
	defer s.write()()
	s.remove(s.stored(target))
}

// Purge deletes messages of one channel or thread in bulk, as a moderator's tool does.
func (s *Server) Purge(targets ...sim.Message) {
	defer s.write()()
	var ids []string
	for _, target := range targets {
		s.stored(target).drop()
		ids = append(ids, target.ID)
	}
	m := s.stored(targets[0])
	s.announceTo(m, event{name: "MESSAGE_DELETE_BULK", data: encode(object{"ids": ids, "channel_id": m.channel.ID, "guild_id": m.channel.GuildID})})
}

func (s *Server) stored(m sim.Message) *message { return mustFind("message", s.messages, m.ID) }

func (s *Server) draftUnder(root sim.Message, author *user) *message {
	m := s.stored(root)
	switch thread := s.channels[m.id]; {
	case thread != nil:
		return &message{channel: thread, author: author}
	case m.channel.Type == textChannel && !m.deleted && m.channel.guild.checkRoomForThread() == nil:
		return &message{channel: s.addThreadUnder(m, author, threadRequest{Name: "Thread"}), author: author}
	}
	return draftReply(m, author)
}

func draftReply(to *message, author *user) *message {
	return &message{channel: to.channel, author: author, kind: replyMessage, replyTo: to}
}

func (s *Server) say(m *message, text string, files []sim.File) sim.Message {
	m.content = text
	m.uploads = append(m.uploads, s.addUploads(m.channel, files)...)
	m.mentions = s.findMentions(m, nil)
	s.publish(m)
	return s.view(m)
}

func (s *Server) addUploads(c *channel, files []sim.File) []*upload {
	var uploads []*upload
	for _, f := range files {
		uploads = append(uploads, s.addUpload("attachments", c, f))
	}
	return uploads
}
