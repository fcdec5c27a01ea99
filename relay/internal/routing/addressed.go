package routing

import (
	"maps"
	"slices"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/mess"
)

// Directory lists whom a request's to can name, and who could approve it.
func Directory(c config.Tenant) mess.Directory {
	var d mess.Directory
	for _, id := range slices.Sorted(maps.Keys(c.Executors)) {
		d.People = append(d.People, mess.Actor{ID: id, Name: c.Executors[id].Name})
	}
	all := RequestChannels(c)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		d.Channels = append(d.Channels, audience(c, name, all[name]))
	}
	return d
}

func audience(c config.Tenant, name string, channel config.Channel) mess.Audience {
	a, allowed := mess.Audience{Channel: name}, channel.Allow
	if channel.User != "" {
		allowed = []config.Who{{Kind: string(channels.MentionUser), ID: channel.User}}
	}
	a.Open = len(allowed) == 0 && !channel.IsWebhook()
	for _, who := range allowed {
		if who.Kind != string(channels.MentionUser) {
			a.Open = true
		} else if !isExecutor(c, who.ID) {
			a.Guests = append(a.Guests, who.ID)
		}
	}
	return a
}

func isExecutor(c config.Tenant, user string) bool {
	for _, e := range c.Executors {
		for _, account := range e.Accounts {
			if account.User == user {
				return true
			}
		}
	}
	return false
}

// RequestChannels leaves out the approval channel and bridged rooms.
func RequestChannels(c config.Tenant) map[string]config.Channel {
	all := maps.Clone(c.Channels)
	maps.DeleteFunc(all, func(name string, ch config.Channel) bool { return name == c.Approval.Channel || ch.Room != "" })
	return all
}

// visitNamed goes to those in a request's to, whatever they are listed as able to do,
// and never falls back on anyone else.
func (p *planner) visitNamed(terms mess.Terms, step Stop) {
	p.requires, p.Unmatched, step = nil, false, p.begin(step)
	for _, person := range terms.People {
		p.visitExecutor(person, step, nil)
	}
	p.visit(terms.Channels, step)
}
