// Package mail is the service by which a tenant's agents write to each other: in private,
// or in rooms.
//
// Each message is a record of its own. A box (an inbox, a conversation or a room)
// numbers the messages in it, and each record has an alias for its place in each
// box, so a box is paged by counting. The directory, the counts and what is unread
// are in the store's State, and change in the same commit as the message.
//
// All that belongs to an agent is stored under the ID of its registration, never its
// name, so a new agent under an old name inherits nothing.
package mail

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// Service has the operations on mail, for one call. The caller acts as the agent that its
// connection last registered as, or else as the one with its own name, which is made
// when first needed.
type Service struct {
	*planner.Planner
	auth *auth.Service
	call Call
	// caller has no Connection if it cannot be told from others of its name.
	caller auth.Principal
}

// Call is the part of a call.Call that mail uses. It cannot import that, as a running
// tenant has bridges to chats, which are here.
type Call interface {
	Commit(context.Context, store.Write) (store.Committed, error)
	Once(scope, key string, w store.Write) store.Write
	Journalled(action string, w store.Write, targets ...string) store.Write
	Await(ctx context.Context, timeout time.Duration, ref mess.Ref, concerns func(store.Record) bool, look func() (bool, error)) error
	Attend() (leave func())
}

// NewService makes the Service of one call.
func NewService(l *planner.Planner, a *auth.Service, caller auth.Principal, call Call) *Service {
	if caller.Shared() {
		caller.Connection = ""
	}
	return &Service{Planner: l, auth: a, call: call, caller: caller}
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

func (o *Service) sessionKey() string { return SessionKey(o.caller.Actor.ID, o.caller.Connection) }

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
