package discord

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"

	"github.com/bwmarrin/discordgo"
	"golang.org/x/oauth2"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
)

var (
	_ channels.Installer     = (*Platform)(nil)
	_ channels.Authenticator = (*Platform)(nil)
	_ channels.ServerFinder  = (*Platform)(nil)
	_ channels.Roster        = (*Platform)(nil)
)

func (p *Platform) oauth(flow channels.Flow, scopes ...string) *oauth2.Config {
	return &oauth2.Config{
		ClientID: p.settings.Secrets["client_id"].Reveal(), ClientSecret: p.settings.Secrets["client_secret"].Reveal(),
		RedirectURL: flow.Redirect, Scopes: scopes,
		Endpoint: oauth2.Endpoint{
			AuthURL:  p.api.base.Scheme + "://" + p.api.base.Host + "/oauth2/authorize",
			TokenURL: p.api.base.String() + "/oauth2/token", AuthStyle: oauth2.AuthStyleInHeader,
		},
	}
}

// InstallURL implements channels.Installer. It asks for a code, so that the browser comes
// back to be told the next step.
func (p *Platform) InstallURL(_ context.Context, flow channels.Flow) (string, error) {
	return p.oauth(flow, "bot", "applications.commands").AuthCodeURL(flow.State,
		oauth2.SetAuthURLParam("permissions", strconv.FormatInt(invitePermissions(), 10)), oauth2.SetAuthURLParam("integration_type", "0")), nil
}

// Installed implements channels.Installer. The callback names a server too, but anyone can change that.
func (p *Platform) Installed(ctx context.Context, flow channels.Flow, code string) (server channels.Server, _ error) {
	token, err := p.redeem(ctx, flow, code)
	if err != nil {
		return server, err
	}
	guild, _ := json.Marshal(token.Extra("guild")) // It has just been decoded.
	if json.Unmarshal(guild, &server) != nil || server.ID == "" {
		return server, adapter.Fail(channels.Rejected, "Discord added the bot to no server")
	}
	return server, nil
}

// SignInURL implements channels.Authenticator. Someone who has agreed before is not asked again.
func (p *Platform) SignInURL(_ context.Context, flow channels.Flow) (string, error) {
	return p.oauth(flow, "identify", "guilds").AuthCodeURL(flow.State, oauth2.SetAuthURLParam("prompt", "none")), nil
}

// SignedIn implements channels.Authenticator. One page holds the 200 servers that a person can be in.
func (p *Platform) SignedIn(ctx context.Context, flow channels.Flow, code string) (who channels.Identity, _ error) {
	token, err := p.redeem(ctx, flow, code)
	if err != nil {
		return who, err
	}
	user, err := getAs[discordgo.User](ctx, p, token, discordgo.EndpointUser("@me"))
	if err != nil {
		return who, err
	}
	guilds, err := getAs[[]discordgo.UserGuild](ctx, p, token, discordgo.EndpointUserGuilds("@me"))
	who = channels.Identity{Person: personOf(user, nil), Manages: map[string]bool{}}
	for _, g := range guilds {
		who.Servers = append(who.Servers, channels.Server{ID: g.ID, Name: g.Name})
		who.Manages[g.ID] = g.Owner || g.Permissions&adminPermissions != 0
	}
	return who, err
}

const adminPermissions = discordgo.PermissionAdministrator | discordgo.PermissionManageServer

// getAs asks with a person's token, on the client that adds none of the bot's.
func getAs[T any](ctx context.Context, p *Platform, token *oauth2.Token, endpoint string) (T, error) {
	return call(ctx, p.callbacks, func(s *discordgo.Session) (T, error) {
		s.Token = "Bearer " + token.AccessToken
		return decode[T](s.Request(http.MethodGet, endpoint, nil))
	})
}

func (p *Platform) redeem(ctx context.Context, flow channels.Flow, code string) (*oauth2.Token, error) {
	web := &http.Client{Transport: identified{p.callbacks.transport}, Timeout: answerTimeout}
	token, err := p.oauth(flow).Exchange(context.WithValue(ctx, oauth2.HTTPClient, web), code)
	switch refused, answered := errors.AsType[*oauth2.RetrieveError](err); {
	case err == nil:
		return token, nil
	case !answered:
		return nil, adapter.Fail(channels.Temporary, "Discord did not answer: %v", err)
	case refused.ErrorCode == "invalid_grant":
		return nil, adapter.Fail(channels.Rejected, "Discord no longer takes that code, so start again")
	default:
		return nil, adapter.Fail(channels.Broken, "Discord answered %q (HTTP %d): check the connection's client_id and client_secret", refused.ErrorCode, refused.Response.StatusCode)
	}
}

// identified adds the User-Agent that Discord requires.
type identified struct{ http.RoundTripper }

func (t identified) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("User-Agent", userAgent)
	return t.RoundTripper.RoundTrip(req)
}

// Membership implements channels.Installer. An admin is whoever may manage the server.
func (p *Platform) Membership(ctx context.Context, server, user string) (channels.Membership, error) {
	found, err := get[discordgo.Member](ctx, p.api, discordgo.EndpointGuildMember(server, user))
	if err != nil || found.Pending { // They have yet to accept the server's rules.
		return channels.NotMember, except(err, codeUnknownMember, codeUnknownUser)
	}
	guild, err := p.guild(ctx, server)
	if err != nil {
		return channels.NotMember, err
	}
	manages := func(r *discordgo.Role) bool {
		held := r.ID == server || slices.Contains(found.Roles, r.ID)
		return held && r.Permissions&adminPermissions != 0
	}
	if guild.OwnerID == user || slices.ContainsFunc(guild.Roles, manages) {
		return channels.Admin, nil
	}
	return channels.Member, nil
}

func (p *Platform) guild(ctx context.Context, id string) (discordgo.Guild, error) {
	return get[discordgo.Guild](ctx, p.api, discordgo.EndpointGuild(id))
}

// ServerOf implements channels.ServerFinder.
func (p *Platform) ServerOf(ctx context.Context, channel string) (string, error) {
	in, err := p.room(ctx, channel)
	return in.guild, err
}

// ServerName implements channels.Installer.
func (p *Platform) ServerName(ctx context.Context, server string) (string, error) {
	guild, err := p.guild(ctx, server)
	return guild.Name, err
}

// IsMember implements channels.Roster.
func (p *Platform) IsMember(ctx context.Context, channel, user string) (bool, error) {
	in, err := p.room(ctx, channel)
	if err != nil || in.isDirect() {
		return false, err
	}
	granted, err := call(ctx, p.api, func(s *discordgo.Session) (int64, error) { return s.UserChannelPermissions(user, channel) })
	return granted&discordgo.PermissionViewChannel != 0, except(err, codeUnknownMember, codeUnknownUser)
}
