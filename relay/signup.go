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
	r.services.Membership, r.services.Overfull = r.Auth.Membership, r.suspendOverfull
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

func (r *Relay) tokensRevoked(name store.Tenant) {
	if t := r.find(name); t != nil {
		t.ClearEndedTokensSoon()
	}
}

// suspendOverfull returns at once, as a suspension waits for the tenant's work to stop.
func (r *Relay) suspendOverfull(name store.Tenant) {
	go func() {
		_, err := r.directory.Suspend(r.closing, string(name), "it keeps twice the text that limits.text allows")
		r.complain("cannot suspend "+string(name), err)
	}()
}

// checkServers looks for removals that went unheard, on the connections that are this replica's.
func (r *Relay) checkServers() {
	r.mu.RLock()
	links := r.links
	r.mu.RUnlock()
	for name, link := range links {
		if r.Signup != nil && !link.Lease().Standby() {
			r.complain("cannot ask whether the bot is still in a server", r.Signup.EventsOf(name).CheckSome(r.closing))
		}
	}
}
