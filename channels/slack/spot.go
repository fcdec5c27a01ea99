package slack

import (
	"strings"

	api "github.com/slack-go/slack"
)

// spot is a channel or, if thread is set, the thread under that message.
type spot struct{ channel, thread string }

// String is a form's private_metadata: a submission names no channel by itself.
func (s spot) String() string { return strings.TrimSpace(s.channel + " " + s.thread) }

func parseSpot(metadata string) spot {
	channel, thread, _ := strings.Cut(metadata, " ")
	return spot{channel, thread}
}

func (s spot) options(message payload) []api.MsgOption {
	if s.thread == "" {
		return []api.MsgOption{message.option()}
	}
	return []api.MsgOption{message.option(), api.MsgOptionTS(s.thread)}
}
