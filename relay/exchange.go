package relay

import (
	"context"
	"io"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/admin"
	"messrelay/relay/auth"
	"messrelay/relay/deliveries"
	"messrelay/relay/internal/action"
	"messrelay/relay/internal/call"
	"messrelay/relay/internal/journal"
	"messrelay/relay/internal/routing"
	"messrelay/relay/internal/running"
	"messrelay/relay/internal/tenant"
	"messrelay/relay/requests"
)

// Exchange is what every door needs of the relay, in this process or over REST.
// The methods are documented on requests.Service.
type Exchange interface {
	Send(ctx context.Context, s Sending) (Receipt, error)
	Act(ctx context.Context, a Action) (Outcome, error)
	Get(ctx context.Context, l Lookup) (View, error)
	List(ctx context.Context, q Query) (Page, error)
	Wait(ctx context.Context, w Wait) (Waited, error)
	Follow(ctx context.Context, changed func(Change)) error
	Upload(ctx context.Context, name string, content io.Reader) (mess.Attachment, error)
	Open(ctx context.Context, f File) (io.ReadCloser, error)
	Catalog(ctx context.Context) (Catalog, error)
	Health(ctx context.Context) (Health, error)
}

// The types that several doors share, under one import. Each is documented where it is declared.
//
//nolint:revive // See above.
type (
	Sending      = requests.Sending
	Receipt      = requests.Receipt
	Sent         = requests.Sent
	Effect       = requests.Effect
	QueryAnswer  = requests.QueryAnswer
	View         = requests.View
	Delivery     = requests.Delivery
	HeldMessage  = requests.HeldMessage
	Action       = requests.Action
	Location     = requests.Location
	Outcome      = requests.Outcome
	Lookup       = requests.Lookup
	Query        = requests.Query
	Page         = requests.Page
	Wait         = requests.Wait
	Workplace    = requests.Workplace
	Waited       = requests.Waited
	Change       = requests.Change
	File         = requests.File
	Catalog      = requests.Catalog
	Presentation = requests.Presentation

	Dispatches = deliveries.Dispatches
	Dispatch   = deliveries.Dispatch
	Settlement = deliveries.Settlement
	Remedy     = deliveries.Remedy

	Health         = admin.Health
	Imported       = admin.Imported
	ImportedThread = admin.ImportedThread
	ImportEffect   = admin.ImportEffect
	Export         = admin.Export
	Part           = running.Part
	Trees          = running.Trees
	Grant          = auth.Grant
	Issued         = auth.Issued
	Token          = auth.Token
	JournalEntry   = journal.Entry
	JournalQuery   = journal.Query
	JournalPage    = journal.Page
)

// Their constants.
const (
	Created   = requests.Created
	Existing  = requests.Existing
	Updated   = requests.Updated
	Retry     = deliveries.Retry
	Arrived   = deliveries.Arrived
	Missing   = deliveries.Missing
	Added     = admin.Added
	Merged    = admin.Merged
	Unchanged = admin.Unchanged
	MaxWait   = call.MaxWait
)

// AddressOf is what the relay asks a platform to check of a channel.
func AddressOf(c config.Channel) channels.Address { return tenant.AddressOf(c) }

// DirectoryOf lists whom a request can name.
func DirectoryOf(c config.Tenant) mess.Directory { return routing.Directory(c) }

// Choices lists the buttons of a thread's card, in order.
func Choices(t mess.Thread) []channels.Choice { return action.Choices(t) }
