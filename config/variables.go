package config

import (
	"fmt"
	"slices"
	"strings"

	"messrelay/channels"
)

// Variable is one that configures the daemon.
type Variable struct {
	Name   string
	Secret bool
}

// Variables lists the variables that configure the daemon of a MESS_DIR.
func Variables(drivers channels.Drivers) []Variable {
	all := []Variable{
		{Name: "MESS_CONFIG"},
		{Name: "MESS_LISTEN"},
		{Name: "MESS_STORE", Secret: true},
		{Name: "MESS_SECRET_KEY", Secret: true},
		{Name: "MESS_CAPABILITIES_DIR"},
		{Name: "MESS_SYNC_ENABLED"},
		{Name: "MESS_SYNC_INTERVAL"},
		{Name: "MESS_GITHUB_REPO"},
		{Name: "MESS_GITHUB_TOKEN", Secret: true},
		{Name: "MESS_GITHUB_ONLY"},
		{Name: "MESS_GITHUB_ALLOW_PUBLIC"},
		{Name: "MESS_GITHUB_API_URL"},
	}
	for _, d := range drivers.Chats() {
		for _, name := range ChatVariables(d) {
			all = append(all, Variable{Name: name, Secret: name != d.ChannelVariable})
		}
		all = append(all, Variable{Name: d.APIVariable()})
	}
	return all
}

// ChatVariables lists the variables that together make a connection and its channel.
func ChatVariables(d channels.Driver) (names []string) {
	for _, spec := range d.Secrets {
		if spec.Variable != "" {
			names = append(names, spec.Variable)
		}
	}
	return append(names, d.ChannelVariable)
}

// Normalize gives the value that a variable is read as, so that two spellings
// of it compare equal. One that Load would refuse comes back trimmed.
func Normalize(drivers channels.Drivers, name, value string) string {
	none := Env(func(string) string { return "" })
	l := newLoader(drivers, none.With(name, value))
	s := l.variable(name)
	normal := s.text()
	chat := slices.IndexFunc(drivers, func(d channels.Driver) bool { return d.ChannelVariable == name })
	switch {
	case normal == "":
	case strings.HasSuffix(name, "_TOKEN"):
		normal = s.token().Reveal()
	case strings.HasSuffix(name, "_URL"):
		normal = s.url()
	case strings.HasSuffix(name, "_DIR"), name == "MESS_CONFIG":
		normal = s.path()
	case name == "MESS_LISTEN":
		normal = s.address()
	case chat >= 0:
		normal = s.id(drivers[chat].ChannelID)
	case name == "MESS_GITHUB_REPO":
		normal = strings.ToLower(read(s, "", parseRepo))
	case name == "MESS_GITHUB_ONLY", name == "MESS_GITHUB_ALLOW_PUBLIC", name == "MESS_SYNC_ENABLED":
		normal = fmt.Sprint(s.flag(false))
	case name == "MESS_SYNC_INTERVAL":
		normal = read(s, 0, parseSyncInterval).String()
	}
	if len(l.problems) > 0 {
		return s.text()
	}
	return normal
}

// tenantFromVariables builds the default tenant, and says whether any variable describes it.
func (l *loader) tenantFromVariables() (t Tenant, described bool) {
	t = newTenant()
	t.FromVariables = true
	for _, d := range l.drivers.Chats() {
		if _, ok := l.group(ChatVariables(d)...); ok {
			l.addChat(&t, d)
		}
	}
	only := l.variable("MESS_GITHUB_ONLY")
	if v, ok := l.group("MESS_GITHUB_REPO", "MESS_GITHUB_TOKEN"); ok {
		t.GitHub = l.newGitHub(v[0], v[1], only)
		t.GitHub.AllowPublic = l.variable("MESS_GITHUB_ALLOW_PUBLIC").flag(false)
		if l.variable("MESS_SYNC_ENABLED").flag(true) {
			t.GitHub.Poll = read(l.variable("MESS_SYNC_INTERVAL"), defaultPoll, parseSyncInterval)
		}
	} else if !l.expanded[only.name] && only.flag(false) {
		only.fail("needs MESS_GITHUB_REPO and MESS_GITHUB_TOKEN as well")
	}
	if v, ok := l.group("MESS_CAPABILITIES_DIR"); ok {
		t.Capabilities = v[0].path()
	}
	return t, len(t.Channels) > 0 || t.GitHub.Repo != "" || t.Capabilities != ""
}

// group returns variables that only work together, and whether any of them is set.
// One that the file refers to as ${NAME} does not count, as it was set for that.
func (l *loader) group(names ...string) (group []setting, inUse bool) {
	for _, name := range names {
		group = append(group, l.variable(name))
	}
	first := slices.IndexFunc(group, func(s setting) bool { return s.given() && !l.expanded[s.name] })
	if first < 0 {
		return nil, false
	}
	for _, s := range group {
		if !s.given() {
			s.fail("not set, but %s needs it", names[first])
		}
	}
	return group, true
}

func (l *loader) addChat(t *Tenant, d channels.Driver) {
	name, channel := d.Name, l.variable(d.ChannelVariable)
	c := l.newConnection(d, func(spec channels.Secret) setting {
		if spec.Variable == "" {
			return setting{}
		}
		return l.variable(spec.Variable)
	})
	if other, taken := l.config.Connections[name]; taken && !other.Equal(c) {
		channel.fail("the variables make a connection named %s, and so does %s; rename that one", name, l.config.File)
	}
	l.config.Connections[name] = c
	t.Channels[name] = Channel{Connection: name, ID: channel.id(d.ChannelID), CompleteOnReply: Hinted}
	l.own(channel, "channel", t.Channels[name].ID)
}
