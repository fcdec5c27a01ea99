package slack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"messrelay/channels"
)

// install is what the vault keeps of a workspace that has added the app.
type install struct {
	// At tells it from the workspace's earlier and later installs.
	At time.Time `json:"at"`
	// ClientID is that of the app that was added.
	ClientID string `json:"client_id"`
	// Page is where the app is added.
	Page string `json:"page"`
	// Name is the workspace's, as it was then.
	Name string   `json:"name"`
	Bot  identity `json:"bot"`
	tokens
	// LockedUntil is in the future while a replica is renewing the tokens.
	LockedUntil time.Time `json:"locked_until,omitzero"`
	Moved       moves     `json:"moved,omitempty"`
}

// tokens are all zero once only adding the app again can help.
type tokens struct {
	Token string `json:"token,omitempty"`
	// The rest is zero without rotation.
	Refresh string    `json:"refresh,omitempty"`
	RenewAt time.Time `json:"renew_at,omitzero"`
	Expires time.Time `json:"expires,omitzero"`
}

var errNoWorkspace = &channels.Error{Kind: channels.Broken,
	Message: "this Slack connection has no bot token: it serves the workspaces that add it and type /mess setup"}

func installKey(team string) string { return "workspace/" + team }

// read asks the vault each time, as any replica may have changed the install. For a
// workspace with a given token there is nothing to read.
func (p *Platform) read(ctx context.Context) (install, error) {
	switch {
	case !p.distributed():
		return install{}, nil
	case p.team == "":
		return install{}, errNoWorkspace
	}
	in, err := load[install](ctx, p.opts.Vault, installKey(p.team))
	if err != nil {
		return in, err
	}
	// Another app cannot renew these tokens, and would take them for spent.
	if in.ClientID != p.opts.ClientID {
		return in, in.askAgain("has not added the app")
	}
	p.self.Store(&in.Bot)
	p.moved.Store(&in.Moved)
	return in, nil
}

// errReplaced says that a change was meant for what is no longer stored.
var errReplaced = errors.New("the install has been replaced")

// change stores a change to an install, unless the app has since been added again or apply refuses.
func (p *Platform) change(ctx context.Context, read install, apply func(*install) bool) error {
	return update(ctx, p.opts.Vault, installKey(p.team), func(in *install) bool { return in.At.Equal(read.At) && apply(in) })
}

const fixInstall = "add it to the workspace again"

func (in install) askAgain(why string) error {
	fix := fixInstall
	if in.Page != "" {
		fix += " at " + in.Page
	}
	return &channels.Error{Kind: channels.Broken, Message: fmt.Sprintf("the Slack workspace %s: %s", why, fix)}
}

// onRemoval takes Slack's word that the app is gone, unless that is old news.
func (s *session) onRemoval(ctx context.Context, c callback) error {
	in, err := s.read(ctx)
	switch {
	case err != nil:
		return exceptBroken(err)
	case c.Time < in.At.Unix(), c.Event.Type == "tokens_revoked" && len(c.Event.Tokens.Bot) == 0:
		return nil
	}
	// The event's time is in whole seconds and by another clock, so the token has the last word.
	// A token can also be revoked while the app stays.
	if _, err := s.authenticate(ctx); !isBroken(err) || c.Event.Type == "tokens_revoked" {
		return exceptBroken(err)
	}
	return s.remove(ctx, in)
}

// Presence implements channels.ServerChecker. Slack refuses to renew a token after a removal
// just as it does after a mishap, so that is only Absent. The call itself reports a removal.
func (a *app) Presence(ctx context.Context, team string) (channels.Presence, error) {
	_, err := a.workspace(team).authenticate(ctx)
	if isBroken(err) && strings.Contains(err.Error(), fixInstall) {
		return channels.Absent, nil
	}
	return channels.Present, err
}

// remove reports that an install has ended, and forgets its tokens.
func (p *Platform) remove(ctx context.Context, ended install) error {
	if err := p.opts.Servers.Removed(ctx, p.team); err != nil {
		return err
	}
	err := p.change(ctx, ended, func(in *install) bool {
		in.tokens = tokens{}
		return true
	})
	if errors.Is(err, errReplaced) {
		return p.opts.Servers.Added(ctx, p.team)
	}
	return err
}

// load returns a value of the vault, or zero.
func load[T any](ctx context.Context, vault channels.Vault, key string) (value T, err error) {
	data, err := vault.Get(ctx, key)
	if err == nil && data != nil {
		err = json.Unmarshal(data, &value)
	}
	return value, vaultError(err)
}

// update changes a value of the vault. If apply refuses, it returns errReplaced.
func update[T any](ctx context.Context, vault channels.Vault, key string, apply func(*T) bool) error {
	return vaultError(vault.Update(ctx, key, func(old []byte) ([]byte, error) {
		var value T
		if old != nil {
			if err := json.Unmarshal(old, &value); err != nil {
				return nil, err
			}
		}
		if !apply(&value) {
			return nil, errReplaced
		}
		return json.Marshal(value)
	}))
}

// vaultError makes plain that nothing has been sent to Slack.
func vaultError(err error) error {
	if err == nil || errors.Is(err, errReplaced) {
		return err
	}
	return &channels.Error{Kind: channels.Temporary, Message: "cannot use the stored Slack token: " + err.Error()}
}
