package config

import (
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"messrelay/channels"
)

// MaxStoredSettings is the most bytes in the settings of a stored tenant.
const MaxStoredSettings = 256 << 10

// ParseStored reads a tenant that is kept in the store. Its settings are YAML or JSON
// with the keys of a tenant in the file, and may use the connections of host.
//
// Whoever wrote them need not be the operator, so they can name no path, variable or
// private address. The caller sees to it that the tenant's Resources are free.
func ParseStored(drivers channels.Drivers, env Env, host Config, name, settings string) (Tenant, error) {
	if !safeName.MatchString(name) {
		return Tenant{}, fmt.Errorf("%s cannot be a tenant: %s", showWord(name), nameRule)
	}
	if name == DefaultTenant {
		return Tenant{}, fmt.Errorf("the name %s is kept for the config, as clients that name no tenant get it; choose another", name)
	}
	if len(settings) > MaxStoredSettings {
		return Tenant{}, fmt.Errorf("the settings are over %d KiB; shorten them", MaxStoredSettings>>10)
	}
	l := newLoader(drivers, env)
	l.stored, l.config = true, Config{File: "settings", Connections: host.Connections}
	l.source = &Source{Path: l.config.File, Text: []byte(settings)}
	root, _ := l.parseFile()
	t := l.tenant(name, root)
	return t, l.err()
}

// operatorOnly fails a setting of a stored tenant, saying what it would have named.
func (s setting) operatorOnly(what string) setting {
	if s.given() && s.l.stored {
		s.fail("a stored tenant cannot name %s; remove it, or define the tenant in the config file", what)
		s.node = nil
	}
	return s
}

// publicOnly confines a stored tenant's webhook to public addresses. A name is judged
// each time that it is dialled; an address that is plainly private is refused at once.
func (s setting) publicOnly(w Webhook) Webhook {
	u, err := url.Parse(w.URL.Reveal())
	if w.Foreign = s.l.stored; !w.Foreign || err != nil {
		return w
	}
	address, err := netip.ParseAddr(u.Hostname())
	if strings.EqualFold(u.Hostname(), "localhost") || err == nil && (!address.IsGlobalUnicast() || address.IsPrivate()) {
		s.operatorOnly("a private address")
	}
	return w
}
