package discordsim

// Permission is a set of Discord's permission bits.
type Permission uint64

// The permissions that the server enforces.
const (
	Administrator         Permission = 1 << 3
	ManageGuild           Permission = 1 << 5
	AddReactions          Permission = 1 << 6
	ViewChannel           Permission = 1 << 10
	SendMessages          Permission = 1 << 11
	EmbedLinks            Permission = 1 << 14
	AttachFiles           Permission = 1 << 15
	ReadMessageHistory    Permission = 1 << 16
	MentionEveryone       Permission = 1 << 17
	ManageThreads         Permission = 1 << 34
	CreatePublicThreads   Permission = 1 << 35
	SendMessagesInThreads Permission = 1 << 38

	allPermissions    Permission = 1<<53 - 1
	invitePermissions            = AddReactions | ViewChannel | SendMessages | EmbedLinks | AttachFiles |
		ReadMessageHistory | MentionEveryone | CreatePublicThreads | SendMessagesInThreads
)

type overwrite struct {
	ID    string     `json:"id"`
	Type  int        `json:"type"` // 0 for a role
	Allow Permission `json:"allow,string"`
	Deny  Permission `json:"deny,string"`
}

// SetPermission allows or denies something to the bot's role in one channel and
// its threads.
func (s *Server) SetPermission(channelID string, p Permission, allowed bool) {
	defer s.write()()
	c := mustFind("channel", s.channels, channelID)
	if allowed {
		c.allow, c.deny = c.allow|p, c.deny&^p
	} else {
		c.allow, c.deny = c.allow&^p, c.deny|p
	}
	if c.Type != directChannel {
		c.Overwrites = []overwrite{{ID: c.guild.botRole, Allow: c.allow, Deny: c.deny}}
		c.guild.event("CHANNEL_UPDATE", c)
	}
}

// SetBotAccess implements sim.Chat.
func (s *Server) SetBotAccess(channelID string, allowed bool) {
	s.SetPermission(channelID, SendMessages|SendMessagesInThreads, allowed)
}

func (c *channel) botPermissions() Permission {
	top := c.top()
	return invitePermissions&^top.deny | top.allow
}

func (c *channel) botMay(p Permission) bool { return c.botPermissions()&p == p }

func (s *Server) botSees(c *channel) bool {
	return c.Type == directChannel || !c.guild.removed && c.botMay(ViewChannel)
}
