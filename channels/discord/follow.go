package discord

import (
	"context"
	"time"

	"messrelay/channels"
)

// ChannelHistory implements channels.ChannelReader.
func (p *Platform) ChannelHistory(ctx context.Context, channel string, since time.Time) ([]channels.Reply, error) {
	in, bot, err := p.roomAndBot(ctx, channel)
	if err != nil || in.isForum() {
		return nil, err
	}
	var written []channels.Reply
	err = p.readAfter(ctx, channel, idBefore(since), func(page []message) {
		for _, m := range page {
			if m.isFromPerson() {
				written = append(written, p.replyOf(ctx, m, in, bot, root{}))
			}
		}
	})
	return written, err
}
