package slack

import (
	"context"

	"messrelay/channels"
)

var _ channels.Answerer = (*Platform)(nil)

// AnswerWithCard is an ordinary edit, since Slack's acknowledgement of a click takes no content.
func (p *Platform) AnswerWithCard(ctx context.Context, post channels.Post, _ string, card channels.Card) error {
	return p.EditCard(ctx, post, card)
}
