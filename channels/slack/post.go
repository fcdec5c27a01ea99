package slack

import (
	"context"
	"errors"
	"slices"

	api "github.com/slack-go/slack"

	"messrelay/channels"
)

var _ channels.Answerer = (*Platform)(nil)

// PostCard posts a card, in one call.
func (p *Platform) PostCard(ctx context.Context, channel string, card channels.Card) (channels.Post, error) {
	ts, err := p.send(ctx, spot{channel: channel}, renderCard(card))
	if err != nil {
		return channels.Post{}, p.classify("post in Slack channel "+channel, err)
	}
	post := channels.Post{Channel: channel, ID: ts}
	if self := p.self.Load(); self != nil {
		post = self.locate(post)
	}
	return post, nil
}

// OpenThread only fills in the post: every Slack message has a thread.
func (p *Platform) OpenThread(ctx context.Context, post channels.Post, _ string) (channels.Post, error) {
	self, err := p.identity(ctx)
	if err != nil {
		return post, err
	}
	return self.locate(post), nil
}

// EditCard replaces a card.
func (p *Platform) EditCard(ctx context.Context, post channels.Post, card channels.Card) error {
	card.Mentions = nil
	_, _, _, err := p.api.UpdateMessageContext(ctx, post.Channel, post.ID, renderCard(card).option())
	return p.failed("edit a card in Slack channel "+post.Channel, err)
}

// send posts a message. Slack puts one whose thread is gone at the top level, and
// tells so only by its copy of the message.
func (p *Platform) send(ctx context.Context, at spot, message payload) (string, error) {
	_, ts, posted, err := p.api.PostMessageWithResponseContext(ctx, at.channel, at.options(message)...)
	switch {
	case err != nil:
		return "", err
	case ts == "":
		return "", errors.New("the answer names no message")
	case at.thread != "" && posted.Timestamp != "" && posted.ThreadTimestamp == "":
		if err := p.Delete(ctx, channels.Post{Channel: at.channel, ID: ts}); err != nil {
			p.opts.Log.Warn("a message for a deleted card was left in the channel", "error", err)
		}
		return "", refusal("thread_not_found")
	}
	return ts, nil
}

var reactionNames = map[channels.Reaction]string{
	channels.Received:  "+1",
	channels.Completed: "white_check_mark",
	channels.Troubled:  "warning",
}

// React marks a reply.
func (p *Platform) React(ctx context.Context, post channels.Post, reply channels.Spot, with channels.Reaction) error {
	err := p.api.AddReactionContext(ctx, reactionNames[with], api.NewRefToMessage(post.Channel, reply.ID))
	return p.failed("react in Slack channel "+post.Channel, except(err, "already_reacted", "message_not_found"))
}

// Delete removes a card, or another of the bot's messages.
func (p *Platform) Delete(ctx context.Context, post channels.Post) error {
	_, _, err := p.api.DeleteMessageContext(ctx, post.Channel, post.ID)
	return p.failed("delete a message in Slack channel "+post.Channel, except(err, "message_not_found"))
}

// except drops an error that has one of the codes.
func except(err error, codes ...string) error {
	if slices.Contains(codes, codeOf(err)) {
		return nil
	}
	return err
}

// AnswerWithCard is an ordinary edit, since Slack's acknowledgement of a click takes no content.
func (p *Platform) AnswerWithCard(ctx context.Context, post channels.Post, _ string, card channels.Card) error {
	return p.EditCard(ctx, post, card)
}
