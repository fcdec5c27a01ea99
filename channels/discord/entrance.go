package discord

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/bwmarrin/discordgo"

	"messrelay/channels"
	"messrelay/internal/sleep"
)

const (
	// identifyGap is the least time between two new sessions with one key.
	identifyGap = 5 * time.Second
	// identifyReserve is how many of the day's sessions are left unused. Discord
	// resets the token of a bot that uses them all.
	identifyReserve = 10
)

// entrance admits the shards to new sessions, as fast as Discord allows.
type entrance struct {
	// turn is held by one shard, from before it waits until Discord has answered its Identify.
	turn sync.Mutex

	mu         sync.Mutex
	terms      terms
	hasCommand bool
	// identified holds the time of the last Identify for each key.
	identified map[int]time.Time
}

// terms are what Discord has said about connecting.
type terms struct {
	discordgo.GatewayBotResponse
	app   application
	asked time.Time
}

func (t terms) shards() int { return max(t.Shards, 1) }

// keyOf is shared by the shards that must identify in turn.
func (t terms) keyOf(shard int) int { return shard % max(t.SessionStartLimit.MaxConcurrency, 1) }

// terms asks Discord, unless its last answer is younger than maxAge. It sees to it that /mess exists.
func (g *gateway) terms(ctx context.Context, maxAge time.Duration) (terms, error) {
	e := &g.entrance
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.terms.asked.IsZero() && g.clock.Since(e.terms.asked) < maxAge {
		return e.terms, nil
	}
	app, err := g.application(ctx)
	if err != nil {
		return terms{}, err
	}
	entry, err := call(ctx, g.api, func(s *discordgo.Session) (*discordgo.GatewayBotResponse, error) { return s.GatewayBot() })
	if err != nil {
		return terms{}, err
	}
	if !e.hasCommand {
		err := g.registerCommand(ctx, app.ID)
		if e.hasCommand = err == nil; err != nil && ctx.Err() == nil {
			g.log.Warn("/mess could not be registered with Discord", "cause", err)
		}
	}
	e.terms = terms{*entry, app, g.clock.Now()}
	return e.terms, nil
}

// admit waits until Discord allows a shard a new session. The caller has the turn.
func (g *gateway) admit(ctx context.Context, shard int) (terms, error) {
	e := &g.entrance
	e.mu.Lock()
	wait := identifyGap - g.clock.Since(e.identified[e.terms.keyOf(shard)])
	e.mu.Unlock()
	if wait > 0 && sleep.On(ctx, g.clock, wait+rand.N(identifyGap/10)) != nil {
		return terms{}, ctx.Err()
	}
	t, err := g.terms(ctx, identifyGap)
	if budget := t.SessionStartLimit; budget.Total > 0 && budget.Remaining <= identifyReserve {
		wait := time.Duration(budget.ResetAfter) * time.Millisecond
		return t, &channels.Error{Kind: channels.RateLimited, RetryAfter: wait, Message: fmt.Sprintf(
			"the bot has nearly used up its %d connections a day, so it waits %v: look for a program that keeps restarting with this token",
			budget.Total, wait.Round(time.Second))}
	}
	return t, err
}

// noteIdentify is called when Discord has answered one, or the connection has ended without that.
func (g *gateway) noteIdentify(shard int) {
	e := &g.entrance
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.identified == nil {
		e.identified = map[int]time.Time{}
	}
	e.identified[e.terms.keyOf(shard)] = g.clock.Now()
	e.terms.SessionStartLimit.Remaining--
}
