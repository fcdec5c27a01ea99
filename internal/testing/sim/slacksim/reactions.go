package slacksim

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"messrelay/internal/testing/sim"
)

var emojiNamePattern = regexp.MustCompile(`^[a-z0-9_+-]+$`)

type reactedItem struct {
	Type    string `json:"type"`
	Channel string `json:"channel"`
	TS      string `json:"ts"`
}

// React puts a person's emoji, which may have a skin tone, on a message.
func (s *Server) React(who sim.Person, on sim.Message, emoji string) {
	name := emojiNames[emoji]
	for i, tone := range []string{"🏻", "🏼", "🏽", "🏾", "🏿"} {
		if plain, toned := strings.CutSuffix(emoji, tone); toned {
			name = fmt.Sprintf("%s::skin-tone-%d", emojiNames[plain], i+2)
		}
	}
	s.changeMessage(on, func(m *message) { s.react(who.ID, m, name) })
}

// react reports whether the reaction is new.
func (s *Server) react(userID string, m *message, name string) bool {
	at := slices.IndexFunc(m.Reactions, func(r reaction) bool { return r.Name == name })
	if at < 0 {
		at, m.Reactions = len(m.Reactions), append(m.Reactions, reaction{Name: name})
	}
	r := &m.Reactions[at]
	if slices.Contains(r.Users, userID) {
		return false
	}
	r.Count, r.Users = r.Count+1, append(r.Users, userID)
	if m.channel.BotIsIn && s.granted("reactions:read") {
		s.publish(event{
			Type: "reaction_added", User: userID, Reaction: name, ItemUser: m.User, EventTS: s.newTS(),
			Item: &reactedItem{"message", m.channel.ID, m.TS},
		})
	}
	return true
}

func (s *Server) addReaction(a args) (result, *refusal) {
	m, bad := s.findMessage(a.Get("channel"), a.Get("timestamp"))
	switch name := a.Get("name"); {
	case bad != nil:
		return nil, bad
	case !emojiNamePattern.MatchString(name):
		return nil, malformed("invalid_name", "%q is not an emoji's name, such as eyes", name)
	case !s.react(s.botUser, m, name):
		return nil, refuse("already_reacted")
	}
	return nil, nil
}

func (s *Server) listReactions(a args) (result, *refusal) {
	m, bad := s.findMessage(a.Get("channel"), a.Get("timestamp"))
	if bad != nil {
		return nil, bad
	}
	return result{"type": "message", "channel": m.channel.ID, "message": m}, nil
}
