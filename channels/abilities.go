package channels

import (
	"context"
	"time"
)

// Historian is a Platform that can read back what was posted.
//
// Without it, a card that may have been posted is uncertain until a click or a reply shows
// it, and a remark that may have been is sent again. A gap in the connection is then covered
// by a Backlog.
type Historian interface {
	// FindCards lists the bot's cards in a channel since a time, oldest first.
	FindCards(ctx context.Context, channel string, since time.Time) ([]Found, error)
	// Delete removes a card that was found twice. One that is already gone is no error.
	Delete(ctx context.Context, post Post) error
	// FindRemark reports whether the remark with this key stands in a conversation.
	FindRemark(ctx context.Context, post Post, key string, since time.Time) (bool, error)
	// History returns people's replies to a card after the cursor, oldest first,
	// and the cursor to go on from. The empty cursor is the card itself. With an
	// error it returns the pages that it did read, so that a rate limit costs none.
	History(ctx context.Context, post Post, cursor string) ([]Reply, string, error)
}

// Backlog is a Platform that keeps events until the adapter has handed them on.
type Backlog interface {
	// Drained fails unless the platform confirms that none is waiting. A Status cannot
	// say that: a dead connection looks alive for a while, as after a laptop has slept.
	Drained(ctx context.Context) error
	// Keeps is how long a reply waits before it is thrown away.
	Keeps() time.Duration
}

// Threader is a Platform that gives a card's conversation a place of its own.
// Without it, the conversation goes on in replies to the card.
type Threader interface {
	// OpenThread returns the post with Thread and URL filled in as far as they can be.
	// It may be repeated. People may open a thread too, and are heard without one.
	OpenThread(ctx context.Context, post Post, name string) (Post, error)
}

// Reactor is a Platform that can mark a reply. Without it, only the card shows that
// a reply was taken.
type Reactor interface {
	// React may be repeated, and a deleted reply is no error.
	React(ctx context.Context, post Post, reply Spot, with Reaction) error
}

// Grouper is a Platform with roles or user groups. Without it, nobody is in any.
type Grouper interface {
	InGroup(ctx context.Context, channel string, who Person, group string) (bool, error)
	// Groups lists those of a channel's server that people can be in.
	Groups(ctx context.Context, channel string) ([]Named, error)
}

// Archiver is a Platform whose threads should be put away once finished.
type Archiver interface {
	Archive(ctx context.Context, post Post) error
}

// Teller is a Platform that can answer a message which stands under no known card.
type Teller interface {
	// Tell answers where the person wrote, privately if they are sure to see that.
	Tell(ctx context.Context, about Reply, text string) error
}

// Wiper is a Platform that can take back what the bot has said.
type Wiper interface {
	// Wipe deletes all the bot's remarks and files in a card's conversation, and leaves the
	// card. With a name, that replaces the thread's, and the card loses its files. It may be repeated.
	Wipe(ctx context.Context, post Post, name string) error
}

// Retractor is a Platform that cannot find its remarks again, as a Wiper does. Its Say
// reports each message to Remark.Sent, and the relay keeps the IDs.
type Retractor interface {
	// Retract takes back one of them, as far as it still can. It may be repeated.
	Retract(ctx context.Context, post Post, id string) error
}

// Answerer is a Platform on which a notice is one more message, so that a click is
// better answered by its card alone. Without it, every click gets its notice.
type Answerer interface {
	// AnswerWithCard is EditCard for a person who is waiting. With a Click's Token, the
	// edit is also that click's acknowledgement.
	AnswerWithCard(ctx context.Context, post Post, token string, card Card) error
}

// Locator is a Platform that can tell where a card stands without reading history.
type Locator interface {
	// Locate takes a message's ID, as in Click.On, or the link that a person copied
	// from it. One that cannot be of a card in the channel is Rejected.
	Locate(ctx context.Context, channel, message string) (Post, error)
}

// Roster is a Platform that can tell who may read a channel. Without it, a
// person is shown a channel's requests only when they ask from inside it.
type Roster interface {
	IsMember(ctx context.Context, channel, user string) (bool, error)
}

// HistoryOf returns the platform's history, or the fallback.
func HistoryOf(p Platform) Historian { return orFallback[Historian](p, fallback{}) }

// HasHistory reports whether the platform is a Historian.
func HasHistory(p Platform) bool {
	_, able := p.(Historian)
	return able
}

// ThreadsOf returns the platform's threads, or the fallback.
func ThreadsOf(p Platform) Threader { return orFallback[Threader](p, fallback{}) }

// ReactionsOf returns the platform's reactions, or the fallback.
func ReactionsOf(p Platform) Reactor { return orFallback[Reactor](p, fallback{}) }

// GroupsOf returns the platform's groups, or the fallback.
func GroupsOf(p Platform) Grouper { return orFallback[Grouper](p, fallback{}) }

func orFallback[Ability any](p Platform, otherwise Ability) Ability {
	if able, ok := p.(Ability); ok {
		return able
	}
	return otherwise
}

type fallback struct{}

var errNoHistory = &Error{Kind: NoHistory, Message: "nothing can be read back from there"}

func (fallback) FindCards(context.Context, string, time.Time) ([]Found, error) {
	return nil, errNoHistory
}

func (fallback) Delete(context.Context, Post) error { return errNoHistory }

func (fallback) FindRemark(context.Context, Post, string, time.Time) (bool, error) {
	return false, errNoHistory
}

func (fallback) History(_ context.Context, _ Post, cursor string) ([]Reply, string, error) {
	return nil, cursor, nil
}

func (fallback) OpenThread(_ context.Context, post Post, _ string) (Post, error) { return post, nil }

func (fallback) React(context.Context, Post, Spot, Reaction) error { return nil }

func (fallback) InGroup(context.Context, string, Person, string) (bool, error) { return false, nil }

func (fallback) Groups(context.Context, string) ([]Named, error) { return nil, nil }
