package channels

import (
	"context"
	"time"
)

// ChangeReader is a Platform that can tell what happened in a channel while the
// relay was not listening, without reading each conversation.
type ChangeReader interface {
	// Changes returns one page of that, from one call to the platform or a few. The
	// empty page is the first.
	Changes(ctx context.Context, channel string, gap Gap, page string) (Changes, error)
}

// Gap is a time in which events were missed. It lasts until now.
type Gap struct {
	Since time.Time
	// Oldest is when the oldest card that matters was posted.
	Oldest time.Time
}

// Changes is one page of what happened in a Gap. It may hold older things too.
type Changes struct {
	// Threads are the conversations that have a message from the gap.
	Threads []Activity
	// Messages are what people wrote in the channel itself, outside its threads.
	Messages []Reply
	// Next is the next page, or empty after the last.
	Next string
}

// Activity is the latest message of a conversation.
type Activity struct {
	// Root is the ID of the message that the conversation stands under.
	Root string
	// Latest is the message's ID, as in Spot.
	Latest string
}

// ThumbReader is a Platform that can tell which thumbs stand on a card now.
type ThumbReader interface {
	Thumbs(ctx context.Context, post Post) ([]Thumb, error)
}
