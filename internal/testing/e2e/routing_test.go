package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"messrelay/internal/testing/sim/discordsim"
	"messrelay/internal/testing/sim/slacksim"
	"messrelay/relay/admin"
	"messrelay/relay/auth"
)

func TestAnIgnoredRequestEscalatesFromDiscordToSlack(t *testing.T) {
	t.Parallel()
	discord, slack, w := discordsim.New(t, discordsim.Options{}), slacksim.New(t, slacksim.Options{}), newWorld(t)
	home := &room{world: w, chat: discord, ana: discord.AddPerson("ana_d")}
	office := &room{world: w, chat: slack, ana: slack.AddPerson("ana_s")}
	w.configure(fmt.Sprintf(`
connections:
  bot: {type: discord, token: %q, api_url: %q}
  app: {type: slack, bot_token: %q, app_token: %q, api_url: %q}
tenants:
  default:
    channels:
      chores: {connection: bot, id: %q}
    executors:
      ana: {name: Ana, discord: %q, slack: %q}
    routes:
      - {to: [chores], escalate: [{after: 1s, to: [ana]}]}
`, discord.Token(), discord.APIURL(), slack.BotToken(), slack.AppToken(), slack.APIURL(), discord.Channel(), home.ana.ID, office.ana.ID))

	agent := w.agent()
	ref := agent.call("mess_request", args{"intent": "Is the stove off?", "response_hints": []string{"text"}}).field("ref")
	ignored := home.card("Is the stove off?")
	direct := office.cardIn(slack.DirectChannel(office.ana), "Is the stove off?", ref)

	waited := agent.beginWait(ref)
	slack.Reply(office.ana, direct, "Off and cold")
	waited().has("status: completed", "executor: ana", "Off and cold")

	contains(t, home.finalCard(ref).Text, "Done by Ana", "Off and cold")
	if closed := office.cardIn(direct.Channel, "Done by Ana"); len(closed.Buttons) > 0 {
		t.Errorf("the card in Slack still has %q", closed.Buttons)
	}
	if w.awaitDelivered(); len(discord.Thread(ignored)) > 0 {
		t.Errorf("the first card is repeated beneath it: %+v", discord.Thread(ignored))
	}
}

func TestTheAgentIsToldWhenNobodyHasWhatItRequires(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	agent := w.agent()
	const told = "No executor is listed as having drone"
	ref := agent.call("mess_request", args{"intent": "Look at the roof", "requires": []string{"drone"}}).has(told).field("ref")
	agent.call("mess_status", args{"ref": ref}).has(told)

	w.describeExecutor("ben", "capabilities: [drone]\npreferences: {min_priority: urgent}")
	w.eventually("Ben's file counts", func() bool { return !strings.Contains(agent.call("mess_status", args{"ref": ref}).text, told) })
	agent.call("mess_status", args{"ref": ref}).has("state: waiting", "takes only priority urgent or above")
}

func TestRouteExplainsWithoutADaemon(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.configure(`
connections:
  bot: {type: discord, token: unused, api_url: "http://127.0.0.1:1"}
tenants:
  default:
    timezone: Europe/Lisbon
    remind_after: [10m]
    nudge_after: 1h30m
    channels:
      chores: {id: "1"}
    executors:
      ana: {discord: "2"}
      ben: {discord: "3"}
    routes:
      - {match: {min_priority: urgent}, to: [ana], remind_after: off}
      - {to: [chores], escalate: [{after: 30m, to: [ana, ben]}], release_after: 4h}
`)
	w.describeExecutor("ana", "capabilities: [camera]\npreferences: {quiet_hours: {enabled: true, timezone: Europe/Lisbon}}")
	const want = `From claude-agent, priority normal, requiring camera, on Sat 28 Mar 2026 21:45 WET.
Route 1 wants priority urgent or above.
Route 2 matches.

21:45      chores       named by the route, reminded at 21:55
Sun 07:00  ana@discord  escalation step 1, after quiet hours, reminded at Sun 07:10
never      ben          lacks camera

A silent claim is nudged after 1h30m and released after 4h.
`
	if got := w.run("route", "--requires", "camera", "--at", "2026-03-28T21:45"); got.stdout != want {
		t.Errorf("got\n%s%s\nwant\n%s", got.stdout, got.stderr, want)
	}

	var e admin.Explanation
	w.must(json.Unmarshal([]byte(w.run("route", "-p", "urgent", "--at", "23:30", "--json").stdout), &e))
	if len(e.Cards) != 1 || e.Route != 1 || e.Cards[0].At.Format("15:04") != "23:30" || e.Cards[0].Reminders != nil {
		t.Errorf("an urgent request: %+v", e)
	}
	if got := w.run("route", "--at", "teatime"); got.code != 2 || !strings.Contains(got.stderr, "--at must be") {
		t.Errorf("a bad time: %+v", got)
	}
	if _, err := os.Stat(filepath.Join(w.dir, "relay")); err == nil {
		t.Error("a daemon was started")
	}
}

func TestRouteKnowsWhoRegisteredOverTheAPI(t *testing.T) {
	h := newHub(t, "tenants: {home: {timezone: Europe/Lisbon}}")
	admin := h.adminToken("home")
	h.rest(admin, "POST", "/register", `{"executor_id": "vacuum", "capabilities": ["clean"], "preferences": {"min_priority": "urgent"}}`).is(201)
	trial := []string{"route", "--requires", "clean", "--at", "2026-07-01T23:30"}
	for _, w := range []*world{h.world, h.elsewhere(admin)} {
		contains(t, w.succeeds(trial...), "Wed 1 Jul 2026 23:30 WEST", "vacuum  takes only priority urgent")
	}
	h.elsewhere(h.token("home", auth.TokenSpec{Name: "house"})).failsWith("--role admin", trial...)
	h.succeeds("stop")
	contains(t, h.run(trial...).stderr, "no daemon is running")
}
