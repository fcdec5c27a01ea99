package channels

import (
	"context"
	"time"
)

// Pacer is a Platform whose bot has one allowance of calls, however many processes make them.
type Pacer interface {
	// SharePace is called before any call is made, if there may be other processes.
	SharePace(SharedPace)
}

// SharedPace returns once a call may go, given that all processes together may make one
// every so often, and a burst at once.
type SharedPace func(ctx context.Context, every time.Duration, burst int) error

// Recaller is a Platform that learns from Check what would otherwise cost its first post a
// call. The relay keeps that for the next process.
type Recaller interface {
	// Memo returns what is known of a channel, without a call.
	Memo(channel string) []byte
	Recall(memo []byte)
}
