// Package relay decides what happens and who may do it. Every door (MCP, REST,
// the web inbox, the command line and the chats) ends in it.
//
// This package holds the operations. Its internal packages hold one subject
// each, such as the outbox that keeps cards in step with threads.
//
// What callers may ask is declared in exchange.go, and each call passes guard.go
// on its way to the file that is named for it. relay.go, configure.go and
// running.go start and stop the tenants.
package relay

import (
	"context"
	"io"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/store"
)

// Caller is who is asking. The daemon fills it in, never the client.
type Caller struct {
	Tenant store.Tenant
	Actor  mess.Actor
	Role   mess.Role
	// Connection tells apart the windows that share one agent's name.
	Connection string
	// Door is recorded as each message's channel: "mcp", "cli", "web" or "api".
	Door string
	// Token is the ID of the issued token that the caller holds. It is empty on
	// the daemon's own machine, where there are no rate limits.
	Token    string
	ReadOnly bool
	// Approves lets someone who is no admin see and judge held requests.
	Approves bool
}

// Exchange is one caller's view of the relay, in this process or over REST.
// An error that the caller can mend is, or wraps, a *mess.Refusal.
//
// A ref may also be given without its slug, or as a message's ref, the caller's
// own id for the request, or "last".
//
// The interface is for this module's doors and may gain methods.
type Exchange interface {
	// Send takes a MESS message. It is stored whole or not at all.
	Send(ctx context.Context, s Sending) (Receipt, error)
	// Act does what a person does with a button or a reply.
	Act(ctx context.Context, a Action) (Outcome, error)
	Get(ctx context.Context, l Lookup) (View, error)
	List(ctx context.Context, q Query) (Page, error)
	Wait(ctx context.Context, w Wait) (Waited, error)
	// Follow reports changes until ctx ends. While it runs, the caller's
	// connection counts as alive. A slow reader gets only each thread's latest.
	Follow(ctx context.Context, changed func(Change)) error

	// Upload stores a file for a later Action.
	Upload(ctx context.Context, name string, content io.Reader) (mess.Attachment, error)
	// Open returns the bytes of one of a thread's attachments.
	Open(ctx context.Context, f File) (io.ReadCloser, error)

	Catalog(ctx context.Context) (Catalog, error)
	Health(ctx context.Context) (Health, error)
}

// Sending is a MESS message on its way in.
type Sending struct {
	// Text is YAML or JSON.
	Text string `json:"text"`
	// Key makes it safe to send again for a day: a repeat gets the first Receipt.
	Key string `json:"-"`
}

// Receipt says what a message did.
type Receipt struct {
	// Threads has one entry for each request, then one for each thread updated.
	Threads []Sent `json:"threads"`
	// Answers has one entry for each query.
	Answers []QueryAnswer `json:"answers,omitempty"`
	// Configured is set if a config item was applied.
	Configured bool `json:"configured,omitempty"`
}

// Sent is a thread that a message made or changed.
type Sent struct {
	View
	Effect Effect `json:"effect"`
	// Before is the Revision that the message was applied to: 0 for a request.
	Before int `json:"before"`
}

// Effect is what a message did to a thread.
type Effect string

// The effects.
const (
	Created Effect = "created"
	// Existing is a request that was already open, so nobody was asked again.
	Existing Effect = "existing"
	Updated  Effect = "updated"
)

// QueryAnswer answers a query item. Type says which other field is set.
type QueryAnswer struct {
	// Type is "status", "capabilities" or "executors".
	Type    string  `json:"type"`
	Page    Page    `json:"page,omitzero"`
	Catalog Catalog `json:"catalog,omitzero"`
}

// View is a thread as it stands.
type View struct {
	Thread mess.Thread `json:"thread"`
	// Revision counts the thread's changes, from 1.
	Revision int `json:"revision"`
	// Unread is set on a finished thread until its agent reads it by ref.
	Unread bool `json:"unread,omitempty"`
	// Deliveries is empty where only the web inbox shows the request.
	Deliveries []Delivery `json:"deliveries,omitempty"`
	// Withheld says what the request waits for before anyone sees it.
	Withheld string `json:"withheld,omitempty"`
	// ApprovalRequired is set while the request, or one of Held, waits for an admin.
	ApprovalRequired bool `json:"approval_required,omitempty"`
	requestHeld      bool
	// Held is shown only to its sender and to those who may judge it.
	Held []HeldMessage `json:"held,omitempty"`
	// Unmatched says that nobody is known to have what the request requires.
	Unmatched string `json:"unmatched,omitempty"`
	// DeclinedBy holds those who have declined it and left it open for others.
	DeclinedBy []string `json:"declined_by,omitempty"`
	// Problems say what keeps it from people or from a mirror, each with its fix.
	Problems []string `json:"problems,omitempty"`
}

