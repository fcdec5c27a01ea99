package auth

import (
	"context"
	"slices"
	"sync"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/store"
)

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
	// Standing asks a platform. Channels cost more calls, so they are left out unless wanted.
	Standing func(_ context.Context, _ store.Tenant, _ Member, withChannels bool) (Standing, error)
	// Revoked has a tenant remove what its ended tokens set up. It must not block.
	Revoked func(store.Tenant)

	// answers holds an *answer by question.
	answers sync.Map
}

type question struct {
	tenant           store.Tenant
	connection, user string
	// signIn is the ID of the token that asks, and wants the channels too. What was said
	// before it was made must not end it.
	signIn string
}

type answer struct {
	// The lock is held while the platform is asked, so that callers share one question.
	sync.Mutex
	Standing
	given, asked time.Time
}

// Trust is how long an answer stands: usually, and at most while the platform gives no other.
type Trust struct{ usual, most time.Duration }

// ForActs is the Trust for what a person does or reads. ForTraffic is for agents and cards,
// where checking as often would double the bot's calls.
var (
	ForActs    = Trust{time.Minute, 5 * time.Minute}
	ForTraffic = Trust{15 * time.Minute, time.Hour}
)

const (
	standingTimeout = 5 * time.Second
	// standingPause is the least time between two questions that fail.
	standingPause = 10 * time.Second
)

// ErrRoleUnknown refuses what needs an answer that the platform does not give.
var ErrRoleUnknown = &mess.Refusal{Code: mess.Unavailable, RetryAfter: int(standingPause / time.Second),
	Message: "The chat cannot confirm the role that this access comes from. Try again shortly or, if the bot was removed, sign in or add it again."}

// Membership says how an account stands in a tenant's server.
func (s *Service) Membership(ctx context.Context, tenant store.Tenant, m Member, trust Trust) (channels.Membership, error) {
	standing, err := s.standingOf(ctx, question{tenant, m.Connection, m.User, ""}, trust)
	return standing.Membership, err
}

// remember keeps a Standing that has just been given for a sign-in.
func (s *Service) remember(q question, standing Standing) {
	now := s.Clock.Now()
	for _, q.signIn = range []string{q.signIn, ""} {
		s.Chats.answers.Store(q, &answer{Standing: standing, given: now, asked: now})
	}
}

func (s *Service) standingOf(ctx context.Context, q question, trust Trust) (Standing, error) {
	entry, _ := s.Chats.answers.LoadOrStore(q, &answer{})
	last, answered := entry.(*answer), make(chan *Standing, 1)
	// Others may be waiting for the answer, so the question outlasts this caller.
	go func() { answered <- s.renew(context.WithoutCancel(ctx), q, last, trust) }()
	select {
	case <-ctx.Done():
		return Standing{}, ctx.Err()
	case standing := <-answered:
		if standing == nil {
			return Standing{}, ErrRoleUnknown
		}
		return *standing, nil
	}
}

// renew asks again if the last answer is old, and returns nil if there is none to trust.
func (s *Service) renew(ctx context.Context, q question, last *answer, trust Trust) *Standing {
	last.Lock()
	defer last.Unlock()
	if s.Clock.Since(last.given) >= trust.usual && s.Clock.Since(last.asked) >= standingPause {
		ctx, cancel := context.WithTimeout(ctx, standingTimeout)
		defer cancel()
		standing, err := s.Chats.Standing(ctx, q.tenant, Member{Connection: q.connection, User: q.user}, q.signIn != "")
		if last.asked = s.Clock.Now(); err == nil {
			last.Standing, last.given = standing, last.asked
		}
	}
	if s.Clock.Since(last.given) >= trust.most {
		return nil
	}
	return new(last.Standing)
}
