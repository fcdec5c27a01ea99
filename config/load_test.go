package config

import (
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"messrelay/internal/secret"
	"messrelay/mess"
)

func TestAFullFile(t *testing.T) {
	env := home(t, readText(t, "testdata/full.yaml"), nil)
	c := mustLoad(t, env)
	berlin, _ := time.LoadLocation("Europe/Berlin")
	lisbon, _ := time.LoadLocation("Europe/Lisbon")
	role := Who{"role", "234567890123456789"}

	same(t, []string{c.Listen, c.PublicURL}, []string{"127.0.0.1:6377", "https://mess.example.org"})
	same(t, c.Connections, map[string]Connection{
		"bot":    connection("discord", "", "token", "d-token"),
		"office": connection("slack", "", "token", "xoxb-1", "app_token", "xapp-1"),
	})
	same(t, names(c.Tenants), []string{"home", "lab"})
	same(t, c.Tenants["home"], Tenant{
		Channels: map[string]Channel{"chores": {
			Connection: "bot", ID: "123456789012345678", Allow: []Who{role}, CompleteOnReply: Hinted,
			Mention: map[mess.Priority][]Who{mess.Urgent: {role, {Kind: "here"}}},
		}},
		Executors: map[string]Executor{"ana": {
			Name: "Ana", Accounts: map[Platform]Account{"discord": {"bot", "345678901234567890"}},
			Capabilities: []string{"camera", "check-door"}, MinPriority: mess.Normal,
			QuietHours: QuietHours{22 * time.Hour, 7 * time.Hour, lisbon},
		}},
		Routes: []Route{{
			Match: Match{mess.Urgent, []string{"camera"}, []string{"claude-code"}},
			To:    []string{"chores"}, Escalate: []Step{{5 * time.Minute, []string{"ana"}}},
		}},
		Zone: berlin, Templates: inDir(env, "home-templates"), Limits: Limits{20 << 20, 10 << 30, 5000, 0, 500, 120, 1200, 256, 0},
		GitHub: GitHub{Repo: "ana/mess-exchange", Token: secret.New("ghp_1"), Poll: 30 * time.Second},
	})
	same(t, c.Tenants["lab"].Folder, filepath.Join(env["HOME"], "lab"))
	same(t, c.Tenants["lab"].Channels["lead"], Channel{Connection: "office", User: "U0123456789", CompleteOnReply: Never})
}

func TestFilesAsPeopleTypeThem(t *testing.T) {
	tidy := readText(t, "testdata/full.yaml")
	env := home(t, tidy, nil)
	want := mustLoad(t, env)
	save(t, env, "relay/bot", "\uFEFFBot d-token\r\n")
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(tidy) }
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(tidy)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}

	for name, text := range map[string]string{
		"Windows":         "\uFEFF" + swap("\n", "\r\n"),
		"UTF-16":          string(wide),
		"from a web page": swap("  ", "\u00A0\u00A0", `"22:00"`, "“22:00”"),
		"code fence":      "```yaml\n" + tidy + "```\n",
		"no quotes":       swap(`"`, ""),
		"blank documents": "---\n# nothing\n---\n" + tidy + "---\n\n",
		"letter case":     swap("public_url", "Public-URL", "quiet_hours", "quietHours", "false", "False", "urgent", "Urgent", "chores:", "Chores:", "Europe/Berlin", "europe/berlin", "type: discord", "Type: Discord"),
		"links":           swap(`"123456789012345678"`, "https://discord.com/channels/9/123456789012345678", "C0123456789", "https://lab.slack.com/archives/C0123456789", "ana/mess-exchange", "https://github.com/ana/mess-exchange.git", ".org", ".org/"),
		"mentions":        swap(`"role:234567890123456789"`, `"<@&234567890123456789>"`, "here", `"@here"`, `"345678901234567890"`, `"<@345678901234567890>"`),
		"role as a map":   swap(`"role:234567890123456789"`, "role: 234567890123456789"),
		"pasted token":    swap(`"${DISCORD_TOKEN}"`, `"Bot d-token\n"`),
		"token file":      swap(`token: "${DISCORD_TOKEN}"`, "token_file: relay/bot"),
		"other units":     swap("5m", "300s", "20MiB", "20480 KiB", "5000", "5,000", `"22:00"`, "10pm", `"07:00"`, "7:00", "127.0.0.1:6377", "6377"),
		"no brackets":     swap("[camera, check-door]", "camera, check-door", "[chores]", "chores", "[{after: 5m, to: [ana]}]", "{after: 5m, to: ana}"),
		"anchors":         swap("bench: {connection: office,", "bench: {<<: &slack {connection: office},", "lead: {connection: office,", "lead: {<<: *slack,"),
	} {
		t.Run(name, func(t *testing.T) {
			if text == tidy {
				t.Fatal("the variant changes nothing")
			}
			save(t, env, "relay.yaml", text)
			same(t, mustLoad(t, env), want)
		})
	}
}

