package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"sync"
	"time"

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

// Standing is what the platform says of a Member.
type Standing struct {
	channels.Membership
	// Channels are the tenant's in which someone who is no admin may act. Partial is set
	// if there are others that members share.
	Channels []string
	Partial  bool
}

// covers reports whether they may know of a card.
func (s *Standing) covers(d store.Delivery) bool {
	return s.Membership == channels.Admin || slices.Contains(s.Channels, d.Destination)
}

// Chats is how a Service reaches the platforms, and what they last said.
type Chats struct {
	// Standing asks a platform.
	Standing func(context.Context, store.Tenant, Member) (Standing, error)
	// Revoked has a tenant remove what its ended tokens set up.
	Revoked func(context.Context, store.Tenant) error

	// answers holds an *answer by gateKey.
	answers sync.Map
}

type answer struct {
	// The lock is held while the platform is asked, so that callers share one question.
	sync.Mutex
	Standing
	given, asked time.Time
}

// trust is how long an answer stands: usually, and at most while the platform gives no other.
type trust struct{ usual, most time.Duration }

var (
	personTrust = trust{time.Minute, 5 * time.Minute}
	// An agent can only ask, and checking it as often would double the bot's calls.
	agentTrust = trust{15 * time.Minute, time.Hour}
)

const (
	standingTimeout = 5 * time.Second
	// standingPause is the least time between two questions that fail.
	standingPause = 10 * time.Second
	// maxMembers is how many who are no admins may be signed in to a tenant.
	maxMembers = 1000
)

// The refusals of a Member.
var (
	ErrRoleEnded = mess.Refuse(mess.Unauthenticated, "This access came from a role in the chat server, and has ended with it.")
	ErrNoChannel = mess.Refuse(mess.Forbidden, "You cannot act in any of the channels that get requests. Ask an admin of the chat server to let you in to one.")

	ErrRoleUnknown = &mess.Refusal{Code: mess.Unavailable, RetryAfter: int(standingPause / time.Second),
		Message: "The chat cannot confirm the role that this access comes from. Try again shortly or, if the bot was removed, sign in or add it again."}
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
	now := s.Clock.Now()
	s.Chats.answers.Store(gateKey{tenant, p.Token}, &answer{Standing: standing, given: now, asked: now})
	return p, nil
}

// tokenOf finds or makes the token that stands for a pass's Member in its role.
func (s *Service) tokenOf(ctx context.Context, p Pass) (id string, _ error) {
	by := p.Managing()
	tokens, err := s.stored(ctx, p.Tenant, "")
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
	w := store.Write{Decide: func(store.Snapshot) (store.Change, error) {
		return store.Change{State: map[string][]byte{tokenPrefix + token.ID: data}}, nil
	}}
	_, err = s.Store.Commit(ctx, p.Tenant, s.Journalled(by, "token.create", w, token.ID, token.Name))
	return token.ID, err
}

// confirm refuses a token that has ended, or that comes from a chat role which has. Its
// Standing is zero unless it comes from one.
func (s *Service) confirm(ctx context.Context, tenant store.Tenant, id string) (Standing, error) {
	var root Token
	trusted := personTrust
	for next := id; next != ""; next = root.MadeBy {
		found, err := s.stored(ctx, tenant, next)
		if err != nil || len(found) == 0 {
			return Standing{}, cmp.Or(err, errUnknownToken)
		}
		if root = found[0].Token; next == id {
			if err := root.refusal(s.Clock.Now()); err != nil {
				return Standing{}, err
			}
			if root.Role == mess.AgentRole {
				trusted = agentTrust
			}
		}
	}
	if root.Member.User == "" {
		return Standing{}, nil
	}
	standing, err := s.standingOf(ctx, tenant, root, trusted)
	switch admin := standing.Membership == channels.Admin; {
	case err != nil:
		return Standing{}, err
	case standing.Membership == channels.NotMember, root.Role == mess.AdminRole && !admin:
		return Standing{}, cmp.Or(s.endRole(ctx, tenant, root.ID), ErrRoleEnded)
	case !admin && len(standing.Channels) == 0:
		return Standing{}, ErrNoChannel
	}
	return standing, nil
}

func (s *Service) standingOf(ctx context.Context, tenant store.Tenant, token Token, trusted trust) (Standing, error) {
	entry, _ := s.Chats.answers.LoadOrStore(gateKey{tenant, token.ID}, &answer{})
	last := entry.(*answer)
	last.Lock()
	defer last.Unlock()
	if s.Clock.Since(last.given) >= trusted.usual && s.Clock.Since(last.asked) >= standingPause {
		// Others may be waiting for the answer, so it outlasts this caller.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), standingTimeout)
		defer cancel()
		standing, err := s.Chats.Standing(ctx, tenant, token.Member)
		if last.asked = s.Clock.Now(); err == nil {
			last.Standing, last.given = standing, last.asked
		}
	}
	if s.Clock.Since(last.given) >= trusted.most {
		return Standing{}, ErrRoleUnknown
	}
	return last.Standing, nil
}

func (s *Service) endRole(ctx context.Context, tenant store.Tenant, id string) error {
	now, relay := s.now(), Principal{Tenant: tenant, Actor: mess.Exchange}
	revoking := changing([]string{id}, func(t *storedToken) { t.Revoked = now })
	if _, err := s.Store.Commit(ctx, tenant, s.Journalled(relay, "token.revoke", revoking, id)); err != nil {
		return err
	}
	s.Chats.answers.Delete(gateKey{tenant, id})
	return s.Chats.Revoked(ctx, tenant)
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
