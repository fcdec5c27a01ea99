package discord

import (
	"context"

	"github.com/bwmarrin/discordgo"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
)

// role has the tags that discordgo's type lacks.
type role struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Mentionable bool   `json:"mentionable"`
	Managed     bool   `json:"managed"`
	Tags        struct {
		// Bot is set on the role that Discord makes for a bot. It has the bot's name, so
		// people pick it by mistake when they mean to mention the bot.
		Bot string `json:"bot_id"`
	} `json:"tags"`
}

// role is zero if it cannot be looked up.
func (p *Platform) role(ctx context.Context, guild, id string) role {
	found, known := p.knownRoles.Get(id)
	if !known && guild != "" {
		if _, err := p.roles(ctx, guild); err == nil {
			found = adapter.GetOrAdd(p.knownRoles, id, role{})
		}
	}
	return found
}

// Groups implements channels.Grouper. It leaves out @everyone, and the roles of bots and other integrations.
func (p *Platform) Groups(ctx context.Context, channel string) (named []channels.Named, _ error) {
	in, err := p.room(ctx, channel)
	if err != nil || in.isDirect() {
		return nil, err
	}
	roles, err := p.roles(ctx, in.guild)
	for _, r := range roles {
		if r.ID != in.guild && !r.Managed {
			named = append(named, channels.Named{ID: r.ID, Name: r.Name})
		}
	}
	return named, err
}

func (p *Platform) roles(ctx context.Context, guild string) ([]role, error) {
	roles, err := get[[]role](ctx, p.api, discordgo.EndpointGuildRoles(guild))
	for _, r := range roles {
		p.knownRoles.Add(r.ID, r)
	}
	return roles, err
}
