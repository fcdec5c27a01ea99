package telegram

import (
	"context"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"messrelay/channels"
)

var noPreview = &gotgbot.LinkPreviewOptions{IsDisabled: true}

// PostCard implements channels.Platform.
func (p *Platform) PostCard(ctx context.Context, channel string, card channels.Card) (channels.Post, error) {
	at, m := placeOf(channel), renderCard(card)
	m.mentions = card.Mentions
	sent, err := p.send(ctx, at, m)
	if err != nil {
		return channels.Post{}, err
	}
	return at.post(sent.MessageId), nil
}

// EditCard implements channels.Platform.
func (p *Platform) EditCard(ctx context.Context, post channels.Post, card channels.Card) error {
	return orCardLost(p.edit(ctx, placeOf(post.Channel), messageOf(post.ID), renderCard(card)))
}

func (p *Platform) edit(ctx context.Context, at place, id int64, m message) error {
	m.finish(nil)
	_, err := call(ctx, p, func(ctx context.Context) (bool, error) {
		_, ok, err := p.bot.EditMessageTextWithContext(ctx, &gotgbot.EditMessageTextOpts{
			ChatId: at.chat, MessageId: id,
			Text: string(m.words), Entities: m.entities, LinkPreviewOptions: noPreview, ReplyMarkup: m.buttons,
		})
		return ok, err
	})
	return err
}

// Say implements channels.Platform. A remark is a reply to its card, and so is each file.
func (p *Platform) Say(ctx context.Context, post channels.Post, remark channels.Remark) (err error) {
	at, card := placeOf(post.Channel), messageOf(post.ID)
	under := message{tag: tag{root: card}, replyTo: card, mustReply: true}
	report := func(sent *gotgbot.Message, err error) error {
		if err == nil && remark.Sent != nil {
			remark.Sent(at.id(sent.MessageId))
		}
		return err
	}
	if blocks := remark.Blocks(); len(blocks) > 0 || len(remark.Files) == 0 {
		m := under
		m.buttons, m.mentions = keyboard(remark.Card, remark.Buttons), remark.Mentions
		if remark.OnlyFor != "" {
			m.mentions = []channels.Mention{{Kind: channels.MentionUser, ID: remark.OnlyFor}}
		}
		m.section(blocks)
		err = report(p.send(ctx, at, m))
	}
	for _, file := range remark.Files {
		if err == nil {
			err = report(p.upload(ctx, at, under, file))
		}
	}
	return orCardLost(err)
}

// Retract implements channels.Retractor. After 48 hours a message cannot be deleted,
// but one that is no file can still be emptied.
func (p *Platform) Retract(ctx context.Context, post channels.Post, id string) error {
	at := placeOf(post.Channel)
	_, err := call(ctx, p, func(ctx context.Context) (bool, error) {
		return p.bot.DeleteMessageWithContext(ctx, at.chat, messageOf(id), nil)
	})
	if err == nil || channels.Classify(err).Kind != channels.Rejected {
		return orCardLost(err)
	}
	if err = p.edit(ctx, at, messageOf(id), message{}); err != nil && channels.MayMend(err) {
		return err
	}
	return nil
}

// Tell implements channels.Teller.
func (p *Platform) Tell(ctx context.Context, about channels.Reply, words string) error {
	m := plain(words)
	m.replyTo = messageOf(about.ID)
	_, err := p.send(ctx, placeOf(about.Channel), m)
	return err
}

// reactions come from a short list, which has no ✅ and no ⚠️.
var reactions = map[channels.Reaction]string{channels.Received: "👍", channels.Completed: "👌", channels.Troubled: "🤔"}

// React implements channels.Reactor.
func (p *Platform) React(ctx context.Context, _ channels.Post, reply channels.Spot, with channels.Reaction) error {
	_, err := call(ctx, p, func(ctx context.Context) (bool, error) {
		return p.bot.SetMessageReactionWithContext(ctx, placeOf(reply.In).chat, messageOf(reply.ID), &gotgbot.SetMessageReactionOpts{
			Reaction: []gotgbot.ReactionType{gotgbot.ReactionTypeEmoji{Emoji: reactions[with]}},
		})
	})
	return err
}

func (p *Platform) send(ctx context.Context, at place, m message) (*gotgbot.Message, error) {
	people, err := p.mentionable(ctx, at, m.mentions)
	if err != nil {
		return nil, err
	}
	m.finish(people)
	opts := &gotgbot.SendMessageOpts{MessageThreadId: at.topic, Entities: m.entities, LinkPreviewOptions: noPreview, ReplyParameters: m.reply()}
	if m.prompt != nil {
		// With nobody mentioned, a selective prompt would open nobody's reply box.
		m.prompt.Selective = len(people) > 0
		opts.ReplyMarkup = m.prompt
	} else if len(m.buttons.InlineKeyboard) > 0 {
		opts.ReplyMarkup = m.buttons
	}
	return call(ctx, p, func(ctx context.Context) (*gotgbot.Message, error) {
		return p.rememberSent(p.bot.SendMessageWithContext(ctx, at.chat, string(m.words), opts))
	})
}

func (m *message) reply() *gotgbot.ReplyParameters {
	if m.replyTo == 0 {
		return nil
	}
	return &gotgbot.ReplyParameters{MessageId: m.replyTo, AllowSendingWithoutReply: !m.mustReply}
}

const maxMentions, maxName = 15, 20

// finish puts the mentions last, so that a notification starts with what it is about.
func (m *message) finish(people []gotgbot.User) {
	m.defuse()
	gap := "\n"
	for _, who := range people {
		m.add(gap)
		m.add(who.FirstName, entity{Type: "text_mention", User: &who})
		gap = ", "
	}
	m.text.tag(m.tag)
}

// mentionable leaves out those whom the group does not know, as Telegram would refuse the
// whole message. In a direct chat every message notifies.
func (p *Platform) mentionable(ctx context.Context, at place, mentions []channels.Mention) (people []gotgbot.User, _ error) {
	for _, m := range mentions {
		if at.direct() || m.Kind != channels.MentionUser || len(people) == maxMentions {
			continue
		}
		name, known := p.names.Get(m.ID)
		if !known {
			member, err := p.member(ctx, at, number(m.ID))
			if err != nil && channels.MayMend(err) {
				failure := *channels.Classify(err)
				if failure.Kind == channels.Uncertain {
					failure.Kind = channels.Temporary // The message has not been sent.
				}
				return nil, &failure
			} else if err != nil {
				continue
			}
			if name = limits.Cut(clean(member.User.FirstName), maxName); isBlank(name) {
				name = "@"
			}
			p.names.Add(m.ID, name)
		}
		people = append(people, gotgbot.User{Id: number(m.ID), FirstName: name})
	}
	return people, nil
}
