package auth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"sync"

	"github.com/jonboulle/clockwork"

	"messrelay/config"
	"messrelay/internal/plaintext"
	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/relay/internal/gate"
	"messrelay/relay/internal/journal"
	"messrelay/relay/vault"
	"messrelay/store"
)

// Service checks the credentials of all tenants.
type Service struct {
	Store   store.Store
	Vault   *vault.Vault
	Clock   clockwork.Clock
	Journal *journal.Journal
	Local   Local
	// Tenants lists those that are served, by name.
	Tenants func() []store.Tenant
	// Several reports whether there is more than one.
	Several func() bool
	// Choose gives the tenant of a local client, which may have named none.
	Choose func(asked store.Tenant) (store.Tenant, error)
	// People refuses a tenant that is not served as mess.NotFound.
	People func(store.Tenant) (People, error)
	// Reread, if set, serves the tenants that other replicas have made by now.
	Reread func(context.Context) error
	// MakeLink is the web inbox's, which knows where browsers reach it.
	MakeLink func(context.Context, Principal, SignIn) (SignInLink, error)
	Chats    Chats

	onLAN lanTenants

	mu    sync.Mutex
	gates map[gateKey]*gate.Gate
}

// Local describes those who can read the daemon's folder. Both tokens open every tenant.
type Local struct {
	// Agent always acts as an agent, and Owner as an admin.
	Agent, Owner secret.Text
	// OwnerName is the person at this machine: who Owner is unless it gives a name.
	OwnerName string
}

// People are a tenant's executors, by ID.
type People struct {
	// Configured are those of its config. All adds those of files and config items.
	Configured, All map[string]config.Executor
	// Tokens are those of people, as Ended last found them, so that a local agent's call need read none.
	Tokens []Token
	// MaxTokens is the tenant's quota of tokens, or zero.
	MaxTokens int
}

// Credentials are a token, and what its bearer claims to be.
type Credentials struct {
	Token secret.Text
	// Tenant is empty to leave the choice to the daemon.
	Tenant store.Tenant
	// NoTenant is set for a call that spans tenants, for which a local token needs none.
	NoTenant bool
	// Name counts only with a local token, as an issued one has its own.
	Name, Connection, Door string
	// AsAgent is set for MCP, which acts as an agent whatever its token could do.
	AsAgent bool
	// For is set where a key is taken too: an access token, or a listen token.
	For Purpose
}

var (
	errNoToken      = mess.Refuse(mess.Unauthenticated, "this route needs a token: send it as Authorization: Bearer TOKEN")
	errUnknownToken = mess.Refuse(mess.Unauthenticated, "this daemon does not know the token; check MESS_TOKEN")
)

// Authenticate returns the principal that a token stands for. It journals the refusal
// of any token but a local one.
func (s *Service) Authenticate(ctx context.Context, c Credentials) (Principal, error) {
	if isOwner := SameToken(c.Token, s.Local.Owner); isOwner || SameToken(c.Token, s.Local.Agent) {
		return s.local(ctx, c, isOwner && !c.AsAgent)
	}
	p, err := s.issued(ctx, c)
	if err == nil {
		if c.AsAgent {
			p.Role = mess.AgentRole
		}
		return p, nil
	}
	if code := mess.CodeOf(err); code != "" {
		s.Record(p, "authenticate", "", code)
	}
	if c.Token.IsZero() {
		err = errNoToken
	}
	return Principal{}, err
}

// SameToken compares in constant time. Nothing matches a token that is not set.
func SameToken(given, known secret.Text) bool {
	return !known.IsZero() && subtle.ConstantTimeCompare([]byte(given.Reveal()), []byte(known.Reveal())) == 1
}

// unnamedAgent is who the local agent token is unless it gives a name.
const unnamedAgent = "agent"

