package telegram

import (
	"context"
	"regexp"
	"strings"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
)

var (
	_ channels.Installer     = (*Platform)(nil)
	_ channels.ServerFinder  = (*Platform)(nil)
	_ channels.ServerChecker = (*Platform)(nil)
)

// InstallURL implements channels.Installer. The link adds the bot to a group, and types the
// set-up command there.
func (p *Platform) InstallURL(ctx context.Context, _ channels.Flow) (string, error) {
	bot, err := p.self(ctx)
	return "https://t.me/" + bot + "?startgroup=" + channels.SetupWord, err
}

// Installed implements channels.Installer.
func (*Platform) Installed(context.Context, channels.Flow, string) (channels.Server, error) {
	return channels.Server{}, adapter.Fail(channels.Rejected, "Telegram sends no browser back, so go on in the group")
}

// Membership implements channels.Installer.
func (p *Platform) Membership(ctx context.Context, server, user string) (channels.Membership, error) {
	switch member, err := p.member(ctx, placeOf(server), number(user)); {
	case err != nil || !isPresent(member):
		return channels.NotMember, err
	case member.Status == gotgbot.ChatMemberStatusOwner, member.Status == gotgbot.ChatMemberStatusAdministrator:
		return channels.Admin, nil
	}
	return channels.Member, nil
}

// Presence implements channels.ServerChecker. Only "kicked" tells a bot that was removed from one
// that was never there.
func (p *Platform) Presence(ctx context.Context, server string) (channels.Presence, error) {
	switch bot, err := p.member(ctx, placeOf(server), p.bot.Id); {
	case bot.Status == gotgbot.ChatMemberStatusKicked, err != nil && strings.Contains(err.Error(), "was kicked"):
		return channels.Removed, nil
	case err == nil && !isPresent(bot), err != nil && strings.HasSuffix(err.Error(), fixAbsence):
		return channels.Absent, nil
	default:
		return channels.Present, err
	}
}

// ServerOf implements channels.ServerFinder.
func (*Platform) ServerOf(_ context.Context, channel string) (string, error) {
	return placeOf(channel).server(), nil
}

// ServerName implements channels.Installer.
func (p *Platform) ServerName(ctx context.Context, server string) (string, error) {
	chat, err := p.writable(ctx, placeOf(server))
	if err != nil {
		return "", err
	}
	return chat.Title, nil
}

// presence hears that the bot has joined or left a group.
func (e *events) presence(change *gotgbot.ChatMemberUpdated) (err error) {
	switch group := (place{chat: change.Chat.Id}); {
	case group.direct():
	case isPresent(change.NewChatMember.MergeChatMember()):
		err = channels.ServersOf(e.handler).Added(e.ctx, group.String())
	default:
		err = channels.ServersOf(e.handler).Removed(e.ctx, group.String())
	}
	e.recheck()
	return err
}

// moved hears that a group has become a supergroup. Both chats say so, in either order.
func (e *events) moved(from, to int64) (err error) {
	if mover, cares := e.handler.(channels.ServerMover); cares {
		err = mover.Moved(e.ctx, decimal(from), decimal(to))
	}
	e.recheck()
	return err
}

// recheck has the relay look at once where the bot may post. That costs calls for every
// chat, so a crowded bot leaves it to each queue's own next check.
func (e *events) recheck() {
	if !channels.GapsOf(e.handler).Crowded() {
		e.handler.Connected()
	}
}

// A bot cannot write to someone who has never started it, nor tell who an anonymous admin is.
// They get a link that repeats their command in their own chat with the bot. It gives no
// right: whoever opens it is checked like anyone who types in the group.
var (
	linkCommand = regexp.MustCompile(`(?i)^(` + channels.SetupWord + `|` + channels.SignInWord + `)\b\W*([a-z0-9]{0,20})`)
	repeated    = regexp.MustCompile(`^([a-z]+)_(-\d{1,18})_(\d{1,10})_([a-z0-9]*)$`)
)

// repeatable returns the start code for a command that was typed in a group.
func repeatable(at place, words string) (code string, asksForLink bool) {
	found := linkCommand.FindStringSubmatch(strings.ToLower(words))
	if found == nil {
		return "list", false
	}
	return strings.Join([]string{found[1], decimal(at.chat), decimal(at.topic), found[2]}, "_"), true
}

// meant undoes repeatable, and leaves any other command as it is.
func meant(at place, words string) (place, string) {
	if found := repeated.FindStringSubmatch(words); found != nil && at.direct() && linkCommand.MatchString(found[1]) {
		return place{number(found[2]), number(found[3])}, found[1] + " " + found[4]
	}
	return at, words
}
