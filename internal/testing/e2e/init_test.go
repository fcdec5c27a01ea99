package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"messrelay/config"
	"messrelay/internal/drivers"
	"messrelay/internal/setup"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/internal/testing/sim/githubsim"
	"messrelay/internal/testing/sim/slacksim"
	"messrelay/mess"
)

const testCard = "Is mess-relay working?"

// services is a machine that knows where the simulators are, and none of their tokens.
type services struct {
	*world
	discord *discordsim.Server
	slack   *slacksim.Server
	hub     *githubsim.Server
}

func newServices(t *testing.T) services {
	t.Parallel()
	s := services{discord: discordsim.New(t, discordsim.Options{}), slack: slacksim.New(t, slacksim.Options{}), hub: githubsim.New(t, githubsim.Options{})}
	s.world = newWorld(t, "MESS_DISCORD_API_URL="+s.discord.APIURL(), "MESS_SLACK_API_URL="+s.slack.APIURL(), "MESS_GITHUB_API_URL="+s.hub.APIURL())
	return s
}

// written is the config as a daemon would read it with no variable but these.
func (w *world) written(env ...string) config.Config {
	w.t.Helper()
	c, err := config.Load(drivers.All, func(name string) string {
		for _, entry := range append(env, "MESS_DIR="+w.dir) {
			if value, ok := strings.CutPrefix(entry, name+"="); ok {
				return value
			}
		}
		return ""
	})
	w.must(err)
	return c
}

func TestInitWalksAPersonThroughEverything(t *testing.T) {
	w := newServices(t)
	chores := w.discord.AddChannel("chores")
	in := &room{world: w.world, chat: w.discord, ana: w.discord.AddPerson("Ana")}
	helpers, ben := w.discord.AddRole("Helpers", in.ana), w.slack.AddPerson("Ben")

	s := w.atTerminal("init")
	s.answer("Set up Discord", "y")
	s.paste("Discord bot token", "a-wrong-token")
	s.shows("✗")
	s.paste("Discord bot token", "Bot "+w.discord.Token())
	s.shows("oauth2/authorize?client_id=" + w.discord.BotID())
	s.shows("#chores")
	s.answer("Channel for the cards", "kitchen")
	s.shows("no channel of that name")
	s.answer("Channel for the cards", "#Chores")
	s.answer("Whom to ping", "helpers")

	s.answer("Set up Slack", "yes")
	s.shows(`"socket_mode_enabled": true`)
	s.paste("Slack bot token", w.slack.BotToken())
	s.paste("Slack app-level token", w.slack.AppToken())
	s.answer("Channel for the cards", "1")
	s.answer("Whom to ping", "@ben")

	s.answer("Set up Telegram", "")
	s.answer("Set up GitHub", "y")
	s.paste("GitHub token", w.hub.Token())
	s.answer("Repository", "not a repository")
	s.paste("Enter to try the same one", "")
	s.answer("Repository", "https://github.com/"+githubsim.Repo+".git")

	card := in.cardIn(chores, testCard)
	in.click(card, "It works")
	s.answer("Link your chat account", "")
	screen := s.wait().is(t, 0).stderr
	contains(t, screen, "the answer came back", "connect claude", "claude-desktop")
	omits(t, screen+w.contents("mess/relay.yaml"), "a-wrong-token", w.discord.Token(), w.slack.BotToken(), w.slack.AppToken(), w.hub.Token())
	if !slices.Equal(card.Pings, []string{helpers}) {
		t.Errorf("the test card pinged %v", card.Pings)
	}

	c := w.written()
	tenant := c.Tenants[config.DefaultTenant]
	if got := tenant.Channels["slack"].Mention[mess.Urgent]; !slices.Equal(got, []config.Who{{Kind: "user", ID: ben.ID}}) {
		t.Errorf("Slack pings %v", got)
	}
	if tenant.GitHub.Repo != githubsim.Repo || tenant.GitHub.APIURL != w.hub.APIURL() || c.Connections["discord"].APIURL != w.discord.APIURL() {
		t.Errorf("the config is:\n%s", w.contents("mess/relay.yaml"))
	}
	files, _ := filepath.Glob(filepath.Join(w.dir, "relay", "*.token"))
	private := slices.DeleteFunc(files, func(file string) bool {
		info, err := os.Stat(file)
		return err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600
	})
	if len(private) != 4 {
		t.Errorf("the private token files are %v", private)
	}
	w.diagnose(0)
}

