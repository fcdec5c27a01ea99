package channels

import (
	"context"
	"time"
)

// Pacer is a Platform whose bot has one allowance of calls, however many processes make them.
// Its Background calls get what the others leave.
type Pacer interface {
	// SharePace is called before any call is made, if there may be other processes.
	SharePace(SharedPace)
}

// SharedPace returns once a call may go, given that all processes together may make one
// every so often, and a burst at once.
type SharedPace func(ctx context.Context, every time.Duration, burst int) error

type backgroundKey struct{}

// Background marks the calls made with a context as less urgent than a card, or an answer to a person.
func Background(ctx context.Context) context.Context {
	return context.WithValue(ctx, backgroundKey{}, true)
}

// IsBackground reports whether a context has that mark.
func IsBackground(ctx context.Context) bool { return ctx.Value(backgroundKey{}) != nil }

// Recaller is a Platform that learns from Check what would otherwise cost its first post a
// call. The relay keeps that for the next process.
type Recaller interface {
	// Memo returns what is known of a channel, without a call.
	Memo(channel string) []byte
	Recall(memo []byte)
}
