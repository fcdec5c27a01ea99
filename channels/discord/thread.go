package discord

import (
	"context"
	"net/http"

	"github.com/bwmarrin/discordgo"

	"messrelay/channels"
)

// threadStart differs from discordgo's in leaving out what only private threads have.
type threadStart struct {
	Name        string `json:"name"`
	IdleMinutes int    `json:"auto_archive_duration"`
}

func newThread(name string) threadStart {
	const week = 7 * 24 * 60
	return threadStart{Name: label(name, maxThreadName, "Request"), IdleMinutes: week}
}

// OpenThread implements channels.Threader.
func (p *Platform) OpenThread(ctx context.Context, post channels.Post, name string) (channels.Post, error) {
	in, err := p.room(ctx, post.Channel)
	if err != nil {
		return post, err
	}
	opened := in.post(post.ID)
	if in.isDirect() || in.isForum() {
		return opened, nil
	}
	if opened.Thread = p.threadOf(in, post); opened.Thread != "" {
		return opened, nil
	}
	start := newThread(name)
	err = p.api.send(ctx, http.MethodPost, channelURL(in.id, "messages", post.ID, "threads"), start)
	switch {
	case err == nil, hasCode(err, codeThreadExists):
		opened.Thread = post.ID
		p.underBot.Add(post.ID, true)
		p.rooms.Add(post.ID, room{
			id: post.ID, name: start.Name, kind: discordgo.ChannelTypeGuildPublicThread, guild: in.guild, parent: in.id,
		})
	case hasCode(err, codeUnknownMessage):
		return post, errCardLost()
	case hasCode(err, codeTooManyThreads, codeNoPermission, codeNoAccess, codeNoHistory), channels.Classify(err).Kind == channels.Rejected:
		p.log.Warn("Discord opened no thread, so the conversation goes on in replies to the card", "channel", in.id, "cause", err)
	default:
		return post, err
	}
	return opened, nil
}

// threadOf is a card's thread, whoever opened it, as far as that is known without a call.
func (p *Platform) threadOf(in room, post channels.Post) string {
	if in.isForum() || p.rooms.Contains(post.ID) {
		return post.ID
	}
	return post.Thread
}

// Archive implements channels.Archiver. Where the bot may not archive, Discord
// does so itself after a quiet week.
func (p *Platform) Archive(ctx context.Context, post channels.Post) error {
	if post.Thread == "" {
		return nil
	}
	return except(p.setArchived(ctx, post.Thread, true),
		codeUnknownChannel, codeArchived, codeLocked, codeNoPermission, codeNoAccess)
}

func (p *Platform) setArchived(ctx context.Context, thread string, archived bool) error {
	_, err := call(ctx, p.api, func(s *discordgo.Session) (*discordgo.Channel, error) {
		return s.ChannelEdit(thread, &discordgo.ChannelEdit{Archived: &archived})
	})
	return err
}

// reopening runs write, and once more if the thread first has to be reopened.
func (p *Platform) reopening(ctx context.Context, thread string, write func() error) error {
	if err := write(); !hasCode(err, codeArchived) {
		return err
	}
	if err := p.setArchived(ctx, thread, false); err != nil {
		return err
	}
	return write()
}
