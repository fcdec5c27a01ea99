package discordsim

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"messrelay/internal/testing/sim"
)

// Guild is one of the Server's guilds. Its methods are safe for concurrent use.
type Guild struct {
	server *Server
	// These never change.
	guildID, name, botRole, home string

	owner    string
	roles    []role
	members  map[string][]string // the roles of each
	channels []*channel          // with threads, oldest first

	removed, unavailable bool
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

// AddGuild makes a guild with one text channel, and adds the bot to it. Counting the
// Server's own as 0, guild k is on shard k % n, for any n up to 16.
func (s *Server) AddGuild(name string) *Guild {
	defer s.write()()
	return s.addGuild(name)
}

func (s *Server) addGuild(name string) *Guild {
	const multipleOfAllTo16 = 720720
	if s.firstGuild == 0 {
		s.firstGuild = uint64(max(s.clock.Now().Add(-24*time.Hour).UnixMilli()-snowflakeEpoch, 0)) / multipleOfAllTo16 * multipleOfAllTo16
	}
	id := strconv.FormatUint((s.firstGuild+uint64(len(s.guilds)))<<22|s.worker, 10)
	g := &Guild{server: s, guildID: id, name: name, botRole: s.newID(), owner: id, members: map[string][]string{}}
	g.roles = []role{{ID: id, Name: "@everyone"}}
	g.home = g.addChannel("requests", textChannel).ID
	s.guilds[id] = g
	g.join()
	return g
}

// GuildID is the guild's ID.
func (g *Guild) GuildID() string { return g.guildID }

// Channel is a text channel in which the bot has all that its invitation asks
// for. That leaves out ManageThreads.
func (g *Guild) Channel() string { return g.home }

// shardOf is 0 for the nil guild of a direct message.
func (g *Guild) shardOf(count int) int {
	if g == nil {
		return 0
	}
	id, _ := strconv.ParseUint(g.guildID, 10, 64)
	return int(id >> 22 % uint64(count))
}

// RemoveBot throws the bot out of the guild.
func (g *Guild) RemoveBot() {
	defer g.server.write()()
	g.event("GUILD_DELETE", object{"id": g.guildID})
	g.server.countGuild(g, -1)
	g.removed = true
	delete(g.members, g.server.bot.ID)
	g.roles = slices.DeleteFunc(g.roles, func(r role) bool { return r.ID == g.botRole })
}

// InviteBot adds the bot again after RemoveBot.
func (g *Guild) InviteBot() {
	defer g.server.write()()
	g.join()
}

func (g *Guild) join() {
	bot := g.server.bot
	g.removed, g.members[bot.ID] = false, []string{g.botRole}
	g.roles = append(g.roles, role{ID: g.botRole, Name: bot.name, Permissions: invitePermissions, Managed: true, Tags: object{"bot_id": bot.ID}})
	g.server.countGuild(g, 1)
	if len(g.server.gateway.sessions) > 0 {
		g.event("GUILD_CREATE", g.inFull())
	}
}

// SetAvailable begins or ends an outage. During one the guild sends no events, and calls about it get 503.
func (g *Guild) SetAvailable(available bool) {
	defer g.server.write()()
	if g.unavailable = false; available {
		g.event("GUILD_CREATE", g.inFull())
		return
	}
	g.event("GUILD_DELETE", g.stub())
	g.unavailable = true
}

// AddRole creates a role with these members and returns its ID. Pinging it takes MentionEveryone.
func (g *Guild) AddRole(name string, members ...sim.Person) string {
	defer g.server.write()()
	r := role{ID: g.server.newID(), Name: name}
	g.roles = append(g.roles, r)
	for _, p := range members {
		g.members[p.ID] = append(g.members[p.ID], r.ID)
	}
	g.event("GUILD_ROLE_CREATE", object{"guild_id": g.guildID, "role": r})
	return r.ID
}

// MakeMentionable lets anyone ping a role.
func (g *Guild) MakeMentionable(id string) {
	g.changeRole(id, func(r *role) { r.Mentionable = true })
}

// SetRolePermissions replaces what a role allows in the whole guild.
func (g *Guild) SetRolePermissions(id string, p Permission) {
	g.changeRole(id, func(r *role) { r.Permissions = p })
}

func (g *Guild) changeRole(id string, change func(*role)) {
	defer g.server.write()()
	r := &g.roles[slices.IndexFunc(g.roles, func(r role) bool { return r.ID == id })]
	change(r)
	g.event("GUILD_ROLE_UPDATE", object{"guild_id": g.guildID, "role": r})
}

// stub stands for the guild in READY, and during an outage.
func (g *Guild) stub() object { return object{"id": g.guildID, "unavailable": true} }

func (g *Guild) wire() object {
	return object{
		"id": g.guildID, "name": g.name, "icon": nil, "owner_id": g.owner, "roles": g.roles,
		"emojis": []object{}, "stickers": []object{}, "features": []string{}, "preferred_locale": "en-US",
	}
}

// inFull is the payload of GUILD_CREATE.
func (g *Guild) inFull() object {
	full, bot := g.wire(), g.server.bot
	full["unavailable"], full["joined_at"], full["member_count"] = false, createdAt(bot.ID), len(g.members)
	full["members"] = []object{g.member(bot)}
	full["channels"] = g.channelsWhere((*channel).isListed)
	full["threads"] = g.visibleThreads()
	return full
}

// joined lists the guilds that have the bot, oldest first.
func (s *Server) joined() (guilds []*Guild) {
	for _, g := range s.guilds {
		if !g.removed {
			guilds = append(guilds, g)
		}
	}
	slices.SortFunc(guilds, func(a, b *Guild) int { return compareIDs(a.guildID, b.guildID) })
	return guilds
}

func (s *Server) myGuilds(r *request) (any, *refusal) {
	query, page := r.URL.Query(), []object{}
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), "200"))
	if err != nil || limit < 1 || limit > 200 {
		return nil, invalid("limit", "must be between 1 and 200")
	}
	for _, g := range s.joined() {
		if len(page) < limit && compareIDs(g.guildID, query.Get("after")) > 0 {
			page = append(page, g.wire())
		}
	}
	return page, nil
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
func (s *Server) inGuild(next func(*request, *Guild) (any, *refusal)) handler {
	return func(r *request) (any, *refusal) {
		switch g := s.guilds[r.PathValue("guild_id")]; {
		case g == nil || g.removed:
			return nil, errUnknownGuild
		case g.unavailable:
			return nil, errOutage
		default:
			return next(r, g)
		}
	}
}

func getGuild(_ *request, g *Guild) (any, *refusal) { return g.wire(), nil }
func getRoles(_ *request, g *Guild) (any, *refusal) { return g.roles, nil }
func getChannels(_ *request, g *Guild) (any, *refusal) {
	return g.channelsWhere((*channel).isListed), nil
}
