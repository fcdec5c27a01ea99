package auth

import (
	"cmp"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/mess"
	"messrelay/store"
)

// InChat says who has a chat account: one of the tenant's executors, or else
// "platform:id", which no agent can be called.
func InChat(tenant store.Tenant, c config.Tenant, platform config.Platform, who channels.Person) Principal {
	p := Principal{Tenant: tenant, Role: mess.ExecutorRole, Door: string(platform)}
	p.Actor = mess.Actor{ID: p.Door + ":" + who.ID, Name: who.Name}
	for id, e := range c.Executors {
		if account, ok := e.Accounts[platform]; ok && account.User == who.ID {
			p.Actor = mess.Actor{ID: id, Name: cmp.Or(e.Name, who.Name)}
		}
	}
	return p
}
