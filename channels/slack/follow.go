package slack

import (
	"context"
	"slices"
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
	if err != nil {
		return nil, err
	}
	written, _, err := p.replies(ctx, self, spot{channel: channel}, slices.DeleteFunc(messages, func(m message) bool { return !m.topLevel() }))
	return written, err
}
