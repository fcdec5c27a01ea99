package config

import (
	"cmp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"messrelay/channels"
)

var accountKeys = []string{"connection", "user"}

// executorKeys has one for each chat, which holds the person's account there.
func executorKeys(drivers channels.Drivers) []string {
	return append(drivers.Chats().Names(), "name", "webhooks", "capabilities", "min_priority", "quiet_hours")
}

func (l *loader) executor(name string, s setting, t Tenant) Executor {
	keys := s.section(executorKeys(l.drivers))
	e := Executor{
		Name:         cmp.Or(keys.get("name").text(), name),
		Accounts:     map[Platform]Account{},
		Capabilities: keys.get("capabilities").texts(),
		MinPriority:  read(keys.get("min_priority"), "", parsePriority),
		QuietHours:   cmp.Or(keys.get("quiet_hours").quietHours(t.Zone), QuietHours{Zone: t.Zone}),
	}
	for _, driver := range l.drivers.Chats() {
		platform := Platform(driver.Name)
		if account := keys.get(string(platform)); account.given() {
			e.Accounts[platform] = l.account(account, driver, t)
			if user := e.Accounts[platform].User; user != "" {
				// A person may serve several tenants, so the account is owned under this tenant's path.
				l.own(account, "account", strings.TrimSuffix(s.name, name)+user)
				account.proved(e.Accounts[platform].Connection, AccountProof, user)
			}
		}
	}
	for _, item := range keys.get("webhooks").list() {
		e.addWebhook(name, item.webhook())
	}
	return e
}

// account reads a user ID with its connection, or alone if only one connection could be meant.
func (l *loader) account(s setting, driver channels.Driver, t Tenant) Account {
	platform := Platform(driver.Name)
	all := slices.DeleteFunc(names(l.config.Connections), func(name string) bool {
		return l.config.Connections[name].Type != platform
	})
	if s.is(yaml.MappingNode) {
		keys := s.section(accountKeys)
		return Account{
			Connection: keys.get("connection").required("the connection that writes to them").choose(string(platform)+" connection", all),
			User:       keys.get("user").required("their user ID").id(driver.UserID),
		}
	}
	var candidates []string
	for _, c := range t.Channels {
		if slices.Contains(all, c.Connection) && !slices.Contains(candidates, c.Connection) {
			candidates = append(candidates, c.Connection)
		}
	}
	if len(candidates) == 0 && len(all) > 0 && l.stored != nil {
		s.fail("no channel says which connection reaches them; write {connection: %s, user: ID}", all[0])
	}
	if len(candidates) == 0 {
		candidates = all
	}
	account := Account{User: s.id(driver.UserID)}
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
