package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"time"

	"messrelay/mess"
	"messrelay/store"
)

// Token describes an issued token, without its secret.
type Token struct {
	// ID is the start of the secret's hash, if it has one.
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	Role     mess.Role `json:"role"`
	ReadOnly bool      `json:"read_only"`
	Created  time.Time `json:"created"`
	Expires  time.Time `json:"expires,omitzero"`
	Revoked  time.Time `json:"revoked,omitzero"`
	// MadeBy is the ID of the admin's token that made this one, and that it ends with.
	MadeBy string `json:"made_by,omitempty"`
	// Member is set for a token with no secret, which stands for a chat sign-in.
	Member Member `json:"member,omitzero"`
	// App is nil unless the token is an OAuth grant.
	App *App `json:"app,omitempty"`
	// LastUsed is known only for this run of the daemon.
	LastUsed time.Time `json:"last_used,omitzero"`
}

// Valid reports whether the token works at a time.
func (t Token) Valid(now time.Time) bool { return t.refusal(now) == nil }

func (t Token) refusal(now time.Time) error {
	switch {
	case !t.Revoked.IsZero():
		return mess.Refuse(mess.Unauthenticated, "this token was revoked; ask an admin for a new one")
	case !t.Expires.IsZero() && !now.Before(t.Expires):
		return mess.Refuse(mess.Unauthenticated, "this token expired at %s; ask an admin for a new one", t.Expires.Format(time.RFC3339))
	}
	return nil
}

// storedToken is kept under tokenPrefix and its ID, also once it has ended, so
// that the journal's IDs keep their meaning.
type storedToken struct {
	Token
	Hash string `json:"sha256"`
	Keys []key  `json:"keys,omitempty"`
	// Client and Binding are a grant's: the digests of its client's ID, and of its code's Binding.
	Client  string `json:"client,omitempty"`
	Binding string `json:"binding,omitempty"`
	// Cleared is set once it has ended, and what it set up has been removed.
	Cleared bool `json:"cleared,omitempty"`

	// root is the first of the line of its makers, or itself. It is not known once this is revoked.
	root Token
}

const (
	tokenPrefix   = "token/"
	tokenIDLength = 12
)

// tokenShape is that of other MESS exchanges: the tenant, and 128 random bits. A key has its
// token's ID between them.
var tokenShape = regexp.MustCompile(`^mess_([a-z0-9_-]{1,64})_(?:([0-9a-f]{12})\.)?[0-9a-f]{32}$`)

// parseToken says where a token or a key would be stored. The tenant is empty for any other text.
func parseToken(text string) (tenant store.Tenant, id string) {
	parts := tokenShape.FindStringSubmatch(text)
	if parts == nil {
		return "", ""
	}
	return store.Tenant(parts[1]), cmp.Or(parts[2], Digest(text)[:tokenIDLength])
}

// readTokens returns the tokens whose ID has a prefix, oldest first.
func (s *Service) readTokens(ctx context.Context, tenant store.Tenant, id string) ([]storedToken, error) {
	state, err := s.Store.State(ctx, tenant, tokenPrefix+id)
	var tokens []storedToken
	for key, data := range state {
		var t storedToken
		if err := json.Unmarshal(data, &t); err != nil {
			return nil, fmt.Errorf("reading %s: %w", key, err)
		}
		// Asking its maker each time also covers a token made while that was being revoked.
		if t.root = t.Token; t.MadeBy != "" && t.Revoked.IsZero() {
			makers, err := s.readTokens(ctx, tenant, t.MadeBy)
			if err != nil {
				return nil, err
			}
			for _, maker := range makers {
				t.Revoked, t.Expires, t.root = maker.Revoked, mess.Sooner(t.Expires, maker.Expires), maker.root
			}
		}
		tokens = append(tokens, t)
	}
	slices.SortFunc(tokens, func(a, b storedToken) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return tokens, err
}

func (s *Service) token(ctx context.Context, tenant store.Tenant, id string) (storedToken, error) {
	found, err := s.readTokens(ctx, tenant, id)
	if err != nil || len(found) == 0 {
		return storedToken{}, cmp.Or(err, errUnknownToken)
	}
	return found[0], nil
}

func (s *Service) tokens(ctx context.Context, tenant store.Tenant) ([]Token, error) {
	stored, err := s.readTokens(ctx, tenant, "")
	tokens := make([]Token, len(stored))
	for i, t := range stored {
		tokens[i] = t.Token
	}
	return tokens, err
}

// Tokens lists a tenant's tokens, oldest first, ended ones too.
func (s *Service) Tokens(ctx context.Context, tenant store.Tenant) ([]Token, error) {
	tokens, err := s.tokens(ctx, tenant)
	for i, t := range tokens {
		tokens[i].LastUsed = s.gateOf(tenant, t.ID).LastUsed().UTC().Truncate(time.Second)
	}
	return tokens, err
}

func (s *Service) now() time.Time { return s.Clock.Now().UTC().Truncate(time.Millisecond) }
