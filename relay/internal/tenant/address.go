package tenant

import (
	"maps"
	"slices"

	"messrelay/channels"
	"messrelay/config"
)

// AddressOf is where a channel's cards go, with all whom they may ping.
func AddressOf(c config.Channel) channels.Address {
	to := channels.Address{Channel: c.ID, User: c.User}
	for _, priority := range slices.Sorted(maps.Keys(c.Mention)) {
		for _, who := range c.Mention[priority] {
			to.Pings = append(to.Pings, channels.Mention{Kind: channels.MentionKind(who.Kind), ID: who.ID})
		}
	}
	return to
}
