package config

import (
	"cmp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

var (
	executorKeys = []string{"name", "discord", "slack", "webhooks", "capabilities", "min_priority", "quiet_hours"}
	accountKeys  = []string{"connection", "user"}
)

func (l *loader) executor(name string, s setting, t Tenant) Executor {
	keys := s.section(executorKeys)
	e := Executor{
		Name:         cmp.Or(keys.get("name").text(), name),
		Accounts:     map[Platform]Account{},
		Capabilities: keys.get("capabilities").texts(),
		MinPriority:  read(keys.get("min_priority"), "", parsePriority),
		QuietHours:   cmp.Or(keys.get("quiet_hours").quietHours(t.Zone), QuietHours{Zone: t.Zone}),
	}
	for _, platform := range []Platform{Discord, Slack} {
		if account := keys.get(string(platform)); account.given() {
			e.Accounts[platform] = l.account(account, platform, t)
			if user := e.Accounts[platform].User; user != "" {
				// A person may serve several tenants, so the account is owned under this tenant's path.
				l.own(account, "account", strings.TrimSuffix(s.name, name)+user)
			}
		}
	}
	for _, item := range keys.get("webhooks").list() {
		e.addWebhook(name, item.webhook())
	}
	return e
}

// account reads a user ID with its connection, or alone if only one connection could be meant.
func (l *loader) account(s setting, platform Platform, t Tenant) Account {
	all := slices.DeleteFunc(names(l.config.Connections), func(name string) bool {
		return l.config.Connections[name].Type != platform
	})
	if s.is(yaml.MappingNode) {
		keys := s.section(accountKeys)
		return Account{
			Connection: keys.get("connection").required("the connection that writes to them").choose(string(platform)+" connection", all),
			User:       keys.get("user").required("their user ID").userID(platform),
		}
	}
	var candidates []string
	for _, c := range t.Channels {
		if slices.Contains(all, c.Connection) && !slices.Contains(candidates, c.Connection) {
			candidates = append(candidates, c.Connection)
		}
	}
	if len(candidates) == 0 {
		candidates = all
	}
	account := Account{User: s.userID(platform)}
	switch len(candidates) {
	case 0:
		s.fail("there is no %s connection to reach them by; add one under connections", platform)
	case 1:
		account.Connection = candidates[0]
	default:
		s.fail("several connections could reach them; write {connection: %s, user: ID}", slices.Min(candidates))
	}
	return account
}
