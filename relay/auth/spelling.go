package auth

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"messrelay/mess"
	"messrelay/store"
)

// personNamed returns the one ID of whoever a typed name means, in any letter case: an
// executor's, a token holder's or the owner's, or else the spelling that was used first.
func (s *Service) personNamed(ctx context.Context, tenant store.Tenant, name string, people People, tokens []Token) string {
	if _, exact := people.All[name]; exact {
		return name
	}
	var known, called []string
	for id, person := range people.All {
		if known = append(known, id); mess.SameName(name, person.Name) {
			called = append(called, id)
		}
	}
	slices.Sort(known)
	for _, token := range tokens {
		if token.Role != mess.AgentRole {
			known = append(known, token.Name)
		}
	}
	for _, id := range append(known, s.Local.OwnerName) {
		if mess.SameName(name, id) {
			return id
		}
	}
	if len(called) == 1 {
		return called[0]
	}

	key := "spelling/" + strconv.Quote(strings.ToLower(norm.NFKC.String(name)))
	// The call itself reports a failing store, and some calls need none.
	stored, err := s.Store.State(ctx, tenant, key)
	if err == nil && stored[key] == nil {
		_, _ = s.Store.Commit(ctx, tenant, store.Change{State: map[string][]byte{key: []byte(name)}}.Write())
	}
	if stored[key] == nil {
		return name
	}
	return string(stored[key])
}
