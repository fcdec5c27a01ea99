package discord

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
)

// room is a channel, a thread or a direct conversation.
type room struct {
	id, name string
	kind     discordgo.ChannelType
	// guild is empty for a direct conversation.
	guild string
	// parent and owner are a thread's.
	parent, owner string
	// partner is the name of the person in a direct conversation.
	partner string
	// tags are for the posts of a forum that requires one.
	tags []string
	// readable is when the bot was last found to have the right to read its history.
	readable time.Time
}

func (r room) isThread() bool { return (&discordgo.Channel{Type: r.kind}).IsThread() }
func (r room) isDirect() bool { return r.kind == discordgo.ChannelTypeDM }
func (r room) isForum() bool  { return r.kind == discordgo.ChannelTypeGuildForum }

func (r room) takesCards() bool {
	return r.kind == discordgo.ChannelTypeGuildText || r.kind == discordgo.ChannelTypeGuildNews || r.isForum() || r.isDirect()
}

func (r room) origin() channels.Origin {
	if r.isThread() {
		return channels.Origin{Channel: r.parent}
	}
	return channels.Origin{Channel: r.id, Direct: r.isDirect()}
}

// holder is the channel that holds a card's message. In a forum that is the
// card's own thread, which has the card's ID.
func (r room) holder(card string) string {
	if r.isForum() {
		return card
	}
	return r.id
}

// orCardLost reads the failure of a call about a card's message.
func (r room) orCardLost(err error) error {
	if hasCode(err, codeUnknownMessage) || r.isForum() && hasCode(err, codeUnknownChannel) {
		return errCardLost()
	}
	return err
}

func (r room) post(card string) channels.Post {
	post := channels.Post{
		Channel: r.id,
		ID:      card,
		URL:     "https://discord.com/channels/" + cmp.Or(r.guild, "@me") + "/" + r.holder(card) + "/" + card,
	}
	if r.isForum() {
		post.Thread = card
	}
	return post
}

// room costs a call only the first time, and not then if Check or the gateway
// has already told of it.
func (p *Platform) room(ctx context.Context, id string) (room, error) {
	if known, ok := p.rooms.Get(id); ok {
		return known, nil
	}
	channel, err := p.channel(ctx, id)
	if err != nil {
		return room{}, err
	}
	return p.remember(channel), nil
}

func (p *Platform) channel(ctx context.Context, id string) (*discordgo.Channel, error) {
	if !isSnowflake(id) {
		return nil, adapter.Fail(channels.Broken, "%q is not the ID of a Discord channel: %s", id, fixChannel)
	}
	return call(ctx, p.api, func(s *discordgo.Session) (*discordgo.Channel, error) { return s.Channel(id) })
}

func (p *Platform) remember(c *discordgo.Channel) room {
	r := room{id: c.ID, name: c.Name, kind: c.Type, guild: c.GuildID, parent: c.ParentID, owner: c.OwnerID, tags: requiredTag(c)}
	if len(c.Recipients) > 0 {
		r.partner = personOf(*c.Recipients[0], nil).Name
	}
	p.rooms.Add(r.id, r)
	return r
}

// requiredTag picks a forum's tag whose name has "request" in it, or else its first.
func requiredTag(forum *discordgo.Channel) (ids []string) {
	for _, tag := range forum.AvailableTags {
		usable := forum.Flags&discordgo.ChannelFlagRequireTag != 0 && !tag.Moderated
		if usable && (ids == nil || strings.Contains(strings.ToLower(tag.Name), "request")) {
			ids = []string{tag.ID}
		}
	}
	return ids
}
