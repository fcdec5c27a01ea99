package relay

import (
	"messrelay/channels"
	"messrelay/config"
	"messrelay/relay/internal/tenant"
)

// AddressOf is what the relay asks a platform to check of a channel.
func AddressOf(c config.Channel) channels.Address { return tenant.AddressOf(c) }