func TestNoConfigAtAll(t *testing.T) {
	env := home(t, "", nil)
	want := Tenant{
		Channels: map[string]Channel{}, Executors: map[string]Executor{}, Zone: time.Local, Folder: inDir(env, ""),
		Limits: Limits{50 << 20, 10 << 30, 10_000, 0, 500, 120, 1200, 256, 0}, AnnounceImported: true, FromVariables: true,
	}
	same(t, mustLoad(t, env).Tenants, map[string]Tenant{DefaultTenant: want})
}

func TestVariablesDescribeTheDefaultTenant(t *testing.T) {
	env := home(t, "listen: 1", vars{
		"MESS_DISCORD_TOKEN": `"Bot abc"` + "\n", "MESS_DISCORD_CHANNEL": "12", "MESS_DISCORD_API_URL": "http://127.0.0.1:9/api/",
		"MESS_SLACK_BOT_TOKEN": "xoxb-1", "MESS_SLACK_APP_TOKEN": "xapp-1", "MESS_SLACK_CHANNEL": "https://app.slack.com/client/T1/C12",
		"MESS_GITHUB_REPO": "git@github.com:a/b.git", "MESS_GITHUB_TOKEN": "ghp", "MESS_GITHUB_ONLY": "True",
		"MESS_SYNC_INTERVAL": "1500", "MESS_LISTEN": ":0",
	})
	c := mustLoad(t, env)
	got := c.Tenants[DefaultTenant]
	same(t, c.Listen, ":0")
	same(t, c.Connections["discord"], connection("discord", "http://127.0.0.1:9/api", "token", "abc"))
	same(t, got.Channels["slack"], Channel{Connection: "slack", ID: "C12", CompleteOnReply: Hinted})
	same(t, got.GitHub, GitHub{Repo: "a/b", Token: secret.New("ghp"), Only: true, Poll: 1500 * time.Millisecond})
	same(t, got.Folder, "")

	env["MESS_SYNC_ENABLED"] = "false"
	same(t, mustLoad(t, env).Tenants[DefaultTenant].GitHub.Poll, time.Duration(0))
}

func TestWhenTheDefaultTenantExists(t *testing.T) {
	chat := vars{"MESS_DISCORD_TOKEN": "abc", "MESS_DISCORD_CHANNEL": "12"}
	same(t, names(mustLoad(t, home(t, "tenants: {lab: }", nil)).Tenants), []string{"lab"})
	same(t, names(mustLoad(t, home(t, "tenants: {lab: }", chat)).Tenants), []string{"default", "lab"})

	lent := home(t, "connections: {bot: {type: discord, token: ${MESS_DISCORD_TOKEN}}}\ntenants: {lab: }", vars{"MESS_DISCORD_TOKEN": "abc"})
	same(t, names(mustLoad(t, lent).Tenants), []string{"lab"})

	defined := home(t, "tenants: {default: }", chat)
	got := mustLoad(t, defined).Tenants[DefaultTenant]
	same(t, len(got.Channels), 0)
	same(t, got.Folder, inDir(defined, ""))
}

const twoBots = "connections: {a: {type: discord, token: x}, b: {type: discord, token: y}}\n"

func TestAnExecutorIsReachedByTheTenantsConnection(t *testing.T) {
	c := mustLoad(t, home(t, twoBots+`tenants: {home: {channels: {c: {connection: b, id: 1}},
  executors: {ana: {discord: 2}, bo: {discord: {connection: a, user: 3}}}}}`, nil))
	same(t, c.Tenants["home"].Executors["ana"].Accounts["discord"], Account{"b", "2"})
	same(t, c.Tenants["home"].Executors["bo"].Accounts["discord"], Account{"a", "3"})
}

