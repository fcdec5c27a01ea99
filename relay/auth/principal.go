// Package auth says who is asking, and what they may do.
//
// Every credential resolves to a Principal: a local or an issued token by
// Service.Authenticate, a browser's cookie by Service.Browser, and a chat account by
// InChat. Principal.May is the one rule for what a principal may do, and
// Principal.Sees for which threads it may know of.
package auth

import (
	"cmp"
	"strconv"
	"strings"

	"messrelay/mess"
	"messrelay/relay/internal/journal"
	"messrelay/store"
)

// Principal is who is asking. The daemon works it out from a credential: a client
// never supplies it.
type Principal struct {
	Tenant store.Tenant
	Actor  mess.Actor
	Role   mess.Role
	// Connection tells apart the windows that share one agent's name.
	Connection string
	// Door is recorded as each message's channel: "mcp", "cli", "web", "api" or a platform.
	Door string
	// Token is the ID of the issued token that the principal holds, or that signed its
	// browser in, or that stands for its Member. Without one there are no rate limits.
	Token    string
	ReadOnly bool
	// Owner is the own name of the machine's owner, if that is who asks, under any name.
	Owner string
	// Approves gives someone who is no admin the right to Approve.
	Approves bool
	// OfMember is set for the app of a chat's member who is no admin. They may not read every
	// channel, so it shares in nothing that was written in one.
	OfMember bool
	// Member is zero unless a chat account signed the browser in.
	Member Member
	// standing is a Member's, and otherwise nil.
	standing *Standing
}

// WebDoor is the Door of a signed-in browser.
const WebDoor = "web"

// Entry starts a journal entry for something that the principal did.
func (p Principal) Entry(action string, targets ...string) journal.Entry {
	return journal.Entry{Actor: p.Actor.ID, Role: p.Role, Token: p.Token, Door: p.Door, Action: action, Targets: targets}
}

const (
	httpConnection = "http:"
	// sharedConnection starts the Connection of stateless clients that cannot be told apart.
	sharedConnection = httpConnection + "shared:"
)

// Credential is what the principal's sessions belong to.
func (p Principal) Credential() string { return strconv.Quote(cmp.Or(p.Token, p.Actor.ID)) }

// InSession returns the principal as the MCP client that has a session.
func (p Principal) InSession(id string) Principal {
	p.Connection = httpConnection + "session:" + p.Credential() + id
	return p
}

// Stateless returns the principal as an MCP client without a session. Unless it names
// its connection, only its application tells it from the token's other clients.
func (p Principal) Stateless(application string) Principal {
	if p.Connection == "" {
		p.Connection = sharedConnection + p.Credential() + strconv.Quote(application)
	} else {
		p.Connection = httpConnection + "named:" + p.Credential() + p.Connection
	}
	return p
}

// Shared reports whether several clients may be calling as this connection.
func (p Principal) Shared() bool {
	return p.Connection == "" || strings.HasPrefix(p.Connection, sharedConnection)
}

// StandsAlone reports whether the agent's other connections may be strangers to this
// one. They are not for a command, nor for the windows on the daemon's own machine.
func (p Principal) StandsAlone() bool {
	return p.Door != "cli" && p.Token != "" || strings.HasPrefix(p.Connection, httpConnection)
}
