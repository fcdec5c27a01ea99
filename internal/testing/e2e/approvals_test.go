package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/internal/testing/sim/slacksim"
	"messrelay/mess"
	"messrelay/relay/auth"
)

// crew is a tenant on two platforms. Ana has an account on both, Ben on Slack, and Cy on neither.
type crew struct {
	*hub
	discord, slack *room
	ben            sim.Person
	agent          *agent
}

func newCrew(t *testing.T) *crew {
	discord, slack, w := discordsim.New(t, discordsim.Options{}), slacksim.New(t, slacksim.Options{}), newWorld(t)
	c := &crew{
		discord: &room{world: w, chat: discord, ana: discord.AddPerson("ana_d")},
		slack:   &room{world: w, chat: slack, ana: slack.AddPerson("ana_s")},
		ben:     slack.AddPerson("ben_s"),
	}
	c.hub = w.hub(fmt.Sprintf(`
connections:
  bot: {type: discord, token: %q, api_url: %q}
  app: {type: slack, bot_token: %q, app_token: %q, api_url: %q}
tenants:
  home:
    channels: {ops: {connection: bot, id: %q}, leads: {connection: app, id: %q}}
    executors: {ana: {name: Ana, discord: %q, slack: %q}, ben: {name: Ben, slack: %q}, cy: {name: Cy}}
    approval: {hold: [{agent: intern}, {agent: robot}], approvals: 2}
`, discord.Token(), discord.APIURL(), slack.BotToken(), slack.AppToken(), slack.APIURL(), discord.Channel(), slack.Channel(),
		c.discord.ana.ID, c.slack.ana.ID, c.ben.ID))
	c.agent = w.agent()
	c.discord.await("the bot is connected", discord.Connected)
	c.slack.await("the app is connected", slack.Connected)
	return c
}

// asks makes a request, and returns its conversation in each channel.
func (c *crew) asks(request args) (discord, slack *talk) {
	ref := c.agent.call("mess_request", request).field("ref")
	return &talk{room: c.discord, agent: c.agent, ref: ref}, &talk{room: c.slack, agent: c.agent, ref: ref}
}

func (c *crew) as(name string, role mess.Role) string {
	return c.token("home", auth.TokenSpec{Name: name, Role: role})
}

func TestATeamDecides(t *testing.T) {
	t.Parallel()
	c := newCrew(t)
	for _, story := range []func(*crew){
		racingClicksCountEachPersonOnce, strangersOnTwoPlatformsMayBeOne, anAdditionVoidsApprovals,
		onlyThoseNamedDecide, nothingStandsInForTheCount, aTenantHoldsForTwoAdmins,
	} {
		story(c)
	}
}

func racingClicksCountEachPersonOnce(c *crew) {
	race := func(clicks map[*talk]sim.Person) {
		var all sync.WaitGroup
		for on, who := range clicks {
			card := on.shows()
			all.Go(func() {
				if _, err := on.chat.Click(c.ctx, who, card, "Approve"); err != nil {
					c.t.Error(err)
				}
			})
		}
		all.Wait()
	}
	d, s := c.asks(args{"intent": "Deploy?", "approvals": "2", "response_hints": []string{"confirmation"}})
	race(map[*talk]sim.Person{d: d.ana, s: s.ana})
	s.shows("1 of 2 approvals: Ana")
	d.say(d.ana, "Approved.", troubled)
	s.say(c.ben, "yes", troubled)
	d.is("pending", "approvalsNeeded: 2")
	s.say(s.ana, "!withdraw", received)
	d.shows("0 of 2 approvals")

	race(map[*talk]sim.Person{d: d.ana, s: c.ben})
	d.is("completed", "approvedBy:", "name: Ana", "name: Ben", " at: ")
	contains(c.t, d.finalCard(d.ref).Text, "Approved by", "Ana", "Ben")
	c.failsWith("already closed", "withdraw", d.ref, "--as", "ana")
}

func strangersOnTwoPlatformsMayBeOne(c *crew) {
	d, s := c.asks(args{"intent": "Rotate the keys?", "required_approvals": 2})
	d.press(d.chat.AddPerson("Di"), "Approve")
	d.shows("1 of 2")
	di := s.chat.AddPerson("Di R")
	s.press(di, "Approve")
	s.told(di, "can't tell")
	d.shows("1 of 2 approvals: Di", "Not counted")
	s.fill(c.ben, "Reject", "Not on a Friday")
	d.is("declined", "Not on a Friday")
	d.shows("Rejected by Ben")
}

