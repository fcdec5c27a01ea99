package channels

import (
	"context"
	"strings"
)

// A server is what a bot is added to as a whole: a Discord server, a Slack workspace or
// a Telegram group. Each one that signs up is a tenant.

// Signup says which servers may make themselves a tenant through a connection.
type Signup string

// The choices. The zero value is SignupClosed.
const (
	SignupOpen   Signup = "open"
	SignupInvite Signup = "invite"
	SignupClosed Signup = "closed"
)

// On reports whether any server may.
func (s Signup) On() bool { return s == SignupOpen || s == SignupInvite }

// These words of Handler.Command are answered with a link that signs the person in, so
// the adapter must show the Listing to nobody else. It may take longer than a platform waits.
const (
	// SetupWord makes a tenant of Origin.Server, or adds the channel to it. An invite code may follow.
	SetupWord = "setup"
	// SignInWord only asks for the link.
	SignInWord = "signin"
)

// InPrivate is the Mishap of an adapter that cannot show an answer privately where it was asked.
const InPrivate Mishap = "in_private"

// SignInCommand is spelt like the SetupCommand.
func (d Driver) SignInCommand() string {
	return strings.Replace(d.SetupCommand, SetupWord, SignInWord, 1)
}

// Membership is how a person stands in a server.
type Membership int

// The memberships, each with more rights than the last.
const (
	NotMember Membership = iota
	Member
	Admin
)

// Installer is a Platform that servers can add for themselves. Its Driver has a SetupCommand.
type Installer interface {
	// InstallURL is where a browser goes to add the bot.
	InstallURL(ctx context.Context, flow Flow) (string, error)
	// Installed takes the code with which the browser came back, if it ever does.
	Installed(ctx context.Context, flow Flow, code string) (Server, error)
	// Membership asks the platform, and no cache. NotMember is its word about the person:
	// if it is down, or the bot is no longer in the server, that is an error.
	Membership(ctx context.Context, server, user string) (Membership, error)
	ServerName(ctx context.Context, server string) (string, error)
}

// Authenticator is an Installer that people can sign in with.
type Authenticator interface {
	// SignInURL is where a browser goes to sign in.
	SignInURL(ctx context.Context, flow Flow) (string, error)
	// SignedIn takes the code with which the browser came back.
	SignedIn(ctx context.Context, flow Flow, code string) (Identity, error)
}

// ServerFinder is an Installer whose bot can serve tenants of the config file too, in servers
// that must then not sign up.
type ServerFinder interface {
	// ServerOf returns the ID of a channel's server. It should be cached.
	ServerOf(ctx context.Context, channel string) (string, error)
}

// ServerChecker is an Installer whose platform does not list the bot's servers after a gap.
type ServerChecker interface {
	// Presence asks the platform. An outage, or a fault in the operator's own secrets, is an error.
	Presence(ctx context.Context, server string) (Presence, error)
}

// Presence is how a bot stands in a server.
type Presence int

// The presences.
const (
	Present Presence = iota
	// Absent has no access, and no word of why. Another bot's token, or an old backup, looks the same as a removal.
	Absent
	// Removed is the platform's own word.
	Removed
)

// Flow is one browser's visit to a platform's OAuth page. The relay checks the State.
type Flow struct {
	// Redirect is where the browser comes back: /install/NAME/callback or /login/NAME/callback
	// under public_url, with the connection's name.
	Redirect string
	// State is random and works once, so it may serve as a nonce too.
	State string
}

// Server is a server as the platform itself names it.
type Server struct{ ID, Name string }

// Identity is who has signed in, and the servers that they are in.
type Identity struct {
	Person
	Servers []Server
	// Manages has the IDs of those in which they are an admin, if the sign-in itself says so.
	Manages map[string]bool
}

// ServerWatcher is a Handler that wants to know which servers have the bot. An outage is
// never reported. Each method returns once its news is stored, and may be repeated.
type ServerWatcher interface {
	// Added says that the bot is in a server. It is cheap if that is no news.
	Added(ctx context.Context, server string) error
	// Removed passes on the platform's word that the bot has been taken out of a server.
	Removed(ctx context.Context, server string) error
	// Unlisted says that the bot is Absent from each server with a tenant for which gone is
	// true. It is for a platform that lists the bot's servers after a gap.
	Unlisted(ctx context.Context, gone func(server string) bool) error
}

// ServerMover is a Handler that follows a server of one channel when both get a new ID.
type ServerMover interface {
	Moved(ctx context.Context, from, to string) error
}

// ServersOf returns the handler's interest in servers, or one that does nothing.
func ServersOf(h Handler) ServerWatcher {
	if watcher, ok := h.(ServerWatcher); ok {
		return watcher
	}
	return fallback{}
}

func (fallback) Added(context.Context, string) error { return nil }

func (fallback) Removed(context.Context, string) error { return nil }

func (fallback) Unlisted(context.Context, func(string) bool) error { return nil }
