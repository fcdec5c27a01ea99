package intake

import (
	"cmp"
	"context"

	"messrelay/channels"
	"messrelay/relay/auth"
)

// Signup takes a connection's events about whole servers, which may have no tenant yet.
type Signup interface {
	channels.ServerWatcher
	channels.ServerMover
	// Answer returns nil for a command that it leaves to the tenants.
	Answer(ctx context.Context, where channels.Origin, who channels.Person, words string, inTenant bool) (*channels.Listing, error)
}

func (h handler) servers() channels.ServerWatcher {
	if h.Signup == nil {
		return channels.ServersOf(nil)
	}
	return h.Signup(h.link.Name)
}

func (h handler) Added(ctx context.Context, server string) error {
	return h.servers().Added(ctx, server)
}

func (h handler) Removed(ctx context.Context, server string) error {
	return h.servers().Removed(ctx, server)
}

func (h handler) Unlisted(ctx context.Context, gone func(string) bool) error {
	return h.servers().Unlisted(ctx, gone)
}

func (h handler) Moved(ctx context.Context, from, to string) error {
	if h.Signup == nil {
		return nil
	}
	return h.Signup(h.link.Name).Moved(ctx, from, to)
}

// ChannelsOf says in which of the tenant's channels an account may act.
func (in *Intake) ChannelsOf(ctx context.Context, m auth.Member) (standing auth.Standing, _ error) {
	for name, d := range in.destinations {
		if d.at.OneWay() != nil || d.at.Link.Name != m.Connection || d.at.Config.Room != "" {
			continue
		}
		switch admitted, err := d.admits(ctx, channels.Person{ID: m.User}, false); {
		case err != nil && channels.MayMend(err):
			return standing, err
		case admitted:
			standing.Channels = append(standing.Channels, name)
		case d.at.Address().User == "":
			standing.Partial = true
		}
	}
	return standing, nil
}

// admits reports whether a person can read the destination, and may act there. inside is
// set if they have just shown that they can read it.
func (d *destination) admits(ctx context.Context, who channels.Person, inside bool) (bool, error) {
	to := d.at.Address()
	if to.User != "" {
		if to.User != who.ID {
			return false, nil
		}
		return d.at.Includes(ctx, who.ID, auth.ForActs)
	}
	if !inside {
		roster, able := d.at.Link.Platform.(channels.Roster)
		if !able {
			return false, nil
		}
		if member, err := roster.IsMember(ctx, cmp.Or(d.at.Place().Channel, to.Channel), who.ID); err != nil || !member {
			return false, err
		}
	}
	return d.allows(ctx, who)
}
