package auth

import (
	"slices"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/store"
)

// Right is what an operation needs of a principal. Rights combine with |.
type Right uint

// Read is what every principal has.
const Read Right = 0

// The other rights.
const (
	// Write is to change anything.
	Write Right = 1 << iota
	// Administer is to manage one tenant.
	Administer
	// Operate is to manage the daemon itself, for all of its tenants.
	Operate
	// Act is to claim and answer, as a person or a robot.
	Act
	// Approve is to see and judge what waits for approval.
	Approve
	// Configure is to send config items.
	Configure
	// UseMail is to have an agent's mail.
	UseMail
	// ReadTotals is to read a tenant's metrics.
	ReadTotals
)

// May refuses, with the fix, unless the principal has all of the rights.
func (p Principal) May(rights Right) error {
	admin, agent, issued := p.Role == mess.AdminRole, p.Role == mess.AgentRole, p.Token != ""
	needs := func(right Right) bool { return rights&right != 0 }
	var why string
	switch {
	case needs(Write) && p.ReadOnly:
		why = "this token is read-only; ask an admin for one made without --read-only"
	case needs(Operate) && (!admin || issued || p.Door == WebDoor):
		why = "only the relay's owner may do this; run the command on the daemon's machine, without MESS_URL"
	case needs(Administer) && !admin:
		why = "only the relay's owner or an admin may do this; use a token made with --role admin"
	case needs(Act) && agent:
		why = "an agent cannot act as a person; send a MESS message about your own request"
	case needs(Approve) && !admin && !p.Approves:
		why = "only an admin can approve or refuse a request"
	case needs(Configure) && !admin:
		why = "config is for the relay's owner or an admin; ask them for the change"
	case needs(UseMail) && p.Role == mess.ExecutorRole:
		why = "mail is for agents; use a token made with --role agent"
	case needs(ReadTotals) && agent && issued && !p.ReadOnly:
		why = "an agent's token cannot read the tenant's totals; for metrics, make one with --read-only"
	default:
		return nil
	}
	return mess.Refuse(mess.Forbidden, "%s", why)
}

// Can reports whether May allows it.
func (p Principal) Can(rights Right) bool { return p.May(rights) == nil }

// ActsFor reports whether the principal may deal with what belongs to a name: its own,
// or for an admin anyone's.
func (p Principal) ActsFor(name string) bool { return p.Actor.ID == name || p.Can(Administer) }

// Sees reports whether the principal may know of a record. To others it does not exist.
func (p Principal) Sees(r store.Record, in config.Tenant) bool {
	switch {
	case r.Kind == store.Mail:
		return false
	case r.Kind == store.Prompt:
		return p.SeesPrompts(in)
	case r.Thread.Requestor == p.Actor.ID, p.Role == mess.AgentRole && p.Token == "", p.Can(Approve):
		return true
	case p.standing != nil && !slices.ContainsFunc(r.Deliveries, p.standing.covers):
		return false
	}
	return !r.AwaitingApproval() && !p.Confined(in)
}

// SeesPrompts reports whether the principal may read prompts. No agent may, not even its own.
func (p Principal) SeesPrompts(in config.Tenant) bool {
	return p.Role != mess.AgentRole && (p.Can(Approve) || slices.Contains(in.Prompts.AnsweredBy, p.Actor.ID))
}

// Confined reports whether the principal sees only its own threads.
func (p Principal) Confined(in config.Tenant) bool {
	return p.Role == mess.AgentRole && p.Token != "" && (!in.ShareThreads || p.OfMember)
}

// RoleFor is the role in which the principal sends a message to a thread that it sees.
func (p Principal) RoleFor(m mess.Message, thread mess.Thread, in config.Tenant) mess.Role {
	switch cancels := m.Status() == mess.Cancelled; {
	case p.Role == mess.AgentRole && in.ShareThreads && cancels && len(m.Items) == 1:
		return mess.AdminRole
	case p.Role == mess.ExecutorRole && p.Token != "" && p.Actor.ID == thread.Requestor && (cancels || m.Has(mess.AnswerKind, mess.ReplyKind)):
		// A robot may ask for things too.
		return mess.AgentRole
	}
	return p.Role
}
