package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"messrelay/internal/testing/sim/discordsim"
)

func TestAStoredTenantFromCreationToDeletion(t *testing.T) {
	t.Parallel()
	r := discordRoom(t)
	w, bench := r.bare, r.chat.AddChannel("bench")
	file := func(homeChannel string) string {
		return r.sharedBot() + fmt.Sprintf("tenants: {home: {channels: {chores: {id: %q}}}}", homeChannel)
	}
	w.configure(file(r.chat.Channel()))
	home := w.agent()
	waited := home.beginWait(home.ask("Feed the cat"))

	contains(t, w.succeeds("tenant", "create", "Lab", "--channel", "bot=https://discord.com/channels/1/"+bench, "--json"), `"name":"lab"`, `"served":true`)
	token := strings.TrimSpace(w.succeeds("token", "create", "--tenant", "lab", "--name", "robot"))
	remote := func() *world { return w.with("MESS_URL="+w.daemon().URL, "MESS_TOKEN="+token) }
	robot := remote().agent()
	ref := robot.ask("Is the laser off?")
	answer := robot.beginWait(ref)
	r.click(r.cardIn(bench, "laser"), "Done")
	answer().has("status: completed")
	contains(t, w.succeeds("open", "--tenant", "lab"), "http://")
	contains(t, w.succeeds("doctor", "--tenant", "lab"), "lab")
	remote().failsWith("only the relay's owner", "tenant", "list")

	// Clients that name no tenant keep theirs, and nothing of it was disturbed.
	contains(t, w.succeeds("list"), "Feed the cat")
	r.click(r.card("Feed the cat"), "Done")
	waited().has("status: completed")
	if stats := r.chat.(*discordsim.Server).GatewayStats(); stats.Identifies != 1 {
		t.Errorf("the bot connected again: %+v", stats)
	}

	for settings, want := range map[string]string{
		`{channels: {a: {connection: bot, id: "` + bench + `"}}}`:                       "already belongs to another tenant",
		`{channels: {a: {connection: bot, id: "` + r.chat.Channel() + `"}}}`:            "already belongs to another tenant",
		`{channels: {a: {connection: other, id: "1"}}}`:                                 `there is no connection "other"`,
		`{channels: {a: {webhook: {url: "https://hooks.example", secret: "whsec_!"}}}}`: "base64",
		`{folder: threads}`: "cannot name a file or a folder",
	} {
		contains(t, w.piping(settings, "tenant", "create", "other", "--settings", "-").is(t, 1).stderr, want)
	}
	w.failsWith("already", "tenant", "create", "lab")
	w.failsWith("relay.yaml", "tenant", "create", "home")
	w.failsWith("relay.yaml", "tenant", "delete", "home", "--yes")
	w.failsWith("there is no tenant", "tenant", "delete", "other", "--yes")
	w.failsWith("tenant delete lab", "purge", "lab", "--yes")
	w.failsWith("holds nothing", "purge", "_directory", "--yes")

	// It is in a backup, and there again after a restart.
	backup := filepath.Join(t.TempDir(), "with-lab.backup")
	contains(t, w.succeeds("backup", backup), "2 threads")
	w.succeeds("tenant", "delete", "lab", "--yes")
	remote().failsWith("does not know the token", "list")
	robot.leave()
	home.leave()
	w.succeeds("restore", "--replace", backup)
	w.failsWith("tenant delete lab", "purge", "lab", "--yes")
	contains(t, w.succeeds("show", "--tenant", "lab", ref), "laser")
	contains(t, remote().succeeds("show", ref), "laser")

	// The file wins a channel, and the stored tenant is stopped until it gives that up.
	w.configure(file(bench))
	w.eventually("lab is stopped", func() bool { return strings.Contains(w.succeeds("tenant", "list"), "stopped") })
	contains(t, w.exits(1, "doctor").stdout, "it is not served", "already belongs")
	contains(t, w.log(), "a stored tenant is not served")
	w.piping("{}", "tenant", "update", "lab", "--settings", "-").is(t, 0)
	contains(t, remote().succeeds("show", ref), "laser")

	w.succeeds("tenant", "delete", "lab", "--yes")
	w.succeeds("tenant", "create", "lab")
	w.failsWith("not found", "show", "--tenant", "lab", ref)
	remote().failsWith("does not know the token", "list")
}

