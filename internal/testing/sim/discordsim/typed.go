package discordsim

import (
	"encoding/json"

	"messrelay/internal/testing/sim"
)

// Fields is a JSON object with some fields of a message, as Discord documents them.
type Fields string

// fill gives a message the fields. Those that the server has no use for go out as they are.
func (s *Server) fill(m *message, fields Fields) (text string) {
	var known struct {
		Content    string
		Embeds     []embed
		Components []component
	}
	for _, into := range []any{&known, &m.extra} {
		if err := json.Unmarshal([]byte(fields), into); err != nil {
			panic("discordsim: " + err.Error())
		}
	}
	for _, name := range []string{"content", "embeds", "components"} {
		delete(m.extra, name)
	}
	m.embeds, m.components = known.Embeds, known.Components
	return known.Content
}

// ReplyWith writes under root what takes more than typing, such as a poll or a sticker.
func (s *Server) ReplyWith(who sim.Person, root sim.Message, fields Fields) sim.Message {
	defer s.write()()
	m := s.draftUnder(root, s.person(who))
	return s.say(m, s.fill(m, fields), nil)
}

// ReplyWithAltText replies with a file that the person has described.
func (s *Server) ReplyWithAltText(who sim.Person, root sim.Message, file sim.File, altText string) sim.Message {
	defer s.write()()
	m := s.draftUnder(root, s.person(who))
	m.uploads = s.addUploads(m.channel, []sim.File{file})
	m.uploads[0].Description = altText
	return s.say(m, "", nil)
}

// AppPost has another app write a top-level message.
func (s *Server) AppPost(app, channelID string, fields Fields) sim.Message {
	defer s.write()()
	m := &message{channel: mustFind("channel", s.channels, channelID), author: s.addUser(app, true)}
	return s.say(m, s.fill(m, fields), nil)
}

// RunAppCommand has a person run another app's command under root. The app thinks
// first, and then fills in its answer, which is no edit.
func (s *Server) RunAppCommand(who sim.Person, root sim.Message, app string, answer Fields) {
	defer s.write()()
	m := s.draftUnder(root, s.addUser(app, true))
	command := object{"id": s.newID(), "type": commandInteraction, "user": s.person(who)}
	m.kind, m.flags, m.webhookID, m.extra = commandMessage, flagLoading, m.author.ID, object{"interaction_metadata": command}
	s.publish(m)
	m.content, m.flags = s.fill(m, answer), 0
	s.announce("MESSAGE_UPDATE", m)
}

// Pin pins a message, of which Discord tells in a notice under the person's name.
func (s *Server) Pin(who sim.Person, target sim.Message) {
	const pinNotice = 6
	defer s.write()()
	s.publish(&message{channel: s.stored(target).channel, author: s.person(who), kind: pinNotice})
}