func TestMistakesAreNamed(t *testing.T) {
	const bot = "connections: {bot: {type: discord, token: x}}\n"
	tenant := func(body string) string { return bot + "tenants: {home: {" + body + "}}" }
	for _, c := range []struct {
		file string
		env  vars
		want string
	}{
		{file: "\nlisen: 1", want: `relay.yaml:2: unknown key "lisen"; the nearest known key is "listen"`},
		{file: "listen: 1\nListen: 2", want: "relay.yaml:2: listen is already set on line 1"},
		{file: "listen: 1\n---\nlisten: 2", want: "relay.yaml:3: a second document"},
		{file: "tenants:\n\thome:", want: "not tabs"},
		{file: `listen: "C:\Users"`, want: "single quotes"},
		{file: "- listen", want: "key: value"},
		{file: "listen: 70000", want: "listen: must be a host and a port"},
		{file: "public_url: ${NOWHERE}", want: "NOWHERE is not set"},
		{file: "tenants: {../up: }", want: "a name is"},
		{file: "tenants: {a: , A: }", want: "a is already defined"},
		{file: "tenants: {a: {folder: x}, b: {folder: ./x}}", want: "folder already belongs to tenants.a.folder"},
		{file: "connections: {c: {type: teams, token: x}}", want: "use one of discord, slack"},
		{file: "connections: {c: {type: slack, token: x}}", want: "app_token: missing"},
		{file: "connections: {c: {type: slack, token: xapp-1, app_token: xoxb-1}}", want: "bot token starts with xoxb-"},
		{file: "connections: {c: {type: discord, token: x, token_file: y}}", want: "only one of token and token_file"},
		{file: "connections: {c: {type: discord, token_file: gone}}", want: "token_file: the file cannot be read"},
		{file: bot + "tenants: {a: {channels: {c: {id: 1}}}, b: {channels: {c: {id: 1}}}}", want: "channel already belongs to tenants.a.channels.c.id"},
		{file: twoBots + "tenants: {a: {executors: {ana: {discord: 1}}}}", want: "several connections"},
		{file: twoBots + "tenants: {a: {channels: {c: {id: 1}}}}", want: "connection: missing"},
		{file: tenant("channels: {c: {id: 1.2345e17}}"), want: "Discord ID"},
		{file: tenant("channels: {c: {id: 1, user: 2}}"), want: "either id"},
		{file: tenant("channels: {c: {id: 1, allow: []}}"), want: "allow: is empty"},
		{file: tenant("channels: {c: {id: 1, allow: [here]}}"), want: "takes user:ID"},
		{file: tenant(`channels: {c: {id: 1, allow: [":2"]}}`), want: "write user:ID or role:ID"},
		{file: tenant(`channels: {c: {id: 1, mention: {urgent: ["@"]}}}`), want: "write user:ID or role:ID"},
		{file: tenant("channels: {c: {id: 1}}, executors: {c: }"), want: "rename one"},
		{file: tenant("channels: {c: {id: 1}}, routes: [{to: [d]}]"), want: `no channel or executor "d"; use one of c`},
		{file: tenant("routes: [{to: [], escalate: {after: 5, to: []}}]"), want: "with its unit"},
		{file: tenant("executors: {ana: {slack: U1}}"), want: "no slack connection"},
		{file: tenant("executors: {ana: {discord: 1}, bo: {discord: 1}}"), want: "account already belongs"},
		{file: tenant("timezone: Mars/Olympus"), want: "time zone"},
		{file: tenant("limits: {storage: lots}"), want: "50MiB"},
		{file: tenant("folder: x, github: {repo: a/b, token: x, only: yes}"), want: "keeps no folder"},
		{env: vars{"MESS_DISCORD_TOKEN": "x"}, want: "MESS_DISCORD_CHANNEL: not set"},
		{env: vars{"MESS_SLACK_BOT_TOKEN": "x", "MESS_SLACK_CHANNEL": "C1"}, want: "MESS_SLACK_APP_TOKEN: not set"},
		{env: vars{"MESS_GITHUB_REPO": "a/b"}, want: "MESS_GITHUB_TOKEN: not set"},
		{env: vars{"MESS_GITHUB_REPO": "a/..", "MESS_GITHUB_TOKEN": "x"}, want: "owner/name"},
		{env: vars{"MESS_GITHUB_ONLY": "true"}, want: "needs MESS_GITHUB_REPO"},
		{env: vars{"MESS_STORE": "mysql://db"}, want: "MESS_STORE: must be an address that starts with postgres://"},
	} {
		if _, err := Load(drivers, home(t, c.file, c.env).get); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %v\ngot  %v\nwant %s", c.file, c.env, err, c.want)
		}
	}
}

