package slacksim

import (
	"cmp"
	"slices"
	"strings"

	"messrelay/internal/testing/sim"
)

type user struct {
	ID       string  `json:"id"`
	TeamID   string  `json:"team_id"`
	Name     string  `json:"name"`
	RealName string  `json:"real_name"`
	IsBot    bool    `json:"is_bot"`
	Deleted  bool    `json:"deleted"`
	Stranger bool    `json:"is_stranger,omitempty"`
	Admin    bool    `json:"is_admin"`
	Guest    bool    `json:"is_restricted"`
	Profile  profile `json:"profile"`
}

type profile struct {
	RealName    string `json:"real_name"`
	DisplayName string `json:"display_name"`
	BotID       string `json:"bot_id,omitempty"`
}

func (s *Server) newBotUser(id, botID, name string) *user {
	return &user{ID: id, TeamID: s.teamID, Name: name, RealName: name, IsBot: true, Profile: profile{RealName: name, BotID: botID}}
}

type channel struct {
	ID        string `json:"id"`
	Name      string `json:"name,omitempty"`
	IsChannel bool   `json:"is_channel"`
	IsIM      bool   `json:"is_im"`
	IsPrivate bool   `json:"is_private"`
	Archived  bool   `json:"is_archived"`
	BotIsIn   bool   `json:"is_member"`
	// User is the person at the other end of a direct conversation.
	User string `json:"user,omitempty"`

	botUser string
	barred  bool
	left    []string
	*timeline
}

// timeline is a channel's messages, which the workspaces that share it all see.
type timeline struct {
	messages []*message
	sides    []*Server
}

// kind is the channel_type of events. With an "s" it also names most scopes.
func (c *channel) kind() string {
	switch {
	case c.IsIM:
		return "im"
	case c.IsPrivate:
		return "group"
	}
	return "channel"
}

func (c *channel) scope(right string) string {
	if c.IsIM {
		return "im:" + right
	}
	return c.kind() + "s:" + right
}

func (c *channel) has(userID string) bool {
	if userID == c.botUser {
		return c.BotIsIn
	}
	return (!c.IsIM || c.User == userID) && !slices.Contains(c.left, userID)
}

func (c *channel) message(ts string) *message {
	if rest := c.since(ts); len(rest) > 0 && rest[0].TS == ts {
		return rest[0]
	}
	return nil
}

// since returns the messages from a timestamp on. Ours are of one length, and ascend.
func (c *channel) since(ts string) []*message {
	i, _ := slices.BinarySearchFunc(c.messages, ts, func(m *message, ts string) int { return strings.Compare(m.TS, ts) })
	return c.messages[i:]
}

func (s *Server) user(id string) *user {
	return cmp.Or(s.member(id), s.partner(id))
}

func (s *Server) member(id string) *user {
	return first(s.users, func(u *user) bool { return u.ID == id })
}

func (s *Server) channel(id string) *channel {
	return first(s.channels, func(c *channel) bool { return c.ID == id })
}

func (s *Server) direct(userID string) *channel {
	c := first(s.channels, func(c *channel) bool { return c.User == userID })
	if c == nil {
		c = &channel{ID: s.newID("D"), IsIM: true, BotIsIn: true, User: userID}
		s.own(c)
	}
	return c
}

// Channel implements sim.Chat.
func (s *Server) Channel() string { return s.mainChannel }

// AddChannel adds a public channel with everyone in it, the bot too.
func (s *Server) AddChannel(name string) string { return s.addChannel(name, false) }

// AddPrivateChannel adds a private channel with everyone in it, the bot too.
func (s *Server) AddPrivateChannel(name string) string { return s.addChannel(name, true) }

func (s *Server) addChannel(name string, private bool) string {
	s.mu.Lock()
	defer s.unlock()
	return s.newChannel(name, private).ID
}

func (s *Server) newChannel(name string, private bool) *channel {
	return s.own(&channel{ID: s.newID("C"), Name: name, IsChannel: true, IsPrivate: private, BotIsIn: true})
}

// own puts a channel in the workspace.
func (s *Server) own(c *channel) *channel {
	c.botUser, c.timeline = s.botUser, cmp.Or(c.timeline, &timeline{})
	c.sides, s.channels = append(c.sides, s), append(s.channels, c)
	return c
}

