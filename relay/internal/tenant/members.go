package tenant

import (
	"context"

	"messrelay/channels"
	"messrelay/relay/auth"
)

// In a tenant that signed up, requests leave only for those who still belong to its server:
// as direct messages to a member, and to a webhook or a repository that an admin added.

// stands reports whether an account has a membership in the tenant's server, or a higher one.
func (t *Tenant) stands(ctx context.Context, user string, least channels.Membership, trust auth.Trust) (bool, error) {
	home := t.Config.Home
	if user == "" || home.Space == "" {
		return true, nil
	}
	membership, err := t.Membership(ctx, t.Name, auth.Member{Connection: home.Connection, User: user}, trust)
	return membership >= least, err
}

// ConfirmAdmin fails as Broken for what someone added who is no longer an admin.
func (t *Tenant) ConfirmAdmin(ctx context.Context, addedBy, secret string) error {
	stays, err := t.stands(ctx, addedBy, channels.Admin, auth.ForTraffic)
	if stays || err != nil {
		return err
	}
	return &channels.Error{Kind: channels.Broken, Message: "whoever added it is no longer an admin of the chat; remove it, or enter its " + secret + " again to make it yours"}
}

// Includes reports whether an account on the destination's connection belongs to the tenant's server.
func (d *Destination) Includes(ctx context.Context, user string, trust auth.Trust) (bool, error) {
	if d.Config.Connection != d.tenant.Config.Home.Connection {
		return true, nil
	}
	return d.tenant.stands(ctx, user, channels.Member, trust)
}

// Confirm fails as Broken if the destination is that of someone who has left, or lost their role.
func (d *Destination) Confirm(ctx context.Context) error {
	if d.Config.IsWebhook() {
		return d.tenant.ConfirmAdmin(ctx, d.Config.Webhook.AddedBy, "address")
	}
	stays, err := d.Includes(ctx, d.Config.User, auth.ForTraffic)
	if stays || err != nil {
		return err
	}
	return &channels.Error{Kind: channels.Broken, Message: "this person is not a member of the chat server; take them out of the settings, or have them join"}
}