func TestInitKeepsWhatWasTypedBeforeCtrlC(t *testing.T) {
	w := newServices(t)
	s := w.atTerminal("init", "discord", "github", "--discord-token-file", w.put("token", w.discord.Token()), "--discord-channel", w.discord.Channel())
	s.answer("Whom to ping", "")
	s.hides("GitHub token")
	s.press("\x03")
	s.wait().is(t, 130)
	if runtime.GOOS == "linux" && !s.isAsItWas() { // Elsewhere, a terminal's modes end with its last process.
		t.Error("the echo was left off")
	}

	s = w.atTerminal("init", "discord", "--no-test")
	s.answer("Keep the Discord token", "")
	s.answer("Enter keeps "+w.discord.Channel(), "")
	s.answer("Whom to ping", "here")
	s.wait().is(t, 0)
	if c := w.written(); len(c.Connections) != 1 || len(c.Tenants["default"].Channels["discord"].Mention[mess.Normal]) != 1 {
		t.Errorf("the config is:\n%s", w.contents("mess/relay.yaml"))
	}
}

func TestInitFromVariablesReachesADaemonThatRuns(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		r.bare.serve()
		pid := r.daemon().PID
		run := r.start("init", "--json")
		r.click(r.card(testCard), "It works")
		result := jsonOf[setup.Result](t, run.wait().is(t, 0))
		if result.Test != setup.Passed || r.daemon().PID != pid {
			t.Errorf("the result is %+v", result)
		}

		// An agent needs nothing but what the result says.
		var file struct {
			MCPServers map[string]struct {
				Command string
				Env     map[string]string
			}
		}
		r.must(json.Unmarshal([]byte(result.Clients[0].Text), &file))
		server := file.MCPServers["mess"]
		if server.Command != r.program || server.Env["MESS_DIR"] != r.dir {
			t.Errorf("the client is told %+v", server)
		}
		r.bare.agent("MESS_AGENT_ID=" + server.Env["MESS_AGENT_ID"]).ask("Feed the cat")
		r.card("Feed the cat", "claude-desktop")
	})
}

func TestInitKeepsAnExistingConfig(t *testing.T) {
	w := newServices(t)
	old := `# Our house.
listen: 127.0.0.1:0 # any port

connections:
  bot: {type: discord, token: ${BOT}}

Tenants:
  home:
    # The kitchen tablet watches this one.
    channels:
      chores:
        id: ` + w.discord.Channel() + ` # not rounded
    timezone: Europe/Lisbon
# The end.
`
	w.configure("\uFEFF" + strings.ReplaceAll(old, "\n", "\r\n"))
	bot := "BOT=" + w.discord.Token()
	w.with(bot).piping(w.slack.BotToken()+"\r\n"+w.slack.AppToken(), "init", "--no-test", "--slack-channel", w.slack.Channel(),
		"--slack-bot-token-file", "-", "--slack-app-token-file", "-", "--slack-ping", "here", "--ping-from", "urgent").is(t, 0)

	text := w.contents("mess/relay.yaml")
	for line := range strings.Lines(old) {
		contains(t, text, strings.TrimSuffix(line, "\n")+"\r\n")
	}
	contains(t, text, "\r\n\r\nTenants:")
	home := w.written(bot).Tenants["home"]
	if home.Channels["chores"].Connection != "bot" || home.Channels["slack"].ID != w.slack.Channel() || len(home.Channels["slack"].Mention) != 1 {
		t.Errorf("the config is:\n%s", text)
	}

	w.with(bot).exits(0, "init", "slack", "--no-test")
	if again := w.contents("mess/relay.yaml"); again != text {
		t.Errorf("running it again changed\n%s\nto\n%s", text, again)
	}
}

