package discordsim

import (
	"slices"

	"messrelay/internal/testing/sim"
)

const (
	textChannel   = 0
	directChannel = 1
	publicThread  = 11
	forumChannel  = 15

	flagRequireTag = 1 << 4
)

type channel struct {
	ID            string          `json:"id"`
	Type          int             `json:"type"`
	Flags         int             `json:"flags"`
	GuildID       string          `json:"guild_id,omitempty"`
	Name          string          `json:"name,omitempty"`
	ParentID      *string         `json:"parent_id,omitempty"`
	OwnerID       string          `json:"owner_id,omitempty"`
	LastMessageID *string         `json:"last_message_id"`
	Overwrites    []overwrite     `json:"permission_overwrites,omitzero"`
	Recipients    []*user         `json:"recipients,omitempty"`
	Thread        *threadMetadata `json:"thread_metadata,omitempty"`
	Tags          []forumTag      `json:"available_tags,omitempty"`
	AppliedTags   []string        `json:"applied_tags,omitempty"`

	guild       *Guild // nil for a direct channel
	parent      *channel
	allow, deny Permission
	history     []*message // oldest first, without ephemeral messages
}

type forumTag struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// top is the channel that holds a thread, or else the channel itself.
func (c *channel) top() *channel {
	if c.parent != nil {
		return c.parent
	}
	return c
}

func (c *channel) isListed() bool       { return c.Type == textChannel || c.Type == forumChannel }
func (c *channel) isArchived() bool     { return c.Thread != nil && c.Thread.Archived }
func (c *channel) isActiveThread() bool { return c.Thread != nil && !c.Thread.Archived }

// AddChannel implements sim.Chat.
func (g *Guild) AddChannel(name string) string {
	defer g.server.write()()
	c := g.addChannel(name, textChannel)
	g.event("CHANNEL_CREATE", c)
	return c.ID
}

// AddForum creates a forum channel, whose Messages are the first of each post.
// If tags are given, every post needs one of them.
func (g *Guild) AddForum(name string, requiredTags ...string) string {
	defer g.server.write()()
	c := g.addChannel(name, forumChannel)
	for _, tag := range requiredTags {
		c.Flags = flagRequireTag
		c.Tags = append(c.Tags, forumTag{ID: g.server.newID(), Name: tag})
	}
	g.event("CHANNEL_CREATE", c)
	return c.ID
}

func (g *Guild) addChannel(name string, kind int) *channel {
	return g.add(&channel{ID: g.server.newID(), Type: kind, Name: name, Overwrites: []overwrite{}})
}

func (g *Guild) add(c *channel) *channel {
	c.guild, c.GuildID = g, g.guildID
	g.server.channels[c.ID], g.channels = c, append(g.channels, c)
	return c
}

// DirectChannel implements sim.Chat.
func (s *Server) DirectChannel(p sim.Person) string {
	defer s.read()()
	return s.directChannel(s.person(p)).ID
}

func (s *Server) directChannel(u *user) *channel {
	if u.direct == nil {
		u.direct = &channel{ID: s.newID(), Type: directChannel, Recipients: []*user{u}}
		s.channels[u.direct.ID] = u.direct
	}
	return u.direct
}

func (g *Guild) channelsWhere(keep func(*channel) bool) []*channel {
	found := []*channel{}
	for _, c := range g.channels {
		if keep(c) {
			found = append(found, c)
		}
	}
	slices.SortFunc(found, func(a, b *channel) int { return compareIDs(a.ID, b.ID) })
	return found
}

// inChannel wraps the handlers of routes under /channels.
func (s *Server) inChannel(next func(*request, *channel) (any, *refusal)) handler {
	return func(r *request) (any, *refusal) {
		c := s.channels[r.PathValue("channel_id")]
		switch {
		case c == nil:
			return nil, errUnknownChannel
		case !s.botSees(c):
			return nil, errMissingAccess
		case c.guild != nil && c.guild.unavailable:
			return nil, errOutage
		}
		return next(r, c)
	}
}

func getChannel(_ *request, c *channel) (any, *refusal) { return c, nil }

func (s *Server) openDirectChannel(r *request) (any, *refusal) {
	var body struct {
		RecipientID string `json:"recipient_id"`
	}
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	u := s.users[body.RecipientID]
	if u == nil {
		return nil, errUnknownUser
	}
	return s.directChannel(u), nil
}
