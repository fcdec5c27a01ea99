package config

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"messrelay/channels"
	"messrelay/channels/discord"
	"messrelay/channels/slack"
	"messrelay/channels/telegram"
	"messrelay/channels/webhook"
	"messrelay/internal/secret"
)

// drivers is the wiring's list, which cannot be imported from here.
var drivers = channels.Drivers{webhook.JSON, discord.Driver, slack.Driver, telegram.Driver, webhook.Ntfy}

func connection(p Platform, apiURL string, keysAndSecrets ...string) Connection {
	c := Connection{Type: p, Settings: channels.Settings{Secrets: map[string]secret.Text{}, APIURL: apiURL}}
	for pair := range slices.Chunk(keysAndSecrets, 2) {
		c.Secrets[pair[0]] = secret.New(pair[1])
	}
	return c
}

type vars map[string]string

func (v vars) get(name string) string { return v[name] }

// home makes a home folder with a config file, unless that is empty.
func home(t *testing.T, file string, more vars) vars {
	t.Helper()
	env := vars{"HOME": t.TempDir(), "DISCORD_TOKEN": "d-token", "SLACK_BOT": "xoxb-1", "SLACK_APP": "xapp-1", "GITHUB_TOKEN": "ghp_1"}
	for name, value := range more {
		env[name] = value
	}
	if file != "" {
		save(t, env, "relay.yaml", file)
	}
	return env
}

func inDir(env vars, name string) string { return filepath.Join(env["HOME"], ".mess", name) }

func save(t *testing.T, env vars, name, text string) {
	t.Helper()
	path := inDir(env, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func mustLoad(t *testing.T, env vars) Config {
	t.Helper()
	c, err := Load(drivers, env.get)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func readText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}
