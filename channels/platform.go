// Package channels is the contract between the relay and a chat platform: a
// neutral card goes out, a neutral click or reply comes in. Each platform is a
// subpackage with a Driver (driver.go) and an adapter. Adapters translate and escape; they
// decide nothing. What they have in common is in internal/adapter, and their test suite
// in internal/channeltest.
//
// The interfaces are for this module's adapters and may gain methods.
package channels

import (
	"context"
	"io"
)

// Platform is one bot on one chat service, with what all of them can do. What only some
// can is in small interfaces, such as those of abilities.go. Its methods may be called at once
// from many goroutines, before Run and while it is disconnected. They never
// retry or wait out a long rate limit: they return an *Error that says what
// to do, and the outbox does it.
type Platform interface {
	// Run passes events to the handler until ctx ends, reconnecting by itself.
	// It returns early only for a fault that reconnecting cannot mend.
	Run(ctx context.Context, h Handler) error
	Limits() Limits

	// Check finds the channel behind an address and proves that the bot may
	// work there.
	Check(ctx context.Context, to Address) (Place, error)

	// PostCard posts a card that fits the Limits.
	PostCard(ctx context.Context, channel string, card Card) (Post, error)
	// EditCard replaces all of a card but its files, and pings nobody.
	EditCard(ctx context.Context, post Post, card Card) error
	// Say writes in a card's conversation, reopening it if need be.
	Say(ctx context.Context, post Post, remark Remark) error

	// Download opens a file that a person sent, renewing its link if that has
	// expired. A sign-in page in its place is an error.
	Download(ctx context.Context, file File) (io.ReadCloser, error)
}

// Address is where cards go: a channel, or else one person's direct messages.
type Address struct {
	Channel string
	User    string
	// Pings are all whom its cards may ping. Check warns of any that would not be notified.
	Pings []Mention
}

// Place is an address that has been checked.
type Place struct {
	Channel string
	Name    string
	// ShardKey, modulo the number of shards, is the one that has its events.
	ShardKey uint64
	// FormsOnly is set where the bot cannot read what people type.
	FormsOnly bool
	// DropsRepeats is set where PostCard, for two minutes, returns the card with the same Key
	// instead of posting another.
	DropsRepeats bool
	// Warnings name what will not work there, each with its fix.
	Warnings []string
}

// Post is where a card stands.
type Post struct {
	// Channel is the one given to PostCard.
	Channel string
	// ID is what replies to the card carry as their Root.
	ID string
	// Thread is the adapter's name for the conversation, if it needs one.
	Thread string
	// URL leads a reader to the card.
	URL string
}

// Found is a card seen in a channel's history.
type Found struct {
	// Key is the card's. Cards with a title and no buttons may be left out.
	Key  string
	Post Post
}

// Spot is where a reply stands.
type Spot struct {
	ID string
	// In is the adapter's name for the channel or thread that holds it.
	In string
}

// Reaction is how the bot acknowledges a reply.
type Reaction string

// The reactions.
const (
	Received  Reaction = "received"  // 👍 passed on to the agent
	Completed Reaction = "completed" // ✅ it finished the request
	Troubled  Reaction = "troubled"  // ⚠️ a remark says what went wrong
)
