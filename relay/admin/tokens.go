package admin

import (
	"context"
	"errors"

	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/store"
)

// Tokens are some of a tenant's tokens, without their secrets.
type Tokens struct {
	Tokens []auth.Token `json:"tokens"`
}

// CreateToken issues a token. Several may share a name, so that one can be replaced without a gap.
func (s Service) CreateToken(ctx context.Context, spec auth.TokenSpec) (auth.Issued, error) {
	issued, state, err := s.Auth.Mint(ctx, s.Caller, spec)
	if err != nil {
		return auth.Issued{}, err
	}
	w := store.Change{State: state}.Write()
	if _, err := s.Store.Commit(ctx, s.Name, s.Journalled("token.create", w, issued.ID, issued.Name)); err != nil {
		return auth.Issued{}, err
	}
	return issued, s.tokensChanged(ctx)
}

// Tokens lists the tokens, oldest first, ended ones too.
func (s Service) Tokens(ctx context.Context, _ struct{}) (Tokens, error) {
	tokens, err := s.Auth.Tokens(ctx, s.Name)
	return Tokens{tokens}, err
}

// Revocation names the token with an ID, or all with a name.
type Revocation struct {
	IDOrName string `path:"id"`
}

// RevokeTokens ends tokens, their open waits and all that they set up.
func (s Service) RevokeTokens(ctx context.Context, r Revocation) (Tokens, error) {
	tokens, err := s.Auth.Revoke(ctx, s.Caller, r.IDOrName)
	if err != nil {
		return Tokens{}, err
	}
	return Tokens{tokens}, s.tokensChanged(ctx)
}

func (s Service) tokensChanged(ctx context.Context) error {
	return errors.Join(s.SettingsChanged(ctx), s.ClearEndedTokens(ctx))
}

// SignIn makes a link that signs a browser in to the web inbox, as the caller.
func (s Service) SignIn(ctx context.Context, wanted auth.SignIn) (auth.SignInLink, error) {
	if wanted.LAN && !s.Caller.Can(auth.Operate) {
		return auth.SignInLink{}, mess.Refuse(mess.Forbidden, "only its own machine can open the daemon to a network: leave out --lan")
	}
	return s.Auth.MakeLink(ctx, s.Caller, wanted)
}
