package relay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"messrelay/internal/plaintext"
	"messrelay/mess"
	"messrelay/store"
)

// Grant says what a new token is for.
type Grant struct {
	Name string `json:"name"`
	// Role is that of an agent unless given.
	Role     mess.Role `json:"role,omitempty"`
	ReadOnly bool      `json:"read_only,omitempty"`
	// ExpiresIn is a duration such as 30d, or empty for never.
	ExpiresIn string `json:"expires_in,omitempty"`
}

// Issued is a new token. Its Secret cannot be had again.
type Issued struct {
	Token
	Secret string `json:"token"`
}

// isTokenName leaves out what would not do in a path.
func isTokenName(name string) bool { return plaintext.IsName(name) && !strings.ContainsAny(name, " /") }

// CreateToken issues a token for an admin's own tenant. Several may share a
// name, so that one can be replaced without a gap.
func (s *Session) CreateToken(ctx context.Context, g Grant) (Issued, error) {
	op := operation{name: "token.create", writes: true, admin: true}
	return guard(ctx, s, op, func(ctx context.Context) (Issued, error) {
		issued, state, err := s.mint(ctx, g)
		if err != nil {
			return Issued{}, err
		}
		w := store.Write{Decide: func(store.Snapshot) (store.Change, error) { return store.Change{State: state}, nil }}
		if _, err := s.relay.services.Store.Commit(ctx, s.caller.Tenant, s.journalled(op.name, w, issued.ID, issued.Name)); err != nil {
			return Issued{}, err
		}
		return issued, s.tokensChanged(ctx)
	})
}

// mint returns a token, and the state that makes it work.
func (s *Session) mint(ctx context.Context, g Grant) (Issued, map[string][]byte, error) {
	t, err := s.tenant()
	if err != nil {
		return Issued{}, nil, err
	}
	token := Token{Name: g.Name, Role: cmp.Or(g.Role, mess.AgentRole), ReadOnly: g.ReadOnly, Created: t.Now(), MadeBy: s.caller.Token}
	if !slices.Contains([]mess.Role{mess.AgentRole, mess.ExecutorRole, mess.AdminRole}, token.Role) {
		return Issued{}, nil, mess.Refuse(mess.Invalid, "there is no role %s; use agent, executor or admin", printable(string(g.Role)))
	}
	if g.ExpiresIn != "" {
		life, err := mess.ParseDuration(g.ExpiresIn)
		if err != nil || life <= 0 {
			return Issued{}, nil, mess.Refuse(mess.Invalid, "a token cannot expire in %s; give a duration such as 12h or 30d", printable(g.ExpiresIn))
		}
		token.Expires = token.Created.Add(life)
	}
	if token.MadeBy != "" {
		makers, err := s.relay.tokens(ctx, t.Name, token.MadeBy)
		if err != nil {
			return Issued{}, nil, err
		}
		for _, maker := range makers {
			token.Expires = sooner(token.Expires, maker.Expires)
		}
	}
	if !isTokenName(token.Name) {
		return Issued{}, nil, mess.Refuse(mess.Invalid, "a token needs a name of up to 64 letters, digits, dots, dashes and underscores")
	}
	if err := s.checkNewName(ctx, t, token.Name, token.Role); err != nil {
		return Issued{}, nil, err
	}
	secret := newSecret(t.Name)
	hash := hashOf(secret)
	token.ID = hash[:tokenIDLength]
	data, err := json.Marshal(storedToken{Token: token, Hash: hash})
	return Issued{token, secret.Reveal()}, map[string][]byte{tokenPrefix + token.ID: data}, err
}

// Tokens lists the tenant's tokens to an admin, oldest first, ended ones too.
func (s *Session) Tokens(ctx context.Context) ([]Token, error) {
	return guard(ctx, s, operation{name: "token.list", admin: true}, s.usedTokens)
}

func (s *Session) usedTokens(ctx context.Context) ([]Token, error) {
	stored, err := s.relay.tokens(ctx, s.caller.Tenant, "")
	tokens := make([]Token, len(stored))
	for i, t := range stored {
		tokens[i] = t.Token
		tokens[i].LastUsed = s.relay.gateOf(s.caller.Tenant, t.ID).LastUsed().UTC().Truncate(time.Second)
	}
	return tokens, err
}

// RevokeTokens ends the token with an ID, or all with a name, their open waits and all
// that they set up. It returns them, whether or not they had ended before.
func (s *Session) RevokeTokens(ctx context.Context, idOrName string) ([]Token, error) {
	op := operation{name: "token.revoke", writes: true, admin: true}
	return guard(ctx, s, op, func(ctx context.Context) ([]Token, error) {
		tenant, services := s.caller.Tenant, s.relay.services
		stored, err := s.relay.tokens(ctx, tenant, "")
		if err != nil {
			return nil, err
		}
		var named []Token
		var ids []string
		state := map[string][]byte{}
		for _, t := range stored {
			if t.ID != idOrName && t.Name != idOrName {
				continue
			}
			if t.Revoked.IsZero() {
				t.Revoked, ids = services.Clock.Now().UTC().Truncate(time.Millisecond), append(ids, t.ID)
				if state[tokenPrefix+t.ID], err = json.Marshal(t); err != nil {
					return nil, err
				}
			}
			named = append(named, t.Token)
		}
		if len(named) == 0 {
			return nil, mess.Refuse(mess.NotFound, "the tenant %s has no token with that ID or name; `mess-relay token list` shows them", tenant)
		}
		w := store.Write{Decide: func(store.Snapshot) (store.Change, error) { return store.Change{State: state}, nil }}
		if _, err := services.Store.Commit(ctx, tenant, s.journalled(op.name, w, ids...)); err != nil {
			return nil, err
		}
		for _, id := range ids {
			s.relay.gateOf(tenant, id).Recheck(ctx)
		}
		return named, s.tokensChanged(ctx)
	})
}

func (s *Session) tokensChanged(ctx context.Context) error {
	t, err := s.tenant()
	if err != nil {
		return err
	}
	return errors.Join(t.settingsChanged(ctx), t.clearEndedTokens(ctx))
}

// sooner takes a zero time for never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
