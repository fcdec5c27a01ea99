package slack

import (
	"context"
	"strings"

	api "github.com/slack-go/slack"

	"messrelay/channels"
)

// thumbNamed reads a reaction's name, which may end in a skin tone.
func thumbNamed(name string) (up, isThumb bool) {
	name, _, _ = strings.Cut(name, "::")
	up = name == "+1" || name == "thumbsup"
	return up, up || name == "-1" || name == "thumbsdown"
}

// Thumbs implements channels.ThumbReader. An app that may not read reactions sees none.
func (p *Platform) Thumbs(ctx context.Context, post channels.Post) ([]channels.Thumb, error) {
	self, err := p.identity(ctx)
	if err != nil || self.lacks("reactions:read") {
		return nil, err
	}
	item, err := p.api.GetReactionsContext(ctx, api.NewRefToMessage(post.Channel, post.ID), api.GetReactionsParameters{Full: true})
	if err != nil {
		return nil, p.failed("read the reactions to a card in Slack channel "+post.Channel, err)
	}
	var thumbs []channels.Thumb
	for _, reaction := range item.Reactions {
		for _, user := range reaction.Users {
			thumb, ok, err := p.thumb(ctx, self, spot{post.Channel, post.ID}, reaction.Name, user)
			if err != nil {
				return nil, err
			}
			if ok {
				thumbs = append(thumbs, thumb)
			}
		}
	}
	return thumbs, nil
}

// thumb describes a reaction to a card, if it is a thumb and a person's.
func (p *Platform) thumb(ctx context.Context, self *identity, card spot, name, user string) (channels.Thumb, bool, error) {
	up, isThumb := thumbNamed(name)
	if !isThumb || user == self.User {
		return channels.Thumb{}, false, nil
	}
	if human, err := p.isHuman(ctx, user); !human {
		return channels.Thumb{}, false, err
	}
	return channels.Thumb{Origin: p.origin(card.channel), On: card.thread, Who: p.person(ctx, self, sender{ID: user}), Up: up}, true, nil
}
