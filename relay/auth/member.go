package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/mess"
	"messrelay/store"
)

// A chat sign-in is stored as a token without a secret. The person's browsers hold it, and
// the tokens and grants that they make are made by it, so revoking it ends them all. It is
// revoked as soon as the platform says that they no longer have the role it was made for.

// Member is a person's account in the chat server from which a tenant signed up.
type Member struct {
	Platform   config.Platform `json:"platform"`
	Connection string          `json:"connection"`
	User       string          `json:"user"`
	// Name is what the platform called them when they signed in.
	Name string `json:"name,omitempty"`
}

func (m Member) is(other Member) bool {
	return m.User != "" && m.Connection == other.Connection && m.User == other.User
}

func (m Member) actor(executors map[string]config.Executor) mess.Actor {
	return InChat("", config.Tenant{Executors: executors}, m.Platform, channels.Person{ID: m.User, Name: m.Name}).Actor
}

// maxMembers is how many who are no admins may be signed in to a tenant.
const maxMembers = 1000

// The refusals of a Member.
var (
	ErrRoleEnded = mess.Refuse(mess.Unauthenticated, "This access came from a role in the chat server, and has ended with it.")
	ErrNoChannel = mess.Refuse(mess.Forbidden, "You cannot act in any of the channels that get requests. Ask an admin of the chat server to let you in to one.")
)

// Enrol returns the pass, yet to be issued, of a chat account whose Standing has just been given.
func (s *Service) Enrol(ctx context.Context, tenant store.Tenant, m Member, standing Standing) (Pass, error) {
	people, err := s.People(tenant)
	if err != nil {
		return Pass{}, err
	}
	p := Pass{Tenant: tenant, Actor: m.actor(people.Configured), Member: m, Admin: standing.Membership == channels.Admin}
	if !p.Admin && len(standing.Channels) == 0 {
		return Pass{}, ErrNoChannel
	}
	if p.Token, err = s.tokenOf(ctx, p); err != nil {
		return Pass{}, err
	}
	s.remember(question{tenant, m.Connection, m.User, p.Token}, standing)
	return p, nil
}

// tokenOf finds or makes the token that stands for a pass's Member in its role.
func (s *Service) tokenOf(ctx context.Context, p Pass) (id string, _ error) {
	by := p.Managing()
	tokens, err := s.readTokens(ctx, p.Tenant, "")
	if err != nil {
		return "", err
	}
	peers := slices.DeleteFunc(tokens, func(t storedToken) bool { return t.Member.User == "" || t.Role != by.Role || !t.Valid(s.now()) })
	if i := slices.IndexFunc(peers, func(t storedToken) bool { return t.Member.is(p.Member) }); i >= 0 {
		return peers[i].ID, nil
	}
	if !p.Admin && len(peers) >= maxMembers {
		return "", mess.Refuse(mess.OverLimit, "%d members have signed in here, which is the limit. Ask an admin to revoke the sign-ins that are not used.", maxMembers)
	}
	token := Token{ID: Digest(rand.Text())[:tokenIDLength], Name: p.Member.actor(nil).ID, Role: by.Role, Created: s.now(), Member: p.Member}
	data, err := json.Marshal(storedToken{Token: token})
	if err != nil {
		return "", err
	}
	w := store.Change{State: map[string][]byte{tokenPrefix + token.ID: data}}.Write()
	_, err = s.Store.Commit(ctx, p.Tenant, s.Journalled(by, "token.create", w, token.ID, token.Name))
	return token.ID, err
}

// confirm refuses a token that has ended, or that comes from a chat role which has. Its
// Standing is zero unless it comes from one.
func (s *Service) confirm(ctx context.Context, tenant store.Tenant, id string) (Standing, error) {
	token, err := s.token(ctx, tenant, id)
	root := token.root
	if err := cmp.Or(err, token.refusal(s.Clock.Now())); err != nil || root.Member.User == "" {
		return Standing{}, err
	}
	trust := ForActs
	if token.Role == mess.AgentRole {
		trust = ForTraffic
	}
	q := question{tenant, root.Member.Connection, root.Member.User, root.ID}
	standing, err := s.standingOf(ctx, q, trust)
	switch admin := standing.Membership == channels.Admin; {
	case err != nil:
		return Standing{}, err
	case standing.Membership == channels.NotMember, root.Role == mess.AdminRole && !admin:
		s.remember(q, standing)
		return Standing{}, cmp.Or(s.endRole(ctx, tenant, root.ID), ErrRoleEnded)
	case !admin && len(standing.Channels) == 0:
		return Standing{}, ErrNoChannel
	}
	return standing, nil
}

func (s *Service) endRole(ctx context.Context, tenant store.Tenant, id string) error {
	now, relay := s.now(), Principal{Tenant: tenant, Actor: mess.Exchange}
	revoking := changingTokens(func(t *storedToken) { t.Revoked = now }, id)
	_, err := s.Store.Commit(ctx, tenant, s.Journalled(relay, "token.revoke", revoking, id))
	s.Chats.Revoked(tenant)
	return err
}

// AccountBehind returns the chat account from whose role a principal's access comes, if any.
func (s *Service) AccountBehind(ctx context.Context, p Principal) (user string, _ error) {
	if p.Token == "" {
		return "", nil
	}
	token, err := s.token(ctx, p.Tenant, p.Token)
	return token.root.Member.User, err
}

// asNow returns a session as its Member stands now. Their name follows the tenant's
// executors, so that linking an account needs no new sign-in.
func (s *Service) asNow(ctx context.Context, session Pass) (Pass, error) {
	if session.Member.User == "" {
		return session, nil
	}
	people, err := s.People(session.Tenant)
	if err != nil {
		return Pass{}, err
	}
	standing, err := s.confirm(ctx, session.Tenant, session.Token)
	if mess.CodeOf(err) == mess.Unauthenticated {
		err = ErrRoleEnded
	}
	if err != nil {
		return Pass{}, err
	}
	session.Actor, session.standing = session.Member.actor(people.Configured), &standing
	return session, nil
}
