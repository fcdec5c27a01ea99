package telegram

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
)

// Check implements channels.Platform. A person's ID is also that of their chat with the bot.
func (p *Platform) Check(ctx context.Context, to channels.Address) (channels.Place, error) {
	at := placeOf(cmp.Or(to.Channel, to.User))
	var warnings []string
	chat, err := p.writable(ctx, at)
	if moved, is := errors.AsType[movedError](err); is {
		at.chat, warnings = moved.to, []string{moved.Error()}
		chat, err = p.writable(ctx, at)
	}
	if err != nil {
		return channels.Place{}, err
	}
	if !chat.IsForum && !at.direct() {
		at.topic = 0 // A link to a message looks like one to a topic.
	}
	if !at.direct() && slices.ContainsFunc(to.Pings, func(m channels.Mention) bool { return m.Kind != channels.MentionUser }) {
		warnings = append(warnings, "Telegram cannot ping here or everyone: mention people as user:ID")
	}
	return channels.Place{Channel: at.String(), Name: cmp.Or(chat.Title, chat.FirstName), Warnings: warnings}, nil
}

// writable returns a chat, if the bot may write there.
func (p *Platform) writable(ctx context.Context, at place) (*gotgbot.ChatFullInfo, error) {
	chat, err := call(ctx, p, func(ctx context.Context) (*gotgbot.ChatFullInfo, error) {
		return p.bot.GetChatWithContext(ctx, at.chat, nil)
	})
	switch {
	case err != nil:
		return nil, err
	case chat.Type == gotgbot.ChatTypeChannel:
		return nil, adapter.Fail(channels.Broken, "nobody can reply in a Telegram channel: give a group or a person's chat")
	case at.direct():
		// Only writing shows whether the person has blocked the bot. This leaves no trace.
		_, err := call(ctx, p, func(ctx context.Context) (bool, error) {
			return p.bot.SendChatActionWithContext(ctx, at.chat, gotgbot.ChatActionTyping, nil)
		})
		return chat, err
	}
	me, err := p.member(ctx, at, p.bot.Id)
	muted := me.Status == gotgbot.ChatMemberStatusRestricted && !me.CanSendMessages ||
		me.Status == gotgbot.ChatMemberStatusMember && chat.Permissions != nil && !chat.Permissions.CanSendMessages
	if err == nil && (muted || !isPresent(me)) {
		err = adapter.Fail(channels.Broken, "the bot may not write in Telegram group %d: add it, and let it send messages", at.chat)
	}
	return chat, err
}

func (p *Platform) member(ctx context.Context, at place, user int64) (gotgbot.MergedChatMember, error) {
	member, err := call(ctx, p, func(ctx context.Context) (gotgbot.ChatMember, error) {
		return p.bot.GetChatMemberWithContext(ctx, at.chat, user, nil)
	})
	if member == nil {
		return gotgbot.MergedChatMember{}, err
	}
	return member.MergeChatMember(), err
}

func isPresent(m gotgbot.MergedChatMember) bool {
	return m.IsMember || slices.Contains([]string{"creator", "administrator", "member"}, m.Status)
}

// IsMember implements channels.Roster.
func (p *Platform) IsMember(ctx context.Context, channel, user string) (bool, error) {
	at := placeOf(channel)
	if at.direct() {
		return at.chat == number(user), nil
	}
	member, err := p.member(ctx, at, number(user))
	return isPresent(member), err
}
