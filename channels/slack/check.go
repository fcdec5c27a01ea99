package slack

import (
	"cmp"
	"context"
	"slices"
	"strings"

	api "github.com/slack-go/slack"

	"messrelay/channels"
)

// maxMentionable bounds the people whose profiles set-up looks up.
const maxMentionable = 50

// Check finds the channel behind an address, given by ID or as #name, and proves
// that the bot may work there.
func (p *Platform) Check(ctx context.Context, to channels.Address) (channels.Place, error) {
	self, err := p.authenticate(ctx)
	if err != nil {
		return channels.Place{}, err
	}
	var (
		place   channels.Place
		history = "im:history"
		doing   = "use Slack channel " + to.Channel
	)
	if to.Channel == "" {
		doing = "write to Slack user " + to.User
		place, err = p.checkDirect(ctx, self, to.User)
	} else {
		place, history, err = p.checkChannel(ctx, to.Channel)
	}
	if err == nil && self.lacks("chat:write") {
		err = api.SlackErrorResponse{Err: "missing_scope", Needed: "chat:write"}
	}
	if err == nil && to.Channel != "" {
		err = p.use(ctx, p.moved.Load().current(place.Channel))
	}
	if err != nil {
		return channels.Place{}, p.failed(doing, err)
	}
	place.FormsOnly = self.lacks(history)
	place.Warnings = self.warnings(func(scope string) bool {
		return slices.Contains([]string{history, "files:read", "files:write", "reactions:read", "reactions:write", "users:read"}, scope)
	})
	return place, nil
}

func (p *Platform) checkDirect(ctx context.Context, self *identity, user string) (channels.Place, error) {
	direct, _, _, err := p.api.OpenConversationContext(ctx, &api.OpenConversationParameters{Users: []string{user}})
	if err != nil {
		return channels.Place{}, err
	}
	if direct == nil {
		return channels.Place{}, refusal("user_not_found")
	}
	return channels.Place{Channel: direct.ID, Name: p.person(ctx, self, sender{ID: user}).Name}, nil
}

// checkChannel also returns the scope that lets the bot read there.
func (p *Platform) checkChannel(ctx context.Context, channel string) (place channels.Place, history string, err error) {
	if !slackID.MatchString(channel) {
		if channel, err = p.channelNamed(ctx, strings.TrimPrefix(channel, "#")); err != nil {
			return place, "", err
		}
	}
	info, err := p.api.GetConversationInfoContext(ctx, &api.GetConversationInfoInput{ChannelID: channel})
	if err != nil {
		return place, "", err
	}
	place = channels.Place{Channel: channel, Name: cmp.Or(info.Name, channel)}
	switch {
	case info.IsArchived:
		return place, "", refusal("is_archived")
	case info.IsIM:
		return place, "im:history", nil
	case !info.IsMember:
		return place, "", refusal("not_in_channel")
	case info.IsPrivate:
		return place, "groups:history", nil
	}
	return place, "channels:history", nil
}

func (p *Platform) channelNamed(ctx context.Context, name string) (string, error) {
	all, err := p.Channels(ctx)
	if at := slices.IndexFunc(all, func(c channels.Named) bool { return c.Name == name }); at >= 0 {
		return all[at].ID, nil
	}
	return "", cmp.Or(err, refusal("channel_not_found"))
}

// warnings explains each scope that matters and is missing.
func (id *identity) warnings(matters func(scope string) bool) []string {
	var warnings []string
	for _, s := range scopes {
		if matters(s.name) && id.lacks(s.name) {
			warnings = append(warnings, s.without+": "+addScope(s.name))
		}
	}
	return warnings
}

// Identify tries the bot token and the app token. A signing secret is proved only
// by a request from Slack, and a client secret by an install.
func (p *Platform) Identify(ctx context.Context) (bot channels.Bot, err error) {
	self := &identity{}
	if !p.distributed() {
		self, err = p.authenticate(ctx)
	}
	if err == nil && p.socketMode() {
		_, err = p.socketURL(ctx)
	}
	if err != nil {
		return channels.Bot{}, err
	}
	return channels.Bot{Name: self.Name, Warnings: self.warnings(func(string) bool { return true })}, nil
}

// Channels lists the public channels, and the private ones that the bot is in.
func (p *Platform) Channels(ctx context.Context) ([]channels.Named, error) {
	self, err := p.identity(ctx)
	if err != nil {
		return nil, err
	}
	query := api.GetConversationsParameters{Types: []string{"public_channel"}, ExcludeArchived: true, Limit: 999}
	if !self.lacks("groups:read") {
		query.Types = append(query.Types, "private_channel")
	}
	var named []channels.Named
	for {
		page, next, err := p.api.GetConversationsContext(ctx, &query)
		if err != nil {
			return nil, p.failed("list Slack channels", err)
		}
		for _, c := range page {
			named = append(named, channels.Named{ID: c.ID, Name: c.Name})
		}
		if query.Cursor = next; next == "" {
			return named, nil
		}
	}
}

// Mentionable lists the workspace's user groups and the first of a channel's people.
func (p *Platform) Mentionable(ctx context.Context, channel string) ([]channels.NamedMention, error) {
	groups, err := p.Groups(ctx, channel)
	if err != nil {
		return nil, err
	}
	named := channels.RoleMentions(groups)
	members, _, err := p.api.GetUsersInConversationContext(ctx, &api.GetUsersInConversationParameters{ChannelID: channel, Limit: maxMentionable})
	if err != nil {
		return nil, p.failed("list the people in Slack channel "+channel, err)
	}
	for _, id := range members {
		known, err := p.profile(ctx, id)
		if err != nil {
			return nil, p.failed("look up "+id, err)
		}
		if !known.bot {
			named = append(named, channels.NamedMention{Mention: channels.Mention{Kind: channels.MentionUser, ID: id}, Name: known.name})
		}
	}
	return named, nil
}
