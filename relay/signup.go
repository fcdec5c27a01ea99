package relay

import (
	"context"

	"messrelay/channels"
	"messrelay/relay/auth"
	"messrelay/relay/internal/intake"
	"messrelay/relay/signup"
	"messrelay/store"
)

// offerSignup lets chat servers become tenants, and their members sign in.
func (r *Relay) offerSignup() {
	if r.directory == nil {
		return
	}
	r.Auth.Reread = r.directory.Refresh
	r.Signup = &signup.Service{
		Directory: r.directory, Auth: r.Auth, Clock: r.services.Clock, Log: r.services.Log,
		Platform: r.platform, Channels: r.channelsOf,
	}
	r.Auth.Chats.Standing, r.Auth.Chats.Revoked = r.Signup.Standing, r.tokensRevoked
	r.router.Signup = func(connection string) intake.Signup { return r.Signup.EventsOf(connection) }
}

func (r *Relay) platform(connection string) channels.Platform {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if link := r.links[connection]; link != nil {
		return link.Platform
	}
	return nil
}

func (r *Relay) channelsOf(ctx context.Context, name store.Tenant, m auth.Member) (auth.Standing, error) {
	t, err := r.tenant(name)
	if err != nil {
		return auth.Standing{}, err
	}
	return t.Intake.ChannelsOf(ctx, m)
}

func (r *Relay) tokensRevoked(ctx context.Context, name store.Tenant) error {
	t, err := r.tenant(name)
	if err != nil {
		return err
	}
	return t.SettingsChanged(ctx)
}
