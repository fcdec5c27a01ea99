package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"time"

	"messrelay/internal/plaintext"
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
	// Confirmed is when ConfirmAdmins last found its Member to be an admin.
	Confirmed time.Time `json:"confirmed,omitzero"`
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

// stored returns the tokens whose ID has a prefix, oldest first.
func (s *Service) stored(ctx context.Context, tenant store.Tenant, id string) ([]storedToken, error) {
	state, err := s.Store.State(ctx, tenant, tokenPrefix+id)
	var tokens []storedToken
	for key, data := range state {
		var t storedToken
		if err := json.Unmarshal(data, &t); err != nil {
			return nil, fmt.Errorf("reading %s: %w", key, err)
		}
		// Asking its maker each time also covers a token made while that was being revoked.
		if t.root = t.Token; t.MadeBy != "" && t.Revoked.IsZero() {
			makers, err := s.stored(ctx, tenant, t.MadeBy)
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
	found, err := s.stored(ctx, tenant, id)
	if err != nil || len(found) == 0 {
		return storedToken{}, cmp.Or(err, errUnknownToken)
	}
	return found[0], nil
}

func (s *Service) tokens(ctx context.Context, tenant store.Tenant) ([]Token, error) {
	stored, err := s.stored(ctx, tenant, "")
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

// Mint returns a token for a principal's own tenant, and the state that makes it work once stored.
func (s *Service) Mint(ctx context.Context, by Principal, g Grant) (Issued, map[string][]byte, error) {
	token, err := s.newToken(ctx, by, g)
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
func (s *Service) newToken(ctx context.Context, by Principal, g Grant) (Token, error) {
	token := Token{Name: g.Name, Role: cmp.Or(g.Role, mess.AgentRole), ReadOnly: g.ReadOnly, Created: s.now(), MadeBy: by.Token}
	if !slices.Contains([]mess.Role{mess.AgentRole, mess.ExecutorRole, mess.AdminRole}, token.Role) {
		return Token{}, mess.Refuse(mess.Invalid, "there is no role %s; use agent, executor or admin", plaintext.Printable(string(g.Role)))
	}
	if g.ExpiresIn != "" {
		life, err := mess.ParseDuration(g.ExpiresIn)
		if err != nil || life <= 0 {
			return Token{}, mess.Refuse(mess.Invalid, "a token cannot expire in %s; give a duration such as 12h or 30d", plaintext.Printable(g.ExpiresIn))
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
	tokens, err := s.stored(ctx, tenant, "")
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
