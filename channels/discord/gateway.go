package discord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
)

// The gateway client replaces discordgo's socket loop. That loop hangs when
// READY does not come, retries for ever after a fatal close, spoils its own
// resumes by closing with 1000, and hands over events out of order.

// gateway is the state of one Run: as many shards (shard.go) as Discord asks for.
type gateway struct {
	*Platform
	handler channels.Handler
	gaps    channels.GapHandler
	// interactions holds the IDs of those that any shard has seen.
	interactions *lru.Cache[string, struct{}]
	entrance     entrance

	ctx     context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup
	// saving orders the writes of the bookmark.
	saving sync.Mutex

	mu sync.Mutex
	// serving and latest differ while the number of shards changes. The old ones go on until
	// all the new ones are up, so some events come twice and none is missed.
	serving, latest *shardSet
	status          channels.Status
}

// shardSet is all the shards of one count.
type shardSet struct {
	shards []*shard
	stop   context.CancelFunc
}

// Run implements channels.Platform.
func (p *Platform) Run(ctx context.Context, h channels.Handler) error {
	defer p.api.transport.CloseIdleConnections()
	defer p.callbacks.transport.CloseIdleConnections()
	g := &gateway{Platform: p, handler: h, gaps: channels.GapsOf(h), interactions: adapter.NewCache[struct{}]()}
	g.ctx, g.end = context.WithCancelCause(ctx)
	defer g.end(nil)
	positions := g.loadBookmark()
	g.mu.Lock()
	g.start(positions)
	g.serving = g.latest
	g.mu.Unlock()

	<-g.ctx.Done()
	g.running.Wait()
	if failure, ok := errors.AsType[*channels.Error](context.Cause(g.ctx)); ok {
		return failure
	}
	return nil
}

// start runs a shard from each position. It is called with the lock held.
func (g *gateway) start(positions []position) {
	ctx, stop := context.WithCancel(g.ctx)
	set := &shardSet{stop: stop}
	for id, at := range positions {
		set.shards = append(set.shards, &shard{gateway: g, id: id, count: len(positions), position: at.clone(), handled: at})
	}
	g.latest = set
	g.running.Go(func() {
		// Discord wants them to start in order.
		for _, s := range set.shards {
			inLine := make(chan struct{})
			s.inLine = sync.OnceFunc(func() { close(inLine) })
			g.running.Go(func() { s.run(ctx) })
			<-inLine
		}
	})
}

// reshard starts as many shards as Discord now asks for, unless that has been done.
func (g *gateway) reshard(count int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	old := g.latest
	if count == len(old.shards) {
		return
	}
	g.log.Info("connecting to Discord with another number of shards", "shards", count)
	if old != g.serving {
		old.stop()
	}
	g.start(slices.Repeat([]position{earliest(old.positions())}, count))
	g.updateStatus()
}

// report notes the state of one shard.
func (s *shard) report(status channels.Status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = status
	s.updateStatus()
}

func (g *gateway) updateStatus() {
	status := g.serving.status()
	if next := g.latest.status(); g.latest != g.serving && (!status.Online || next.Online && next.Shards == "") {
		g.serving.stop()
		g.serving, status = g.latest, next
	}
	if status != g.status {
		g.status = status
		g.handler.Status(status)
	}
}

// status names the shards that are down, and says why the first of them is.
func (set *shardSet) status() channels.Status {
	var (
		down   []string
		cause  string
		states []byte
	)
	for _, s := range set.shards {
		if s.state.Online {
			states = append(states, channels.ShardUp)
			continue
		}
		states, down = append(states, channels.ShardDown), append(down, strconv.Itoa(s.id))
		cause = cmp.Or(cause, s.state.Problem)
	}
	if len(down) == 0 || len(down) == len(states) {
		return set.shards[0].state
	}
	which := "shard " + down[0] + " is"
	if len(down) > 1 {
		which = "shards " + strings.Join(down, ", ") + " are"
	}
	return channels.Status{
		Online: true, Shards: channels.Shards(states),
		Problem: fmt.Sprintf("of the bot's %d shards, %s down: %s", len(states), which, cmp.Or(cause, "shards connect in turn")),
	}
}
