package auth

import (
	"context"
	"slices"
	"time"

	"messrelay/mess"
	"messrelay/store"
)

// Revoke ends the token with an ID, or all with a name, and their open waits. It returns
// them, whether or not they had ended before.
func (s *Service) Revoke(ctx context.Context, by Principal, idOrName string) (named []Token, err error) {
	stored, err := s.readTokens(ctx, by.Tenant, "")
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, t := range stored {
		if t.ID != idOrName && t.Name != idOrName {
			continue
		}
		if t.Revoked.IsZero() {
			t.Revoked, ids = s.now(), append(ids, t.ID)
		}
		named = append(named, t.Token)
	}
	if len(named) == 0 {
		return nil, mess.Refuse(mess.NotFound, "the tenant %s has no token with that ID or name; `mess-relay token list` shows them", by.Tenant)
	}
	now := s.now()
	revoking := changingTokens(func(t *storedToken) { t.Revoked = now }, ids...)
	if _, err := s.Store.Commit(ctx, by.Tenant, s.Journalled(by, "token.revoke", revoking, ids...)); err != nil {
		return nil, err
	}
	for _, id := range ids {
		s.gateOf(by.Tenant, id).Recheck(ctx)
	}
	return named, nil
}

// Ended describes the tokens that have expired or been revoked, and whose set-up remains.
type Ended struct {
	IDs []string
	// Last holds those of them whose name has no valid token left.
	Last []Token
	// Next is when the next valid token expires, or zero.
	Next time.Time
	// People holds the valid tokens that go by a person's own name, and not by a chat account.
	People []Token
}

// Has reports whether a token is among them.
func (e Ended) Has(id string) bool { return slices.Contains(e.IDs, id) }

// Ended returns a tenant's ended tokens, until MarkCleared.
func (s *Service) Ended(ctx context.Context, tenant store.Tenant) (e Ended, err error) {
	tokens, err := s.readTokens(ctx, tenant, "")
	now := s.Clock.Now()
	for _, token := range tokens {
		switch replaces := func(other storedToken) bool { return other.Name == token.Name && other.Valid(now) }; {
		case token.Valid(now):
			e.Next = mess.Sooner(e.Next, token.Expires)
			if token.Role != mess.AgentRole && token.Member.User == "" {
				e.People = append(e.People, token.Token)
			}
		case token.Cleared:
		case slices.ContainsFunc(tokens, replaces):
			e.IDs = append(e.IDs, token.ID)
		default:
			e.IDs, e.Last = append(e.IDs, token.ID), append(e.Last, token.Token)
		}
	}
	return e, err
}

// MarkCleared records that all that the tokens set up has been removed.
func (s *Service) MarkCleared(ctx context.Context, tenant store.Tenant, e Ended) error {
	_, err := s.Store.Commit(ctx, tenant, changingTokens(func(t *storedToken) { t.Cleared = true }, e.IDs...))
	return err
}
