package e2e

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"messrelay/config"
	"messrelay/internal/doctor"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/internal/testing/sim/githubsim"
	"messrelay/internal/testing/sim/slacksim"
)

// diagnosis has a line for each finding, as in "failed bot: message".
type diagnosis struct {
	t     *testing.T
	lines []string
}

// diagnose runs doctor, which must end with a code and print none of the world's tokens.
func (w *world) diagnose(code int) diagnosis {
	w.t.Helper()
	r := w.exits(code, "doctor", "--json")
	omits(w.t, r.stdout+r.stderr, w.tokens()...)
	report := jsonOf[struct {
		OK     bool
		Checks []doctor.Finding
	}](w.t, r)
	if report.OK != (code == 0) {
		w.t.Errorf("ok is %t, with exit code %d", report.OK, code)
	}
	d := diagnosis{t: w.t}
	for _, f := range report.Checks {
		d.lines = append(d.lines, string(f.State)+" "+f.Check+": "+f.Message)
	}
	return d
}

func (w *world) tokens() (tokens []string) {
	for _, entry := range w.env {
		if name, value, _ := strings.Cut(entry, "="); strings.HasSuffix(name, "_TOKEN") && value != "" {
			tokens = append(tokens, value)
		}
	}
	return tokens
}

func (d diagnosis) count(start string, parts ...string) (n int) {
	for _, line := range d.lines {
		if strings.HasPrefix(line, start) && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
			n++
		}
	}
	return n
}

// has fails the test unless exactly one finding starts so and holds the parts.
func (d diagnosis) has(start string, parts ...string) diagnosis {
	d.t.Helper()
	if n := d.count(start, parts...); n != 1 {
		d.t.Fatalf("%d findings are %q with %q:\n%s", n, start, parts, strings.Join(d.lines, "\n"))
	}
	return d
}

func TestDoctorOnAFreshMachineMakesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	contains(t, w.succeeds("doctor"), "web inbox", "Warnings: 0. Failed: 0.")
	w.wantUntouched()
}

func TestDoctorChecksAChatWithAndWithoutADaemon(t *testing.T) {
	onEachPlatform(t, func(_ *testing.T, r *room) {
		r.diagnose(0).has("ok bot").has("ok channel").has("ok daemon", "none is running")
		r.wantUntouched()
		name, _ := r.variable("_TOKEN")
		r.with(name+"=xoxb-not-the-token").diagnose(1).has("failed bot", "token").has("warning channel", "not checked")

		r.post("Feed the cat")
		r.card("Feed the cat")
		// The daemon keeps the variables that this shell lacks.
		r.bare.diagnose(0).has("ok bot").has("ok daemon", r.daemon().URL).has("ok store")
		r.chat.SetBotAccess(r.chat.Channel(), false)
		r.diagnose(1).has("failed channel")

		r.chat.SetBotAccess(r.chat.Channel(), true)
		r.succeeds("stop")
		r.diagnose(0).has("ok store").has("warning store", "buttons do nothing")
		r.wantStarts(1)
	})
}

func TestDoctorNamesMissingIntentsPermissionsAndScopes(t *testing.T) {
	t.Parallel()
	discord, slack := discordsim.New(t, discordsim.Options{NoMessageContent: true}), slacksim.New(t, slacksim.Options{})
	discord.SetPermission(discord.Channel(), discordsim.AttachFiles, false)
	slack.RemoveScope("files:read")
	w := newWorld(t, append(discord.Env(), slack.Env()...)...)
	w.diagnose(0).has("warning", "Message Content").has("warning channel", "Attach Files").has("warning", "files:read")

	discord.SetPermission(discord.Channel(), discordsim.EmbedLinks, false)
	slack.RemoveScope("chat:write")
	w.diagnose(1).has("failed channel", "Embed Links", "Edit Channel").has("failed channel", "chat:write")
}

func TestDoctorChecksTheRepository(t *testing.T) {
	t.Parallel()
	hub := githubsim.New(t, githubsim.Options{Public: true})
	hub.SetProtected(true)
	hub.Commit(githubsim.Change{Write: map[string]string{".github/workflows/notify.yml": "on: {push: {paths: ['exchange/state=received/**']}}"}})
	w := discordRoom(t).with(hub.Env()...).with("MESS_GITHUB_ALLOW_PUBLIC=true")
	w.diagnose(0).has("ok github").has("warning github", "public").has("warning github", "protected").has("warning github", "notify.yml", "disable")

	hub.SetAccess(githubsim.NoAccess)
	w.diagnose(1).has("failed github", "no access")
	hub.SetAccess(githubsim.Revoked)
	w.diagnose(1).has("failed github", "refused the token", "Contents: read and write")
}

