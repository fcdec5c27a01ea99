// Package signup lets a chat server make itself a tenant, and its people sign in with
// their chat accounts. The tenant is the server's, never that of whoever set it up: each
// right in it is asked of the platform.
//
// command.go answers the bot's commands, browser.go follows the platforms' OAuth pages, and
// servers.go the bot's removal. removed.go lets admins in after it.
package signup

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/directory"
	"messrelay/store"
)

// reserved holds the invites, the rates and the spent OAuth states. No real tenant can have its name.
const reserved store.Tenant = "_signup"

// Service serves every connection. All its exported fields are required.
type Service struct {
	Directory *directory.Directory
	Auth      *auth.Service
	Clock     clockwork.Clock
	Log       *slog.Logger
	// Platform returns a connection's adapter, or nil.
	Platform func(connection string) channels.Platform
	// Channels says in which of a tenant's channels an account may act.
	Channels func(context.Context, store.Tenant, auth.Member) (auth.Standing, error)

	started atomic.Bool
	// founding is held from counting a connection's tenants until there is one more.
	founding sync.Mutex
	// wordings holds a *templates.Set by its folder and fingerprint.
	wordings sync.Map
}

// bot is a connection as it is configured now.
type bot struct {
	name string
	config.Connection
	driver   channels.Driver
	platform channels.Platform
	// Installer is nil if servers cannot sign up with it.
	channels.Installer
}

func (s *Service) bot(name string) bot {
	b := bot{name: name, Connection: s.Directory.Current().Connections[name], platform: s.Platform(name)}
	b.driver = s.Directory.Drivers.Named(string(b.Type))
	b.Installer, _ = b.platform.(channels.Installer)
	return b
}

func (b bot) home(server string) config.Home { return config.Home{Connection: b.name, Space: server} }

// in returns the adapter that works in a server.
func (b bot) in(server string) channels.Platform {
	if each, able := b.platform.(channels.PerServer); able {
		return each.In(server)
	}
	return b.platform
}

func (b bot) member(who channels.Person) auth.Member {
	return auth.Member{Platform: b.Type, Connection: b.name, User: who.ID, Name: who.Name}
}

// Standing asks the platform how an account stands in a tenant's server.
func (s *Service) Standing(ctx context.Context, tenant store.Tenant, m auth.Member, withChannels bool) (auth.Standing, error) {
	standing, err := forBot(ctx, s, func() (standing auth.Standing, _ error) {
		record, _ := s.Directory.Get(string(tenant))
		b := s.bot(m.Connection)
		if b.Installer == nil || record.Home.Connection != b.name {
			return standing, fmt.Errorf("the tenant has no server on the connection %s", b.name)
		}
		if record.Suspension.WithoutBot() {
			return s.vouched(ctx, tenant, m)
		}
		membership, err := b.Membership(ctx, record.Home.Space, m.User)
		if err == nil && membership == channels.Member && withChannels {
			standing, err = s.Channels(ctx, tenant, m)
		}
		standing.Membership = membership
		return standing, err
	})
	if err != nil {
		s.Log.Warn("cannot confirm a person's role", "tenant", tenant, "connection", m.Connection, "problem", err)
	}
	return standing, err
}

var errNotMember = mess.Refuse(mess.Forbidden, "Only the members of that server can sign in to it.")

// enrol returns a member's pass, and lets the tenant's settings name their account.
func (s *Service) enrol(ctx context.Context, tenant string, m auth.Member, standing auth.Standing) (auth.Pass, error) {
	if standing.Membership == channels.NotMember {
		return auth.Pass{}, errNotMember
	}
	pass, err := s.Auth.Enrol(ctx, store.Tenant(tenant), m, standing)
	if err != nil {
		return pass, err
	}
	return pass, s.Directory.Prove(ctx, tenant, config.Proof{Connection: m.Connection, Kind: config.AccountProof, ID: m.User, Name: m.Name})
}

// forBot runs work for a bot's event or a tenant's worker, and stops waiting for it when ctx ends. The directory
// is locked while it stops a bot, which waits for its events.
func forBot[T any](ctx context.Context, s *Service, work func() (T, error)) (none T, _ error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		// Both start before the directory has finished starting.
		if !s.started.Load() {
			err = s.Directory.Refresh(ctx)
		}
		if err == nil {
			s.started.Store(true)
			result, err = work()
		}
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
