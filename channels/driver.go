package channels

import (
	"context"
	"log/slog"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/jonboulle/clockwork"

	"messrelay/internal/secret"
)

// Driver is all that the rest of the program knows about one platform. The config's
// keys, the variables, and the steps of init, doctor and preview follow from it.
type Driver struct {
	// Name is a connection's type, an executor's key for their account, and a
	// webhook's format. Title is how people write it.
	Name, Title string
	Limits      Limits

	// Open makes a connection's adapter, with no network call. It is nil for a driver
	// that has only a Webhook, which needs none of the fields from here to Preview.
	Open func(Settings, Runtime) (Connection, error)
	// Secrets are a connection's keys beside type and api_url, the bot's token first.
	Secrets []Secret
	// ChannelVariable names the channel of a relay that has no config file.
	ChannelVariable string
	// These take an ID as people paste it: alone, or in a link or a mention. Their errors
	// do not repeat it. RoleID is nil where there are no groups.
	ChannelID, UserID, RoleID func(text string) (string, error)
	// SetupCommand is what a server's admin types to sign up. It is empty unless Open returns an Installer.
	SetupCommand string
	// SharedChannels is set if servers can share a channel, and so each one's tenant may have it.
	SharedChannels bool
	// Instructions are the steps that init prints for getting the tokens.
	Instructions string
	// Manifest, which may be nil, is the text from which the platform creates an app.
	Manifest func(Hosting) string
	// Preview is the payload that would post a card, as indented JSON.
	Preview func(Card) ([]byte, error)

	// Webhook is nil unless cards can be sent to a URL in this platform's format.
	Webhook *WebhookFormat
}

// Hosting is where an app for many servers is served. The zero one is an app for one server.
type Hosting struct {
	PublicURL, Connection string
	// Socket is set if events come over a socket, and not to PublicURL.
	Socket bool
}

// Address is that of one of the connection's doors: install, login or hooks.
func (h Hosting) Address(door string) string {
	return strings.TrimSuffix(h.PublicURL, "/") + "/" + door + "/" + url.PathEscape(h.Connection)
}

// APIVariable replaces the base address for connections that name none.
func (d Driver) APIVariable() string { return "MESS_" + strings.ToUpper(d.Name) + "_API_URL" }

// Secret describes one secret of a connection.
type Secret struct {
	// Keys are its names in the config file, the usual one first. Each has a form
	// that ends in _file too.
	Keys []string
	// Variable, if set, holds it for a relay that has no config file. init then asks
	// for it by its Label.
	Variable, Label string
	// Required says what to give if it is missing, unless the key Unless is given.
	Required, Unless string
	// ForSignup says the same for a connection that takes sign-ups.
	ForSignup string
	// Verbatim is set for a secret that is no token, and so may hold spaces.
	Verbatim bool
	// Check, which may be nil, refuses a wrong one without repeating it.
	Check func(value string) error
}

// Key is the secret's name in Settings.
func (s Secret) Key() string { return s.Keys[0] }

// BotToken is the Secret that every bot has. Its key is "token".
func BotToken(variable, label string, check func(string) error) Secret {
	return Secret{
		Keys: []string{"token", "bot_token"}, Variable: variable, Label: label,
		Required: "the bot's token, here or in token_file", Check: check,
	}
}

// Settings are one connection's, as checked against its Driver.
type Settings struct {
	// Secrets holds those that were given, by their Key.
	Secrets map[string]secret.Text
	APIURL  string
	Signup  Signup
}

// Equal reports whether an adapter made from one would do for the other.
func (s Settings) Equal(other Settings) bool {
	return s.APIURL == other.APIURL && s.Signup == other.Signup && maps.EqualFunc(s.Secrets, other.Secrets, secret.Text.Equal)
}

// Runtime is what an adapter runs with. Clock and Log may be nil, and so may the rest
// for one that is only examined.
type Runtime struct {
	Clock clockwork.Clock
	Log   *slog.Logger
	Vault Vault
	// Servers takes a removal that a call shows up, on a replica that may not Run the connection.
	Servers ServerWatcher
}

// Connection is a bot that can also be examined. If it is an http.Handler, it gets
// the requests to /hooks/NAME, and must check their signature itself.
type Connection interface {
	Platform
	// Identify tries every token. Its error names the one that is wrong.
	Identify(ctx context.Context) (Bot, error)
}

// WebhookFormat is how a platform takes cards at a URL.
type WebhookFormat struct {
	// Matches tells such a URL by its shape. It is nil for the format of all other URLs.
	Matches func(*url.URL) bool
	// Signed is set for a format of events, which can be signed and filtered.
	Signed bool
	// Body, for a chat, is the JSON of a card that fits the Limits and has no controls.
	Body func(Card) ([]byte, error)
	// UserAgent is set for a chat that requires its own form of that header.
	UserAgent string
}

// Drivers are the platforms of a build, in the order in which they are offered.
type Drivers []Driver

// Named returns the driver of that name, or the zero one.
func (all Drivers) Named(name string) Driver {
	if i := slices.IndexFunc(all, func(d Driver) bool { return d.Name == name }); i >= 0 {
		return all[i]
	}
	return Driver{}
}

// Names lists the drivers' names.
func (all Drivers) Names() (names []string) {
	for _, d := range all {
		names = append(names, d.Name)
	}
	return names
}

// Chats returns the drivers that have connections.
func (all Drivers) Chats() Drivers {
	return slices.DeleteFunc(slices.Clone(all), func(d Driver) bool { return d.Open == nil })
}

// Webhooks returns the drivers that have a webhook format.
func (all Drivers) Webhooks() Drivers {
	return slices.DeleteFunc(slices.Clone(all), func(d Driver) bool { return d.Webhook == nil })
}

// FormatOf names the format that a webhook's URL has the shape of.
func (all Drivers) FormatOf(address string) (format string) {
	u, err := url.Parse(address)
	for _, d := range all.Webhooks() {
		if d.Webhook.Matches == nil {
			format = d.Name
		} else if err == nil && d.Webhook.Matches(u) {
			return d.Name
		}
	}
	return format
}