func TestDoctorTellsWhatOnlyTheDaemonKnows(t *testing.T) {
	t.Parallel()
	hub := githubsim.New(t, githubsim.Options{Public: true})
	hub.SetProtected(true)
	w := newWorld(t, hub.Env()...).with("MESS_GITHUB_ALLOW_PUBLIC=true")
	w.put("mess/state=received/2026-01-01-001.messe-af.yaml", "ref: x\nintent: [never closed\n")
	w.post("Feed the cat")
	w.eventually("doctor fails", func() bool { return w.run("doctor").code == 1 })
	w.diagnose(1).has("failed mirror", "bypass").has("warning mirror", "2026-01-01-001", "line").has("warning", "is public")
}

func TestDoctorFindsLocalMistakes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.configure("tenants:\n  default:\n    chanels: {}\n    timezone: Mars\n")
	w.diagnose(1).has("failed config", "relay.yaml:3", "channels").has("failed config", "relay.yaml:4").has("warning daemon", "none can start")
	w.with("MESS_CONFIG="+w.atHome("realy.yaml")).diagnose(0).has("warning config", "realy.yaml", "does not exist")
	omits(t, w.with("MESS_CONFIG="+w.atHome("none.yaml"), "MESS_SECRET_KEY="+secretKey).succeeds("doctor"), "is ignored")

	taken, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	defer taken.Close()
	w.put("mess/words/card.tmpl", "\n"+`{{define "button.clam"}}x{{end}}`)
	w.put("mess/relay/relay.db", strings.Repeat("not a store ", 2000))
	w.configure("tenants: {default: {templates: words, folder: ../" + w.put("a-file", "") + "/threads}}")
	w.with("MESS_LISTEN="+taken.Addr().String(), "MESS_DISCORD_TOKEN=unused-secret").diagnose(1).
		has("failed templates", "card.tmpl:2").has("failed store", "relay.db").has("failed folder", "not a folder").
		has("failed daemon", "MESS_LISTEN").has("warning config", "MESS_DISCORD_TOKEN is ignored")
}

func TestDoctorFindsDamageInAStoreThatOpens(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.post("Is the door shut?")
	w.succeeds("stop")
	path := filepath.Join(config.RelayDir(w.dir), "relay.db")
	sound := readFile(t, path)

	w.must(os.WriteFile(path, []byte(strings.Repeat("x", 100)+sound[100:]), 0o600))
	w.diagnose(0).has("warning store", "one of its two headers")
	w.must(os.WriteFile(path, []byte(strings.ReplaceAll(sound, "door shut", "door open")), 0o600))
	w.diagnose(1).has("failed store", "is damaged", "checksum")
}

func TestDoctorTriesTheDatabase(t *testing.T) {
	t.Parallel()
	rude, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer rude.Close()
	go func() {
		for conn, err := rude.Accept(); err == nil; conn, err = rude.Accept() {
			_ = conn.Close()
		}
	}()
	w := newWorld(t, "MESS_STORE=postgres://ana:hunter2@"+rude.Addr().String()+"/mess")
	found := w.diagnose(1).has("failed store", "PostgreSQL runs")
	omits(t, strings.Join(found.lines, "\n"), "hunter2")
}

func TestDoctorComparesThisShellWithTheDaemon(t *testing.T) {
	t.Parallel()
	r := slackRoom(t)
	r.bare.serve()
	r.diagnose(1).has("failed daemon", "is set here but not in the daemon")

	remote := r.bare.with("MESS_URL=" + r.daemon().URL)
	remote.with("MESS_TOKEN="+r.daemon().AgentToken).diagnose(0).has("ok daemon", "takes MESS_TOKEN")
	remote.with("MESS_TOKEN=not-the-token").diagnose(1).has("failed daemon", "MESS_TOKEN")
}

func TestDoctorChecksWebhooksAndWhetherAnyoneIsAsked(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var calls atomic.Int32
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer receiver.Close()
	w.configure(strings.ReplaceAll(`
tenants:
  default:
    channels:
      phones: {webhook: {url: "URL/", format: ntfy}, min_priority: urgent}
    executors:
      robot: {min_priority: urgent, webhooks: ["URL/hush-hush"]}
`, "URL", receiver.URL))
	w.describeExecutor("ana", "notifications: [{type: sms, phone: '1'}]")
	d := w.diagnose(1).has("failed channel", "topic").has("ok channel", "format json").has("warning channel", "not signed").
		has("warning channel", "public_url").has("warning routing", "gets no card").has("warning routing", `"ana"`, "does not send")
	if omits(t, strings.Join(d.lines, ""), "hush-hush"); calls.Load() > 0 {
		t.Error("a webhook was called")
	}
}