func (s *Service) local(ctx context.Context, c Credentials, asOwner bool) (p Principal, err error) {
	p = Principal{Actor: mess.Actor{ID: cmp.Or(c.Name, unnamedAgent)}, Role: mess.AgentRole, Connection: c.Connection, Door: c.Door}
	if asOwner {
		p.Actor.ID, p.Role, p.Owner = cmp.Or(c.Name, s.Local.OwnerName), mess.AdminRole, s.Local.OwnerName
	}
	if c.NoTenant {
		return p, nil
	}
	if p.Tenant, err = s.Choose(c.Tenant); err != nil && s.reread(ctx) {
		p.Tenant, err = s.Choose(c.Tenant)
	}
	if err != nil {
		return p, err
	}
	people, err := s.People(p.Tenant)
	switch valid := plaintext.IsName(p.Actor.ID); {
	case err != nil:
		return p, err
	case asOwner && c.Name == "":
		p.Actor.Name = people.Configured[p.Actor.ID].Name
		return p, nil
	case !valid && asOwner:
		return p, mess.Refuse(mess.Invalid, "%q cannot be a person's name: %s", c.Name, plaintext.NameRule)
	case !valid:
		return p, mess.Refuse(mess.Invalid, "%q cannot be an agent's name: in MESS_AGENT_ID, %s", c.Name, plaintext.NameRule)
	}
	if !asOwner {
		if err = s.checkName(p.Tenant, p.Actor.ID, p.Role, people.Tokens); err != nil {
			err = fmt.Errorf("MESS_AGENT_ID or Mess-Name: %w", err)
		}
		return p, err
	}
	// The call itself reports a failing store, and some calls need none.
	tokens, _ := s.tokens(ctx, p.Tenant)
	if err = s.checkName(p.Tenant, p.Actor.ID, p.Role, tokens); err == nil {
		id := s.personNamed(ctx, p.Tenant, c.Name, people, tokens)
		p.Actor = mess.Actor{ID: id, Name: people.Configured[id].Name}
	}
	return p, err
}

// issued fills in the principal as far as the token is known, for the journal.
func (s *Service) issued(ctx context.Context, c Credentials) (Principal, error) {
	p := Principal{Tenant: c.Tenant, Connection: c.Connection, Door: c.Door}
	tenant, id := parseToken(c.Token.Reveal())
	if tenant == "" {
		return p, errUnknownToken
	}
	p.Tenant = tenant
	people, err := s.peopleFor(ctx, p.Tenant, tokenPrefix+id)
	if mess.CodeOf(err) == mess.NotFound {
		return p, errUnknownToken
	} else if err != nil {
		return p, err
	}
	token, err := s.token(ctx, p.Tenant, id)
	if err != nil {
		return p, err
	}
	if subtle.ConstantTimeCompare([]byte(token.Hash), []byte(Digest(c.Token.Reveal()))) != 1 {
		if err := token.key(c.Token.Reveal()).refusal(c.For, s.Clock.Now()); err != nil {
			return p, err
		}
		token.Role = mess.AgentRole // Even an admin's listen token waits only as an agent.
	}
	p.Token, p.Role, p.ReadOnly = token.ID, token.Role, token.ReadOnly
	p.OfMember = token.root.Member.User != "" && token.root.Role != mess.AdminRole
	p.Actor = mess.Actor{ID: token.Name, Name: people.Configured[token.Name].Name}
	// Other tokens were checked when this one was issued, but a person may have come since.
	err = cmp.Or(token.refusal(s.Clock.Now()), s.checkName(p.Tenant, token.Name, token.Role, nil))
	if err == nil && c.Tenant != "" && c.Tenant != p.Tenant {
		err = mess.Refuse(mess.Forbidden, "this token is for the tenant %s and opens no other; name that one, or none", p.Tenant)
	}
	return p, err
}

func (s *Service) reread(ctx context.Context) bool { return s.Reread != nil && s.Reread(ctx) == nil }

// peopleFor finds a tenant that another replica has only just made, too. It looks only if the
// store has the credential's key, so that guesses cannot keep the directory busy.
func (s *Service) peopleFor(ctx context.Context, tenant store.Tenant, key string) (People, error) {
	people, err := s.People(tenant)
	if mess.CodeOf(err) == mess.NotFound {
		if found, _ := s.Store.State(ctx, tenant, key); len(found) > 0 && s.reread(ctx) {
			return s.People(tenant)
		}
	}
	return people, err
}

// Digest is how a secret is stored.
func Digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
