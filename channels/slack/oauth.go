package slack

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"

	api "github.com/slack-go/slack"

	"messrelay/channels"
)

var (
	errOwnApp = &channels.Error{Kind: channels.Rejected,
		Message: "this Slack app belongs to one workspace, and cannot be added to others"}
	errOrgWide = &channels.Error{Kind: channels.Rejected,
		Message: "the app cannot be added to a whole Slack organisation: add it again, and choose one workspace"}
)

// consentPage returns a page of Slack's that asks the person, and then sends them back.
func (a *app) consentPage(path string, flow channels.Flow, query url.Values) string {
	query.Set("client_id", a.opts.ClientID)
	query.Set("redirect_uri", flow.Redirect)
	query.Set("state", flow.State)
	return a.base.ResolveReference(&url.URL{Path: "../" + path, RawQuery: query.Encode()}).String()
}

// InstallURL implements channels.Installer.
func (a *app) InstallURL(_ context.Context, flow channels.Flow) (string, error) {
	if !a.distributed() {
		return "", errOwnApp
	}
	return a.consentPage("oauth/v2/authorize", flow, url.Values{"scope": {strings.Join(scopeNames(true), ",")}}), nil
}

// Installed implements channels.Installer. Who added the app is not kept: any member may.
func (a *app) Installed(ctx context.Context, flow channels.Flow, code string) (channels.Server, error) {
	if !a.distributed() {
		return channels.Server{}, errOwnApp
	}
	// The code works once, so a browser that leaves must not stop this halfway.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*callTimeout)
	defer cancel()
	granted, err := api.GetOAuthV2ResponseContext(ctx, a.http, a.opts.ClientID, a.opts.ClientSecret.Reveal(), code, flow.Redirect, api.OAuthOptionAPIURL(a.base.String()))
	if err != nil {
		return channels.Server{}, a.failed("add the app", err)
	}
	if granted.IsEnterpriseInstall || granted.Team.ID == "" {
		return channels.Server{}, errOrgWide
	}
	bot, err := a.whoIs(ctx, a.client(granted.AccessToken, a.http))
	if err != nil {
		return channels.Server{}, err
	}
	added := install{
		At: a.opts.Clock.Now(), ClientID: a.opts.ClientID, Page: strings.TrimSuffix(flow.Redirect, "/callback"),
		Name: granted.Team.Name, Bot: *bot, tokens: a.tokensOf(granted),
	}
	return channels.Server{ID: granted.Team.ID, Name: granted.Team.Name}, update(ctx, a.opts.Vault, installKey(granted.Team.ID), func(in *install) bool {
		added.Moved = in.Moved
		*in = added
		return true
	})
}

// ServerName implements channels.Installer.
func (a *app) ServerName(ctx context.Context, team string) (string, error) {
	in, err := a.workspace(team).read(ctx)
	return in.Name, err
}

// Membership implements channels.Installer. Guests are no members.
func (a *app) Membership(ctx context.Context, team, id string) (channels.Membership, error) {
	p := a.workspace(team)
	self, err := p.identity(ctx)
	if err != nil || self.Team != team {
		return channels.NotMember, err
	}
	user, err := p.api.GetUserInfoContext(ctx, id)
	switch {
	case err != nil:
		return channels.NotMember, p.failed("look up "+id, except(err, "user_not_found", "user_not_visible"))
	case user.Deleted, user.IsBot, user.IsStranger, user.IsRestricted, user.IsUltraRestricted:
		return channels.NotMember, nil
	case user.TeamID == team && (user.IsAdmin || user.IsOwner):
		return channels.Admin, nil
	case user.TeamID == team, slices.Contains(user.Enterprise.Teams, team):
		return channels.Member, nil
	}
	return channels.NotMember, nil
}

// SignInURL implements channels.Authenticator.
func (a *app) SignInURL(_ context.Context, flow channels.Flow) (string, error) {
	return a.consentPage("openid/connect/authorize", flow, url.Values{"response_type": {"code"}, "scope": {"openid profile"}, "nonce": {flow.State}}), nil
}

// claims are those of an ID token.
type claims struct {
	Issuer   string `json:"iss"`
	Audience string `json:"aud"`
	Expires  int64  `json:"exp"`
	Nonce    string `json:"nonce"`
	Name     string `json:"name"`
	User     string `json:"https://slack.com/user_id"`
	Team     string `json:"https://slack.com/team_id"`
	TeamName string `json:"https://slack.com/team_name"`
}

// SignedIn implements channels.Authenticator. The ID token comes straight from Slack, so
// OpenID Connect lets TLS stand for its signature.
func (a *app) SignedIn(ctx context.Context, flow channels.Flow, code string) (channels.Identity, error) {
	granted, err := api.GetOpenIDConnectTokenContext(ctx, a.http, a.opts.ClientID, a.opts.ClientSecret.Reveal(), code, flow.Redirect, api.OAuthOptionAPIURL(a.base.String()))
	if err != nil {
		return channels.Identity{}, a.failed("sign in with Slack", err)
	}
	c, err := claimsOf(granted.IdToken)
	var problem string
	switch {
	case err != nil, c.User == "", c.Team == "":
		problem = "names no person"
	case c.Issuer != "https://slack.com", c.Audience != a.opts.ClientID, c.Nonce != flow.State:
		problem = "is for another sign-in"
	case c.Expires <= a.opts.Clock.Now().Unix():
		problem = "has expired"
	default:
		return channels.Identity{
			Person:  channels.Person{ID: c.User, Name: cmp.Or(c.Name, c.User)},
			Servers: []channels.Server{{ID: c.Team, Name: c.TeamName}},
		}, nil
	}
	return channels.Identity{}, &channels.Error{Kind: channels.Rejected, Message: "Slack's answer " + problem + ": sign in again"}
}

func claimsOf(idToken string) (c claims, err error) {
	parts := strings.Split(idToken, ".")
	if len(parts) != 3 {
		return c, errors.New("it is no JWT")
	}
	data, err := base64.RawURLEncoding.DecodeString(parts[1])
	return c, errors.Join(err, json.Unmarshal(data, &c))
}
