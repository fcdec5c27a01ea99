package e2e

import (
	"fmt"
	"strings"
	"testing"

	"messrelay/internal/api"
	"messrelay/internal/secret"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

// crowdSize is just enough tenants for a bot to spare its calls.
const crowdSize = 21

// neighbour is one of a bot's many tenants, with one yes-or-no request.
type neighbour struct {
	*room
	name, ref string
	card      sim.Message
}

// neighbours starts a daemon with a tenant for each channel.
func (r *room) neighbours(channels []string, connected func() bool) (all []neighbour) {
	yaml := r.sharedBot() + "tenants:\n"
	for i, channel := range channels {
		all = append(all, neighbour{room: r, name: fmt.Sprint("tenant", i)})
		yaml += fmt.Sprintf("  %s: {channels: {cards: {connection: bot, id: %q}}}\n", all[i].name, channel)
	}
	r.world = r.bare
	r.configure(yaml)
	r.serve()
	r.await("the bot is connected", connected)
	for i := range all {
		n := &all[i]
		receipt, err := ops.Send.Call(r.ctx, n.client(), requests.Sending{Text: "- request: {intent: Deploy?, response_hint: confirmation}"})
		r.must(err)
		n.ref = string(receipt.Threads[0].Thread.Ref)
	}
	for i := range all {
		all[i].card = r.cardIn(channels[i], all[i].ref)
		all[i].awaitCard()
	}
	return all
}

func (n neighbour) client() *api.Client {
	client, err := api.NewClient(api.ClientOptions{URL: n.daemon().URL, Token: secret.New(n.daemon().OwnerToken), Tenant: store.Tenant(n.name)})
	n.must(err)
	n.t.Cleanup(client.Close)
	return client
}

func (n neighbour) awaitView(what string, holds func(requests.View) bool) {
	n.t.Helper()
	client := n.client()
	n.eventually(n.name+": "+what, func() bool {
		view, err := ops.Get.Call(n.ctx, client, requests.Lookup{Ref: n.ref})
		n.must(err)
		return holds(view)
	})
}

func (n neighbour) awaitCard() {
	n.awaitView("the card is delivered", func(v requests.View) bool { return v.Deliveries[0].State == store.Delivered })
}

// hears returns once the last message has a text, and the card shows that.
func (n neighbour) hears(text string) {
	n.t.Helper()
	n.awaitView(text, func(v requests.View) bool {
		return strings.Contains(mess.Words(v.Thread.Messages[len(v.Thread.Messages)-1].Content()), text)
	})
	n.awaitCard()
}

// callsOfRestart counts those of one kind from a stop until all has been heard.
func (r *room) callsOfRestart(kind sim.Call, meanwhile, heard func()) int {
	r.succeeds("stop")
	r.eventually("the bot has gone", func() bool { return !r.chat.Connected() })
	meanwhile()
	before := r.chat.Calls(kind)
	r.serve()
	heard()
	return r.chat.Calls(kind) - before
}

func TestACrowdedDiscordBotReadsOnlyWhatItMissed(t *testing.T) {
	t.Parallel()
	d := discordsim.New(t, discordsim.Options{Shards: 3, MaxConcurrency: 16})
	r, channels := newRoom(t, d), []string{d.Channel()}
	for len(channels) < crowdSize {
		channels = append(channels, d.AddGuild("Another").Channel())
	}
	connected := func() bool { return len(d.Shards()) == 3 }
	all := r.neighbours(channels, connected)
	reply := d.Reply(r.ana, all[0].card, "Is it 50 hosts?")
	all[0].hears("50 hosts")

	// Discord replays everything to the sessions that the last daemon had.
	calls := r.callsOfRestart(sim.ReadBack, func() {
		d.Edit(reply, "Is it 5 hosts?")
		d.ReplyInChannel(r.ana, all[1].card, "Which version?")
		d.React(r.ana, all[2].card, "👎")
	}, func() {
		all[0].hears("5 hosts")
		all[1].hears("Which version?")
		all[2].hears("No")
	})
	if identifies := d.GatewayStats().Identifies; calls > 0 || identifies != 3 {
		t.Errorf("a restart read history %d times, and there have been %d sessions, not 3", calls, identifies)
	}

	calls = r.callsOfRestart(sim.AnyCall, func() {
		d.SetReachable(false)
		d.SetReachable(true)
		d.Reply(r.ana, all[3].card, "Who asks?")
		d.ReplyInChannel(r.ana, all[4].card, "Why now?")
	}, func() {
		all[3].hears("Who asks?")
		all[4].hears("Why now?")
		r.await("the bot is connected", connected)
	})
	// Connecting takes five calls, and a reply up to nine with its acknowledgement. A thread's room may take one more.
	if calls > 25 {
		t.Errorf("two replies took %d calls once the sessions had ended", calls)
	}

	d.SetShardReachable(2, false)
	problem := func(n neighbour) string {
		health, err := ops.Health.Call(r.ctx, n.client(), struct{}{})
		r.must(err)
		return health.Destinations[0].Problem + strings.Join(health.Destinations[0].Warnings, "")
	}
	r.eventually("health names the shard", func() bool { return strings.Contains(problem(all[5]), "shard 2 is down") })
	if said := problem(all[6]); said != "" {
		t.Errorf("a tenant on another shard is told: %s", said)
	}
	d.Reply(r.ana, all[6].card, "Still there?")
	all[6].hears("Still there?")
}

func TestACrowdedSlackAppReadsOnlyWhereSomethingIsOpen(t *testing.T) {
	t.Parallel()
	r := slackRoom(t)
	var channels []string
	for i := range crowdSize {
		channels = append(channels, r.chat.AddChannel(fmt.Sprint("team", i)))
	}
	all := r.neighbours(channels, r.chat.Connected)
	for _, n := range all[1:] {
		_, err := ops.Act.Call(r.ctx, n.client(), requests.Action{Ref: n.ref, Action: "yes"})
		r.must(err)
		n.awaitCard()
	}
	calls := r.callsOfRestart(sim.AnyCall, func() { r.chat.Reply(r.ana, all[0].card, "Who asks?") }, func() { all[0].hears("Who asks?") })
	if calls >= crowdSize-1 {
		t.Errorf("a restart with one open request took %d calls", calls)
	}
}
