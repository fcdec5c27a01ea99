package channels

import "context"

// Handler is what the relay does with a platform's events. Adapters drop what
// bots write, call Hear in the order in which replies arrive, and never let a
// slow Hear hold up an Act. Repeats are harmless: the relay knows them by ID.
type Handler interface {
	// Connected is called whenever events start to flow after a gap in which
	// some may have been missed, and the first time.
	Connected()
	// Status reports the state of the connection each time that it changes.
	Status(Status)
	// Act returns once the click is stored. Until then, however long that takes, and
	// after an error, the person must not be shown that it went through.
	Act(ctx context.Context, click Click) (Response, error)
	// Hear returns once the reply is stored. After an error it must not be
	// acknowledged to the platform.
	Hear(ctx context.Context, reply Reply) error
	// Vote returns once a thumb on one of the bot's messages is stored, like Hear.
	Vote(ctx context.Context, thumb Thumb) error
	// ReplyDeleted reports that one message, perhaps a person's reply, is gone. It
	// returns once that is stored, like Hear. A bulk deletion is never reported.
	ReplyDeleted(ctx context.Context, where Origin, id string) error
	// CardDeleted reports that a top-level message, perhaps a card, is gone.
	CardDeleted(ctx context.Context, where Origin, id string)
	// Command answers the slash command. words, which may be empty, are what follows its name.
	Command(ctx context.Context, where Origin, who Person, words string) (Listing, error)
	// List says what is open. where is zero for the bot's home page.
	List(ctx context.Context, where Origin, who Person) (Listing, error)
	// Word puts a mishap in the words of the channel's tenant. It never blocks.
	Word(where Origin, m Mishap) string
}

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

// Mishap is one of the few things that an adapter has to tell a person itself.
type Mishap string

// The mishaps.
const (
	// TryAgain follows an error from the Handler.
	TryAgain Mishap = "try_again"
	// TooSlow is said when time runs out on a form, which stays open to be sent again.
	TooSlow Mishap = "too_slow"
	// UnknownControl answers a button that is not one of ours.
	UnknownControl Mishap = "stale_card"
	// Reinstall answers a command from a server whose token no longer works.
	Reinstall Mishap = "reinstall"
)