func TestAStoredTenantReachesEveryReplica(t *testing.T) {
	t.Parallel()
	chat := discordsim.New(t, discordsim.Options{})
	r := newRoom(t, chat)
	f := newFleet(t, 2, r.sharedBot())
	holder, standby := f.replicas[0], f.replicas[1]

	// Both want one channel at the same moment.
	left := holder.start("tenant", "create", "left", "--channel", "bot="+chat.Channel())
	right := standby.start("tenant", "create", "right", "--channel", "bot="+chat.Channel())
	winner, lost, won := "left", right.wait(), left.wait()
	if lost.code == 0 {
		winner, lost, won = "right", won, lost
	}
	won.is(t, 0)
	contains(t, lost.is(t, 1).stderr, "already belongs to another tenant")
	standby.succeeds("tenant", "delete", winner, "--yes")

	// The other knows a new tenant at once, for a local client and for a token.
	standby.succeeds("tenant", "create", "one")
	holder.succeeds("list", "--tenant", "one")
	standby.succeeds("tenant", "create", "two")
	token := strings.TrimSpace(standby.succeeds("token", "create", "--tenant", "two", "--name", "robot"))
	holder.with("MESS_URL="+holder.daemon().URL, "MESS_TOKEN="+token).succeeds("list")

	// The replica that holds the bot learns of it unasked.
	standby.succeeds("tenant", "create", "lab", "--channel", "bot="+chat.Channel())
	a := standby.agent("MESS_TENANT=lab")
	ref := a.ask("Is the laser off?")
	answer := a.beginWait(ref)
	r.eventually("the holder serves it", func() bool { return holder.run("list", "--tenant", "lab").code == 0 })
	r.click(r.card(ref), "Done")
	answer().has("status: completed")
	contains(t, holder.succeeds("show", "--tenant", "lab", ref), "completed")

	// A secret that one has sealed opens on the other, and a replica with another key does not start.
	standby.succeeds("settings", "--tenant", "lab", "set", "executors.bo.webhooks", "https://bo.invalid")
	r.eventually("the other has the webhook", func() bool {
		return strings.Contains(holder.run("route", "--tenant", "lab").stdout, "bo@webhook")
	})
	newWorld(t, "MESS_STORE="+holder.daemon().Settings["MESS_STORE"], "MESS_SECRET_KEY=not "+secretKey).failsWith("is another", "serve")

	holder.succeeds("tenant", "delete", "lab", "--yes")
	r.eventually("the standby has stopped it", func() bool {
		return strings.Contains(standby.run("list", "--tenant", "lab").stderr, "there is no tenant")
	})
}

func TestOneTenantsMistakeBlocksNoOthersReload(t *testing.T) {
	t.Parallel()
	r := discordRoom(t)
	w, bench, garden := r.bare, r.chat.AddChannel("bench"), r.chat.AddChannel("garden")
	configure := func(homeChannel, lab string) {
		w.configure(r.sharedBot() + fmt.Sprintf("tenants:\n  home: {channels: {chores: {id: %q}}}\n  lab: {channels: {bench: {id: %q}}, %s}\n", homeChannel, bench, lab))
	}
	const hold = "approval: {hold: [{agent: intern}]}"
	labStillHolds := func(intent string) {
		t.Helper()
		intern := w.agent("MESS_TENANT=lab", "MESS_AGENT_ID=intern")
		defer intern.leave()
		intern.call("mess_request", args{"intent": intent}).has("approval")
	}
	homePostsIn := func(channel, intent string) {
		t.Helper()
		agent := w.agent("MESS_TENANT=home")
		defer agent.leave()
		agent.ask(intent)
		r.cardIn(channel, intent)
	}
	reloads := 0
	awaitReload := func() {
		t.Helper()
		reloads++
		w.eventually("the config is reloaded", func() bool { return strings.Count(w.log(), "reloaded the config") >= reloads })
	}
	configure(r.chat.Channel(), hold)
	labStillHolds("Order acid")

	// lab loses its rule in the same edit that has its mistake.
	configure(garden, "timezone: Mars")
	awaitReload()
	homePostsIn(garden, "Water the roses")
	labStillHolds("Order lye")
	contains(t, w.log(), "keeps its last good settings", "tenant=lab", "lab.timezone")
	contains(t, w.exits(1, "doctor").stdout, "lab.timezone", "keeps its last good settings")
	contains(t, w.succeeds("tenant", "list"), "on its last good settings")

	w.succeeds("stop")
	homePostsIn(garden, "Mow the lawn")
	labStillHolds("Order ether")
	w.serve()
	labStillHolds("Order neon")
	w.succeeds("stop")
	w.succeeds("tenant", "list")

	// A mistake in a template is the tenant's own too.
	w.put("mess/words/words.tmpl", `{{define "button.clam"}}Dibs{{end}}`)
	configure(r.chat.Channel(), "templates: words")
	awaitReload()
	homePostsIn(r.chat.Channel(), "Feed the cat")
	labStillHolds("Order sodium")
	contains(t, w.succeeds("tenant", "list"), "words.tmpl:1")
	w.succeeds("stop")
	homePostsIn(r.chat.Channel(), "Walk the dog")
	contains(t, w.succeeds("tenant", "list"), "stopped", "words.tmpl:1")
	w.serve()
	homePostsIn(r.chat.Channel(), "Sweep the yard")
	w.failsWith("words.tmpl:1", "list", "--tenant", "lab")
	// The tenant that is left does not get the requests that name none.
	w.failsWith("several tenants", "ask", "--no-wait", "Order argon")
	w.succeeds("stop")
	w.succeeds("tenant", "list")

	configure(r.chat.Channel(), hold)
	awaitReload()
	omits(t, w.succeeds("tenant", "list"), "last good")
}
