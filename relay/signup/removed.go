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

// A bot that has been removed can ask about nobody's role, yet the admins may want their data
// or want it gone. So there, a platform's word at a sign-in stands for a few minutes.

const (
	vouchedPrefix = "vouched/"
	vouchedFor    = 10 * time.Minute
)

func botRemoved(r directory.Record) bool { return !r.Suspension.EraseAt.IsZero() }

// vouch stores for every replica that someone is an admin, or tells them the way back.
func (s *Service) vouch(ctx context.Context, o Offer, r directory.Record, who channels.Identity) error {
	if !who.Manages[r.Home.Space] {
		return removal(o, r)
	}
	until, err := s.Clock.Now().Add(vouchedFor).MarshalText()
	if err != nil {
		return err
	}
	_, err = s.Directory.Store.Commit(ctx, store.Tenant(r.Name), store.Write{Decide: func(store.Snapshot) (store.Change, error) {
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

func removal(o Offer, r directory.Record) error {
	return mess.Refuse(mess.Unauthenticated, "The bot was removed from %s, so the relay cannot confirm your role there. To get in, add it again at %s. Otherwise its data is erased on %s.",
		cmp.Or(r.Title, r.Name), o.InstallURL, r.Suspension.EraseAt.Format("2 January 2006"))
}
