package auth

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"messrelay/internal/plaintext"
	"messrelay/mess"
	"messrelay/store"
)

// checkName is the one rule for who may go by a name. An agent and a person never
// share one, since a name owns its threads and is all that a card shows.
//
// People are the daemon's user, the executors by id and by display name, and the
// holders of the tokens given that are no agent's.
func (s *Service) checkName(tenant store.Tenant, name string, role mess.Role, tokens []Token) error {
	isAgent := role == mess.AgentRole
	taken := slices.ContainsFunc(tokens, func(other Token) bool {
		return other.Valid(s.Clock.Now()) && (other.Role == mess.AgentRole) != isAgent && mess.SameName(other.Name, name)
	})
	if isAgent {
		taken = taken || mess.SameName(name, s.Local.OwnerName)
		people, _ := s.People(tenant) // A tenant that has gone has none.
		for id, person := range people.All {
			taken = taken || mess.SameName(name, id) || mess.SameName(name, person.Name)
		}
	}
	switch {
	case mess.SameName(name, mess.Exchange.ID):
		return mess.Refuse(mess.Forbidden, "%s is the relay's own name; choose another", plaintext.Printable(name))
	case taken && isAgent:
		return mess.Refuse(mess.Forbidden, "an agent and a person cannot share the name %s, which is a person's name; give the agent another, such as %[1]s-agent", plaintext.Printable(name))
	case taken:
		return mess.Refuse(mess.Forbidden, "an agent and a person cannot share the name %s, which an agent's token has; choose another, or revoke that token", plaintext.Printable(name))
	}
	return nil
}

// CheckNewNames refuses names that a principal may not give to somebody else in a role.
// Empty ones pass.
func (s *Service) CheckNewNames(ctx context.Context, by Principal, role mess.Role, names ...string) error {
	tokens, err := s.tokens(ctx, by.Tenant)
	if err != nil {
		return err
	}
	tokens = append(tokens, Token{Name: by.Actor.ID, Role: by.Role})
	for _, name := range names {
		if err := s.checkName(by.Tenant, name, role, tokens); err != nil {
			return mess.Refuse(mess.Invalid, "%v", err)
		}
	}
	return nil
}

// CheckMailName refuses a name under which a principal may not have mail. The holder of
// an admin's token may use that token's name.
func (s *Service) CheckMailName(ctx context.Context, p Principal, name string) error {
	tokens, err := s.tokens(ctx, p.Tenant)
	tokens = slices.DeleteFunc(tokens, func(token Token) bool { return token.Name == p.Actor.ID })
	return cmp.Or(err, s.checkName(p.Tenant, name, mess.AgentRole, tokens))
}

// IsTokenName leaves out what would not do in a path.
func IsTokenName(name string) bool { return plaintext.IsName(name) && !strings.ContainsAny(name, " /") }
