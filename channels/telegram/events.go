package telegram

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"messrelay/channels"
)

// events turns updates into calls of a Handler, for as long as one Run lasts.
type events struct {
	*Platform
	ctx     context.Context
	handler channels.Handler
	working sync.WaitGroup
}

// handle takes one update, or all those of an album. After an error it is called again.
func (e *events) handle(updates []gotgbot.Update) error {
	switch u := updates[0]; {
	case u.CallbackQuery != nil:
		return e.click(u.CallbackQuery)
	case u.MessageReaction != nil:
		return e.vote(u.MessageReaction)
	case u.MyChatMember != nil:
		return e.presence(u.MyChatMember)
	case u.Message != nil && u.Message.MigrateToChatId != 0:
		return e.moved(u.Message.Chat.Id, u.Message.MigrateToChatId)
	case u.Message != nil && u.Message.MigrateFromChatId != 0:
		return e.moved(u.Message.MigrateFromChatId, u.Message.Chat.Id)
	case u.EditedMessage != nil:
		return e.message([]*gotgbot.Message{u.EditedMessage}, moment(u.EditedMessage.EditDate, u.UpdateId))
	case u.Message != nil:
		var album []*gotgbot.Message
		for _, part := range updates {
			album = append(album, part.Message)
		}
		return e.message(album, time.Time{})
	}
	return nil
}

// moment puts a date near the end of its whole second, so that no reply seems to come
// before what it answers. The serial number orders the moments within one second.
func moment(date, serial int64) time.Time {
	const serials = 10_000
	return time.Unix(date+1, 0).Add(time.Duration(serial%serials-serials) * time.Microsecond)
}

// authorOf takes someone who writes as the group, or as a channel, for an outsider:
// nothing says who they are, and they could approve a second time.
func authorOf(m *gotgbot.Message) (_ channels.Person, isPerson bool) {
	switch {
	case m.SenderChat != nil:
		return channels.Person{ID: decimal(m.SenderChat.Id), Name: m.SenderChat.Title, Outsider: true}, !m.IsAutomaticForward
	case m.From == nil:
		return channels.Person{}, false
	}
	return personOf(*m.From), !m.From.IsBot
}

func (e *events) message(album []*gotgbot.Message, edited time.Time) error {
	first := album[0]
	who, isPerson := authorOf(first)
	at := placeAround(first)
	id, body := at.id(first.MessageId), read(album, *e.username.Load())
	if before, _ := e.recent.Get(id); !isPerson || !edited.IsZero() && body.text == before.words {
		return nil // A live location is edited as it moves.
	}
	if words, isCommand := commandIn(body.text, *e.username.Load()); isCommand {
		if !edited.IsZero() {
			return nil
		}
		e.remember(album, seen{})
		return e.command(first, who, words)
	}

	under, implied := e.under(album)
	reply := channels.Reply{
		Spot: channels.Spot{ID: id, In: at.String()}, Origin: at.origin(), Card: under.card, Who: who,
		Text: body.text, Parts: body.parts, Files: body.files, Location: body.location, Sent: moment(first.Date, first.MessageId), Edited: edited,
		ToBot: at.direct() || body.toBot || e.wrote(first.ReplyToMessage), UnderBot: under.root != 0, Implied: implied,
	}
	if reply.UnderBot {
		reply.Root = at.id(under.root)
	}
	// A sticker or someone else's words fill in no form, and are passed on like any reply.
	if decimal(under.asked) == who.ID && edited.IsZero() && (body.text != "" || len(body.parts) == 0) {
		reply.Form = under.Choice
	}
	// One that holds nothing and stands under no card is a service message, such as a pin.
	if reply.UnderBot || !body.isEmpty() && (reply.ToBot || channels.Follows(e.handler, reply.Channel)) {
		if err := e.handler.Hear(e.ctx, reply); err != nil {
			return err
		}
	}
	e.remember(album, seen{under: tag{card: under.card, root: under.root}, implied: implied, words: body.text})
	return nil
}

// vote hears a thumb. The update does not say which topic of a forum it is in.
func (e *events) vote(r *gotgbot.MessageReactionUpdated) error {
	at := place{chat: r.Chat.Id}
	for _, added := range r.NewReaction {
		emoji := added.MergeReactionType().Emoji
		if r.User == nil || r.User.IsBot || emoji != "👍" && emoji != "👎" || slices.Contains(r.OldReaction, added) {
			continue
		}
		thumb := channels.Thumb{Origin: channels.Origin{Server: at.server()}, On: at.id(r.MessageId), Who: personOf(*r.User), Up: emoji == "👍"}
		if !r.Chat.IsForum {
			thumb.Origin = at.origin()
		}
		return e.handler.Vote(e.ctx, thumb)
	}
	return nil
}
