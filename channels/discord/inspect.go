package discord

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/bwmarrin/discordgo"

	"messrelay/channels"
)

// application is the Developer Portal's side of the bot.
type application struct {
	ID              string `json:"id"`
	Flags           int64  `json:"flags"`
	InteractionsURL string `json:"interactions_endpoint_url"`
}

func (a application) readsContent() bool {
	const reviewed, switchedOn = 1 << 18, 1 << 19
	return a.Flags&(reviewed|switchedOn) != 0
}

func (a application) warnings() []string {
	var warnings []string
	if !a.readsContent() {
		warnings = append(warnings, "the bot cannot read typed replies or their photos, so people must use Answer: "+fixIntent)
	}
	if a.InteractionsURL != "" {
		warnings = append(warnings,
			"clicks go to another server: clear Interactions Endpoint URL in the Developer Portal under General Information")
	}
	return warnings
}

func (p *Platform) application(ctx context.Context) (application, error) {
	app, err := get[application](ctx, p.api, discordgo.EndpointApplication("@me"))
	if err == nil {
		p.readsContent.Store(app.readsContent())
	}
	return app, err
}

func (p *Platform) user(ctx context.Context) (*discordgo.User, error) {
	user, err := call(ctx, p.api, func(s *discordgo.Session) (*discordgo.User, error) { return s.User("@me") })
	if err == nil {
		p.botID.Store(&user.ID)
	}
	return user, err
}

// self is the bot's user ID. Those who need it at once share one call.
func (p *Platform) self(ctx context.Context) (string, error) {
	if p.botID.Load() == nil {
		if _, err, _ := p.askingBot.Do("", func() (any, error) { return p.user(ctx) }); err != nil {
			return "", err
		}
	}
	return *p.botID.Load(), nil
}

func (p *Platform) roomAndBot(ctx context.Context, channel string) (in room, bot string, err error) {
	if in, err = p.room(ctx, channel); err == nil {
		bot, err = p.self(ctx)
	}
	return in, bot, err
}

// Identify implements channels.Connection.
func (p *Platform) Identify(ctx context.Context) (channels.Bot, error) {
	user, err := p.user(ctx)
	if err != nil {
		return channels.Bot{}, err
	}
	app, err := p.application(ctx)
	if err != nil {
		return channels.Bot{}, err
	}
	return channels.Bot{
		Name:      user.Username,
		InviteURL: fmt.Sprintf("https://discord.com/oauth2/authorize?client_id=%s&scope=bot%%20applications.commands&permissions=%d", app.ID, invitePermissions()),
		Warnings:  app.warnings(),
	}, nil
}

func invitePermissions() int64 {
	wanted := mentionAll.bit
	for _, needed := range permissions {
		wanted |= needed.bit
	}
	return wanted
}

// Channels implements channels.Inspector. Where the bot is in several servers,
// each name ends in its server's.
func (p *Platform) Channels(ctx context.Context) ([]channels.Named, error) {
	const mostGuilds = 200
	bot, err := p.self(ctx)
	if err != nil {
		return nil, err
	}
	return call(ctx, p.api, func(s *discordgo.Session) ([]channels.Named, error) {
		guilds, err := s.UserGuilds(mostGuilds, "", "", false)
		if err != nil {
			return nil, err
		}
		var named []channels.Named
		for _, guild := range guilds {
			visible, err := visibleChannels(s, guild.ID, bot)
			if err != nil {
				return nil, err
			}
			for _, channel := range visible {
				if len(guilds) > 1 {
					channel.Name += " (" + guild.Name + ")"
				}
				named = append(named, channels.Named{ID: channel.ID, Name: channel.Name})
			}
		}
		return named, nil
	})
}

// visibleChannels lists the channels of a server that could hold the bot's
// cards. Discord lists the hidden ones too.
func visibleChannels(s *discordgo.Session, guildID, bot string) ([]*discordgo.Channel, error) {
	all, err := s.GuildChannels(guildID)
	if err != nil {
		return nil, err
	}
	state, err := stateOf(s, guildID, bot, all...)
	if err != nil {
		return nil, err
	}
	visible := slices.DeleteFunc(slices.Clone(all), func(c *discordgo.Channel) bool {
		granted, _ := state.UserChannelPermissions(bot, c.ID)
		return granted&discordgo.PermissionViewChannel == 0 || !room{kind: c.Type}.takesCards()
	})
	slices.SortStableFunc(visible, func(a, b *discordgo.Channel) int { return cmp.Compare(a.Position, b.Position) })
	return visible, nil
}

// Mentionable implements channels.Inspector. It lists roles and the server's
// owner, since a list of members would take another privileged intent.
func (p *Platform) Mentionable(ctx context.Context, channel string) ([]channels.NamedMention, error) {
	in, err := p.room(ctx, channel)
	if err != nil || in.isDirect() {
		return nil, err
	}
	guild, err := call(ctx, p.api, func(s *discordgo.Session) (*discordgo.Guild, error) { return s.Guild(in.guild) })
	if err != nil {
		return nil, err
	}
	var named []channels.NamedMention
	owner, err := get[member](ctx, p.api, discordgo.EndpointGuildMember(guild.ID, guild.OwnerID))
	if err == nil {
		named = append(named, channels.NamedMention{Mention: channels.Mention{Kind: channels.MentionUser, ID: guild.OwnerID}, Name: personOf(owner.User, &owner).Name})
	}
	roles, unlisted := p.Groups(ctx, channel)
	return append(named, channels.RoleMentions(roles)...), cmp.Or(except(err, codeUnknownMember), unlisted)
}
