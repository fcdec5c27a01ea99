package signup

import (
	"cmp"
	"context"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/directory"
	"messrelay/store"
)

// A bot without access to a server can ask about nobody's role, yet the admins may want their data
// or want it gone. So there, a sign-in that itself says who is an admin stands for a few minutes.
// A remembered role would not do, as whoever has lost it since could delete the tenant.

const (
	vouchedPrefix = "vouched/"
	vouchedFor    = 10 * time.Minute
)

// admit returns the Standing of someone who is signing in, with or without the bot.
func (s *Service) admit(ctx context.Context, b bot, tenant string, who channels.Identity) (auth.Standing, error) {
	record, _ := s.Directory.Get(tenant)
	if !record.Suspension.WithoutBot() {
		standing, err := s.Standing(ctx, store.Tenant(tenant), b.member(who.Person), true)
		if err == nil {
			return standing, nil
		}
		if !channels.MayMend(err) {
			_ = s.checkPresence(ctx, b, record.Home) // The bot may have gone unheard. If not, the cause is logged already.
		}
		if record, _ = s.Directory.Get(tenant); !record.Suspension.WithoutBot() {
			return standing, auth.ErrRoleUnknown
		}
	}
	return auth.Standing{Membership: channels.Admin}, s.vouch(ctx, record, who)
}

// vouch stores for every replica that someone is an admin, or tells them the way back.
func (s *Service) vouch(ctx context.Context, r directory.Record, who channels.Identity) error {
	if !who.Manages[r.Home.Space] {
		return noWayIn(r)
	}
	until, _ := s.Clock.Now().Add(vouchedFor).MarshalText() // Only a year past 9999 fails.
	_, err := s.Directory.Store.Commit(ctx, store.Tenant(r.Name), store.Write{Decide: func(store.Snapshot) (store.Change, error) {
		return store.Change{State: map[string][]byte{vouchedKey(who.ID): until}}, nil
	}})
	return err
}

// vouchedKey ends so that it is the start of no other.
func vouchedKey(user string) string { return vouchedPrefix + user + "/" }

// vouched is Standing without the bot. It never says that a role has ended.
func (s *Service) vouched(ctx context.Context, tenant store.Tenant, m auth.Member) (auth.Standing, error) {
	state, err := s.Directory.Store.State(ctx, tenant, vouchedKey(m.User))
	var until time.Time
	if err != nil || until.UnmarshalText(state[vouchedKey(m.User)]) != nil || s.Clock.Now().After(until) {
		return auth.Standing{}, auth.ErrRoleUnknown
	}
	return auth.Standing{Membership: channels.Admin}, nil
}

func noWayIn(r directory.Record) error {
	what, fate := "has lost access to", "Its data is kept."
	if at := r.Suspension.EraseAt; !at.IsZero() {
		what, fate = "was removed from", "Otherwise its data is erased on "+at.Format("2 January 2006")+"."
	}
	return mess.Refuse(mess.Unauthenticated, "The bot %s %s, so the relay cannot confirm your role there. To get in, add it again at %s. %s",
		what, cmp.Or(r.Title, r.Name), r.Suspension.InstallURL, fate)
}
