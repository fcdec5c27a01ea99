package discord

import (
	"context"
	"regexp"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
)

// messageLink holds the channel and the message.
var messageLink = regexp.MustCompile(`^https://[^/]+/channels/[^/]+/(\d+)/(\d+)/?$`)

// Locate implements channels.Locator.
func (p *Platform) Locate(ctx context.Context, channel, message string) (channels.Post, error) {
	in, err := p.room(ctx, channel)
	if err != nil {
		return channels.Post{}, err
	}
	if link := messageLink.FindStringSubmatch(message); link != nil && link[1] == in.holder(link[2]) {
		message = link[2]
	}
	if !isSnowflake(message) {
		return channels.Post{}, adapter.Fail(channels.Rejected, "that is no link to a message in Discord channel %s; use Copy Message Link on the card", channel)
	}
	return in.post(message), nil
}
