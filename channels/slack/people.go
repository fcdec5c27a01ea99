package slack

import (
	"cmp"
	"context"
	"slices"
	"strings"

	api "github.com/slack-go/slack"

	"messrelay/channels"
)

// identity is the bot, as auth.test describes it.
type identity struct {
	Name       string `json:"name"`
	User       string `json:"user"`
	Bot        string `json:"bot"`
	Team       string `json:"team"`
	Enterprise string `json:"enterprise,omitempty"`
	TeamURL    string `json:"team_url"`
	// Scopes is empty if Slack did not say.
	Scopes []string `json:"scopes"`
}

func (p *Platform) identity(ctx context.Context) (*identity, error) {
	if self := p.self.Load(); self != nil {
		return self, nil
	}
	if !p.distributed() {
		return p.authenticate(ctx)
	}
	_, err := p.read(ctx)
	return p.self.Load(), err
}

// authenticate asks afresh, since reinstalling the app changes its scopes.
func (p *Platform) authenticate(ctx context.Context) (*identity, error) {
	self, err := p.whoIs(ctx, p.api)
	if err == nil {
		p.self.Store(self)
	}
	return self, err
}

func (a *app) whoIs(ctx context.Context, client *api.Client) (*identity, error) {
	auth, err := client.AuthTestContext(ctx)
	if err == nil && auth.BotID == "" {
		err = refusal("not_allowed_token_type")
	}
	if err != nil {
		return nil, a.failed("sign in to Slack", err)
	}
	return &identity{
		Name: auth.User, User: auth.UserID, Bot: auth.BotID,
		Team: auth.TeamID, Enterprise: auth.EnterpriseID,
		TeamURL: strings.TrimSuffix(cmp.Or(auth.URL, "https://slack.com"), "/"),
		Scopes:  strings.Fields(strings.ReplaceAll(auth.Header.Get("X-OAuth-Scopes"), ",", " ")),
	}, nil
}

func (id *identity) lacks(scope string) bool {
	return len(id.Scopes) > 0 && !slices.Contains(id.Scopes, scope)
}

// locate fills in a post's thread and permalink.
func (id *identity) locate(post channels.Post) channels.Post {
	post.Thread = post.ID
	post.URL = id.TeamURL + "/archives/" + post.Channel + "/p" + strings.Replace(post.ID, ".", "", 1)
	return post
}

// sender is a person as an event names them.
type sender struct {
	ID     string `json:"id"`
	Handle string `json:"username"`
	Team   string `json:"team_id"`
}

type profile struct {
	name, team, enterprise string
	stranger, bot          bool
}

func (p *Platform) profile(ctx context.Context, id string) (profile, error) {
	return recallOr(p.opts.Clock, p.profiles, profileLife, id, func() (profile, error) {
		user, err := p.api.GetUserInfoContext(ctx, id)
		if err != nil {
			return profile{}, err
		}
		return profile{
			name:       cmp.Or(user.Profile.DisplayName, user.Profile.RealName, user.RealName, user.Name),
			team:       user.TeamID,
			enterprise: user.Enterprise.EnterpriseID,
			stranger:   user.IsStranger,
			bot:        user.IsBot,
		}, nil
	})
}

// person describes a sender, by what the event says if their profile cannot be had. An event's
// handle is a poor name: Slack hides it, and makes it from the person's email address.
func (p *Platform) person(ctx context.Context, self *identity, from sender) channels.Person {
	known, err := p.profile(ctx, from.ID)
	if err != nil {
		p.opts.Log.Debug("a Slack profile is unavailable", "error", p.failed("look up "+from.ID, err))
	}
	foreign := func(team string) bool { return team != "" && team != self.Team && team != self.Enterprise }
	colleague := self.Enterprise != "" && known.enterprise == self.Enterprise
	return channels.Person{
		ID:       from.ID,
		Name:     cmp.Or(known.name, from.Handle, from.ID),
		Outsider: !colleague && (known.stranger || foreign(from.Team) || foreign(known.team)),
	}
}

// isHuman asks a user's profile, for an event that does not tell a person from a bot.
// Its error is one that may pass.
func (p *Platform) isHuman(ctx context.Context, user string) (bool, error) {
	known, err := p.profile(ctx, user)
	return err == nil && !known.bot, p.failed("look up "+user, except(err, "missing_scope", "user_not_found", "user_not_visible"))
}

// Groups implements channels.Grouper. Free workspaces have none.
func (p *Platform) Groups(ctx context.Context, _ string) (named []channels.Named, _ error) {
	groups, err := p.api.GetUserGroupsContext(ctx)
	for _, g := range groups {
		named = append(named, channels.Named{ID: g.ID, Name: cmp.Or(g.Handle, g.Name)})
	}
	return named, p.failed("list Slack user groups", except(err, "missing_scope", "plan_upgrade_required", "paid_teams_only"))
}

// InGroup reports whether a person is in a user group, as of a minute ago at most.
func (p *Platform) InGroup(ctx context.Context, _ string, who channels.Person, group string) (bool, error) {
	members, err := recallOr(p.opts.Clock, p.groups, membersLife, group, func() ([]string, error) {
		return p.api.GetUserGroupMembersContext(ctx, group)
	})
	return slices.Contains(members, who.ID), p.failed("read Slack user group "+group, err)
}

// IsMember reports whether a person is in a channel, as of a minute ago at most. One
// who has just been let in waits less.
func (p *Platform) IsMember(ctx context.Context, channel, user string) (bool, error) {
	if members, _ := recall(p.opts.Clock, p.members, membersLife, channel); slices.Contains(members, user) {
		return true, nil
	}
	members, err := recallOr(p.opts.Clock, p.members, absenceLife, channel, func() (all []string, err error) {
		for page := (api.GetUsersInConversationParameters{ChannelID: channel, Limit: 1000}); ; {
			var some []string
			some, page.Cursor, err = p.api.GetUsersInConversationContext(ctx, &page)
			if all = append(all, some...); err != nil || page.Cursor == "" {
				return all, err
			}
		}
	})
	return slices.Contains(members, user), p.failed("read the members of Slack channel "+channel, err)
}
