package discord_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/internal/testing/sim/discordsim"
)

func (f *fixture) logins(identifies, resumes int) {
	f.Helper()
	stats := f.server.GatewayStats()
	equal(f, [2]int{stats.Identifies, stats.Resumes}, [2]int{identifies, resumes})
}

func TestAResumeBringsWhatWasMissed(t *testing.T) {
	for name, drop := range map[string]func(*fixture){
		"cut socket":        func(f *fixture) { f.server.CutSockets() },
		"reconnect request": func(f *fixture) { f.server.RequestReconnect() },
		"resumable session": func(f *fixture) { f.server.InvalidateSession(true) },
		"unknown error":     func(f *fixture) { f.server.CloseGateway(4000) },
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, discordsim.Options{})
			f.connect()
			post, shown := f.post("card1")
			drop(f)
			f.offline("")
			f.server.Reply(f.ana, shown, "in the gap")
			f.pass(1, time.Minute)
			f.online()
			f.hears(post, "in the gap")
			f.logins(1, 1)
		})
	}
}

func TestAnEndedSessionIsReplacedAfterFiveSeconds(t *testing.T) {
	for name, end := range map[string]func(*fixture){
		"invalid session": func(f *fixture) { f.server.InvalidateSession(false) },
		"bad sequence":    func(f *fixture) { f.server.CloseGateway(4007) },
		"timed out":       func(f *fixture) { f.server.CloseGateway(4009) },
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, discordsim.Options{})
			f.connect()
			end(f)
			f.offline("")
			f.pass(1, time.Second)
			f.pass(1, 3*time.Second)
			f.must(f.clock.BlockUntilContext(f.ctx, 1))
			f.logins(1, 0)
			f.pass(1, 2*time.Second)
			f.online()
			f.logins(2, 0)
		})
	}
}

func TestFatalClosesEndRunWithTheFix(t *testing.T) {
	for code, fix := range map[int]string{
		4004: "MESS_DISCORD_TOKEN", 4010: "servers", 4011: "servers",
		4012: "update", 4013: "update", 4014: "Message Content Intent",
	} {
		t.Run(fmt.Sprint(code), func(t *testing.T) {
			f := start(t, discordsim.Options{})
			f.connect()
			f.server.CloseGateway(code)
			f.fails(next(f, f.ended), channels.Broken, fmt.Sprint(code), fix)
			f.offline(fix)
			f.logins(1, 0)
		})
	}
}

func TestAWrongTokenIsNamedEverywhere(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.server.RevokeToken()
	f.run()
	_, checked := f.check()
	_, identified := f.bot.Identify(f.ctx)
	for _, err := range []error{next(f, f.ended), checked, identified} {
		f.fails(err, channels.Broken, "token is wrong", "MESS_DISCORD_TOKEN")
	}
}

func TestAProxysRefusalDoesNotEndRun(t *testing.T) {
	f := start(t, discordsim.Options{})
	var lifted atomic.Bool
	f.tap(func(w http.ResponseWriter, _ *http.Request) bool {
		if !lifted.Load() {
			http.Error(w, "<html>Sign in to this network", http.StatusForbidden)
			return true
		}
		return false
	})
	f.run()
	f.offline("proxy")
	lifted.Store(true)
	f.pass(1, time.Minute)
	f.online()
}

func TestTheBotGoesOnWhenItsIntentIsWithdrawn(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.connect()
	post, shown := f.post("card1")
	f.server.WithdrawMessageContent()
	f.offline("turned off")
	f.pass(1, time.Minute)
	f.says(f.online().Problem, "Message Content Intent")
	f.server.Reply(f.ana, shown, "closed")
	equal(f, f.hears(post, "").Parts, []channels.Part{{Kind: channels.Unreadable, Text: "a message that Discord hides from the bot"}})
}

func TestRegisteringTheCommandKeepsTheOthers(t *testing.T) {
	f := start(t, discordsim.Options{})
	weather := map[string]string{"de": "wetter"}
	f.server.AddCommand("weather", weather)
	f.connect()
	equal(f, f.server.CommandNames(), map[string]map[string]string{"mess": nil, "weather": weather})
}

