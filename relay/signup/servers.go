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

// Added resumes a tenant whose bot was removed. It never makes one, as it names no admin.
func (e Events) Added(ctx context.Context, server string) error {
	return e.change(ctx, func(d *directory.Directory) error { return d.BotReturned(ctx, e.home(server)) })
}

// Removed suspends the server's tenant.
func (e Events) Removed(ctx context.Context, server string) error {
	return e.change(ctx, func(d *directory.Directory) error { return d.BotRemoved(ctx, e.home(server)) })
}

// RemovedAll suspends the tenants of the servers that are gone.
func (e Events) RemovedAll(ctx context.Context, gone func(server string) bool) error {
	return e.change(ctx, func(d *directory.Directory) (err error) {
		for _, home := range d.Homes(e.connection) {
			if record, _ := d.Find(home); !botRemoved(record) && gone(home.Space) {
				err = errors.Join(err, d.BotRemoved(ctx, home))
			}
		}
		return err
	})
}

// CheckSome asks about those of the servers whose hour of the day it is. A platform keeps the
// news of a removal for a short time only, and an idle tenant makes no call that would show it.
func (e Events) CheckSome(ctx context.Context) error {
	checker, able := e.service.Platform(e.connection).(channels.ServerChecker)
	if !able {
		return nil
	}
	var failure error
	hour := uint32(e.service.Clock.Now().UTC().Hour())
	err := e.RemovedAll(ctx, func(server string) (gone bool) {
		if crc32.ChecksumIEEE([]byte(server))%24 != hour {
			return false
		}
		gone, err := checker.IsGone(ctx, server)
		failure = cmp.Or(failure, err)
		return gone && err == nil
	})
	if err != nil {
		return err
	}
	return failure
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