func TestInitReplacesATokenAndAChannel(t *testing.T) {
	w := newServices(t)
	w.configure(`
connections: {bot: {type: discord, token: revoked}}
tenants: {default: {channels: {discord: {id: 1, complete_on_reply: always, mention: {urgent: here}}}}}`)
	w.with(w.discord.Env()...).exits(0, "init", "--discord-ping", "nobody", "--no-test")
	c := w.written()
	channel := c.Tenants["default"].Channels["discord"]
	if len(c.Connections) != 1 || c.Connections["bot"].Secrets["token"].Reveal() != w.discord.Token() ||
		channel.ID != w.discord.Channel() || channel.CompleteOnReply != config.Always || channel.Mention != nil {
		t.Errorf("the config is:\n%s", w.contents("mess/relay.yaml"))
	}
}

func TestInitLeavesAloneABotThatReachesAnotherTenantsPeople(t *testing.T) {
	w := newServices(t)
	w.configure(`
connections: {bot: {type: discord, token: theirs}}
tenants:
  default: {channels: {discord: {id: 1}}}
  lab: {executors: {ana: {discord: {connection: bot, user: 2}}}}`)
	w.with(w.discord.Env()...).succeeds("init", "--no-test")
	c := w.written()
	ours := c.Tenants["default"].Channels["discord"].Connection
	if c.Connections["bot"].Secrets["token"].Reveal() != "theirs" || c.Connections[ours].Secrets["token"].Reveal() != w.discord.Token() {
		t.Errorf("the config is:\n%s", w.contents("mess/relay.yaml"))
	}
}

func TestInitCarriesOverWhatVariablesSetUp(t *testing.T) {
	w := newServices(t)
	w.with(w.hub.Env()...).with("MESS_SYNC_INTERVAL=5000", "MESS_DISCORD_TOKEN="+w.discord.Token()).
		exits(0, "init", "--discord-channel", w.discord.Channel(), "--no-test")
	if tenant := w.written().Tenants["default"]; tenant.GitHub.Repo != githubsim.Repo || tenant.GitHub.Poll != 5*time.Second || len(tenant.Channels) != 1 {
		t.Errorf("the config is:\n%s", w.contents("mess/relay.yaml"))
	}
}

func TestInitWithoutATerminalWritesAllOrNothing(t *testing.T) {
	w := newServices(t)
	discord := w.with(w.discord.Env()...)
	contains(t, w.exits(2, "init").stderr, "init discord")
	contains(t, w.exits(2, "init", "slack").stderr, "display_information", "--slack-bot-token-file")
	contains(t, discord.with("MESS_DISCORD_CHANNEL=").exits(2, "init").stderr, "oauth2/authorize", w.discord.Channel(), "--discord-channel")
	contains(t, discord.exits(1, "init", "--discord-ping", "zed").stderr, `"zed"`)
	omits(t, w.exits(1, "init", "--discord-token-file", w.discord.Token()).stderr, w.discord.Token())
	omits(t, discord.with("MESS_GITHUB_TOKEN=a-wrong-token").exits(1, "init", "discord", "--github-repo", githubsim.Repo).stderr, "a-wrong-token")
	w.wantUntouched()

	// No two tenants may share a channel.
	discord.succeeds("init", "--no-test")
	before := w.contents("mess/relay.yaml")
	contains(t, discord.with(w.hub.Env()...).exits(1, "init", "--tenant", "lab", "--no-test").stderr, "nothing was changed", "already belongs")
	if tokens, _ := filepath.Glob(filepath.Join(w.dir, "relay", "*.token")); len(tokens) != 1 || w.contents("mess/relay.yaml") != before {
		t.Errorf("a refused config left %v and:\n%s", tokens, w.contents("mess/relay.yaml"))
	}
}

func TestInitWithdrawsATestCardThatNobodyClicks(t *testing.T) {
	t.Parallel()
	r := discordRoom(t)
	contains(t, r.exits(4, "init", "--timeout", "0.05").stdout, "connect claude")
	if status := r.request("last").Status; status != mess.Cancelled {
		t.Errorf("the test card is %s", status)
	}
}
