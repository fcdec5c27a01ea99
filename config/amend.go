package config

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"messrelay/internal/plaintext"
)

// These change Settings that are Editable.

// Link gives an executor an account, and adds the executor if there is none of that name.
func (s Settings) Link(executor string, platform Platform, account Account) {
	e := s.Executors[executor]
	if e.Accounts == nil {
		e.Accounts = map[Platform]Account{}
	}
	e.Accounts[platform] = account
	s.Executors[executor] = e
}

// AddPerson returns the executor who has an account. If nobody does, it adds one with a name.
func (s Settings) AddPerson(name string, platform Platform, account Account) (executor string) {
	for id, e := range s.Executors {
		if e.Accounts[platform].User == account.User {
			return id
		}
	}
	executor = s.freeName(name, "person")
	// A name is its owner's to choose, and ${NAME} would be refused as a variable.
	s.Executors[executor] = ExecutorSettings{Name: strings.ReplaceAll(plaintext.Line(name), "$", "")}
	s.Link(executor, platform, account)
	return executor
}

// AddChannel adds a channel under a name like its own, unless the settings have it.
func (s Settings) AddChannel(p Proof) {
	for _, c := range s.Channels {
		if c.Connection == p.Connection && c.ID == p.ID {
			return
		}
	}
	s.Channels[s.freeName(p.Name, "channel")] = ChannelSettings{Connection: p.Connection, ID: p.ID}
}

var notInName = regexp.MustCompile(`[^a-z0-9_]+`)

// freeName makes of a title a name that no channel or executor has yet.
func (s Settings) freeName(title, fallback string) string {
	first := cmp.Or(strings.Trim(fmt.Sprintf("%.40s", notInName.ReplaceAllString(plaintext.Fold(title), "-")), "-_"), fallback)
	for n, name := 2, first; ; n, name = n+1, fmt.Sprintf("%s-%d", first, n) {
		_, channel := s.Channels[name]
		if _, executor := s.Executors[name]; !channel && !executor {
			return name
		}
	}
}
