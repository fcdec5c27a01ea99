package config

import (
	"regexp"
	"strings"
	"testing"
)

// leadsOut matches what could name a file outside the test's own folder.
var leadsOut = regexp.MustCompile(`\\|\.\.|(?:^|[^a-z0-9])/`)

func FuzzLoad(f *testing.F) {
	f.Add(`listen: 8080
public_url: https://mess.example.org
connections:
  bot: {type: discord, token: "${DISCORD_TOKEN}"}
  office: {type: slack, bot_token: "${SLACK_BOT}", app_token: "${SLACK_APP}"}
tenants:
  home:
    channels: &all
      chores: {connection: bot, id: 1, allow: ["role:2", {user: 3}], mention: {urgent: [here]}}
    executors:
      ana: {discord: 4, capabilities: camera, quiet_hours: {start: 10pm, end: "7:30", timezone: Europe/Lisbon}}
    routes:
      - {match: {min_priority: urgent}, to: [chores], escalate: [{after: 5m, to: [ana@discord]}], remind_after: [1h]}
    github: {repo: ana/mess-exchange, token: "${GITHUB_TOKEN}", poll: off}
    limits: {attachment: 1.5MiB, open_threads: 10}
    retention: 90d
`)
	f.Add("tenants: &a {home: {<<: *a, routes: [*a]}}")
	f.Add("```yaml\nconnections: {bot: {type: discord, token_file: token}}\n```")
	f.Fuzz(func(t *testing.T, text string) {
		if leadsOut.MatchString(strings.ReplaceAll(text, "https://", "https")) {
			return
		}
		c, err := Load(drivers, home(t, text, nil).get)
		if err != nil {
			if !strings.Contains(err.Error(), "relay.yaml") {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		for _, tenant := range c.Tenants {
			for name, channel := range tenant.Channels {
				if _, known := c.Connections[channel.Connection]; !known {
					t.Errorf("the channel %s has no connection", name)
				}
			}
			if l := tenant.Limits; l.Attachment <= 0 || l.Storage <= 0 || l.OpenThreads <= 0 || tenant.Zone == nil {
				t.Errorf("the limits are %+v, and the zone %v", l, tenant.Zone)
			}
		}
	})
}
