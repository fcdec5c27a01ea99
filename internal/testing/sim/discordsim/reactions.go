package discordsim

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/rivo/uniseg"

	"messrelay/internal/testing/sim"
)

// vote is a reaction of someone other than the bot.
type vote struct {
	who   *user
	emoji string
	// kind is 1 for a super reaction.
	kind int
}

// React puts a person's emoji on a message.
func (s *Server) React(who sim.Person, on sim.Message, emoji string) {
	defer s.write()()
	s.addVote(s.stored(on), vote{who: s.person(who), emoji: emoji})
}

// SuperReact is React with an animation. Discord counts and lists those apart.
func (s *Server) SuperReact(who sim.Person, on sim.Message, emoji string) {
	defer s.write()()
	s.addVote(s.stored(on), vote{who: s.person(who), emoji: emoji, kind: 1})
}

func (s *Server) addVote(m *message, v vote) {
	if !slices.Contains(m.votes, v) {
		m.votes = append(m.votes, v)
		s.announceReaction(m, v)
	}
}

func (s *Server) announceReaction(m *message, v vote) {
	intent, data := intentDirectReactions, object{
		"user_id": v.who.ID, "channel_id": m.channel.ID, "message_id": m.id, "message_author_id": m.author.ID,
		"emoji": object{"id": nil, "name": v.emoji}, "burst": v.kind == 1, "type": v.kind,
	}
	if m.channel.Type != directChannel {
		intent, data["guild_id"], data["member"] = intentGuildReactions, m.channel.GuildID, m.channel.guild.member(v.who)
	}
	if s.botSees(m.channel) {
		s.broadcast(event{name: "MESSAGE_REACTION_ADD", guild: m.channel.guild, intent: intent, data: encode(data), byOthers: v.who != s.bot})
	}
}

// reactors lists, in the order of their IDs, those who put an emoji on a message.
func (s *Server) reactors(m *message, emoji string, kind int) []*user {
	users := []*user{}
	if kind == 0 && slices.Contains(m.reactions, emoji) {
		users = append(users, s.bot)
	}
	for _, v := range m.votes {
		if v.emoji == emoji && v.kind == kind {
			users = append(users, v.who)
		}
	}
	slices.SortFunc(users, func(a, b *user) int { return compareIDs(a.ID, b.ID) })
	return users
}

func (s *Server) countReactions(m *message) (counts []object) {
	all := slices.Clone(m.reactions)
	for _, v := range m.votes {
		if !slices.Contains(all, v.emoji) {
			all = append(all, v.emoji)
		}
	}
	for _, emoji := range all {
		normal, burst := len(s.reactors(m, emoji, 0)), len(s.reactors(m, emoji, 1))
		counts = append(counts, object{
			"emoji": object{"id": nil, "name": emoji}, "me": slices.Contains(m.reactions, emoji),
			"count": normal + burst, "count_details": object{"normal": normal, "burst": burst},
		})
	}
	return counts
}

func (s *Server) listReactions(r *request, m *message) (any, *refusal) {
	query := r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), "25"))
	if err != nil || limit < 1 || limit > 100 {
		return nil, invalid("limit", "must be between 1 and 100")
	}
	kind := slices.Index([]string{"0", "1"}, cmp.Or(query.Get("type"), "0"))
	if kind < 0 {
		return nil, invalid("type", "must be 0 or 1")
	}
	users := slices.DeleteFunc(s.reactors(m, r.PathValue("emoji_name"), kind), func(u *user) bool {
		return compareIDs(u.ID, query.Get("after")) <= 0
	})
	return users[:min(limit, len(users))], nil
}

// isEmoji accepts one character that is drawn as a picture. That rules out names
// such as "eyes" and look-alikes such as ✓.
func isEmoji(text string) bool {
	const firstSymbol, lastSymbol, firstPictograph = 0x2000, 0x2BFF, 0x1F000
	if uniseg.GraphemeClusterCount(text) != 1 {
		return false
	}
	first := []rune(text)[0]
	inRange := first >= firstSymbol && first <= lastSymbol || first >= firstPictograph && first < 0x20000
	// Asking for emoji presentation widens only those characters that have one.
	return inRange && uniseg.StringWidth(text+"\uFE0F") == 2 || strings.HasSuffix(text, "\u20E3")
}

func (s *Server) addReaction(r *request, m *message) (any, *refusal) {
	name := r.PathValue("emoji_name")
	switch {
	case !isEmoji(name):
		return nil, errUnknownEmoji.because("%q is not an emoji", name)
	case !m.channel.botMay(AddReactions | ReadMessageHistory):
		return nil, errMissingPermission
	}
	if err := m.channel.checkOpen(); err != nil {
		return nil, err
	}
	if !slices.Contains(m.reactions, name) {
		m.reactions = append(m.reactions, name)
		s.announceReaction(m, vote{who: s.bot, emoji: name})
	}
	return nil, nil
}

func removeReaction(r *request, m *message) (any, *refusal) {
	if err := m.channel.checkOpen(); err != nil {
		return nil, err
	}
	m.reactions = slices.DeleteFunc(m.reactions, func(name string) bool { return name == r.PathValue("emoji_name") })
	return nil, nil
}
