package slack_test

import (
	"context"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/channels/slack"
	"messrelay/internal/secret"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/slacksim"
)

const openSocket sim.Call = "apps.connections.open"

func (o *office) status(online bool, words ...string) {
	o.Helper()
	status := next(o, o.relay.Statuses)
	equal(o, "online, with "+status.Problem, status.Online, online)
	says(o, status.Problem, words...)
}

// tickUntil moves the bot's clock on in steps until it reports a status.
func (o *office) tickUntil(step time.Duration) channels.Status {
	o.Helper()
	for o.ctx.Err() == nil {
		select {
		case status := <-o.relay.Statuses:
			return status
		case <-time.After(5 * time.Millisecond):
			o.clock.Advance(step)
		}
	}
	o.Fatal("the status never changed")
	return channels.Status{}
}

func TestARefreshOverlapsAndLeavesNoGap(t *testing.T) {
	slackClock := clockwork.NewFakeClock()
	o := officeIn(t, workspace(t, slacksim.Options{Clock: slackClock}), socketOptions)
	o.connect()
	o.status(true)
	_, card := o.post()

	o.chat.WarnOfRefresh()
	o.await("a second socket", func() bool { return o.chat.Connections() == 2 })
	for range 4 { // Slack takes turns between the sockets
		o.heardNext(card)
	}
	slackClock.Advance(10 * time.Second)
	o.await("the old socket's end", func() bool { return o.chat.Connections() == 1 })
	o.heardNext(card)

	equal(t, "gaps", len(o.relay.Connections), 0)
	equal(t, "changes of status", len(o.relay.Statuses), 0)
	equal(t, "sockets opened", o.chat.Calls(openSocket), 2)
}

func TestARefreshWithoutWarningIsAGap(t *testing.T) {
	o := newOffice(t, socketOptions)
	o.connect()
	_, card := o.post()
	o.chat.Disconnect("refresh_requested")
	next(o, o.relay.Connections)
	o.heardNext(card)
}

func TestASilentSocketIsReplaced(t *testing.T) {
	o := newOffice(t, socketOptions)
	o.connect()
	o.status(true)
	o.chat.FreezeSockets()
	o.chat.AddDeadSocket() // Slack has yet to notice.
	o.clock.Advance(9 * time.Second)
	o.status(false, "lost")
	equal(t, "the new socket's status", next(o, o.relay.Statuses), channels.Status{Online: true})
	next(o, o.relay.Connections)
}

func TestWakingFromSleepReconnectsAtOnce(t *testing.T) {
	o := newOffice(t, socketOptions)
	o.connect()
	o.status(true)
	o.clock.Advance(8 * time.Hour)
	o.status(false, "lost")
	next(o, o.relay.Connections)
}

func TestAnotherProcessIsReportedUntilItStops(t *testing.T) {
	o := newOffice(t, socketOptions)
	stop := o.chat.AddSecondProcess()
	o.connect()
	o.status(true, "another process", "its own app")
	stop()
	for o.tickUntil(5*time.Second) != (channels.Status{Online: true}) {
		t.Log("the stepping clock outran a ping")
	}
}

func TestTooManySocketsIsWaitedOut(t *testing.T) {
	o := newOffice(t, socketOptions)
	o.connect()
	o.status(true)
	o.chat.Disconnect("too_many_websockets")
	o.status(false, "too many sockets")
	since := o.clock.Now()
	equal(t, "online", o.tickUntil(time.Second).Online, true)
	equal(t, "waited ten seconds", o.clock.Since(since) >= 10*time.Second, true)
	equal(t, "sockets opened", o.chat.Calls(openSocket), 2)
}

func TestConnectingWaitsAsLongAsSlackSays(t *testing.T) {
	o := newOffice(t, socketOptions)
	o.chat.Inject(sim.Fault{Call: openSocket, Effect: sim.RateLimited, RetryAfter: time.Minute})
	o.run()
	o.status(false, "slow down")
	must(t, o.clock.BlockUntilContext(o.ctx, 1))
	o.clock.Advance(59 * time.Second)
	must(t, o.clock.BlockUntilContext(o.ctx, 1))
	equal(t, "attempts", o.chat.Calls(openSocket), 1)
	o.clock.Advance(time.Second)
	o.status(true)
}

func TestFailedConnectionsBackOff(t *testing.T) {
	o := newOffice(t, socketOptions)
	o.chat.Inject(sim.Fault{Call: openSocket, Effect: sim.Unavailable, Times: 100})
	o.run()
	for range 600 { // a minute
		must(t, o.clock.BlockUntilContext(o.ctx, 1))
		o.clock.Advance(100 * time.Millisecond)
	}
	if attempts := o.chat.Calls(openSocket); attempts < 10 || attempts > 18 {
		t.Errorf("%d attempts in a minute", attempts)
	}
}

func TestAWrongTokenEndsRunWithItsFix(t *testing.T) {
	for name, spoil := range map[string]func(*slack.Options){
		"bot token": func(opts *slack.Options) { opts.BotToken = secret.New("xoxb-wrong") },
		"app token": func(opts *slack.Options) { opts.AppToken = secret.New("xapp-wrong") },
	} {
		t.Run(name, func(t *testing.T) {
			o := newOffice(t, func(chat *slacksim.Server) slack.Options {
				opts := socketOptions(chat)
				spoil(&opts)
				return opts
			})
			o.run()
			o.fails(next(o, o.ended), channels.Broken, name, "page")
			o.status(false, name)
			_, err := o.bot.Identify(o.ctx)
			o.fails(err, channels.Broken, name)
		})
	}
}

func TestTurningSocketModeOffEndsRun(t *testing.T) {
	o := newOffice(t, socketOptions)
	o.connect()
	o.chat.Disconnect("link_disabled")
	o.fails(next(o, o.ended), channels.Broken, "turn it on")
}

func TestUninstallingEndsRun(t *testing.T) {
	inBothModes(t, func(o *office) {
		o.connect()
		o.chat.RevokeToken()
		o.fails(next(o, o.ended), channels.Broken, "revoked")
	})
}

func TestAnUnknownEventIsAcknowledged(t *testing.T) {
	o := newOffice(t, socketOptions)
	o.connect()
	o.chat.SendUnknownEvent()
	o.await("the ack", func() bool { return o.chat.Unacknowledged() == 0 })
}

// stoppingClock ends a Run just as its socket has opened, which starts a ticker.
type stoppingClock struct {
	clockwork.Clock
	stop func()
}

func (c stoppingClock) NewTicker(d time.Duration) clockwork.Ticker {
	c.stop()
	return c.Clock.NewTicker(d)
}

func TestRunEndsEvenAsASocketOpens(t *testing.T) {
	o := newOffice(t, socketOptions)
	ctx, stop := context.WithCancel(o.ctx)
	defer stop()
	opts := socketOptions(o.chat)
	opts.Clock = stoppingClock{o.clock, stop}
	bot := newPlatform(t, o.chat, opts)
	go func() { o.ended <- bot.Run(ctx, o.relay) }()
	must(t, next(o, o.ended))
}
