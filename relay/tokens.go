package relay

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"time"

	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/relay/internal/gate"
	"messrelay/store"
)

// Token describes an issued token, without its secret.
type Token struct {
	// ID is the start of the secret's hash.
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	Role     mess.Role `json:"role"`
	ReadOnly bool      `json:"read_only"`
	Created  time.Time `json:"created"`
	Expires  time.Time `json:"expires,omitzero"`
	Revoked  time.Time `json:"revoked,omitzero"`
	// MadeBy is the ID of the admin's token that made this one, and that it ends with.
	MadeBy string `json:"made_by,omitempty"`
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
	// Cleared is set once it has ended, and what it set up has been removed.
	Cleared bool `json:"cleared,omitempty"`
}

const (
	tokenPrefix   = "token/"
	tokenIDLength = 12
)

// tokenShape is that of other MESS exchanges: the tenant, and 128 random bits.
var tokenShape = regexp.MustCompile(`^mess_([a-z0-9_-]{1,64})_[0-9a-f]{32}$`)

func newSecret(tenant store.Tenant) secret.Text {
	random := make([]byte, 16)
	_, _ = rand.Read(random) // It never fails.
	return secret.New(fmt.Sprintf("mess_%s_%x", tenant, random))
}

func hashOf(token secret.Text) string {
	sum := sha256.Sum256([]byte(token.Reveal()))
	return hex.EncodeToString(sum[:])
}

// tokens returns those whose ID has a prefix, oldest first.
func (r *Relay) tokens(ctx context.Context, tenant store.Tenant, id string) ([]storedToken, error) {
	return readTokens(ctx, r.services.Store, tenant, id)
}

func readTokens(ctx context.Context, from store.Store, tenant store.Tenant, id string) ([]storedToken, error) {
	state, err := from.State(ctx, tenant, tokenPrefix+id)
	var tokens []storedToken
	for key, data := range state {
		var t storedToken
		if err := json.Unmarshal(data, &t); err != nil {
			return nil, fmt.Errorf("reading %s: %w", key, err)
		}
		// Asking its maker each time also covers a token made while that was being revoked.
		if t.MadeBy != "" && t.Revoked.IsZero() {
			makers, err := readTokens(ctx, from, tenant, t.MadeBy)
			if err != nil {
				return nil, err
			}
			for _, maker := range makers {
				t.Revoked = maker.Revoked
			}
		}
		tokens = append(tokens, t)
	}
	slices.SortFunc(tokens, func(a, b storedToken) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return tokens, err
}

var errUnknownToken = mess.Refuse(mess.Unauthenticated, "this daemon does not know the token; check MESS_TOKEN")

func (r *Relay) checkToken(ctx context.Context, tenant store.Tenant, id string) error {
	found, err := r.tokens(ctx, tenant, id)
	if err != nil || len(found) == 0 {
		return cmp.Or(err, errUnknownToken)
	}
	return found[0].refusal(r.services.Clock.Now())
}

type gateKey struct {
	tenant store.Tenant
	token  string
}

func (r *Relay) gateOf(tenant store.Tenant, id string) *gate.Gate {
	r.gatesMu.Lock()
	defer r.gatesMu.Unlock()
	key := gateKey{tenant, id}
	if r.gates[key] == nil {
		r.gates[key] = gate.New(r.services.Clock, func(ctx context.Context) error { return r.checkToken(ctx, tenant, id) })
	}
	return r.gates[key]
}

// Bearer is someone at a door with an issued token.
type Bearer struct {
	Token secret.Text
	// Tenant, if set, is the tenant that they ask for.
	Tenant store.Tenant
	Door   string
}

// Authenticate returns the caller that a token stands for, and journals a refusal.
func (r *Relay) Authenticate(ctx context.Context, b Bearer) (Caller, error) {
	s := r.As(Caller{Tenant: b.Tenant, Door: b.Door})
	err := s.identify(ctx, b.Token)
	if err == nil && b.Tenant != "" && b.Tenant != s.caller.Tenant {
		err = mess.Refuse(mess.Forbidden, "this token is for the tenant %s and opens no other; name that one, or none", s.caller.Tenant)
	}
	if err == nil {
		return s.caller, nil
	}
	if code := mess.CodeOf(err); code != "" {
		s.note(operation{name: "authenticate"}, code)
	}
	return Caller{}, err
}

// identify fills in the caller as far as the token is known.
func (s *Session) identify(ctx context.Context, token secret.Text) error {
	parts := tokenShape.FindStringSubmatch(token.Reveal())
	if parts == nil {
		return errUnknownToken
	}
	s.caller.Tenant = store.Tenant(parts[1])
	t, err := s.tenant()
	if mess.CodeOf(err) == mess.NotFound {
		return errUnknownToken
	} else if err != nil {
		return err
	}
	hash := hashOf(token)
	found, err := s.relay.tokens(ctx, t.Name, hash[:tokenIDLength])
	if err != nil || len(found) == 0 || subtle.ConstantTimeCompare([]byte(found[0].Hash), []byte(hash)) != 1 {
		return cmp.Or(err, errUnknownToken)
	}
	known := found[0]
	s.caller.Token, s.caller.Role, s.caller.ReadOnly = known.ID, known.Role, known.ReadOnly
	s.caller.Actor = mess.Actor{ID: known.Name, Name: t.Config.Executors[known.Name].Name}
	// Other tokens were checked when this one was issued, but a person may have come since.
	return cmp.Or(known.refusal(t.Now()), s.checkName(t, known.Name, known.Role, nil))
}
