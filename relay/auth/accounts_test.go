package auth

import (
	"testing"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/mess"
)

func TestTheOwnerCountsOnceUnderAnyName(t *testing.T) {
	c := config.Tenant{Executors: map[string]config.Executor{
		"ana": {Accounts: map[config.Platform]config.Account{"slack": {Connection: "app", User: "U1"}}}, "ben": {},
	}}
	inChat := InChat("home", c, "slack", channels.Person{ID: "U1"})
	for owner, want := range map[string]int{"ana": 1, "ben": 2} {
		asBen := Principal{Actor: mess.Actor{ID: "ben"}, Role: mess.AdminRole, Owner: owner}
		given := []mess.Approval{{By: inChat.Actor, Accounts: inChat.Accounts(c)}, {By: asBen.Actor, Accounts: asBen.Accounts(c)}}
		if got := len(mess.Count(given)); got != want {
			t.Errorf("with %s as the owner, %d count", owner, got)
		}
	}
}
