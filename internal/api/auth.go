package api

import (
	"cmp"
	"context"
	"crypto/subtle"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"messrelay/config"
	"messrelay/internal/plaintext"
	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/store"
)

// Authenticator decides who is calling.
type Authenticator interface {
	// Authenticate refuses a token that it does not know as mess.Unauthenticated.
	Authenticate(ctx context.Context, c Credentials) (relay.Caller, error)
}

// Credentials are a token, and what its bearer claims to be.
type Credentials struct {
	Token secret.Text
	// Tenant may be anyTenant.
	Tenant     store.Tenant
	Name       string
	Connection string
	// OwnClient is set for the mess-relay program, as opposed to any other.
	OwnClient bool
	// AsAgent is set for MCP, which acts as an agent whatever its token could do.
	AsAgent bool
}

// door is the channel that the caller's messages are recorded with.
func (c Credentials) door() string {
	switch {
	case c.AsAgent:
		return "mcp"
	case c.OwnClient:
		return "cli"
	}
	return "api"
}

func readCredentials(r *http.Request) (c Credentials, err error) {
	c = Credentials{Token: bearer(r), Tenant: store.Tenant(r.PathValue("tenant")), OwnClient: r.UserAgent() == userAgent}
	c.AsAgent = r.Header.Get(roleHeader) == string(mess.AgentRole)
	if c.Name, err = header(r, nameHeader); err != nil {
		return c, err
	}
	c.Connection, err = header(r, connectionHeader)
	return c, err
}

func bearer(r *http.Request) secret.Text {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return secret.Text{}
	}
	return secret.New(strings.TrimSpace(token))
}

func header(r *http.Request, name string) (string, error) {
	value, err := url.PathUnescape(r.Header.Get(name))
	if err != nil || len(value) > maxHeader {
		return "", mess.Refuse(mess.Invalid, "the %s header cannot be read: give at most %d bytes, percent-encoded", name, maxHeader)
	}
	return value, nil
}

func sameToken(given, known secret.Text) bool {
	return !known.IsZero() && subtle.ConstantTimeCompare([]byte(given.Reveal()), []byte(known.Reveal())) == 1
}

// LocalTokens authenticates those who can read the daemon's folder. Both tokens
// open every tenant.
type LocalTokens struct {
	// Agent always acts as an agent, and Owner as an admin.
	Agent, Owner secret.Text
	// OwnerName is who the Owner token is unless it gives a name.
	OwnerName string
	// Tenants returns the tenants of the running config.
	Tenants func() map[string]config.Tenant
}

// unnamedAgent is who the agent token is unless it gives a name.
const unnamedAgent = "agent"

// Authenticate implements Authenticator.
func (l LocalTokens) Authenticate(_ context.Context, c Credentials) (relay.Caller, error) {
	if c.Token.IsZero() {
		return relay.Caller{}, mess.Refuse(mess.Unauthenticated, "this route needs a token: send it as Authorization: Bearer TOKEN")
	}
	isOwner := sameToken(c.Token, l.Owner)
	if !isOwner && !sameToken(c.Token, l.Agent) {
		return relay.Caller{}, mess.Refuse(mess.Unauthenticated, "this daemon does not know the token: check MESS_TOKEN")
	}
	tenants := l.Tenants()
	tenant, err := chooseTenant(c.Tenant, tenants)
	if err != nil {
		return relay.Caller{}, err
	}
	people := tenants[string(tenant)].Executors

	caller := relay.Caller{Tenant: tenant, Connection: c.Connection, Door: c.door()}
	if isOwner && !c.AsAgent {
		caller.Role = mess.AdminRole
		caller.Actor, err = l.person(c.Name, people)
	} else {
		caller.Role = mess.AgentRole
		caller.Actor, err = localAgent(cmp.Or(c.Name, unnamedAgent))
	}
	return caller, err
}

func chooseTenant(asked store.Tenant, tenants map[string]config.Tenant) (store.Tenant, error) {
	name := string(asked)
	if asked == anyTenant {
		name = config.DefaultTenant
	}
	if _, ok := tenants[name]; ok {
		return store.Tenant(name), nil
	}
	names := slices.Sorted(maps.Keys(tenants))
	fix := "set MESS_TENANT or --tenant to one of " + strings.Join(names, ", ")
	switch {
	case asked != anyTenant:
		return "", mess.Refuse(mess.NotFound, "there is no tenant %q: %s", name, fix)
	case len(names) != 1:
		return "", mess.Refuse(mess.Ambiguous, "the daemon has several tenants: %s", fix)
	}
	return store.Tenant(names[0]), nil
}

func (l LocalTokens) person(name string, people map[string]config.Executor) (mess.Actor, error) {
	if name != "" && !plaintext.IsName(name) {
		return mess.Actor{}, mess.Refuse(mess.Invalid, "%q cannot be a person's name: %s", name, plaintext.NameRule)
	}
	id := cmp.Or(name, l.OwnerName)
	return mess.Actor{ID: id, Name: people[id].Name}, nil
}

func localAgent(name string) (mess.Actor, error) {
	if !plaintext.IsName(name) {
		return mess.Actor{}, mess.Refuse(mess.Invalid, "%q cannot be an agent's name: in MESS_AGENT_ID, %s", name, plaintext.NameRule)
	}
	return mess.Actor{ID: name}, nil
}
