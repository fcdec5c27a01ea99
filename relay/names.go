package relay

import (
	"context"
	"slices"

	"messrelay/mess"
)

// checkName is the one rule for who may go by a name. An agent and a person never
// share one, since a name owns its threads and is all that a card shows.
//
// People are the daemon's user, the executors by id and by display name, and the
// holders of the tokens given that are no agent's.
func (s *Session) checkName(t *running, name string, role mess.Role, tokens []storedToken) error {
	isAgent := role == mess.AgentRole
	taken := slices.ContainsFunc(tokens, func(other storedToken) bool {
		return other.Valid(t.Now()) && (other.Role == mess.AgentRole) != isAgent && mess.SameName(other.Name, name)
	})
	if isAgent {
		taken = taken || mess.SameName(name, s.relay.owner)
		for id, person := range t.Routing().Executors {
			taken = taken || mess.SameName(name, id) || mess.SameName(name, person.Name)
		}
	}
	switch {
	case mess.SameName(name, mess.Exchange.ID):
		return mess.Refuse(mess.Forbidden, "%s is the relay's own name; choose another", printable(name))
	case taken && isAgent:
		return mess.Refuse(mess.Forbidden, "an agent and a person cannot share the name %s, which is a person's name; give the agent another, such as %[1]s-agent", printable(name))
	case taken:
		return mess.Refuse(mess.Forbidden, "an agent and a person cannot share the name %s, which an agent's token has; choose another, or revoke that token", printable(name))
	}
	return nil
}

// checkNewName is checkName for a name that the caller gives to somebody else.
func (s *Session) checkNewName(ctx context.Context, t *running, name string, role mess.Role) error {
	tokens, err := s.relay.tokens(ctx, t.Name, "")
	if err != nil {
		return err
	}
	caller := storedToken{Token: Token{Name: s.caller.Actor.ID, Role: s.caller.Role}}
	if err := s.checkName(t, name, role, append(tokens, caller)); err != nil {
		return mess.Refuse(mess.Invalid, "%v", err)
	}
	return nil
}

// checkPersonNames checks the names by which an executor is to go. Empty ones pass.
func (s *Session) checkPersonNames(ctx context.Context, t *running, names ...string) error {
	for _, name := range names {
		if err := s.checkNewName(ctx, t, name, mess.ExecutorRole); err != nil {
			return err
		}
	}
	return nil
}

// CheckLocalName refuses the name that the holder of a local token gives, if it
// is not theirs to take.
func (r *Relay) CheckLocalName(ctx context.Context, c Caller) error {
	s := r.As(c)
	// The call itself reports a missing tenant or a failing store, and some calls need neither.
	if t, missing := s.tenant(); missing == nil {
		tokens, _ := r.tokens(ctx, t.Name, "")
		return s.checkName(t, c.Actor.ID, c.Role, tokens)
	}
	return nil
}
