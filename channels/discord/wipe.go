package discord

import (
	"context"
	"net/http"
	"slices"

	"github.com/bwmarrin/discordgo"

	"messrelay/channels"
)

// Wipe implements channels.Wiper. With a name, the card loses its files too.
func (p *Platform) Wipe(ctx context.Context, post channels.Post, name string) error {
	in, bot, err := p.roomAndBot(ctx, post.Channel)
	if err != nil {
		return err
	}
	p.forgetFeed(in.id) // It may hold remarks that an earlier try has deleted.
	messages, _, err := p.conversation(ctx, in, bot, post.ID, cursor{})
	if err == nil && len(messages) == 0 {
		err = p.checkHistory(ctx, in)
	}
	if err != nil {
		return err
	}
	for _, m := range slices.DeleteFunc(messages, func(m message) bool { return m.Author.ID != bot || !m.isWritten() }) {
		if err := p.deleteMessage(ctx, m.ChannelID, m.ID); err != nil {
			return err
		}
	}
	if name == "" {
		return nil
	}
	if err := p.dropFiles(ctx, in.holder(post.ID), post.ID); err != nil || in.isDirect() {
		return err
	}
	return p.rename(ctx, post.ID, newThread(name).Name)
}

func (p *Platform) dropFiles(ctx context.Context, channel, id string) error {
	edit := struct {
		Attachments []attachmentSlot                 `json:"attachments"`
		Pings       discordgo.MessageAllowedMentions `json:"allowed_mentions"`
	}{[]attachmentSlot{}, silent("").Pings}
	return except(p.reopening(ctx, channel, func() error {
		return p.api.send(ctx, http.MethodPatch, channelURL(channel, "messages", id), edit)
	}), codeUnknownMessage, codeUnknownChannel)
}

// rename looks first, since a thread can be renamed only twice in ten minutes. One that
// a person opened has the name that they gave it, and is not the bot's to change.
func (p *Platform) rename(ctx context.Context, thread, name string) error {
	now, err := p.channel(ctx, thread)
	if err != nil || now.Name == name {
		return except(err, codeUnknownChannel)
	}
	return except(p.reopening(ctx, thread, func() error {
		_, err := call(ctx, p.api, func(s *discordgo.Session) (*discordgo.Channel, error) {
			return s.ChannelEdit(thread, &discordgo.ChannelEdit{Name: name})
		})
		return err
	}), codeUnknownChannel, codeNoPermission)
}
