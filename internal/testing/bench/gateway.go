package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"messrelay/config"
	"messrelay/internal/testing/sim"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

var (
	catchUpTenants = line{"Tenants with an open card on one Discord bot, whose replica is killed", "", 0}
	resumedIn      = line{"From the kill until 20 replies sent after it are stored", seconds, 30}
	resumedCalls   = line{"Calls meanwhile, with the replies' acknowledgements", "", 0}
	surveyedIn     = line{"The same time, if Discord has ended the sessions", seconds, 30}
	surveyedCalls  = line{"Calls then", "", 0}

	servers       = line{"Servers of one Discord bot", "", 0}
	shardCount    = line{"Its shards", "", 0}
	shardsUp      = line{"From the start until all are connected", seconds, 0}
	unpaced       = line{"Sessions begun sooner than Discord allows", "", noneAllowed}
	shardsMemory  = line{"The daemon then", megabytes, 0}
	besideOutage  = line{"While one shard is down, a reply on each of the others is stored in", seconds, 0}
	afterOutage   = line{"From its return until the reply that it missed is", seconds, 0}
	recoveryCalls = line{"Calls for that", "", 0}

	gatewayLines = []line{
		catchUpTenants, resumedIn, resumedCalls, surveyedIn, surveyedCalls,
		servers, shardCount, shardsUp, unpaced, shardsMemory, besideOutage, afterOutage, recoveryCalls,
	}
)

const (
	mostCatchUpTenants = 2000
	missedReplies      = 20
)

// question is an open request with its card.
type question struct {
	guild
	ref  string
	card sim.Message
}

// askEach returns once each of the guilds has a card.
func (f *fleet) askEach(guilds []guild) (all []question) {
	for i, g := range guilds {
		client := f.client(i, g)
		receipt := must(ops.Send.Call(f.ctx, client, requests.Sending{Text: "- request: {intent: Check the gate}"}))
		client.Close()
		all = append(all, question{guild: g, ref: string(receipt.Threads[0].Thread.Ref)})
	}
	for i, q := range all {
		f.awaitView(q, "its card is posted", func(v requests.View) bool { return v.Deliveries[0].State == store.Delivered })
		all[i].card = f.discord.MessagesAfter(q.Channel(), "0")[0]
	}
	return all
}

func (f *fleet) awaitView(q question, what string, holds func(requests.View) bool) {
	client := f.client(0, q.guild)
	defer client.Close()
	f.until(fmt.Sprint(q.tenant, ": ", what), func() bool {
		if holds(must(ops.Get.Call(f.ctx, client, requests.Lookup{Ref: q.ref}))) {
			return true
		}
		time.Sleep(time.Minute / time.Duration(config.DefaultLimits.ReadsPerMinute))
		return false
	})
}

const replyText = "Which gate do you mean?"

// reply answers every second card beside it, and the others in a thread.
func (f *fleet) reply(to []question) {
	for i, q := range to {
		if i%2 == 0 {
			f.discord.ReplyInChannel(q.person, q.card, replyText)
		} else {
			f.discord.Reply(q.person, q.card, replyText)
		}
	}
}

// awaitReplies returns the seconds and the calls from one moment until the replies are stored, each once.
func (f *fleet) awaitReplies(to []question, since time.Time, callsThen int) (took, calls float64) {
	for _, q := range to {
		f.awaitView(q, "its reply is stored once", func(v requests.View) bool {
			return countOf(v.Thread.Messages, func(m mess.Message) bool { return strings.Contains(mess.Words(m.Content()), replyText) }) == 1
		})
	}
	return time.Since(since).Seconds(), float64(f.discord.Calls(sim.AnyCall) - callsThen)
}

// measureCatchUp kills the replica with the bot twice, and people reply before another has it.
func measureCatchUp(s *scope, p plan, record recorder) {
	tenants := max(min(p.tenants, mostCatchUpTenants), 2*missedReplies)
	f := newFleet(s, p.program, tenants, 3)
	f.start(f.replicas...)
	f.awaitBalance()
	f.until("every shard is connected", f.connected)
	open := f.askEach(f.guilds)
	record(catchUpTenants, float64(tenants))

	takeOver := func(answered []question, meanwhile func(), took, cost line) {
		time.Sleep(7 * time.Second) // A shard stores its position every five.
		victim := f.replicas[slices.IndexFunc(f.replicas, func(r *replica) bool { _, receives := f.share(r); return receives })]
		killed, before := time.Now(), f.discord.Calls(sim.AnyCall)
		victim.kill()
		meanwhile()
		f.reply(answered)
		waited, calls := f.awaitReplies(answered, killed, before)
		record(took, waited)
		record(cost, calls)
		f.start(victim)
		f.awaitBalance()
	}
	takeOver(open[:missedReplies], func() {}, resumedIn, resumedCalls)
	takeOver(open[missedReplies:2*missedReplies], func() {
		f.discord.SetReachable(false)
		f.discord.SetReachable(true)
	}, surveyedIn, surveyedCalls)
}

// measureShards has a tenant in every server, and takes shard 0 down and up.
func measureShards(s *scope, p plan, record recorder) {
	f := newFleet(s, p.program, p.tenants, 1)
	began := time.Now()
	f.start(f.replicas...)
	f.until("every shard is connected", f.connected)
	record(shardsUp, time.Since(began).Seconds())
	count := len(f.discord.Shards())
	record(servers, float64(p.tenants))
	record(shardCount, float64(count))

	// The first servers are on one shard each.
	open := f.askEach(f.guilds[:count])
	record(shardsMemory, megabytesOf(f.replicas[0].process.Process.Pid, resident))
	time.Sleep(time.Second) // Shard 0 must have heard of its card.
	f.discord.SetShardReachable(0, false)
	began = time.Now()
	f.reply(open)
	took, _ := f.awaitReplies(open[1:], began, 0)
	record(besideOutage, took)

	time.Sleep(2 * time.Second) // Their acknowledgements are not to be counted.
	f.discord.SetShardReachable(0, true)
	took, calls := f.awaitReplies(open[:1], time.Now(), f.discord.Calls(sim.AnyCall))
	record(afterOutage, took)
	record(recoveryCalls, calls)
	record(unpaced, float64(f.discord.GatewayStats().Unpaced))
}
