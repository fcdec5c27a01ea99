package config

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"messrelay/mess"
)

func TestAURLAloneTellsItsFormat(t *testing.T) {
	for address, want := range map[string]WebhookFormat{
		"https://discord.com/api/webhooks/123/a-B_c":                      "discord",
		"https://canary.discordapp.com/api/v10/webhooks/1/a?thread_id=99": "discord",
		"https://hooks.slack.com/services/T01/B01/abc":                    "slack",
		"https://ntfy.sh/topic":                                           "ntfy",
		"http://home.local:8123/api/webhook/abc":                          FormatJSON,
	} {
		w, err := ParseWebhook(" " + address + "\n")
		same(t, []any{WebhookFormat(drivers.FormatOf(w.URL.Reveal())), w.URL.Reveal(), err}, []any{want, address, nil})
	}
}

func tenantFile(body string) string { return "tenants: {default: {" + body + "}}" }

func TestWebhooksAndTimersInTheFile(t *testing.T) {
	env := home(t, tenantFile(`nudge_after: 1h, remind_after: [30m, 10m], allow_private_webhooks: [10.0.0.7, 192.168.1.0/24],
channels: {phone: {webhook: {url_file: hook, format: ntfy, headers: {Authorization: "Bearer ${GITHUB_TOKEN}"}}}},
executors: {robot: {webhooks: [{url: "http://a.example", secret: key, updates: false}, "http://b.example"]}},
routes: [{to: robot, nudge_after: off}]`), nil)
	save(t, env, "hook", "https://push.example/topic\n")
	c := mustLoad(t, env).Tenants[DefaultTenant]
	phone, robot := c.Channels["phone"].Webhook, c.Executors["robot"].Webhooks
	same(t, []any{phone.Format, phone.URL.Reveal(), phone.Headers["Authorization"].Reveal()}, []any{WebhookFormat("ntfy"), "https://push.example/topic", "Bearer ghp_1"})
	same(t, []any{robot["robot@webhook"].NewOnly, robot["robot@webhook-2"].URL.Reveal()}, []any{true, "http://b.example"})
	same(t, fmt.Sprint(c.AllowPrivateWebhooks), "[10.0.0.7/32 192.168.1.0/24]")
	same(t, *c.Routes[0].Timing, Timing{Remind: []time.Duration{10 * time.Minute, 30 * time.Minute}})
	if shown := fmt.Sprintf("%+v", c); strings.Contains(shown, "example") || strings.Contains(shown, "ghp_1") {
		t.Errorf("a secret is printed: %s", shown)
	}
}

func TestMistakesInWebhooksAndTimers(t *testing.T) {
	for body, want := range map[string]string{
		`channels: {a: {webhook: "hooks.example/hunter2"}}`:                       "starts with https://",
		`channels: {a: {webhook: {format: ntfy}}}`:                                "missing; give the webhook's URL",
		`channels: {a: {webhook: "https://a.example/hunter2", id: "1"}}`:          "id: this webhook has no use for it",
		`channels: {a: {webhook: {url: "https://ntfy.sh/a", secret: hunter2}}}`:   "only the format json",
		`channels: {a: {webhook: {url: "https://a.example", headers: {a b: c}}}}`: "a header must be",
		`allow_private_webhooks: lan`:                                             "addresses and ranges",
		`nudge_after: 2h, release_after: 1h`:                                      "longer than nudge_after",
		`executors: {ana: {}}, routes: [{to: ana@slack}]`:                         "use one of ana",
	} {
		_, err := Load(drivers, home(t, tenantFile(body), nil).get)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", body, err, want)
		}
	}
}

func TestAProfileFillsInWhatTheFileLeavesOut(t *testing.T) {
	profile, err := mess.ParseProfile([]byte(`executor_id: ana
display_name: Ana B
capabilities: [ladder]
notifications: [{type: ntfy, topic: a b}, {type: sms, phone: "1"}, {type: slack, webhook_url: "https://s.example"}, {type: webhook, url: "https://w.example", method: delete}]
preferences: {min_priority: urgent, quiet_hours: {enabled: true, timezone: Mars}}`))
	same(t, err, nil)
	configured := mustLoad(t, home(t, tenantFile("timezone: Asia/Tokyo, executors: {ana: {capabilities: [camera]}}"), nil)).Tenants[DefaultTenant]
	c, warnings := configured.WithProfiles([]mess.Profile{profile})
	ana := c.Executors["ana"]
	same(t, []any{ana.Name, ana.Capabilities, ana.MinPriority, ana.QuietHours.Zone.String(), names(ana.Webhooks)},
		[]any{"Ana B", []string{"camera"}, mess.Urgent, "Asia/Tokyo", []string{"ana@ntfy", "ana@slack-webhook"}})
	same(t, []any{ana.Webhooks["ana@ntfy"].URL.Reveal(), ana.Webhooks["ana@ntfy"].Foreign}, []any{"https://ntfy.sh/a%20b", true})
	same(t, []int{len(warnings), len(configured.Executors["ana"].Webhooks)}, []int{3, 0})
}
