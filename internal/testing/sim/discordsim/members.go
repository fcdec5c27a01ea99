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
	direct   *channel
	dmClosed bool
}

// AddPerson implements sim.Chat, with a member of this guild alone. The name is the
// display name; the user name is made from it.
func (g *Guild) AddPerson(name string) sim.Person {
	defer g.server.write()()
	u := g.server.addUser(name, false)
	g.members[u.ID] = nil
	return sim.Person{ID: u.ID, Name: name}
}

// SetMember has a person join the guild if they have not, and replaces their roles.
func (g *Guild) SetMember(p sim.Person, roles ...string) {
	defer g.server.write()()
	g.members[g.server.person(p).ID] = roles
}

// RemoveMember has a person leave the guild.
func (g *Guild) RemoveMember(p sim.Person) {
	defer g.server.write()()
	delete(g.members, p.ID)
}

// SetOwner hands the guild to a member, who then has every permission.
func (g *Guild) SetOwner(p sim.Person) {
	defer g.server.write()()
	g.owner = p.ID
	g.event("GUILD_UPDATE", g.wire())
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

// RefuseDirectMessages makes a person's privacy settings keep the bot out.
func (s *Server) RefuseDirectMessages(p sim.Person) {
	defer s.write()()
	s.person(p).dmClosed = true
}

// partialMember is a member as it appears beside the author of a message.
func (g *Guild) partialMember(u *user) object {
	return object{
		"roles": list(g.members[u.ID]), "joined_at": createdAt(u.ID), "nick": nil, "avatar": nil,
		"flags": 0, "pending": false, "mute": false, "deaf": false,
	}
}

func (g *Guild) member(u *user) object {
	m := g.partialMember(u)
	m["user"] = u
	return m
}

// permissionsOf is what a person may do in the guild. Everyone has what the bot asks for.
func (g *Guild) permissionsOf(u *user) Permission {
	granted := invitePermissions
	for _, r := range g.roles {
		if r.ID == g.guildID || slices.Contains(g.members[u.ID], r.ID) {
			granted |= r.Permissions
		}
	}
	if u.ID == g.owner || granted&Administrator != 0 {
		return allPermissions
	}
	return granted
}

func getMember(r *request, g *Guild) (any, *refusal) {
	id := r.PathValue("user_id")
	if _, isMember := g.members[id]; !isMember {
		return nil, errUnknownMember
	}
	return g.member(g.server.users[id]), nil
}
