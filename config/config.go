// Package config turns the config file and the environment into one validated
// value. It knows no platform: what a connection or an ID must look like comes from
// the drivers that it is given.
//
// Each section's keys are listed and checked in its own file, such as channel.go.
// They are read through a setting (setting.go), which records mistakes with their
// line. A new key also goes in docs/config.md and docs/config.schema.json.
package config

import (
	"net/netip"
	"time"

	"messrelay/channels"
	"messrelay/internal/secret"
	"messrelay/mess"
)

// DefaultTenant is the tenant that the environment describes.
const DefaultTenant = "default"

// Config is all that a daemon is told. Paths in it are absolute, and defaults
// have been filled in.
type Config struct {
	// Dir is MESS_DIR.
	Dir string
	// File is the config file, which need not exist.
	File string
	// Listen is empty for the default address, or a free port if that is taken.
	Listen    string
	PublicURL string
	// TrustedProxies may say whose call they pass on, as may one on loopback.
	TrustedProxies []netip.Prefix
	// AllowPrivateApps holds the private addresses from which an OAuth client's metadata may be fetched.
	AllowPrivateApps []netip.Prefix
	// Store is the URL of a PostgreSQL database, or unset for a file in Dir.
	Store secret.Text
	// SecretKey seals the secrets in the store. Unset, it is a file in Dir.
	SecretKey secret.Text
	TLS       TLS
	// SignupLimits are given to each tenant as it signs up.
	SignupLimits Limits

	Connections map[string]Connection
	Tenants     map[string]Tenant
}

// Platform is the name of a chat's driver.
type Platform string

// Connection is a bot, which may serve many tenants.
type Connection struct {
	Type Platform
	channels.Settings
	// MaxTenants and SignupsPerHour limit its sign-ups.
	MaxTenants, SignupsPerHour int
	// Templates is a folder of overrides for what the bot says of signing up, or empty.
	Templates string
}

// Tenant is one household or team.
type Tenant struct {
	// Stored is set for a tenant of the store. Only such a one has a Home, if it signed itself up,
	// or is Suspended, which says why it does no work. Created tells it from an earlier one of its name.
	Created   time.Time
	Stored    bool
	Home      Home
	Suspended string
	// Resumed is when its last suspension ended.
	Resumed time.Time
	// FromVariables is set for the default tenant while the file does not define it.
	FromVariables bool

	Channels  map[string]Channel
	Executors map[string]Executor
	Routes    []Route
	Timing    Timing
	Zone      *time.Location
	// Templates is a folder of overrides, or empty.
	Templates string
	// TemplatesSum is for the daemon to fill in, so that a changed template makes a changed tenant.
	TemplatesSum string
	Limits       Limits
	// ShareThreads lets agents with issued tokens read and cancel each other's threads.
	ShareThreads bool
	// MembersGrantApps lets people who are no admins connect an app by OAuth.
	MembersGrantApps bool
	Approval         Approval
	Prompts          Prompts
	// Retention is how long a finished thread is kept, or zero for ever.
	Retention time.Duration

	// Folder is where threads are mirrored on disk, or empty.
	Folder string
	// Capabilities is a folder of capability files to read in place of Folder's.
	Capabilities string
	GitHub       GitHub
	// AnnounceImported gives cards to requests that other tools put in a mirror.
	AnnounceImported bool
	// AllowPrivateWebhooks are the private networks that a Foreign webhook may lead to.
	AllowPrivateWebhooks []netip.Prefix
}

// Channel is a place where cards go: a channel's ID, a User's direct messages,
// or a Webhook, which needs no Connection.
type Channel struct {
	// Shareable is set if the tenant of another server may have the channel too.
	Shareable bool

	Connection string
	ID         string
	User       string
	Webhook    Webhook
	// Room, if set, is the agents' room that the channel is bridged to. It then
	// gets no requests or notes.
	Room string
	// Allow narrows who may act. Here and Everyone are not among its kinds.
	Allow []Who
	// Mention says who is pinged at each priority.
	Mention         map[mess.Priority][]Who
	CompleteOnReply CompleteOnReply
	// Templates is a folder of overrides on top of the tenant's, or empty.
	Templates string
	// MinPriority and QuietHours are as an Executor's.
	MinPriority mess.Priority
	QuietHours  QuietHours
}

// IsWebhook reports whether the channel is one-way.
func (c Channel) IsWebhook() bool { return !c.Webhook.URL.IsZero() }

// Who is a person or a group in chat.
type Who struct {
	// Kind is "user", "role", "here" or "everyone".
	Kind string
	ID   string
}

// CompleteOnReply says when a plain reply finishes a request.
type CompleteOnReply string

// The choices. Hinted completes when the reply has what was asked for.
const (
	Hinted CompleteOnReply = "hinted"
	Always CompleteOnReply = "always"
	Never  CompleteOnReply = "never"
)

// Executor is one person, wherever they answer.
type Executor struct {
	Name string
	// Accounts holds their user ID on each platform, and the connection that
	// writes to them there.
	Accounts map[Platform]Account
	// Webhooks and Devices are by the name of their destination. No config has Devices.
	Webhooks     map[string]Webhook
	Devices      map[string]Device
	Capabilities []string
	// MinPriority is empty if they take all.
	MinPriority mess.Priority
	QuietHours  QuietHours
}

// Account is a person on one connection.
type Account struct {
	Connection string `json:"connection"`
	User       string `json:"user"`
}

// QuietHours hold back all but urgent cards. Equal Start and End mean none.
type QuietHours struct {
	// Start and End are times of day as a wall clock shows them: 22:00 is 22 hours.
	Start, End time.Duration
	Zone       *time.Location
}

// Route sends the requests that it matches to channels and executors, by name
// or by DirectName.
type Route struct {
	Match    Match
	To       []string
	Escalate []Step
	// Timing is nil for the tenant's.
	Timing *Timing
}

// Match picks requests. Its zero fields pick all.
type Match struct {
	MinPriority mess.Priority
	// Capabilities picks requests that require any of them.
	Capabilities []string
	Agents       []string
}

// Step sends a request To more places if it is still unclaimed After its announcement.
type Step struct {
	After time.Duration
	To    []string
}

// GitHub is the repository that threads are mirrored to.
type GitHub struct {
	// Repo is "owner/name", or empty for none.
	Repo   string
	Token  secret.Text
	APIURL string
	// Only acknowledges a request once it is committed, and keeps no Folder.
	Only bool
	// AllowPublic lets threads be written to a public repository.
	AllowPublic bool
	// Poll is how often to look for other tools' changes. Zero is never.
	Poll time.Duration
	// WebhookSecret signs the pushes that wake the poller.
	WebhookSecret secret.Text
	// AddedBy is as in a Webhook, for the token.
	AddedBy string
}

// ConnectionNames lists the connections that reach the tenant's channels and people.
func (t Tenant) ConnectionNames() []string {
	used := map[string]bool{}
	for _, c := range t.Channels {
		used[c.Connection] = true
	}
	for _, e := range t.Executors {
		for _, account := range e.Accounts {
			used[account.Connection] = true
		}
	}
	delete(used, "")
	return names(used)
}
