package relay

import (
	"messrelay/channels"
	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/internal/action"
	"messrelay/relay/internal/call"
	"messrelay/relay/internal/files"
	"messrelay/relay/internal/journal"
	"messrelay/relay/internal/routing"
	"messrelay/relay/internal/running"
	"messrelay/relay/internal/tenant"
)

// This file has the little that doors need of the packages in internal, which they cannot import.

//nolint:revive // Each is documented where it is declared.
type (
	Part         = running.Part
	Trees        = running.Trees
	JournalEntry = journal.Entry
	JournalQuery = journal.Query
	JournalPage  = journal.Page
)

// MaxWait is the longest that one call waits.
const MaxWait = call.MaxWait

// Size spells a number of bytes as a quota does.
func Size(bytes int64) string { return files.Size(bytes) }

// AddressOf is what the relay asks a platform to check of a channel.
func AddressOf(c config.Channel) channels.Address { return tenant.AddressOf(c) }

// DirectoryOf lists whom a request can name.
func DirectoryOf(c config.Tenant) mess.Directory { return routing.Directory(c) }

// Choices lists the buttons of a thread's card, in order.
func Choices(t mess.Thread) []channels.Choice { return action.Choices(t) }