// AddPerson implements sim.Chat.
func (s *Server) AddPerson(name string) sim.Person { return s.addPerson(name, "U", s.teamID) }

// AddOutsider adds a person of another organisation, as Slack Connect does.
func (s *Server) AddOutsider(name string) sim.Person { return s.addPerson(name, "W", otherTeamID) }

func (s *Server) addPerson(name, prefix, team string) sim.Person {
	s.mu.Lock()
	defer s.unlock()
	u := &user{
		ID: s.newID(prefix), TeamID: team, Stranger: team != s.teamID,
		Name: strings.ToLower(strings.ReplaceAll(name, " ", ".")), RealName: name,
		Profile: profile{RealName: name, DisplayName: name},
	}
	s.users = append(s.users, u)
	return sim.Person{ID: u.ID, Name: name}
}

// Standing is what a person is to their workspace.
type Standing int

// The standings.
const (
	Member Standing = iota
	Admin
	Guest
	Deactivated
)

// SetStanding promotes or demotes a person. One who is deactivated stays an admin on paper.
func (s *Server) SetStanding(p sim.Person, standing Standing) {
	s.mu.Lock()
	defer s.unlock()
	u := s.user(p.ID)
	u.Guest, u.Deleted = standing == Guest, standing == Deactivated
	u.Admin = standing == Admin || u.Deleted && u.Admin
}

// AddAdmin adds a person who is an admin of the workspace.
func (s *Server) AddAdmin(name string) sim.Person {
	p := s.AddPerson(name)
	s.SetStanding(p, Admin)
	return p
}

// AddGroup adds a user group and returns its ID.
func (s *Server) AddGroup(members ...sim.Person) string {
	s.mu.Lock()
	defer s.unlock()
	id := s.newID("S")
	s.groups[id] = []string{}
	for _, p := range members {
		s.groups[id] = append(s.groups[id], p.ID)
	}
	return id
}

// DirectChannel implements sim.Chat.
func (s *Server) DirectChannel(p sim.Person) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.direct(p.ID).ID
}

// SetBotAccess removes the bot from a channel and keeps it out, or invites it back.
func (s *Server) SetBotAccess(channelID string, allowed bool) {
	s.changeChannel(channelID, func(c *channel) { c.BotIsIn, c.barred = allowed, !allowed })
}

// Leave takes a person, or the bot, out of a channel. The bot may join again.
func (s *Server) Leave(channelID, userID string) {
	s.changeChannel(channelID, func(c *channel) {
		c.left = append(c.left, userID)
		c.BotIsIn = c.BotIsIn && userID != s.botUser
	})
}

// Archive archives a channel.
func (s *Server) Archive(channelID string) {
	s.changeChannel(channelID, func(c *channel) { c.Archived = true })
}

func (s *Server) changeChannel(id string, change func(*channel)) {
	s.mu.Lock()
	defer s.unlock()
	c := s.channel(id)
	if c == nil {
		s.t.Errorf("slacksim: there is no channel %q", id)
		return
	}
	change(c)
}

// RemoveScope refuses the methods that need a scope and silences its events.
func (s *Server) RemoveScope(scope string) {
	s.mu.Lock()
	defer s.unlock()
	s.scopes = slices.DeleteFunc(s.scopes, func(have string) bool { return have == scope })
}

// GrantScope adds a scope, as a reinstall does.
func (s *Server) GrantScope(scope string) {
	s.mu.Lock()
	defer s.unlock()
	if !s.granted(scope) {
		s.scopes = append(s.scopes, scope)
	}
}

func (s *Server) granted(scope string) bool { return slices.Contains(s.scopes, scope) }

// RevokeToken uninstalls the app: it says so in two events, and then refuses
// the bot token and sends nothing more.
func (s *Server) RevokeToken() {
	s.mu.Lock()
	defer s.unlock()
	s.publish(event{Type: "tokens_revoked", Tokens: &revokedTokens{Bot: []string{s.botUser}}})
	s.publish(event{Type: "app_uninstalled"})
	s.revoked, s.refreshTokens = true, nil
	for _, token := range s.tokens {
		token.revoked = true
	}
}

func first[T any](items []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return nil
}

func filter[T any](items []T, keep func(T) bool) []T {
	kept := []T{}
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
