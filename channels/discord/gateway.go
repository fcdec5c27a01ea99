package discord

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/cenkalti/backoff/v5"
	"github.com/gorilla/websocket"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
)

// The gateway client replaces discordgo's socket loop. That loop hangs when
// READY does not come, retries for ever after a fatal close, spoils its own
// resumes by closing with 1000, and hands over events out of order.

const (
	// identifyGap is the least time between two new sessions.
	identifyGap = 5 * time.Second
	// identifyReserve is how many of the day's sessions are left unused. Discord
	// resets the token of a bot that uses them all.
	identifyReserve = 10
	// steadyAfter is how long a connection must last to reset the backoff.
	steadyAfter = time.Minute
	// maxFailedResumes is when a session's address is given up.
	maxFailedResumes = 5
)

const closeIntentRefused = 4014

// fatalCloses holds the close codes that reconnecting cannot mend.
var fatalCloses = map[int]string{
	4004:               "the bot token is wrong; " + fixToken,
	4010:               "it refused the shard; use a bot that is in fewer than 2,500 servers",
	4011:               "the bot is in too many servers for one connection; use a bot that is in fewer than 2,500",
	4012:               "it no longer speaks version " + apiVersion + " of its API; update mess-relay",
	4013:               "it does not know the intents asked for; update mess-relay",
	closeIntentRefused: "the bot may not read message content; " + fixIntent + ", and restart the relay",
}

// sessionEndingCloses holds the close codes after which there is nothing to resume.
var sessionEndingCloses = []int{4003, 4007, 4009}

// gateway is the state of one Run that outlasts its connections.
type gateway struct {
	*Platform
	events *events
	status channels.Status

	app        application
	hasCommand bool
	address    string
	identified time.Time
	session    session
}

// session is what a resume needs. It has no ID until Discord says READY.
type session struct {
	id, address   string
	sequence      int64
	readsContent  bool
	failedResumes int
}

// Run implements channels.Platform.
func (p *Platform) Run(ctx context.Context, h channels.Handler) error {
	defer p.api.transport.CloseIdleConnections()
	defer p.callbacks.transport.CloseIdleConnections()
	g := &gateway{Platform: p, events: startEvents(ctx, p, h)}
	defer g.events.stop()

	pauses := newBackoff(30 * time.Second)
	for {
		began := p.clock.Now()
		err := g.connect(ctx)
		if ctx.Err() != nil {
			return nil
		}
		failure := channels.Classify(g.judge(ctx, err))
		g.report(channels.Status{Problem: failure.Message})
		if failure.Kind == channels.Broken {
			return failure
		}
		if p.clock.Since(began) >= steadyAfter {
			pauses.Reset()
		}
		pause := max(pauses.NextBackOff(), failure.RetryAfter)
		p.log.Info("reconnecting to Discord", "in", pause.Round(time.Millisecond), "cause", failure.Message)
		if adapter.Sleep(ctx, p.clock, pause) != nil {
			return nil
		}
	}
}

func newBackoff(longest time.Duration) *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval: 250 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.5, MaxInterval: longest,
	}
}

// connect serves one connection, and returns why it ended.
func (g *gateway) connect(ctx context.Context) error {
	if g.session.failedResumes++; g.session.id == "" || g.session.failedResumes > maxFailedResumes {
		if err := g.prepareSession(ctx); err != nil {
			return err
		}
		return g.serve(ctx, g.address)
	}
	return g.serve(ctx, g.session.address)
}

// prepareSession waits until Discord allows a new session, learns its intents
// and address, and sees to it that /mess exists.
func (g *gateway) prepareSession(ctx context.Context) (err error) {
	if wait := identifyGap - g.clock.Since(g.identified); wait > 0 && adapter.Sleep(ctx, g.clock, wait+rand.N(identifyGap/10)) != nil {
		return ctx.Err()
	}
	if g.app, err = g.application(ctx); err != nil {
		return err
	}
	entry, err := call(ctx, g.api, func(s *discordgo.Session) (*discordgo.GatewayBotResponse, error) { return s.GatewayBot() })
	if err != nil {
		return err
	}
	if budget := entry.SessionStartLimit; budget.Total > 0 && budget.Remaining <= identifyReserve {
		wait := time.Duration(budget.ResetAfter) * time.Millisecond
		return &channels.Error{Kind: channels.RateLimited, RetryAfter: wait, Message: fmt.Sprintf(
			"the bot has nearly used up its %d connections a day, so it waits %v: look for a program that keeps restarting with this token",
			budget.Total, wait.Round(time.Second))}
	}
	if !g.hasCommand {
		err := g.registerCommand(ctx, g.app.ID)
		if g.hasCommand = err == nil; err != nil && ctx.Err() == nil {
			g.log.Warn("/mess could not be registered with Discord", "cause", err)
		}
	}
	g.address, g.session = entry.URL, session{readsContent: g.app.readsContent()}
	return nil
}

// judge classifies the end of a connection, and drops a session that ended with it.
func (g *gateway) judge(ctx context.Context, err error) error {
	if websocket.IsCloseError(err, closeIntentRefused) && g.session.readsContent {
		if app, err := g.application(ctx); err != nil || !app.readsContent() {
			g.session = session{}
			return adapter.Fail(channels.Temporary, "Message Content Intent was turned off, so the bot connects again without it")
		}
	}
	if refused, ok := errors.AsType[*refusal](err); ok && refused.code == 0 && refused.status != http.StatusUnauthorized && !channels.MayMend(err) {
		return adapter.Fail(channels.Temporary, "%v", err) // a proxy's refusal, which may end
	}
	if _, classified := errors.AsType[*channels.Error](err); classified {
		return err
	}
	if closed, ok := errors.AsType[*websocket.CloseError](err); ok && fatalCloses[closed.Code] != "" {
		return adapter.Fail(channels.Broken, "Discord closed the connection with code %d: %s", closed.Code, fatalCloses[closed.Code])
	}
	if websocket.IsCloseError(err, sessionEndingCloses...) {
		g.session = session{}
	}
	return adapter.Fail(channels.Temporary, "the connection to Discord is down, and will be tried again: %s", g.api.redact(err.Error()))
}

func (g *gateway) report(status channels.Status) {
	if status != g.status {
		g.status = status
		g.events.handler.Status(status)
	}
}