// Delivery is how far one card has got.
type Delivery struct {
	Destination string              `json:"destination"`
	State       store.DeliveryState `json:"state"`
	Problem     string              `json:"problem,omitempty"`
	URL         string              `json:"url,omitempty"`
	// Posted is set once the card stands. State is then about bringing it up to date.
	Posted bool `json:"posted,omitempty"`
	// Reason says why routing holds the card back. Until is when that ends, or
	// zero if it never will.
	Reason string    `json:"reason,omitempty"`
	Until  time.Time `json:"until,omitzero"`
}

// Action is a person's doing, in the web inbox or on the command line. ActReply
// follows the rules of a reply in chat, typed commands included.
type Action struct {
	Ref    string          `json:"-"`
	Action channels.Action `json:"action"`
	// Option is the number of the option, from 0, with ActOption. With a verdict it is
	// that of a held message, from 1.
	Option int    `json:"option,omitempty"`
	Text   string `json:"text,omitempty"`
	// Files come from Upload.
	Files    []mess.Attachment `json:"files,omitempty"`
	Location *Location         `json:"location,omitempty"`
	// Key is as in Sending.
	Key string `json:"-"`
}

// Location is where a person is. Accuracy is in metres, or zero.
type Location struct {
	Lat      float64 `json:"lat"`
	Lng      float64 `json:"lng"`
	Accuracy float64 `json:"accuracy,omitempty"`
}

// Outcome is an Action that went through.
type Outcome struct {
	View
	// Notice tells the person what it did, in the tenant's words.
	Notice string `json:"notice"`
}

// Lookup names a thread to get.
type Lookup struct {
	Ref string
	// MarkRead takes the thread off the unread list, if the caller asked for it.
	MarkRead bool
}

// Query picks threads, which come newest first. Its zero fields pick all.
type Query struct {
	Set      store.Set
	Statuses []mess.Status
	Executor string
	Since    time.Time
	// Text searches refs and everything said.
	Text string
	// Notes lists those too, beside requests.
	Notes bool
	// ByChange puts the latest change first. It reads every thread that matches.
	ByChange bool
	// Cursor is an earlier Page's Next.
	Cursor string
	// Limit is 50 unless given, and at most 200.
	Limit int
	// Wait is how long to wait, at most MaxWait, while nothing matches.
	Wait time.Duration
}

// Page is part of a list.
type Page struct {
	Threads []View `json:"threads"`
	Next    string `json:"next,omitempty"`
	// Problems are the tenant's, as in Health.
	Problems []string `json:"problems,omitempty"`
}

// Wait blocks until there is something to tell. It changes nothing, so it is
// safe to abandon and to repeat.
//
// With a Ref it returns when the thread is final, needs the agent, or has a
// Revision above the one seen; but a final thread whose follow-up has had no
// reply waits for one, as a note does. Without, it returns when an open or unread thread has a
// Revision above the one seen, among the caller's threads whose connection is
// this one or has ended.
type Wait struct {
	Ref string `json:"ref,omitempty"`
	// Seen holds the Revision at which the caller last saw each thread. One that
	// is left out counts as seen when it was made, or last read.
	Seen map[mess.Ref]int `json:"seen,omitempty"`
	// ForAnswer, with a Ref, goes on through changes that bring no response.
	ForAnswer bool `json:"for_answer,omitempty"`
	// Timeout is at most MaxWait.
	Timeout time.Duration `json:"-"`
}

// MaxWait is the longest that one Wait lasts.
const MaxWait = 12 * time.Hour

// Waited ends a Wait.
type Waited struct {
	// Threads holds at most 50. A wait on a Ref always has that thread.
	Threads  []View `json:"threads"`
	TimedOut bool   `json:"timed_out"`
}

// Change says that a thread, or only the delivery of its cards, has moved on.
type Change struct {
	Ref      mess.Ref    `json:"ref"`
	Status   mess.Status `json:"status"`
	Revision int         `json:"revision"`
}

// File names an attachment.
type File struct {
	Ref  string
	Name string
	// Preview asks for the attachment's Preview in its place.
	Preview bool
}

// Catalog is what can be asked for, and of whom.
type Catalog struct {
	Capabilities []mess.Capability `json:"capabilities"`
	// BuiltIn is set where the tenant defines no capabilities, and these are examples.
	BuiltIn   bool           `json:"built_in,omitempty"`
	Executors []mess.Profile `json:"executors"`
	// Problems name the files that could not be read whole.
	Problems []string `json:"problems,omitempty"`
}

// Health is the state of a tenant's ways out.
type Health struct {
	Tenant       store.Tenant `json:"tenant"`
	Actor        mess.Actor   `json:"actor"`
	Role         mess.Role    `json:"role"`
	ReadOnly     bool         `json:"read_only,omitempty"`
	Destinations []Part       `json:"destinations"`
	Mirrors      []Part       `json:"mirrors"`
}

// Part is the health of a destination or a mirror.
type Part struct {
	Name string `json:"name"`
	// Problem is what stops it working, and Warnings what limits it. Each has its fix.
	Problem  string   `json:"problem,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}
