package slack

import (
	"cmp"
	"context"
	"slices"
)

// A channel can be shared between workspaces that have each added the app, and sharing
// it can change its ID. The vault lists, for each channel, the workspaces that use it.

func channelKey(channel string) string { return "channel/" + channel }

func (a *app) usersOf(ctx context.Context, channel string) (teams []string, err error) {
	return load[[]string](ctx, a.opts.Vault, channelKey(channel))
}

// use lists the workspace among the users of a channel.
func (p *Platform) use(ctx context.Context, channel string) error {
	if !p.distributed() {
		return nil
	}
	if teams, err := p.usersOf(ctx, channel); err != nil || slices.Contains(teams, p.team) {
		return err
	}
	return exceptReplaced(update(ctx, p.opts.Vault, channelKey(channel), func(teams *[]string) bool {
		listed := slices.Contains(*teams, p.team)
		*teams = append(*teams, p.team)
		return !listed
	}))
}

// overhear is hear for an event that Slack addressed to another workspace. That the
// bot of this one may read the channel has then yet to be proved.
func (s *session) overhear(ctx context.Context, e event) error {
	if _, err := s.read(ctx); err != nil || !s.matters(e) {
		return exceptBroken(err)
	}
	if member, err := s.IsMember(ctx, e.channel(), s.self.Load().User); !member {
		return exceptBroken(err)
	}
	return s.hear(ctx, e)
}

// moves holds each changed ID of a channel, by its first. The relay goes on using the
// first, so that the tenant's settings and the cards that are posted stay as they are.
type moves map[string]string

func (m moves) current(channel string) string { return cmp.Or(m[channel], channel) }

func (m moves) first(channel string) string {
	for first, current := range m {
		if current == channel {
			return first
		}
	}
	return channel
}

func (a *app) onMove(ctx context.Context, from, to string) error {
	if !a.distributed() {
		return nil
	}
	teams, err := a.usersOf(ctx, from)
	if err != nil {
		return err
	}
	for _, team := range teams {
		err := update(ctx, a.opts.Vault, installKey(team), func(in *install) bool {
			if in.Moved == nil {
				in.Moved = moves{}
			}
			in.Moved[in.Moved.first(from)] = to
			return true
		})
		p := a.workspace(team)
		_, unread := p.read(ctx)
		if err := cmp.Or(err, unread, p.use(ctx, to)); err != nil {
			return err
		}
	}
	return nil
}
