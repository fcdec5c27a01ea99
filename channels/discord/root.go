package discord

import (
	"context"
	"slices"

	"messrelay/channels"
)

// These bound the search for the card behind a message.
const (
	maxReplyChain = 10
	maxPagesBack  = 10
)

// root is the message that another stands under, which may be a card.
type root struct {
	id    string
	byBot bool
}

// rootOf has no ID for a message that cannot be under a card.
func (p *Platform) rootOf(ctx context.Context, in room, bot string, m message) (root, error) {
	if !in.isThread() {
		return p.rootInChannel(ctx, in, bot, m)
	}
	// A thread has the ID of the message that it grew from. The bot opens threads only
	// under its own cards, but a person may open one there too.
	byBot, known := p.underBot.Get(in.id)
	if known || in.owner == bot {
		return root{in.id, byBot || in.owner == bot}, nil
	}
	first, err := p.message(ctx, in.parent, in.id)
	if err != nil && channels.MayMend(err) {
		return root{}, err
	}
	p.underBot.Add(in.id, first.Author.ID == bot)
	return root{in.id, first.Author.ID == bot}, nil
}

// rootInChannel follows replies up to a card. In a server they must lead
// straight to the bot; in a direct conversation everything is meant for it.
func (p *Platform) rootInChannel(ctx context.Context, in room, bot string, m message) (root, error) {
	for range maxReplyChain {
		target := m.repliesTo()
		switch {
		case m.isCard(bot):
			return root{m.ID, true}, nil
		case target == "" && in.isDirect():
			return p.cardAbove(ctx, in, bot, m.ID)
		case target == "", m.Author.ID == bot:
			return root{target, target != ""}, nil // the bot's remarks answer the card itself
		}
		if m.Referenced == nil {
			fetched, err := p.message(ctx, in.id, target)
			if hasCode(err, codeUnknownMessage, codeNoHistory, codeNoAccess) {
				return root{id: target}, nil // perhaps a deleted card, which the relay would know
			}
			if err != nil {
				return root{}, err
			}
			m.Referenced = &fetched
		}
		if m = *m.Referenced; m.Author.ID != bot && !in.isDirect() {
			break
		}
	}
	return root{}, nil
}

func (p *Platform) cardAbove(ctx context.Context, in room, bot, id string) (root, error) {
	for range maxPagesBack {
		page, err := p.page(ctx, in.id, "before", id)
		if err != nil {
			return root{}, err
		}
		for _, m := range slices.Backward(page) {
			if m.isCard(bot) {
				return root{m.ID, true}, nil
			}
		}
		if len(page) < pageSize {
			break
		}
		id = page[0].ID
	}
	return root{}, nil
}
