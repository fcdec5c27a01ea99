package oauth

import (
	"context"
	"net/http"

	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"

	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
)

// tokenServer is what the library's token and revocation endpoints call.
type tokenServer struct {
	op.UnimplementedServer
	*Server
}

// caller is a client at those endpoints, which ask it only for its ID and its grant types.
type caller struct {
	op.Client
	id string
}

func (c caller) GetID() string              { return c.id }
func (caller) GrantTypes() []oidc.GrantType { return grantTypes }

// VerifyClient takes any ID. A grant knows its own client's, so a refresh works while the
// client's document cannot be fetched.
func (tokenServer) VerifyClient(_ context.Context, r *op.Request[op.ClientCredentials]) (op.Client, error) {
	return caller{id: r.Data.ClientID}, nil
}

func (s tokenServer) CodeExchange(ctx context.Context, r *op.ClientRequest[oidc.AccessTokenRequest]) (*op.Response, error) {
	if err := s.checkResources(r.Data.Resource); err != nil {
		return nil, err
	}
	return s.answer(s.Auth.ExchangeCode(ctx, r.Data.Code,
		auth.Binding{Client: r.Client.GetID(), Redirect: r.Data.RedirectURI, Challenge: oidc.NewSHACodeChallenge(r.Data.CodeVerifier)}))
}

func (s tokenServer) RefreshToken(ctx context.Context, r *op.ClientRequest[oidc.RefreshTokenRequest]) (*op.Response, error) {
	if err := s.checkResources(r.Data.Resource); err != nil {
		return nil, err
	}
	return s.answer(s.Auth.Refresh(ctx, r.Data.RefreshToken, r.Client.GetID()))
}

// Revocation ends a whole grant. A token that is unknown or has ended is no error.
func (s tokenServer) Revocation(ctx context.Context, r *op.ClientRequest[oidc.RevocationRequest]) (*op.Response, error) {
	holder, err := s.Auth.GrantHolder(ctx, r.Data.Token, r.Client.GetID())
	if err == nil {
		_, err = ops.GiveUpGrant.Call(ctx, s.As(holder), struct{}{})
	}
	if err != nil && mess.CodeOf(err) != mess.Unauthenticated {
		return nil, s.explain(err)
	}
	return op.NewResponse(struct{}{}), nil
}

func (s tokenServer) answer(pair auth.Pair, err error) (*op.Response, error) {
	if err != nil {
		return nil, s.explain(err)
	}
	return op.NewResponse(oidc.AccessTokenResponse{
		TokenType: oidc.BearerToken, AccessToken: pair.Access, RefreshToken: pair.Refresh, ExpiresIn: uint64(pair.Lasts.Seconds()), Scope: []string{scope},
	}), nil
}

// explain keeps invalid_grant for what will never work, as a client then throws its tokens away.
func (s tokenServer) explain(err error) error {
	why := err.Error()
	switch mess.CodeOf(err) {
	case mess.Unauthenticated:
		return oidc.ErrInvalidGrant().WithDescription("%s", why)
	case mess.TooFast:
		return op.NewStatusError(oidc.ErrSlowDown().WithDescription("%s", why), http.StatusTooManyRequests)
	case "":
		s.Log.Error("an OAuth call failed", "error", err)
		why = "the relay cannot reach its store; try again"
	}
	return op.NewStatusError(oidc.ErrServerError().WithDescription("%s", why), http.StatusServiceUnavailable)
}
