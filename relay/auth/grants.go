package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"time"

	"messrelay/mess"
	"messrelay/store"
)

// An OAuth grant is a token without a secret of its own. Its code, its refresh tokens and
// its access tokens are its keys.
const (
	codeLife   = 5 * time.Minute
	accessLife = time.Hour
	// refreshGrace is how long a spent refresh token still gets the current pair, since the
	// windows of one client refresh at the same time, or minutes apart.
	refreshGrace = 30 * time.Minute
	// grantLife is how long a grant lasts without a refresh.
	grantLife = 90 * 24 * time.Hour
)

// App is the OAuth client that a token was granted to.
type App struct {
	// Name is what it calls itself, and Host where its code was sent.
	Name      string     `json:"name"`
	Host      string     `json:"host"`
	GrantedBy mess.Actor `json:"granted_by"`
}

// Binding is what an app asked for a code with, and must show again to spend it.
type Binding struct {
	Client, Redirect string
	// Challenge is the S256 of the PKCE verifier.
	Challenge string
}

// digest keeps a client's ID, which may be long, out of the store.
func (b Binding) digest() string { return Digest(Digest(b.Client) + Digest(b.Redirect) + b.Challenge) }

// Consent is a person's yes to an app, which is to act as the agent Name.
type Consent struct {
	Name    string
	App     App
	Binding Binding
}

// MintGrant returns a grant, whose Secret is its code, and the state that makes it work once stored.
func (s *Service) MintGrant(ctx context.Context, by Principal, c Consent) (Issued, map[string][]byte, error) {
	token, err := s.newToken(ctx, by, TokenSpec{Name: c.Name})
	if err != nil {
		return Issued{}, nil, err
	}
	c.App.GrantedBy = by.Actor
	token.ID, token.App, token.Expires = Digest(rand.Text())[:tokenIDLength], &c.App, token.Created.Add(codeLife)
	code, grant := randomKey(by.Tenant, token.ID), storedToken{Token: token, Client: Digest(c.Binding.Client), Binding: c.Binding.digest()}
	grant.addKey(code, forCode, token.Created, codeLife)
	data, err := json.Marshal(grant)
	return Issued{token, code}, map[string][]byte{tokenPrefix + token.ID: data}, err
}

// Pair is what an app gets for a code or a refresh token.
type Pair struct {
	Access, Refresh string
	// Lasts is the time that Access has left.
	Lasts time.Duration
}

// ExchangeCode spends a code. Its second use, if otherwise right, ends the grant, as one of
// the two users is a thief. Like Refresh, it refuses as mess.Unauthenticated only what will
// never work.
func (s *Service) ExchangeCode(ctx context.Context, code string, b Binding) (Pair, error) {
	return s.trade(ctx, code, forCode, b.Client, func(g *trade) error {
		switch {
		case g.Binding != b.digest():
			return mess.Refuse(mess.Unauthenticated, "the code_verifier or the redirect_uri is not the one that the code was made for")
		case g.key(code).Salt != "":
			g.Revoked = g.now
		default:
			g.rotate(code)
		}
		return nil
	})
}

// Refresh spends a refresh token. One that was spent within the grace gets the current pair.
func (s *Service) Refresh(ctx context.Context, refresh, client string) (Pair, error) {
	return s.trade(ctx, refresh, forRefresh, client, func(g *trade) error {
		if g.key(refresh).Salt != "" {
			return nil
		}
		if kept := g.keysFor(forRefresh); len(kept) == maxKeys && g.now.Sub(kept[0].Expires.Add(-refreshGrace)) < time.Minute {
			return &mess.Refusal{Code: mess.TooFast, RetryAfter: 60, Message: "this grant is refreshed too often; use its access token, which lasts an hour"}
		}
		g.rotate(refresh)
		g.key(refresh).Expires = g.now.Add(refreshGrace)
		return nil
	})
}

// trade is a grant inside the write that spends one of its keys.
type trade struct {
	storedToken
	tenant store.Tenant
	now    time.Time
}

func (g *trade) successor(spent string) string {
	return deriveKey(g.tenant, g.ID, spent+g.key(spent).Salt)
}

func (g *trade) accessOf(refresh string) string { return deriveKey(g.tenant, g.ID, refresh) }

