// Package office is the mail between a tenant's agents.
//
// Each message is a record of its own. A box (an inbox, a conversation or a room)
// numbers the messages in it, and each record has an alias for its place in each
// box, so a box is paged by counting. The directory, the counts and what is unread
// are in the store's State, and change in the same commit as the message.
//
// All that belongs to an agent is stored under the ID of its registration, never its
// name, so a new agent under an old name inherits nothing.
package office

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"messrelay/mess"
	"messrelay/relay/internal/ledger"
	"messrelay/store"
)

// Office serves one caller.
type Office struct {
	*ledger.Ledger
	Actor mess.Actor
	Role  mess.Role
	Door  string
	// Connection is empty if the caller cannot be told from others of its name.
	Connection string
	// ReadOnly keeps a first call from registering the caller.
	ReadOnly bool
	// CheckName refuses a name that no agent may take.
	CheckName func(ctx context.Context, name string) error
	// Commit stores a write with its idempotency key and its entry in the journal, within the caller's limits.
	Commit func(ctx context.Context, action, key string, w store.Write) (store.Committed, error)
}

// The prefixes of keys in State.
const (
	agentsPrefix = "mail/agent/"
	roomsPrefix  = "mail/box/room/"
)

func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func agentKey(name string) string { return agentsPrefix + fold(name) }

func sessionsPrefix(actorID string) string { return "mail/session/" + strconv.Quote(actorID) }

// SessionKey is where State has the agent that a connection has registered as.
func SessionKey(actorID, connection string) string {
	return sessionsPrefix(actorID) + strconv.Quote(connection)
}

func (o *Office) sessionKey() string { return SessionKey(o.Actor.ID, o.Connection) }

func unreadPrefix(agentID string) string { return "mail/unread/" + agentID + "/" }

func seatsPrefix(agentID string) string { return "mail/seat/" + agentID + "/" }

// box is a numbered row of messages. Its name ends in a slash, so that no box's key starts another's.
type box string

func inbox(agentID string) box { return box("inbox/" + agentID + "/") }

func conversation(a, b string) box { return box("between/" + min(a, b) + "/" + max(a, b) + "/") }

func roomBox(name string) box { return box("room/" + name + "/") }

func (b box) key() string { return "mail/box/" + string(b) }

func (b box) alias(position int) string { return "box:" + string(b) + strconv.Itoa(position) }

func sortedKeys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }
