package config

import (
	"encoding/json"
	"strings"
	"testing"
)

const everySetting = `
timezone: Europe/Berlin
remind_after: [90s, 1h30m]
nudge_after: 2h
retention: 90d
share_threads: true
members_grant_apps: true
announce_imported: false
channels:
  chores:
    connection: bot
    id: 123456789012345678
    allow: ["role:2", "user:3"]
    mention: {urgent: ["role:2", here], normal: []}
    complete_on_reply: never
    quiet_hours: {start: "22:00", end: "07:30", timezone: Asia/Tokyo}
  parents: {connection: bot, id: 4, min_priority: elevated}
  ops: {connection: bot, id: 5, room: ops}
  lead: {connection: bot, user: 3}
  robot: {webhook: {url: "https://robot.example/hunter2", secret: hunter2, headers: {X-Key: hunter2}, updates: false}}
executors:
  ana:
    name: 'Ana "A" <b> & 🌵: #1'
    discord: 3
    capabilities: ["camera, wide"]
    quiet_hours: {start: "23:00", end: "06:00"}
    webhooks: ["https://ntfy.example/hunter2-a", "https://ntfy.example/hunter2-b"]
  bo: {}
routes:
  - {match: {min_priority: urgent, capability: camera, agent: [x]}, to: [chores], escalate: [{after: 5m, to: [ana@discord]}], remind_after: off, release_after: 3h}
  - {to: [robot]}
approval: {hold: [{agent: intern}, {}], channel: parents, approvals: 2}
prompts: {answered_by: [ana], to: [lead]}
github: {repo: Ana/Exchange, token: hunter2, webhook_secret: hunter2, poll: off, allow_public: true}
`

func TestSettingsLoseNothingAndHoldNoSecret(t *testing.T) {
	env := home(t, oneBot, nil)
	host := mustLoad(t, env)
	first, err := ParseStored(drivers, env.get, host, Stored{Name: "lab", Settings: everySetting, Author: "7"})
	same(t, err, nil)
	settings, secrets := first.Settings()
	if text := string(settings.JSON()); strings.Contains(text, "hunter2") || strings.Contains(text, ".example") {
		t.Errorf("a secret is in %s", text)
	}

	// An admin can write back all that the operator gave.
	var read Settings
	same(t, json.Unmarshal(settings.JSON(), &read), nil)
	again, err := ParseStored(drivers, env.get, host, Stored{Name: "lab", Settings: string(read.JSON()), Secrets: secrets, ByAdmin: true, Proofs: first.Uses(), Author: "8"})
	same(t, err, nil)
	same(t, again, first)
	same(t, []string{again.GitHub.AddedBy, again.Webhooks()["robot"].AddedBy, again.Webhooks()["ana@ntfy"].AddedBy}, []string{"7", "7", "7"})

	// A mask keeps to its own webhook when the list moves.
	ana := read.Executors["ana"]
	ana.Webhooks = ana.Webhooks[1:]
	read.Executors["ana"] = ana
	again, err = ParseStored(drivers, env.get, host, Stored{Name: "lab", Settings: string(read.JSON()), Secrets: secrets})
	same(t, []any{err, again.Webhooks()["ana@ntfy"].URL.Reveal()}, []any{nil, "https://ntfy.example/hunter2-b"})
}

func TestAnAdminNamesOnlyWhatIsTheirs(t *testing.T) {
	env := home(t, "connections: {bot: {type: discord, token: x}, private: {type: discord, token: y}}", nil)
	host := mustLoad(t, env)
	before, err := ParseStored(drivers, env.get, host, Stored{Name: "lab", Settings: `{channels: {robot: {webhook: {url: "https://robot.example", secret: s}}}, github: {repo: a/b, token: t}}`})
	same(t, err, nil)
	_, secrets := before.Settings()
	proofs := Proofs{{Connection: "bot", Kind: ChannelProof, ID: "1"}, {Connection: "bot", Kind: ChannelProof, ID: "2", Given: true}, {Connection: "bot", Kind: AccountProof, ID: "3"}}
	for settings, want := range map[string]string{
		`channels: {c: {connection: bot, id: 1, mention: {urgent: [everyone, "role:9"]}}}`:        "",
		`channels: {c: {connection: bot, id: 2, mention: {urgent: ["user:3"]}, allow: "role:9"}}`: "",
		`channels: {c: {connection: bot, id: 2, mention: {urgent: [everyone]}}}`:                  "channels.c.mention.urgent: the relay's operator gave you",
		`channels: {c: {connection: bot, id: 9}}`:                                                 "channels.c.id: this channel is not known to be yours",
		`channels: {c: {connection: bot, id: 3}}`:                                                 "channels.c.id: this channel is not known to be yours",
		`channels: {c: {connection: bot, user: 9}}`:                                               "channels.c.user: this account is not known",
		`executors: {ana: {discord: {connection: bot, user: 9}}}`:                                 "executors.ana.discord: this account is not known",
		`channels: {c: {connection: other, id: 1}}`:                                               `channels.c.connection: there is no connection "other"; use one of bot` + "\n",
		`channels: {c: {connection: private, id: 1}}`:                                             `channels.c.connection: there is no connection "private"`,
		`limits: {storage: 1TB}`:                                                                  "limits: only the relay's operator",
		`remind_after: 1s`:                                                                        "remind_after: must be 30s or more",
		`routes: [{to: nobody}]`:                                                                  "routes.1.to: there is no channel or executor",
		`remind_after: [` + strings.Repeat("1h,", 201) + `]`:                                      "remind_after: has more than 200 entries",
		`executors: {a: {webhooks: [` + strings.Repeat("https://a.example,", 51) + `]}}`:          "the settings have more than 50 webhooks",
		`github: {repo: a/b, token: "[secret]", poll: 1ms}`:                                       "github.poll: must be 30s or more",
		`github: {repo: a/other, token: "[secret]"}`:                                              "github.token: enter it again",
		`github: {repo: a/b}`:                                                                     "github.token: missing; give a GitHub token\n",
		`channels: {moved: {webhook: {url: "[secret of robot]", secret: "[secret]"}}}`:            "",
		`channels: {robot: {webhook: {url: "https://mine.example", secret: "[secret]"}}}`:         "channels.robot.webhook.secret: enter it again",
		`channels: {c: {webhook: {url: "https://mine.example", headers: {X: "[secret]"}}}}`:       "channels.c.webhook.headers: enter it again",
	} {
		_, err := ParseStored(drivers, env.get, host, Stored{Name: "lab", Settings: settings, Secrets: secrets, ByAdmin: true, Proofs: proofs})
		if (err == nil) != (want == "") || err != nil && !strings.HasPrefix(err.Error()+"\n", want) {
			t.Errorf("%.90s: got %v, want %q", settings, err, want)
		}
	}
}
