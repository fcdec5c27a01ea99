package slacksim_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"messrelay/internal/testing/sim/slacksim"
)

func TestEventsOfAThread(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	k := w.connect()
	card := w.card()
	equal(t, k.next().text("event.bot_id"), slacksim.BotID)

	reply := w.Reply(w.ana, card, "one")
	equal(t, k.next().text("event.thread_ts"), card.ID)
	w.Edit(reply, "two")
	e := k.next().at("event")
	equal(t, []string{e.text("message.text"), e.text("previous_message.text"), e.text("user")}, []string{"two", "one", ""})
	w.Unfurl(card)
	e = k.next().at("event")
	equal(t, []string{e.text("subtype"), e.text("message.ts"), e.text("message.edited")}, []string{"message_changed", card.ID, ""})
	w.Delete(reply)
	equal(t, k.next().text("event.deleted_ts"), reply.ID)
	equal(t, len(w.Thread(card)), 0)

	w.OtherBotReply(card, "beep")
	equal(t, w.call("bots.info", "bot", k.next().text("event.bot_id")).text("bot.name"), "otherbot")
	w.Reply(w.AddOutsider("Ode"), card, "hello")
	e = k.next()
	equal(t, []string{e.text("team_id"), e.text("event.user_team"), e.text("authorizations.0.team_id")}, []string{"E0OTHERORG", "E0OTHERORG", slacksim.TeamID})
	w.ReplyWithUnknownBlocks(w.ana, card, "odd")
	equal(t, k.next().text("event.blocks.2.elements.0.type"), "future_element")

	w.Reorder(func() {
		w.Reply(w.ana, card, "early")
		w.Reply(w.ana, card, "late")
	})
	equal(t, k.next().text("event.text"), "late")
	early := k.next()
	w.Redeliver(1)
	equal(t, k.next(), early)

	w.RemoveScope("channels:history")
	w.Reply(w.ana, card, "unheard")
	w.SendUnknownEvent()
	equal(t, k.next().text("event.type"), "future_event")
}

func TestAnEventWithoutAckIsRetriedThreeTimes(t *testing.T) {
	w := newWorld(t, slacksim.Options{AckTimeout: time.Millisecond})
	k := w.connect()
	w.Post(w.ana, w.Channel(), "a")
	original := k.read()
	equal(t, k.read().text("retry_attempt"), "1")
	for _, retry := range []struct {
		after   time.Duration
		attempt string
	}{{time.Minute, "2"}, {5 * time.Minute, "3"}} {
		must(t, w.clock.BlockUntilContext(w.ctx, 1))
		w.clock.Advance(retry.after)
		again := k.read()
		equal(t, again.text("retry_attempt"), retry.attempt)
		equal(t, again.at("payload"), original.at("payload"))
	}
	k.ack(original, "null")
	w.violated("later than")
}

func TestBadAcksAndSockets(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	k := w.connect()
	k.ack(doc{}, "null")
	w.violated("no known envelope")
	w.Post(w.ana, w.Channel(), "a")
	k.ack(k.read(), `"`+strings.Repeat("x", 20*1024)+`"`)
	w.violated("too large")

	address := w.socketURL()
	for _, status := range []int{101, 401} {
		conn, res, _ := websocket.DefaultDialer.Dial(address, nil)
		res.Body.Close()
		equal(t, res.StatusCode, status)
		if conn != nil {
			t.Cleanup(func() { conn.Close() })
		}
	}
	w.violated("used twice")
	for range 8 {
		k = w.connect()
	}
	equal(t, k.first.text("num_connections"), "10")
	equal(t, w.connect().first.text("reason"), "too_many_websockets")
	w.violated("at most 10")
}

func TestOtherSocketsTakeAShare(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	stop := w.AddSecondProcess()
	equal(t, w.Connected(), false)
	k := w.connect()
	equal(t, k.first.text("num_connections"), "2")
	for _, text := range []string{"ours", "theirs", "ours again"} {
		w.Post(w.ana, w.Channel(), text)
	}
	equal(t, []string{k.next().text("event.text"), k.next().text("event.text")}, []string{"ours", "ours again"})
	stop()

	w = newWorld(t, slacksim.Options{AckTimeout: time.Millisecond})
	card := w.card()
	w.AddDeadSocket()
	_, err := w.click(card, "Claim")()
	equal(t, err != nil && strings.Contains(err.Error(), "did not acknowledge"), true)
}

func TestRefreshAndOutage(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	card := w.card()
	k := w.connect()
	w.WarnOfRefresh()
	equal(t, k.read().text("reason"), "warning")
	w.Reply(w.ana, card, "in time")
	equal(t, k.next().text("event.text"), "in time")
	must(t, w.clock.BlockUntilContext(w.ctx, 1))
	w.clock.Advance(10 * time.Second)
	equal(t, k.read().text("reason"), "refresh_requested")
	equal(t, w.Connected(), false)

	k = w.connect()
	w.SetReachable(false)
	_, _, err := k.ReadMessage()
	equal(t, websocket.IsUnexpectedCloseError(err), true)
	w.Reply(w.ana, card, "lost")
	_, err = w.click(card, "Claim")()
	equal(t, err != nil, true)
	w.SetReachable(true)
	k = w.connect()
	w.Reply(w.ana, card, "heard")
	equal(t, k.next().text("event.text"), "heard")

	w.FreezeSockets()
	equal(t, w.Connected(), false)
	fresh := w.connect()
	equal(t, fresh.first.text("num_connections"), "2")
	w.Disconnect("link_disabled")
	equal(t, fresh.read().text("reason"), "link_disabled")
}

func TestSocketsArePinged(t *testing.T) {
	w := newWorld(t, slacksim.Options{PingInterval: time.Millisecond})
	k := w.connect()
	pinged := errors.New("pinged")
	k.SetPingHandler(func(string) error { return pinged })
	_, _, err := k.ReadMessage()
	equal(t, err, pinged)
}
