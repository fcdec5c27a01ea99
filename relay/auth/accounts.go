package auth

import (
	"maps"
	"slices"

	"messrelay/config"
	"messrelay/mess"
)

// ChatAccount is a user of one connection. The same person has another ID on another.
func ChatAccount(connection, user string) mess.Account {
	return mess.Account{Realm: "chat:" + connection, ID: user}
}

// Accounts lists all that the principal is proven to be, for a count of approvals. A name
// that is no executor's proves nothing, as one person may hold tokens under several.
func (p Principal) Accounts(c config.Tenant) []mess.Account {
	accounts := executorAccounts(c, p.Actor.ID)
	if p.Role != mess.AdminRole || p.Token != "" {
		return accounts
	}
	// The machine's owner may go by any name, and is still one person, also in chat.
	if p.Owner != p.Actor.ID {
		accounts = append(accounts, executorAccounts(c, p.Owner)...)
	}
	return append(accounts, mess.Account{Realm: "machine", ID: "owner"})
}

func executorAccounts(c config.Tenant, id string) (accounts []mess.Account) {
	e, listed := c.Executors[id]
	if !listed {
		return nil
	}
	for _, platform := range slices.Sorted(maps.Keys(e.Accounts)) {
		accounts = append(accounts, ChatAccount(e.Accounts[platform].Connection, e.Accounts[platform].User))
	}
	return append(accounts, mess.Account{Realm: mess.PeopleRealm, ID: id})
}
