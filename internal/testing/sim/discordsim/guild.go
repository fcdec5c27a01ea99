package discordsim

import (
	"slices"
	"strings"

	"messrelay/internal/testing/sim"
)

type user struct {
	ID            string  `json:"id"`
	Username      string  `json:"username"`
	GlobalName    *string `json:"global_name"`
	Discriminator string  `json:"discriminator"`
	Avatar        *string `json:"avatar"`
	Bot           bool    `json:"bot,omitempty"`

	name     string
	roles    []string
	direct   *channel
	dmClosed bool
}

type role struct {
	ID          string     `json:"id"`
	Name        string     `json:"name"`
	Permissions Permission `json:"permissions,string"`
	Position    int        `json:"position"`
	Mentionable bool       `json:"mentionable"`
	Managed     bool       `json:"managed"`
	Tags        object     `json:"tags,omitempty"`
}

// AddPerson implements sim.Chat. The name is the display name; the user name is
// made from it.
func (s *Server) AddPerson(name string) sim.Person {
	defer s.write()()
	return sim.Person{ID: s.addUser(name, false).ID, Name: name}
}

func (s *Server) addUser(name string, bot bool) *user {
	u := &user{ID: s.newID(), Username: name, Discriminator: "4821", Bot: bot, name: name}
	if !bot {
		u.Username = strings.ToLower(strings.ReplaceAll(name, " ", "_"))
		u.GlobalName, u.Discriminator = &name, "0"
	}
	s.users[u.ID] = u
	return u
}

func (s *Server) person(p sim.Person) *user { return mustFind("person", s.users, p.ID) }

// AddRole creates a role with these members and returns its ID. Pinging it takes MentionEveryone.
func (s *Server) AddRole(name string, members ...sim.Person) string {
	defer s.write()()
	r := role{ID: s.newID(), Name: name}
	s.roles = append(s.roles, r)
	for _, p := range members {
		u := s.person(p)
		u.roles = append(u.roles, r.ID)
	}
	s.guildEvent("GUILD_ROLE_CREATE", object{"guild_id": s.guildID, "role": r})
	return r.ID
}

// MakeMentionable lets anyone ping a role.
func (s *Server) MakeMentionable(id string) {
	defer s.write()()
	r := &s.roles[slices.IndexFunc(s.roles, func(r role) bool { return r.ID == id })]
	r.Mentionable = true
	s.guildEvent("GUILD_ROLE_UPDATE", object{"guild_id": s.guildID, "role": r})
}

// RefuseDirectMessages makes a person's privacy settings keep the bot out.
func (s *Server) RefuseDirectMessages(p sim.Person) {
	defer s.write()()
	s.person(p).dmClosed = true
}

// RemoveBot throws the bot out of the guild.
func (s *Server) RemoveBot() {
	defer s.write()()
	s.guildEvent("GUILD_DELETE", object{"id": s.guildID})
	s.removed = true
}

// partialMember is a member as it appears beside the author of a message.
func (u *user) partialMember() object {
	return object{
		"roles": list(u.roles), "joined_at": createdAt(u.ID), "nick": nil, "avatar": nil,
		"flags": 0, "pending": false, "mute": false, "deaf": false,
	}
}

func (u *user) member() object {
	m := u.partialMember()
	m["user"] = u
	return m
}

func (s *Server) guild() object {
	return object{
		"id": s.guildID, "name": "Home", "icon": nil, "owner_id": s.guildID, "roles": s.roles,
		"emojis": []object{}, "stickers": []object{}, "features": []string{}, "preferred_locale": "en-US",
	}
}

// guildInFull is the payload of GUILD_CREATE.
func (s *Server) guildInFull() object {
	g := s.guild()
	g["unavailable"], g["joined_at"], g["member_count"] = false, createdAt(s.bot.ID), len(s.users)
	g["members"] = []object{s.bot.member()}
	g["channels"] = s.channelsWhere((*channel).isListed)
	g["threads"] = s.channelsWhere((*channel).isActiveThread)
	return g
}

func (s *Server) myGuilds() []object {
	if s.removed {
		return []object{}
	}
	return []object{s.guild()}
}

func (s *Server) application() object {
	const messageContentLimited = 1 << 19
	flags := messageContentLimited
	if s.opts.NoMessageContent {
		flags = 0
	}
	return object{"id": s.bot.ID, "name": s.bot.name, "icon": nil, "description": "", "bot": s.bot, "flags": flags}
}

// inGuild wraps the handlers of routes under /guilds.
func (s *Server) inGuild(next handler) handler {
	return func(r *request) (any, *refusal) {
		if s.removed || r.PathValue("guild_id") != s.guildID {
			return nil, errUnknownGuild
		}
		return next(r)
	}
}

func (s *Server) getMember(r *request) (any, *refusal) {
	u := s.users[r.PathValue("user_id")]
	if u == nil {
		return nil, errUnknownMember
	}
	return u.member(), nil
}
