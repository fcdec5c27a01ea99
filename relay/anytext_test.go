package relay_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/testing/sim"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// The simulators fail the test for each card or note that they reject.
func TestNoTextInAThreadIsRejectedOrLive(t *testing.T) {
	const seeds = 6
	inEachChat(t, func(r *rig) {
		texts := sim.AnyText(r.ana)
		r.start()
		for seed := range seeds {
			drawn := 0
			draw := func() string {
				drawn++
				// What is blank is refused before it reaches a card.
				return strings.ToValidUTF8(texts.Example(seed*1000+drawn), "\uFFFD") + fmt.Sprint(drawn)
			}
			// A channel each, so that no rate limit sets the pace.
			channel := r.chat.AddChannel(fmt.Sprint("seed-", seed))
			r.channel(func(c *config.Channel) { c.ID = channel }).reload()
			ref := string(r.send(requestOf(r, draw, seed))[0].Thread.Ref)
			inert := func(when string) sim.Message {
				r.pass("it is delivered "+when, func() bool { return r.isDelivered(ref) })
				cards := r.chat.Messages(channel)
				same(r, "cards", len(cards), 1)
				for _, m := range append(r.chat.Thread(cards[0]), cards[0]) {
					if len(m.Pings)+len(m.HiddenLinks) > 0 {
						r.t.Fatalf("seed %d, %s: pings %q and hidden links %q in %s", seed, when, m.Pings, m.HiddenLinks, m.Wire)
					}
				}
				return cards[0]
			}
			same(r, "an open card has buttons", len(inert("when new").Buttons) > 0, true)

			person := r.relay.As(auth.Principal{Tenant: "home", Actor: mess.Actor{ID: "bo", Name: draw()}, Role: mess.ExecutorRole})
			act := func(a channels.Action) {
				_, err := ops.Act.Call(r.ctx, person, requests.Action{Ref: ref, Action: a, Text: draw()})
				r.must(err)
			}
			act([]channels.Action{channels.ActAsk, channels.ActProgress, channels.ActGoAhead}[seed%3])
			inert("when held")
			r.send(itemOf(r, "answer", map[string]any{"re": ref, "value": draw()}))
			act([]channels.Action{channels.ActAnswer, channels.ActDecline, channels.ActFail, channels.ActDone}[seed%4])
			same(r, "a final card's buttons", len(inert("when final").Buttons), 0)
		}
	})
}

// requestOf has text wherever a request can.
func requestOf(r *rig, text func() string, seed int) string {
	some := func(n int) []string {
		texts := make([]string, n)
		for i := range texts {
			texts[i] = text()
		}
		return texts
	}
	request := map[string]any{
		"intent": text(), "needed_by": "1000h", "requires": some(seed % 2), "compensation": text(),
		"context":       []any{text(), map[string]string{"url": text()}, map[string]any{"location": map[string]string{"name": text()}}},
		"response_hint": []any{map[string]string{"text": text()}},
		"constraints":   map[string]any{"location": text(), "environment": some(2)},
	}
	if options := []int{0, 2, 5, 6, 0, 25}[seed%6]; options > 0 {
		request["options"] = some(options)
	}
	for _, name := range some(seed * seed % 31) {
		request[name] = text()
	}
	return itemOf(r, "request", request)
}

func itemOf(r *rig, kind string, body map[string]any) string {
	text, err := json.Marshal([]any{map[string]any{kind: body}})
	r.must(err)
	return string(text)
}
