package channels

import (
	"context"
	"time"
)

// Follower is a Handler that wants all that people write in some channels. There,
// a message that stands under no other is heard too, with an empty Root.
type Follower interface {
	// Follows never blocks.
	Follows(channel string) bool
}

// Follows reports whether a handler wants all of a channel.
func Follows(h Handler, channel string) bool {
	follower, ok := h.(Follower)
	return ok && follower.Follows(channel)
}

// ChannelReader is a Platform that can tell what a Follower has missed.
type ChannelReader interface {
	// ChannelHistory returns what people wrote in a channel since a time, outside
	// its threads, oldest first.
	ChannelHistory(ctx context.Context, channel string, since time.Time) ([]Reply, error)
}
