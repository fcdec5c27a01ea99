package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"messrelay/internal/plaintext"
	"messrelay/mess"
	"messrelay/store"
)

// TokenSpec says what a new token is for.
type TokenSpec struct {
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

// Mint returns a token for a principal's own tenant, and the state that makes it work once stored.
func (s *Service) Mint(ctx context.Context, by Principal, spec TokenSpec) (Issued, map[string][]byte, error) {
	token, err := s.newToken(ctx, by, spec)
	if err != nil {
		return Issued{}, nil, err
	}
	random := make([]byte, 16)
	_, _ = rand.Read(random) // It never fails.
	text := fmt.Sprintf("mess_%s_%x", by.Tenant, random)
	hash := Digest(text)
	token.ID = hash[:tokenIDLength]
	data, err := json.Marshal(storedToken{Token: token, Hash: hash})
	return Issued{token, text}, map[string][]byte{tokenPrefix + token.ID: data}, err
}

// newToken checks what a principal asks for, and describes the token but for its ID.
func (s *Service) newToken(ctx context.Context, by Principal, spec TokenSpec) (Token, error) {
	token := Token{Name: spec.Name, Role: cmp.Or(spec.Role, mess.AgentRole), ReadOnly: spec.ReadOnly, Created: s.now(), MadeBy: by.Token}
	if !slices.Contains([]mess.Role{mess.AgentRole, mess.ExecutorRole, mess.AdminRole}, token.Role) {
		return Token{}, mess.Refuse(mess.Invalid, "there is no role %s; use agent, executor or admin", plaintext.Printable(string(spec.Role)))
	}
	if spec.ExpiresIn != "" {
		life, err := mess.ParseDuration(spec.ExpiresIn)
		if err != nil || life <= 0 {
			return Token{}, mess.Refuse(mess.Invalid, "a token cannot expire in %s; give a duration such as 12h or 30d", plaintext.Printable(spec.ExpiresIn))
		}
		token.Expires = token.Created.Add(life)
	}
	if token.MadeBy != "" {
		maker, err := s.token(ctx, by.Tenant, token.MadeBy)
		if err != nil {
			return Token{}, err
		}
		token.Expires = mess.Sooner(token.Expires, maker.Expires)
	}
	if !IsTokenName(token.Name) {
		return Token{}, mess.Refuse(mess.Invalid, "a token needs a name of up to 64 letters, digits, dots, dashes and underscores")
	}
	return token, cmp.Or(s.CheckNewNames(ctx, by, token.Role, token.Name), s.checkQuota(ctx, by.Tenant))
}

// checkQuota keeps a tenant from multiplying its rates, which are for each token.
func (s *Service) checkQuota(ctx context.Context, tenant store.Tenant) error {
	people, err := s.People(tenant)
	if err != nil || people.MaxTokens == 0 {
		return err
	}
	tokens, err := s.readTokens(ctx, tenant, "")
	var valid, today int
	for _, t := range tokens {
		if t.Member.User == "" && t.Valid(s.Clock.Now()) {
			valid++
		}
		if t.Member.User == "" && s.Clock.Since(t.Created) < 24*time.Hour {
			today++
		}
	}
	switch most := people.MaxTokens; {
	case valid >= most:
		return mess.Refuse(mess.OverLimit, "the tenant may have %d tokens and connected apps; revoke one, or ask the relay's operator for more", most)
	case today >= 4*most: // Ended ones are kept, and read with the rest.
		return mess.Refuse(mess.OverLimit, "the tenant may make %d tokens and connected apps in a day; try again tomorrow", 4*most)
	}
	return err
}