func TestAllMistakesAreReportedAtOnce(t *testing.T) {
	_, err := Load(drivers, home(t, "public_url: x\nlisten: x\ntenants: {a: {chanels: }}", vars{"MESS_DISCORD_CHANNEL": "1"}).get)
	if err == nil || strings.Count(err.Error(), "\n") != 3 {
		t.Errorf("want four lines, got:\n%v", err)
	}
}

func TestNoErrorShowsAMisplacedToken(t *testing.T) {
	const token = "xoxb-1234.5678-Secret"
	lines := strings.Split(readText(t, "testdata/full.yaml"), "\n")
	env, refused := home(t, "", nil), 0
	for i, line := range lines {
		key, _, _ := strings.Cut(line, ":")
		for _, wrong := range []string{key + ": " + token, key + ":" + token, key + ": {" + token + "}", key + ": {token_file: " + token + "}", key + ": *" + token} {
			save(t, env, "relay.yaml", strings.Join(lines[:i], "\n")+"\n"+wrong+"\n"+strings.Join(lines[i+1:], "\n"))
			if _, err := Load(drivers, env.get); err != nil {
				refused++
				if strings.Contains(err.Error(), "xoxb-1234") {
					t.Errorf("%s\n%v", wrong, err)
				}
			}
		}
	}
	if refused < len(lines) {
		t.Errorf("only %d files were refused", refused)
	}
}

func TestClient(t *testing.T) {
	env := home(t, "not: [a, config", vars{"MESS_TENANT": "Home", "MESS_URL": "https://example.org/", "MESS_TOKEN": "Bearer t"})
	got, err := LoadClient(env.get)
	same(t, err, nil)
	same(t, got, Client{Dir: inDir(env, ""), AgentID: "claude-agent", Tenant: "home", URL: "https://example.org", Token: secret.New("t")})

	for _, bad := range []vars{{"MESS_AGENT_ID": "discord:1"}, {"MESS_AGENT_ID": "Exchange"}, {"MESS_TENANT": "a/b"}, {"MESS_URL": "https://example.org"}} {
		if _, err := LoadClient(home(t, "", bad).get); err == nil {
			t.Errorf("%v was accepted", bad)
		}
	}
}

func TestNormalize(t *testing.T) {
	for _, c := range [][3]string{
		{"MESS_DISCORD_TOKEN", "Bot abc\n", "abc"},
		{"MESS_DISCORD_CHANNEL", "https://discord.com/channels/1/2", "2"},
		{"MESS_GITHUB_REPO", "https://github.com/Ana/Box/", "ana/box"},
		{"MESS_GITHUB_ONLY", "1", "true"},
		{"MESS_SYNC_INTERVAL", "90000", "1m30s"},
		{"MESS_SLACK_API_URL", "http://127.0.0.1:1/api/", "http://127.0.0.1:1/api"},
		{"MESS_SLACK_CHANNEL", " #general ", "#general"},
		{"MESS_GITHUB_ONLY", " ", ""},
	} {
		same(t, Normalize(drivers, c[0], c[1]), c[2])
		same(t, Normalize(drivers, c[0], c[2]), c[2])
	}
}

func TestConnectionsDifferByAnyField(t *testing.T) {
	same(t, connection("", "", "token", "x").Equal(connection("", "", "token", "x")), true)
	same(t, connection("", "", "token", "x").Equal(connection("", "", "token", "y")), false)
	for _, other := range []Connection{{Type: "slack"}, connection("", "", "token", "x"), connection("", "", "app_token", "x"), connection("", "x")} {
		same(t, Connection{}.Equal(other), false)
	}
}
