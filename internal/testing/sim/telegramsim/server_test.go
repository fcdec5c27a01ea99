package telegramsim_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/telegramsim"
)

type fixture struct {
	*telegramsim.Server
	t     *testing.T
	ctx   context.Context
	clock *clockwork.FakeClock
	ana   sim.Person
}

func start(t *testing.T) *fixture {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	clock := clockwork.NewFakeClock()
	server := telegramsim.New(t, telegramsim.Options{Clock: clock, GroupRate: true})
	return &fixture{server, t, ctx, clock, server.AddPerson("Ana")}
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// call returns the result, or else why there is none.
func (f *fixture) call(method, fields string, args ...any) string {
	f.t.Helper()
	resp, err := http.Post(f.APIURL()+"/bot"+f.Token()+"/"+method, "application/json", strings.NewReader("{"+fmt.Sprintf(fields, args...)+"}"))
	f.must(err)
	defer resp.Body.Close()
	var answer struct {
		Result      json.RawMessage
		Description string
	}
	f.must(json.NewDecoder(resp.Body).Decode(&answer))
	return string(answer.Result) + answer.Description
}

func (f *fixture) gives(want, method, fields string, args ...any) {
	f.t.Helper()
	if got := f.call(method, fields, args...); !strings.Contains(got, want) {
		f.t.Errorf("%s with %.80s gave %.200s, want %s", method, fields, got, want)
	}
}

func TestMalformedCallsAreRefusedAndRecorded(t *testing.T) {
	f := start(t)
	button := func(fields string) string {
		return `"text": "a", "reply_markup": {"inline_keyboard": [[` + fields + `]]}`
	}
	for fields, want := range map[string]string{
		`"text": "a", "colour": 1`: "unknown field", `"text": " \u200c"`: "text is empty",
		`"text": "` + strings.Repeat("𝕏", 2049) + `"`:                                                   "too long",
		`"text": "𝕏", "entities": [{"type": "bold", "offset": 0, "length": 1}]`:                         "inside a character",
		`"text": "a", "entities": [{"type": "bold", "offset": 0, "length": 2}]`:                         "outside the text",
		`"text": "https://example.org"`:                                                                 "preview",
		button(`{"text": "a"}`):                                                                         "button",
		button(`{"text": "a", "callback_data": "` + strings.Repeat("é", 33) + `"}`):                     "button",
		button(strings.Repeat(`{"text": "a", "callback_data": "b"},`, 8) + `{"text": "a", "url": "b"}`): "markup is too long",
	} {
		f.gives(want, "sendMessage", `"chat_id": %s, `+fields, f.Channel())
		if len(f.TakeViolations()) != 1 {
			t.Errorf("%.80s is no violation", fields)
		}
	}
	f.gives("REACTION_INVALID", "setMessageReaction", `"chat_id": %s, "message_id": 1, "reaction": [{"type": "emoji", "emoji": "✅"}]`, f.Channel())
	f.gives("not found", "sendPigeon", "")
	if got := f.TakeViolations(); len(got) != 2 {
		t.Errorf("the violations are %q", got)
	}
}

func TestWhatTelegramRefusesIsRefused(t *testing.T) {
	f := start(t)
	const hello = `"chat_id": %s, "text": "a"`
	moved := f.AddGroup("old")
	f.Migrate(f.ana, moved)
	f.SetBotAccess(f.ana.ID, false)
	for chat, want := range map[string]string{"7": "chat not found", moved: "upgraded", f.ana.ID: "blocked", f.AddStranger("Bo").ID: "can't initiate"} {
		f.gives(want, "sendMessage", hello, chat)
	}
	f.gives("thread not found", "sendMessage", hello+`, "message_thread_id": 1`, f.Channel())
	f.gives("too old", "answerCallbackQuery", `"callback_query_id": "1"`)

	f.call("sendMessage", hello, f.Channel())
	f.gives("not modified", "editMessageText", hello+`, "message_id": 1, "reply_markup": {}`, f.Channel())
	f.call("sendMessage", hello+`, "reply_markup": {"force_reply": true}`, f.Channel())
	f.gives("can't be edited", "editMessageText", hello+`, "message_id": 2`, f.Channel())
	for range 18 {
		f.gives("message_id", "sendMessage", hello, f.Channel())
	}
	f.gives("retry after", "sendMessage", hello, f.Channel())
}

func TestWhatTelegramWithholdsIsWithheld(t *testing.T) {
	f := start(t)
	group := f.AddGroup("family")
	for _, chat := range []string{group, f.Channel()} {
		f.call("sendMessage", `"chat_id": %s, "text": "@ana_here", "reply_markup": {"inline_keyboard": [[{"text": "Go", "callback_data": "go"}]]}`, chat)
	}
	card := f.Messages(group)[0]
	if len(card.Pings) != 1 {
		t.Errorf("a username pinged %q", card.Pings)
	}
	f.Post(f.ana, group, "privacy mode hides this")
	f.React(f.ana, f.Messages(f.Channel())[0], "👍") // No bot has asked for reactions.
	impatient, cancel := context.WithCancel(f.ctx)
	cancel()
	if _, err := f.Click(impatient, f.ana, card, "Go"); err == nil {
		t.Error("a click went through without a bot")
	}
	f.Reply(f.ana, card, "this arrives")
	f.clock.Advance(151 * time.Second)
	if got := f.call("getUpdates", ""); strings.Count(got, "update_id") != 1 || !strings.Contains(got, "this arrives") {
		t.Errorf("the updates are %s", got)
	}
}
