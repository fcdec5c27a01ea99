package config

import (
	"fmt"
	"slices"
	"strings"
)

// Variable is one that configures the daemon.
type Variable struct {
	Name   string
	Secret bool
}

// Variables lists the variables that configure the daemon of a MESS_DIR.
func Variables() []Variable {
	return []Variable{
		{Name: "MESS_CONFIG"},
		{Name: "MESS_LISTEN"},
		{Name: "MESS_STORE", Secret: true},
		{Name: "MESS_CAPABILITIES_DIR"},
		{Name: "MESS_SYNC_ENABLED"},
		{Name: "MESS_SYNC_INTERVAL"},
		{Name: "MESS_GITHUB_REPO"},
		{Name: "MESS_GITHUB_TOKEN", Secret: true},
		{Name: "MESS_GITHUB_ONLY"},
		{Name: "MESS_GITHUB_ALLOW_PUBLIC"},
		{Name: "MESS_GITHUB_API_URL"},
		{Name: "MESS_DISCORD_TOKEN", Secret: true},
		{Name: "MESS_DISCORD_CHANNEL"},
		{Name: "MESS_DISCORD_API_URL"},
		{Name: "MESS_SLACK_BOT_TOKEN", Secret: true},
		{Name: "MESS_SLACK_APP_TOKEN", Secret: true},
		{Name: "MESS_SLACK_CHANNEL"},
		{Name: "MESS_SLACK_API_URL"},
	}
}

// Normalize gives the value that a variable is read as, so that two spellings
// of it compare equal. One that Load would refuse comes back trimmed.
func Normalize(name, value string) string {
	none := Env(func(string) string { return "" })
	l := newLoader(none.With(name, value))
	s := l.variable(name)
	normal := s.text()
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
	case name == "MESS_DISCORD_CHANNEL":
		normal = s.channelID(Discord)
	case name == "MESS_SLACK_CHANNEL":
		normal = s.channelID(Slack)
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
	if v, ok := l.group("MESS_DISCORD_TOKEN", "MESS_DISCORD_CHANNEL"); ok {
		l.addChat(&t, l.newConnection(Discord, v[0], setting{}), v[1])
	}
	if v, ok := l.group("MESS_SLACK_BOT_TOKEN", "MESS_SLACK_APP_TOKEN", "MESS_SLACK_CHANNEL"); ok {
		l.addChat(&t, l.newConnection(Slack, v[0], v[1]), v[2])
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

func (l *loader) addChat(t *Tenant, c Connection, channel setting) {
	name := string(c.Type)
	if other, taken := l.config.Connections[name]; taken && !other.Equal(c) {
		channel.fail("the variables make a connection named %s, and so does %s; rename that one", name, l.config.File)
	}
	l.config.Connections[name] = c
	t.Channels[name] = Channel{Connection: name, ID: channel.channelID(c.Type), CompleteOnReply: Hinted}
	l.own(channel, "channel", t.Channels[name].ID)
}
