package channels

import (
	"context"
	"time"
)

// GapHandler is a Handler that can do without Connected, after which it would ask about every
// channel. A bot with many tenants has too few calls for that.
type GapHandler interface {
	// Crowded reports whether the bot has that many. It never blocks.
	Crowded() bool
	// Missed says that events flow again in some channels, after a gap. It returns once that is stored.
	Missed(ctx context.Context, outlines []Outline) error
	// MissedDirect says the same of all direct conversations.
	MissedDirect()

	// Bookmark returns what SetBookmark was last given for the connection, on any replica, or nil.
	Bookmark(ctx context.Context) ([]byte, error)
	// SetBookmark stores how far events have been handled, so that the next Run can go on from there.
	SetBookmark(ctx context.Context, bookmark []byte) error
}

// Outline is what a platform tells of a channel, unasked, when it connects.
type Outline struct {
	Channel string
	// Latest is when the last message was written there, or in a thread that is not archived.
	Latest time.Time
	// Heard is when the gap began, by the platform's clock, or zero if that is not known.
	Heard time.Time
}

// GapsOf returns the handler as a GapHandler, or one that is never Crowded.
func GapsOf(h Handler) GapHandler {
	if able, ok := h.(GapHandler); ok {
		return able
	}
	return smallBot{h}
}

type smallBot struct{ Handler }

func (smallBot) Crowded() bool { return false }

func (b smallBot) Missed(context.Context, []Outline) error {
	b.Connected()
	return nil
}

func (b smallBot) MissedDirect() { b.Connected() }

func (smallBot) Bookmark(context.Context) ([]byte, error) { return nil, nil }

func (smallBot) SetBookmark(context.Context, []byte) error { return nil }
