package signup

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"strings"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/relay/directory"
)

// Events takes one connection's. It is a channels.ServerWatcher and a channels.ServerMover.
type Events struct {
	service    *Service
	connection string
}

// EventsOf returns what a connection's handler calls.
func (s *Service) EventsOf(connection string) Events { return Events{s, connection} }

func (e Events) home(server string) config.Home {
	return config.Home{Connection: e.connection, Space: server}
}

func (e Events) change(ctx context.Context, work func(*directory.Directory) error) error {
	_, err := forBot(ctx, e.service, func() (struct{}, error) { return struct{}{}, work(e.service.Directory) })
	return err
}

// Added resumes a tenant that was without its bot. It never makes one, as it names no admin.
func (e Events) Added(ctx context.Context, server string) error {
	return e.change(ctx, func(d *directory.Directory) error { return d.SetPresence(ctx, e.home(server), channels.Present) })
}

// Removed suspends the server's tenant, and starts the time until it is erased.
func (e Events) Removed(ctx context.Context, server string) error {
	return e.change(ctx, func(d *directory.Directory) error { return d.SetPresence(ctx, e.home(server), channels.Removed) })
}

// Unlisted suspends the tenants of the servers that are gone.
func (e Events) Unlisted(ctx context.Context, gone func(server string) bool) error {
	return e.change(ctx, func(d *directory.Directory) (err error) {
		for _, home := range d.Homes(e.connection) {
			if record, _ := d.Find(home); !record.Suspension.WithoutBot() && gone(home.Space) {
				err = errors.Join(err, d.SetPresence(ctx, home, channels.Absent))
			}
		}
		return err
	})
}

// CheckSome asks about the servers whose hour of the day it is, and those from which the bot is
// absent. A platform keeps its news for a short time only, and an idle tenant makes no call that
// would show a removal.
func (e Events) CheckSome(ctx context.Context) error {
	return e.change(ctx, func(d *directory.Directory) (first error) {
		b, hour := e.service.bot(e.connection), uint32(e.service.Clock.Now().UTC().Hour())
		for _, home := range d.Homes(e.connection) {
			record, _ := d.Find(home)
			absent := record.Suspension.WithoutBot() && record.Suspension.EraseAt.IsZero()
			if absent || crc32.ChecksumIEEE([]byte(home.Space))%24 == hour {
				first = cmp.Or(first, e.service.checkPresence(ctx, b, home))
			}
		}
		return first
	})
}

// checkPresence asks whether the bot is in a server, and stores the answer.
func (s *Service) checkPresence(ctx context.Context, b bot, home config.Home) error {
	checker, able := b.platform.(channels.ServerChecker)
	if !able {
		return nil
	}
	presence, err := checker.Presence(ctx, home.Space)
	if err != nil {
		return err
	}
	return s.Directory.SetPresence(ctx, home, presence)
}

// Moved has a tenant follow its server to a new ID. It keeps its name.
func (e Events) Moved(ctx context.Context, from, to string) error {
	return e.change(ctx, func(d *directory.Directory) error {
		record, found := d.Find(e.home(from))
		if _, taken := d.Find(e.home(to)); !found || taken {
			return nil
		}
		_, err := d.Edit(ctx, record.Name, func(r *directory.Record) error {
			r.Home = e.home(to)
			r.Prove(config.Proof{Connection: e.connection, Kind: config.ChannelProof, ID: to, Name: r.Title})
			for name, c := range r.Settings.Channels {
				if c.Connection == e.connection && c.ID == from {
					c.ID = to
					r.Settings.Channels[name] = c
				}
			}
			return nil
		})
		return err
	})
}

// tenantName leaves out the minus that some IDs start with.
func tenantName(platform config.Platform, server string) string {
	return string(platform) + "-" + strings.ToLower(strings.TrimPrefix(server, "-"))
}