func anAdditionVoidsApprovals(c *crew) {
	d, s := c.asks(args{"intent": "Drop the table?", "approvals": 2})
	d.say(d.ana, "!approve", received)
	read := s.shows("1 of 2")
	c.agent.call("mess_answer", args{"ref": d.ref, "answer": "And its backups"}).has("lapsed")
	s.pressOn(c.ben, read, "Approve")
	s.told(c.ben, "since you read it")
	d.shows("0 of 2", "lapsed")

	c.succeeds("approve", d.ref, "--as", "ana")
	c.failsWith("counts once", "approve", d.ref, "--as", "ben")
	cy := c.as("cy", mess.ExecutorRole)
	c.rest(cy, "POST", "/threads/"+d.ref+"/actions", `{"action": "approve", "round": 1}`).is(400, "since you read it")
	c.rest(cy, "PATCH", "/requests/"+d.ref, `{"mess": [{"approval": "approved"}]}`).is(200, "completed")
	c.rest(cy, "GET", "/requests/"+d.ref, "").is(200, `"approved_by"`)
	c.exits(0, "wait", d.ref).printed(c.t, "Approved by Ana, Cy\n")
}

func onlyThoseNamedDecide(c *crew) {
	contains(c.t, c.agent.refused("mess_request", args{"intent": "Sign", "to": "bob"}), "ana, ben, cy", "leads, ops")
	contains(c.t, c.agent.refused("mess_request", args{"intent": "Sign", "to": `["ana", "Ben"]`, "approvals": 3}), "ana, ben")

	d, s := c.asks(args{"intent": "Sign the lease", "to": "ben, #leads"})
	s.cardIn(s.chat.DirectChannel(c.ben), s.ref)
	s.press(s.ana, "Done")
	s.told(s.ana, "is for ben")
	c.failsWith("is for ben", "done", s.ref)
	s.fill(c.ben, "Decline", "No")
	s.is("declined")
	if slices.ContainsFunc(d.chat.Messages(d.chat.Channel()), func(m sim.Message) bool { return strings.Contains(m.Text, d.ref) }) {
		c.t.Error("a channel that was not named got the card")
	}
}

func nothingStandsInForTheCount(c *crew) {
	ref := c.post("Wire the money?", "--approvals", "2", "--to", "ana,ben")
	c.failsWith("decides nothing", "done", ref, "--as", "ana")
	own := c.agent.call("mess_request", args{"intent": "Wire more?", "approvals": 1}).field("ref")
	contains(c.t, c.agent.refused("mess", args{"message": "status: {re: " + own + ", code: completed}"}), "only by its approvals")
	contains(c.t, c.agent.refused("mess", args{"message": "{re: " + own + ", MESS: [approval: approved]}"}), "others than the one who asked")
	contains(c.t, c.rest(c.as("ben", mess.AdminRole), "PATCH", "/requests/"+ref, `{"status": "completed"}`).body, "only by its approvals")
	c.failsWith("is for ana, ben", "approve", ref, "--as", "cy")
	c.succeeds("reject", ref, "--as", "ana", "Wrong account")
	contains(c.t, c.exits(3, "wait", ref, "--json").stdout, "Wrong account")
}

func aTenantHoldsForTwoAdmins(c *crew) {
	intern := c.as("intern", mess.AgentRole)
	ref := c.rest(intern, "POST", "/requests", `{"intent": "Order chairs", "to": "ops", "approvals": 1}`).is(201).field("ref")
	contains(c.t, c.succeeds("approve", ref, "--as", "ana"), "so far by Ana")
	c.succeeds("withdraw", ref, "--as", "ana")
	c.succeeds("approve", ref, "--as", "ben")
	c.succeeds("approve", ref, "--as", "ana")
	contains(c.t, c.request(ref).Withheld, "more admins than Ana")

	ben := c.as("ben", mess.AdminRole)
	for range 2 {
		c.rest(ben, "POST", "/threads/"+ref+"/actions", `{"action": "approve"}`).is(200, "Approved by")
	}
	c.discord.card(ref, "0 of 1 approval")

	robot := c.as("robot", mess.ExecutorRole)
	ref = c.rest(robot, "POST", "/requests", `{"intent": "Order oil"}`).is(201).field("ref")
	c.rest(robot, "POST", "/threads/"+ref+"/actions", `{"action": "reply", "text": "!approve"}`).is(403, "only an admin")
}
