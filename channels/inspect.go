package channels

import "context"

// Inspector is a Connection that can list its channels and people, for init to offer.
// Without it, init takes IDs.
type Inspector interface {
	// Channels lists the channels that the bot can see.
	Channels(ctx context.Context) ([]Named, error)
	// Mentionable lists the groups and people that could be pinged in a channel,
	// as far as the bot may know them.
	Mentionable(ctx context.Context, channel string) ([]NamedMention, error)
}

// Pairer is a Connection that learns its chat from a person who opens a link, which
// init shows as a QR code. Without it, init asks for a channel.
type Pairer interface {
	// Pair calls show with a link that works once, and returns when somebody has used
	// it or ctx ends. The connection is not running.
	Pair(ctx context.Context, show func(link string)) (Pairing, error)
}

// Pairing is the chat in which a link was used, and who used it.
type Pairing struct {
	Channel string
	Who     Person
}

// Bot is who the tokens belong to.
type Bot struct {
	// Name is empty for an app that has a token only in each server that adds it.
	Name string
	// InviteURL adds the bot to a server, where the platform has such a link.
	InviteURL string
	// Warnings name missing scopes and intents, each with its fix.
	Warnings []string
}

// Named is a channel or a group as people know it.
type Named struct{ ID, Name string }

// NamedMention is a person or group as people know them.
type NamedMention struct {
	Mention
	Name string
}

// RoleMentions returns the mentions of some groups.
func RoleMentions(groups []Named) (named []NamedMention) {
	for _, g := range groups {
		named = append(named, NamedMention{Mention{Kind: MentionRole, ID: g.ID}, g.Name})
	}
	return named
}