func TestASpoiltHandshakeIsTriedAgain(t *testing.T) {
	f := start(t, discordsim.Options{HeartbeatInterval: 1000 * time.Hour})
	f.server.SpoilHandshakes(discordsim.HandshakeReconnect, discordsim.HandshakeInvalidSession, discordsim.HandshakeSilence)
	f.run()
	for _, because := range []string{"asked for a new connection", "ended the session"} {
		f.offline(because)
		f.pass(1, time.Minute)
	}
	f.await(func() bool { return f.server.GatewayStats().Identifies == 3 })
	f.pass(socketTimers, 31*time.Second)
	f.offline("no session began")
	f.pass(1, time.Minute)
	f.online()
}

func TestHeartbeatsAreSentAndWatched(t *testing.T) {
	const interval = 5 * time.Second
	f := start(t, discordsim.Options{HeartbeatInterval: interval})
	f.connect()
	post, shown := f.post("card1")
	beats := func(n int) { f.await(func() bool { return f.server.GatewayStats().Heartbeats == n }) }

	f.pass(socketTimers, interval)
	beats(1)
	f.server.RequestHeartbeat()
	beats(2)
	f.server.Reply(f.ana, shown, "behind the acknowledgements")
	f.hears(post, "behind the acknowledgements")

	f.server.GoSilent()
	f.pass(socketTimers, interval)
	f.pass(socketTimers, interval)
	f.offline("heartbeats")
	f.pass(1, time.Minute)
	f.online()
	f.logins(1, 1)
}

func TestWakingFromSleepReconnectsAtOnce(t *testing.T) {
	f := start(t, discordsim.Options{HeartbeatInterval: 1000 * time.Hour})
	f.connect()
	post, shown := f.post("card1")
	f.server.GoSilent()
	f.server.Reply(f.ana, shown, "while it slept")
	f.pass(socketTimers, 10*time.Minute)
	f.offline("slept for 10m")
	f.pass(1, time.Second)
	f.online()
	f.hears(post, "while it slept")
}

func TestTheLastSessionsOfTheDayAreLeftUnused(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.server.SetIdentifyBudget(3)
	f.run()
	f.offline("connections a day")
	f.server.SetIdentifyBudget(1000)
	f.pass(1, time.Hour)
	f.must(f.clock.BlockUntilContext(f.ctx, 1))
	f.logins(0, 0)
	f.pass(1, 24*time.Hour)
	f.online()
}

func TestWithoutTheContentIntentFormsRemain(t *testing.T) {
	f := start(t, discordsim.Options{NoMessageContent: true})
	f.says(f.connect().Problem, "Message Content Intent")
	place, err := f.check()
	f.must(err)
	equal(f, place.FormsOnly, true)
	f.says(strings.Join(place.Warnings, "\n"), "Answer", "Message Content Intent")

	post, shown := f.post("card1")
	_, err = f.server.Click(f.ctx, f.ana, shown, "Claim")
	f.must(err)
	f.server.ReplyInChannel(f.ana, shown, "a reply to the bot is readable")
	f.hears(post, "a reply to the bot is readable")
}

func TestTurningTheIntentOnTakesEffectWithoutARestart(t *testing.T) {
	f := start(t, discordsim.Options{})
	var turnedOn atomic.Bool
	f.tap(func(w http.ResponseWriter, r *http.Request) bool {
		off := strings.HasSuffix(r.URL.Path, "/applications/@me") && !turnedOn.Load()
		if off {
			fmt.Fprintf(w, `{"id": %q, "flags": 0}`, f.server.BotID())
		}
		return off
	})
	f.connect()
	turnedOn.Store(true)
	post, shown := f.post("card1")
	place, err := f.check()
	f.must(err)
	equal(f, place.FormsOnly, false)

	f.pass(socketTimers, time.Second)
	f.offline("intent")
	f.pass(1, time.Minute)
	equal(f, f.online().Problem, "")
	f.server.Reply(f.ana, shown, "closed")
	f.hears(post, "closed")
}

func TestAReplyThatCannotBeStoredIsTriedInOrderThenFetched(t *testing.T) {
	f := start(t, discordsim.Options{HeartbeatInterval: 1000 * time.Hour})
	f.relay.OnHear = func(_ context.Context, reply channels.Reply) error {
		if reply.Text == "first" {
			return errors.New("disk full")
		}
		return nil
	}
	f.connect()
	post, shown := f.post("card1")
	f.server.Reply(f.ana, shown, "first")
	f.server.Reply(f.ana, shown, "second")
	for _, pause := range []time.Duration{375, 750, 1500, 3000, 6000} {
		f.hears(post, "first")
		f.pass(socketTimers+1, pause*time.Millisecond+time.Millisecond)
	}
	f.hears(post, "first")
	f.hears(post, "second")
	next(f, f.relay.Connections)
}
