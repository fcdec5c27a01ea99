package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"messrelay/internal/testing/sim/discordsim"
	"messrelay/internal/testing/sim/githubsim"
	"messrelay/internal/testing/sim/slacksim"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

func (r *replica) status(path string) int {
	resp, err := http.Get(r.record.Load().URL + path)
	r.must(err)
	r.must(resp.Body.Close())
	return resp.StatusCode
}

func TestAReplicaOnStandbyServesAsTheOwnerDoes(t *testing.T) {
	t.Parallel()
	chat, hub := slacksim.New(t, slacksim.Options{}), githubsim.New(t, githubsim.Options{})
	closed := chat.AddChannel("closed")
	chat.SetBotAccess(closed, false)
	f := newFleet(t, 2, fmt.Sprintf(`
connections:
  office: {type: slack, token: %q, signing_secret: %q, api_url: %q}
tenants:
  default:
    channels: {chores: {id: %s}, closed: {id: %s}}
    routes: [{match: {min_priority: urgent}, to: [closed]}, {to: [chores]}]
    github: {repo: %s, token: %q, api_url: %q, only: true, poll: off, webhook_secret: hush}
    limits: {open_threads: 2}
`, chat.BotToken(), chat.SigningSecret(), chat.APIURL(), chat.Channel(), closed, githubsim.Repo, hub.Token(), hub.APIURL()))
	owner, standby := f.replicas[0], f.replicas[1]
	r := &room{world: standby.world, chat: chat, ana: chat.AddPerson("Ana")}
	r.must(chat.DeliverTo(standby.record.Load().URL + "/hooks/office"))
	hub.DeliverTo(standby.record.Load().URL+"/hooks/github/default", "hush")

	a := standby.agent()
	ref := a.ask("Is the garage door closed?")
	contains(t, fmt.Sprint(hub.Files()), "garage door")
	answer := a.beginWait(ref)
	if r.click(r.card(ref), "Answer").Form == nil {
		t.Error("a signed click opened no form")
	}
	chat.Reply(r.ana, r.card(ref), "!done It is closed")
	answer().has("It is closed")

	broken := a.call("mess_request", args{"intent": "Fire", "priority": "urgent"}).field("ref")
	r.eventually("the standby knows of the broken channel", func() bool {
		return strings.Contains(a.call("mess_status", args{"ref": broken}).text, "closed: ")
	})
	owner.agent().ask("Feed the cat")
	contains(t, a.refused("mess_request", args{"intent": "One too many"}), "open_threads")

	hub.Commit(githubsim.Change{Write: map[string]string{"capabilities/home.yaml": "id: juggling\ndescription: Keeps three balls up\n"}})
	r.eventually("a push reaches the standby's catalog", func() bool {
		catalog, err := ops.Catalog.Call(r.ctx, standby.owner(), struct{}{})
		return err == nil && catalog.Capabilities[0].ID == "juggling"
	})
	_, err := ops.Send.Call(r.ctx, standby.owner(), requests.Sending{Text: "- config: {executor: {id: bo, capabilities: [juggling]}}"})
	r.must(err)
	r.eventually("the owner routes by the standby's config item", func() bool {
		return !strings.Contains(owner.succeeds("route", "--requires", "juggling"), "No executor is listed")
	})
	if standby.leases() != 0 {
		t.Error("the standby took over")
	}
}

func TestAWindowOnAnotherReplicaKeepsItsThreads(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2, "")
	first, second := f.replicas[0].agent(), f.replicas[1].agent()
	theirs, mine := first.ask("Feed the cat"), second.ask("Walk the dog")
	f.succeeds("done", theirs)
	f.succeeds("done", mine)
	if text := second.call("mess_wait", args{"timeout": 60}).has(mine).text; strings.Contains(text, theirs) {
		t.Errorf("a wait took another window's thread:\n%s", text)
	}
	inherited := second.begin("mess_wait", args{"timeout": 3600})
	first.leave()
	inherited().has(theirs)
}

func TestAnUpgradeLeavesNoGapAndAnOutageMendsItself(t *testing.T) {
	t.Parallel()
	chat, folder := discordsim.New(t, discordsim.Options{}), t.TempDir()
	f := newFleet(t, 2, fmt.Sprintf(`
connections:
  bot: {type: discord, token: %q, api_url: %q}
tenants:
  default: {channels: {chores: {id: %q}}, folder: %q}
`, chat.Token(), chat.APIURL(), chat.Channel(), folder))
	old, next := f.replicas[0], f.replicas[1]
	r := &room{world: next.world, chat: chat, ana: chat.AddPerson("Ana")}
	a := next.agent()
	ref := a.ask("Is the garage door closed?")
	card := r.card(ref)

	old.succeeds("stop")
	r.clickAfterRestart(card, "Claim")
	r.card(ref, "Ana")
	backup := filepath.Join(t.TempDir(), "live.backup")
	old.succeeds("backup", backup)
	old.failsWith("a replica is serving", "restore", "--replace", backup)

	f.database.Stop()
	answer := a.beginWait(ref)
	client := next.agentClient("default")
	defer client.Close()
	if _, err := ops.Send.Call(r.ctx, client, requests.Sending{Text: "- request: {intent: Refused}"}); mess.CodeOf(err) != mess.Unavailable || !strings.Contains(err.Error(), "try again") {
		t.Errorf("a write during the outage got %v", err)
	}
	if ready, alive := next.status("/ready"), next.status("/health"); ready != http.StatusServiceUnavailable || alive != http.StatusOK {
		t.Errorf("during the outage /ready is %d, and /health %d", ready, alive)
	}
	r.await("the bot has left", func() bool { return !chat.Connected() })
	chat.Reply(r.ana, card, "!done It is closed")
	if reactions := chat.Thread(card)[0].Reactions; len(reactions) > 0 {
		t.Errorf("a reply that was not stored got %v", reactions)
	}

	f.database.Resume(t)
	for got := answer(); !strings.Contains(got.ok().text, "It is closed"); {
		got = a.beginWait(ref)()
	}
	r.finalCard(ref)
	r.eventually("the mirror has caught up", func() bool {
		_, err := os.Stat(filepath.Join(folder, "state=finished", ref))
		return err == nil
	})
	if next.status("/ready") != http.StatusOK || len(chat.Messages(chat.Channel())) != 1 {
		t.Errorf("afterwards /ready is %d, and the channel holds %+v", next.status("/ready"), chat.Messages(chat.Channel()))
	}
}
