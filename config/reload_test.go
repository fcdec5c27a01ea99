package config

import (
	"fmt"
	"strings"
	"testing"
)

const oneBot = "connections: {bot: {type: discord, token: x}}\n"

// channelsOf sums a config up as each tenant's channel.
func channelsOf(c Config) string {
	var all []string
	for _, name := range names(c.Tenants) {
		all = append(all, name+"="+c.Tenants[name].Channels["c"].ID)
	}
	return strings.Join(all, " ")
}

func TestWhatAReloadWithAMistakeKeeps(t *testing.T) {
	file := func(pairs ...string) string {
		text := oneBot + "tenants:\n"
		for _, pair := range pairs {
			name, id, _ := strings.Cut(pair, "=")
			text += fmt.Sprintf("  %s: {channels: {c: {id: %s}}}\n", name, id)
		}
		return text
	}
	for name, c := range map[string]struct {
		edits []string
		want  string
	}{
		"the others change":          {[]string{file("a=x", "b=5", "c=6")}, "a=1 b=5 c=6"},
		"each keeps its own last":    {[]string{file("a=x", "b=5", "c=3"), file("a=x", "b=x", "c=6")}, "a=1 b=5 c=6"},
		"a new one is left out":      {[]string{file("a=4", "b=2", "c=3", "d=x")}, "a=4 b=2 c=3"},
		"a copied channel":           {[]string{file("a=2", "b=2", "c=6")}, "a=1 b=2 c=6"},
		"a kept one's channel":       {[]string{file("a=x", "b=1", "c=2")}, "a=1 b=2 c=3"},
		"cut off in a tenant":        {[]string{file("a=4", "b=x")}, "a=1 b=2 c=3"},
		"its connection has gone":    {[]string{strings.Replace(file("a=x", "b=5", "c=6"), "bot:", "other:", 1)}, "a=1 b=2 c=3"},
		"a mistake outside a tenant": {[]string{file("a=4", "b=5", "c=6") + "lisen: 1"}, "a=1 b=2 c=3"},
		"emptied":                    {[]string{file("a=x", "b=5", "c=6"), ""}, "a=1 b=5 c=6"},
		"mended":                     {[]string{file("a=x", "b=5", "c=6"), file("a=4", "b=5")}, "a=4 b=5"},
	} {
		t.Run(name, func(t *testing.T) {
			env := home(t, "", nil)
			var running Loaded
			for _, text := range append([]string{file("a=1", "b=2", "c=3")}, c.edits...) {
				save(t, env, "relay.yaml", text)
				running, _ = running.Next(Read(drivers, env.get)) // After an error, it is the same.
			}
			same(t, channelsOf(running.Config), c.want)

			restarted, err := running.Source.Load(drivers, env.get)
			same(t, []any{channelsOf(restarted), err}, []any{c.want, nil})
		})
	}
}

func TestAStoredTenantNamesNothingOfTheHosts(t *testing.T) {
	env := home(t, oneBot, nil)
	save(t, env, "token", "hunter2")
	host := mustLoad(t, env)
	for settings, want := range map[string]string{
		`folder: threads`: "a file or a folder",
		`templates: ~/x`:  "a file or a folder",
		`capabilities: x`: "a file or a folder",
		`channels: {c: {connection: bot, id: 1, templates: x}}`:             "a file or a folder",
		`channels: {c: {webhook: {url_file: ` + inDir(env, "token") + `}}}`: "a file or a folder",
		`github: {repo: a/b, token_file: ` + inDir(env, "token") + `}`:      "a file or a folder",
		`github: {repo: a/b, token: x, api_url: "https://git.example"}`:     "another GitHub address",
		`executors: {ana: {name: "${GITHUB_TOKEN}"}}`:                       "a variable",
		"executors: {ana: {name: \"\\uE000GITHUB_TOKEN\\uE001\"}}":          "a variable",
		`allow_private_webhooks: true`:                                      "a private address",
		`channels: {c: {webhook: "http://127.0.0.1:9/x"}}`:                  "a private address",
		`executors: {ana: {webhooks: [{url: "http://LocalHost/x"}]}}`:       "a private address",
		`{executors: {ana: &a {}, bo: *a}}`:                                 "an anchor",
		`channels: {c: {id: 1}}`:                                            "connection: missing",
		`executors: {ana: {discord: 1}}`:                                    "write {connection: bot",
		`chanels: {}`:                                                       "settings:1: unknown key",
		"timezone: UTC\n#" + strings.Repeat("x", MaxStoredSettings):         "KiB",
	} {
		_, err := ParseStored(drivers, env.get, host, Stored{Name: "lab", Settings: settings})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.80s: got %v, want %q", settings, err, want)
		}
	}
	for _, name := range []string{"", "default", "_directory", "a/b"} {
		if _, err := ParseStored(drivers, env.get, host, Stored{Name: name}); err == nil {
			t.Errorf("%q was taken as a name", name)
		}
	}

	tenant, err := ParseStored(drivers, env.get, host, Stored{Name: "lab", Settings: `{"channels": {"phone": {"webhook": "https://ntfy.example/topic"}}}`})
	hook := tenant.Channels["phone"].Webhook
	same(t, []any{err, hook.Format, hook.Foreign, tenant.Folder}, []any{nil, FormatNtfy, true, ""})
}
