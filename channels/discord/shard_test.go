package discord_test

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/channels/internal/channeltest"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
)

// guilds returns the server's own and as many more as make count.
func (f *fixture) guilds(count int) []*discordsim.Guild {
	all := []*discordsim.Guild{f.server.Guild}
	for len(all) < count {
		all = append(all, f.server.AddGuild(fmt.Sprint("Server ", len(all))))
	}
	return all
}

// hasShards waits until these pairs of shard and count are connected, and no others.
func (f *fixture) hasShards(shards ...[2]int) {
	f.Helper()
	want := map[[2]int]int{}
	for _, shard := range shards {
		want[shard] = 1
	}
	f.await(func() bool { return maps.Equal(f.server.Shards(), want) })
}

// statusWith returns the next status in which the shards stand so.
func (f *fixture) statusWith(shards channels.Shards) channels.Status {
	f.Helper()
	for {
		if status := next(f, f.relay.Statuses); status.Online && status.Shards == shards {
			return status
		}
	}
}

func TestShardsConnectInTurnAndFailAlone(t *testing.T) {
	theirs := clockwork.NewFakeClockAt(time.Now())
	f := start(t, discordsim.Options{Clock: theirs, Shards: 4, MaxConcurrency: 2, RealisticRateLimits: true, HeartbeatInterval: 1000 * time.Hour})
	guilds := f.guilds(4)
	f.run()
	f.says(f.statusWith("++--").Problem, "shards 2, 3 are down")
	theirs.Advance(6 * time.Second)
	f.pass(2*socketTimers+1, 6*time.Second)
	f.statusWith("")
	equal(f, f.server.GatewayStats().Unpaced, 0)
	f.logins(4, 0)

	f.server.SetShardReachable(2, false)
	status := f.statusWith("++-+")
	f.says(status.Problem, "4 shards, shard 2 is down")
	for i, channel := range []string{guilds[0].Channel(), guilds[1].Channel(), guilds[2].Channel(), guilds[3].Channel(), f.server.DirectChannel(f.ana)} {
		theirs.Advance(5 * time.Second)
		f.channel = channel
		place, err := f.check()
		f.must(err)
		equal(f, status.At(place).Online, i != 2)
		if i != 2 {
			post, shown := f.post("card1")
			f.server.Reply(f.ana, shown, "closed")
			f.hears(post, "closed")
		}
	}
}

func TestTheOldShardsGoOnUntilTheNewOnesAreUp(t *testing.T) {
	f := start(t, discordsim.Options{Shards: 2, MaxConcurrency: 16, MaxGuildsPerShard: 2, HeartbeatInterval: 1000 * time.Hour})
	f.channel = f.guilds(4)[1].Channel()
	f.run()
	f.statusWith("")
	_, shown := f.post("card1")

	f.server.RecommendShards(3)
	f.server.SetShardReachable(2, false)
	f.server.AddGuild("One too many for shard 0")
	f.statusWith("-+")
	f.pass(socketTimers+1, 6*time.Second)
	f.hasShards([2]int{1, 2}, [2]int{0, 3}, [2]int{1, 3})
	for range 2 {
		_, err := f.server.Click(f.ctx, f.ana, shown, "Claim")
		f.must(err)
	}
	equal(f, len(f.relay.Clicks), 2)

	f.server.SetShardReachable(2, true)
	for len(f.server.Shards()) != 3 || f.server.Shards()[[2]int{2, 3}] == 0 {
		f.must(f.ctx.Err())
		f.clock.Advance(time.Second)
		time.Sleep(5 * time.Millisecond)
	}
	f.hasShards([2]int{0, 3}, [2]int{1, 3}, [2]int{2, 3})
	f.statusWith("")
}

func TestANewServerMakesTheBotAskForTheShardCount(t *testing.T) {
	f := start(t, discordsim.Options{MaxConcurrency: 16, HeartbeatInterval: 1000 * time.Hour})
	f.connect()
	// Events are handled in order, so once this is heard the first server has had its turn to ask.
	post, shown := f.post("card1")
	f.server.Reply(f.ana, shown, "closed")
	f.hears(post, "closed")
	f.pass(socketTimers, 11*time.Minute)
	f.offline("slept")
	f.pass(1, time.Second)
	f.online()
	f.server.RecommendShards(2)
	f.server.AddGuild("New")
	f.hasShards([2]int{0, 2}, [2]int{1, 2})
}

// watcher records which servers come and go.
type watcher struct {
	*channeltest.Recorder
	servers []string
	news    chan string
}

func (w watcher) Added(_ context.Context, server string) error {
	w.news <- "added " + server
	return nil
}

func (w watcher) Removed(_ context.Context, server string) error {
	w.news <- "removed " + server
	return nil
}

func (w watcher) Unlisted(ctx context.Context, gone func(string) bool) error {
	for _, server := range w.servers {
		if gone(server) {
			_ = w.Removed(ctx, server)
		}
	}
	return nil
}

func TestARemovalIsToldAndAnOutageIsAGap(t *testing.T) {
	f := start(t, discordsim.Options{Shards: 2, MaxConcurrency: 2})
	w, guilds := watcher{Recorder: f.relay, news: make(chan string, 10)}, f.guilds(3)
	for _, g := range guilds {
		w.servers = append(w.servers, g.GuildID())
	}
	guilds[1].SetAvailable(false)
	guilds[2].RemoveBot()
	var running sync.WaitGroup
	running.Go(func() { _ = f.bot.Run(f.ctx, w) })
	f.Cleanup(running.Wait)
	equal(f, []string{next(f, w.news), next(f, w.news)}, []string{"removed " + w.servers[2], "added " + w.servers[0]})
	next(f, f.relay.Connections)
	next(f, f.relay.Connections)

	guilds[0].SetAvailable(false)
	guilds[0].SetAvailable(true)
	equal(f, next(f, w.news), "added "+w.servers[0])
	next(f, f.relay.Connections)
	guilds[0].RemoveBot()
	equal(f, next(f, w.news), "removed "+w.servers[0])
}

func TestTalkInAnUnknownChannelCostsNoCall(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.connect()
	post, shown := f.post("card1")
	before := f.server.Calls(sim.AnyCall)
	f.server.Dispatch("MESSAGE_CREATE", fmt.Appendf(nil, `{"id": "9", "channel_id": "8", "channel_type": 0, "guild_id": "7", "author": {"id": %q}, "content": "lunch?"}`, f.ana.ID))
	f.server.Reply(f.ana, shown, "closed")
	f.hears(post, "closed")
	equal(f, f.server.Calls(sim.AnyCall), before)
}