// rotate derives the next pair from the spent secret, so that a late client can be given
// the same pair though the store has only its hashes.
func (g *trade) rotate(spent string) {
	g.key(spent).Salt = rand.Text()
	next := g.successor(spent)
	g.addKey(next, forRefresh, g.now, grantLife)
	g.addKey(g.accessOf(next), ForMCP, g.now, accessLife)
	g.Expires = g.now.Add(grantLife)
}

// current follows the rotations since a secret was spent.
func (g *trade) current(refresh string) (Pair, error) {
	for g.key(refresh) != nil && g.key(refresh).Salt != "" {
		refresh = g.successor(refresh)
	}
	access := g.accessOf(refresh)
	if err := g.key(access).refusal(ForMCP, g.now); err != nil {
		return Pair{}, err
	}
	return Pair{Access: access, Refresh: refresh, Lasts: g.key(access).Expires.Sub(g.now)}, nil
}

// trade checks a key and its grant, stores what spend changes, and returns the current pair.
func (s *Service) trade(ctx context.Context, text string, purpose Purpose, client string, spend func(*trade) error) (pair Pair, err error) {
	tenant, grant, err := s.grantOf(ctx, text, client)
	if err != nil {
		return Pair{}, err
	}
	err = cmp.Or(grant.key(text).refusal(purpose, s.now()), grant.refusal(s.now()))
	if _, unserved := s.People(tenant); err == nil && unserved != nil {
		// A mistake in the config or a suspension may pass, and must not log the app out.
		return Pair{}, mess.Refuse(mess.Unavailable, "the tenant %s is not being served; try again later", tenant)
	}
	if err == nil {
		err = s.checkToken(ctx, tenant, grant.ID)
	}
	if err == nil {
		pair, err = s.commitTrade(ctx, tenant, grant.ID, func(g *trade) (Pair, error) {
			if err := cmp.Or(g.key(text).refusal(purpose, g.now), g.refusal(g.now)); err != nil {
				return Pair{}, err
			}
			if err := spend(g); err != nil || !g.Valid(g.now) {
				return Pair{}, err
			}
			return g.current(text)
		})
	}
	if err == nil && pair.Access == "" {
		err = mess.Refuse(mess.Unauthenticated, "this code has been used before, so its grant is revoked")
	}
	if code := mess.CodeOf(err); code != "" {
		s.Record(grant.asAgent(tenant), "token."+string(purpose), "", code)
	}
	return pair, err
}

func (s *Service) commitTrade(ctx context.Context, tenant store.Tenant, id string, decide func(*trade) (Pair, error)) (pair Pair, err error) {
	at := tokenPrefix + id
	_, err = s.Store.Commit(ctx, tenant, store.Write{StateKeys: []string{at}, Decide: func(found store.Snapshot) (change store.Change, err error) {
		g := trade{tenant: tenant, now: s.now()}
		if err = json.Unmarshal(found.State[at], &g.storedToken); err == nil {
			pair, err = decide(&g)
		}
		if data, _ := json.Marshal(g.storedToken); !slices.Equal(data, found.State[at]) { // It has just been decoded.
			change.State = map[string][]byte{at: data}
		}
		return change, err
	}})
	if err != nil {
		return Pair{}, err
	}
	return pair, nil
}

// grantOf returns the client's grant that has a key, even an expired one.
func (s *Service) grantOf(ctx context.Context, text, client string) (store.Tenant, storedToken, error) {
	tenant, id := parseToken(text)
	var found []storedToken
	var err error
	if tenant != "" {
		found, err = s.readTokens(ctx, tenant, id)
	}
	if err != nil || len(found) == 0 || found[0].key(text) == nil || found[0].Client != Digest(client) {
		return "", storedToken{}, cmp.Or(err, mess.Refuse(mess.Unauthenticated, "this client has no such code or token, or no longer; connect again"))
	}
	return tenant, found[0], nil
}

func (t Token) asAgent(tenant store.Tenant) Principal {
	return Principal{Tenant: tenant, Actor: mess.Actor{ID: t.Name}, Role: mess.AgentRole, Token: t.ID, Door: "oauth"}
}

// GrantHolder returns the agent of the client's grant that has a key.
func (s *Service) GrantHolder(ctx context.Context, text, client string) (Principal, error) {
	tenant, grant, err := s.grantOf(ctx, text, client)
	return grant.asAgent(tenant), err
}
