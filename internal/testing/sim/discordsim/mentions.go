package discordsim

import (
	"cmp"
	"regexp"
	"slices"
)

var mentionPattern = regexp.MustCompile(`<@(!|&)?(\d+)>|@everyone|@here`)

type allowedMentions struct {
	Parse       []string `json:"parse"`
	Users       []string `json:"users"`
	Roles       []string `json:"roles"`
	RepliedUser bool     `json:"replied_user"`
}

type mentions struct {
	users    []*user
	roles    []string
	everyone bool
}

func (a *allowedMentions) check() *refusal {
	if a == nil {
		return nil
	}
	for _, kind := range a.Parse {
		switch {
		case kind != "users" && kind != "roles" && kind != "everyone":
			return invalid("allowed_mentions.parse", "%q is not a kind of mention", kind)
		case kind == "users" && len(a.Users) > 0, kind == "roles" && len(a.Roles) > 0:
			return invalid("allowed_mentions", "parse:[%q] and a list of %s exclude each other", kind, kind)
		}
	}
	for _, id := range slices.Concat(a.Users, a.Roles) {
		if !isSnowflake(id) {
			return invalid("allowed_mentions", "%q is not a snowflake", id)
		}
	}
	return cmp.Or(
		checkCount("allowed_mentions.users", len(a.Users), 0, 100),
		checkCount("allowed_mentions.roles", len(a.Roles), 0, 100),
	)
}

// findMentions reads the content and text displays; embeds never ping. Discord
// does not promise that a backslash or a code span stops a ping, so here neither does.
func (s *Server) findMentions(m *message, allowed *allowedMentions) mentions {
	switch {
	case allowed != nil:
	case m.webhookID != "":
		allowed = &allowedMentions{Parse: []string{"users"}}
	default:
		allowed = &allowedMentions{Parse: []string{"users", "roles", "everyone"}, RepliedUser: true}
	}
	var found mentions
	pingsAll := m.author != s.bot || m.channel.botMay(MentionEveryone)
	addUser := func(u *user) {
		if u != nil && !slices.Contains(found.users, u) {
			found.users = append(found.users, u)
		}
	}
	text := m.content
	for _, c := range flatten(m.components) {
		text += "\n" + c.Content
	}
	for _, match := range mentionPattern.FindAllStringSubmatch(text, -1) {
		switch id := match[2]; {
		case id == "":
			found.everyone = pingsAll && slices.Contains(allowed.Parse, "everyone")
		case match[1] == "&":
			reachable := m.channel.guild != nil && slices.ContainsFunc(m.channel.guild.roles, func(r role) bool { return r.ID == id && (r.Mentionable || pingsAll) })
			permitted := slices.Contains(allowed.Parse, "roles") || slices.Contains(allowed.Roles, id)
			if reachable && permitted && !slices.Contains(found.roles, id) {
				found.roles = append(found.roles, id)
			}
		case slices.Contains(allowed.Parse, "users") || slices.Contains(allowed.Users, id):
			addUser(s.users[id])
		}
	}
	if m.replyTo != nil && allowed.RepliedUser {
		addUser(m.replyTo.author)
	}
	return found
}

// notified lists who hears of a message. In a thread, everyone is only those who have joined it.
func (m mentions) notified(in *channel) []string {
	var ids []string
	for _, u := range m.users {
		ids = append(ids, u.ID)
	}
	ids = append(ids, m.roles...)
	if m.everyone && in.Thread == nil {
		ids = append(ids, "everyone")
	}
	return ids
}
