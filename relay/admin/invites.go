package admin

import (
	"context"

	"messrelay/relay/signup"
)

// Invites are the unused invites.
type Invites struct {
	Invites []signup.Invite `json:"invites"`
}

// InviteID names an invite.
type InviteID struct {
	ID string `path:"id"`
}

func (s Service) invites() signup.Invites {
	return signup.Invites{Store: s.Directory.Store, Clock: s.Directory.Clock}
}

// CreateInvite makes a code with which one server can sign up.
func (s Service) CreateInvite(ctx context.Context, wanted signup.Invitation) (signup.Invite, error) {
	return s.invites().Create(ctx, wanted)
}

// Invites lists those that are unused, oldest first.
func (s Service) Invites(ctx context.Context, _ struct{}) (Invites, error) {
	invites, err := s.invites().List(ctx)
	return Invites{invites}, err
}

// RevokeInvite ends one that is unused.
func (s Service) RevokeInvite(ctx context.Context, invite InviteID) (signup.Invite, error) {
	return s.invites().Revoke(ctx, invite.ID)
}
