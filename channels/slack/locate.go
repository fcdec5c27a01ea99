package slack

import (
	"context"
	"net/url"
	"regexp"

	"messrelay/channels"
)

var (
	// permalinkPath holds the channel, and the two halves of the timestamp.
	permalinkPath = regexp.MustCompile(`^/archives/(\w+)/p(\d+)(\d{6})$`)
	messageID     = regexp.MustCompile(`^\d+\.\d{6}$`)
)

// Locate implements channels.Locator.
func (p *Platform) Locate(ctx context.Context, channel, message string) (channels.Post, error) {
	self, err := p.identity(ctx)
	if err != nil {
		return channels.Post{}, err
	}
	if link, err := url.Parse(message); err == nil {
		if part := permalinkPath.FindStringSubmatch(link.Path); part != nil && part[1] == channel {
			// A reply's link names the message that it stands under.
			if ts, root := part[2]+"."+part[3], link.Query().Get("thread_ts"); root == "" || root == ts {
				message = ts
			}
		}
	}
	if !messageID.MatchString(message) {
		return channels.Post{}, &channels.Error{
			Kind: channels.Rejected, Message: "that is no link to a card in Slack channel " + channel + "; use Copy link on the card itself",
		}
	}
	return self.locate(channels.Post{Channel: channel, ID: message}), nil
}
