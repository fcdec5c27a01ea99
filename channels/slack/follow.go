package slack

import (
	"context"
	"time"

	"messrelay/channels"
)

// ChannelHistory implements channels.ChannelReader.
func (p *Platform) ChannelHistory(ctx context.Context, channel string, since time.Time) ([]channels.Reply, error) {
	self, err := p.identity(ctx)
	if err != nil {
		return nil, err
	}
	messages, err := p.readAll(ctx, spot{channel: channel}, timestamp(since))
	var written []channels.Reply
	for _, m := range messages {
		if m.fromPerson(self) {
			written = append(written, p.reply(ctx, self, channel, m.root(), m))
		}
	}
	return written, err
}
