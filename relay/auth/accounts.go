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
func (p Principal) Accounts(c config.Tenant) (accounts []mess.Account) {
	if p.Role == mess.AdminRole && p.Token == "" {
		// The machine's owner may go by any name, and is still one person.
		accounts = append(accounts, mess.Account{Realm: "machine", ID: "owner"})
	}
	e, listed := c.Executors[p.Actor.ID]
	if !listed {
		return accounts
	}
	for _, platform := range slices.Sorted(maps.Keys(e.Accounts)) {
		accounts = append(accounts, ChatAccount(e.Accounts[platform].Connection, e.Accounts[platform].User))
	}
	return append(accounts, mess.Account{Realm: mess.PeopleRealm, ID: p.Actor.ID})
}
