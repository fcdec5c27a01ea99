package relay_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"messrelay/internal/testing/sim"
)

func TestMishapsInAnyOrderLoseAndDoubleNothing(t *testing.T) {
	t.Parallel()
	for _, seed := range []uint64{3, 7} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			inEachChat(t, func(r *rig) {
				dice := rand.New(rand.NewPCG(seed, 0))
				r.start()
				var refs []string
				replies, answers := map[string][]string{}, map[string][]string{}
				cardsOf := func(ref string) []sim.Message {
					return slices.DeleteFunc(r.cards(), func(m sim.Message) bool { return !strings.Contains(m.Text, ref) })
				}
				reply := func(ref, words string) {
					if cards := cardsOf(ref); len(cards) > 0 {
						var files []sim.File
						if dice.IntN(3) == 0 {
							files = []sim.File{{Name: "list.txt", Data: []byte(words)}}
						}
						r.chat.Reply(r.ana, cards[0], words, files...)
						replies[ref] = append(replies[ref], words)
					}
				}
				for step := range 60 {
					if len(refs) < 1+step/15 {
						r.chat.Inject(sim.Fault{Call: sim.PostCard, Effect: []sim.Effect{sim.LostAnswer, sim.LostRequest, sim.Unavailable}[dice.IntN(3)]})
						refs = append(refs, r.ask(fmt.Sprint("intent: Job ", step)))
					}
					ref, words := refs[dice.IntN(len(refs))], fmt.Sprintf("word%03d", step)
					switch dice.IntN(10) {
					case 0, 1, 2:
						reply(ref, words)
					case 3, 4:
						r.send("- answer: {re: " + ref + ", value: " + words + "}")
						answers[ref] = append(answers[ref], words)
					case 5, 6:
						calls := []sim.Call{sim.PostReply, sim.EditCard, sim.React, sim.ReadBack, sim.OpenThread}
						effects := []sim.Effect{sim.Unavailable, sim.LostAnswer, sim.LostRequest}
						r.chat.Inject(sim.Fault{Call: calls[dice.IntN(len(calls))], Effect: effects[dice.IntN(len(effects))]})
					case 7:
						r.chat.Redeliver(3)
					case 8:
						r.tenant.Limits.OpenThreads++
						r.reload()
					case 9:
						r.stop()
						reply(ref, words)
						r.start()
					}
					r.clock.Advance(time.Duration(dice.IntN(3000)) * time.Millisecond)
					time.Sleep(3 * time.Millisecond) // Some work gets done, and some is cut short.
				}
				for _, ref := range refs {
					r.pass("all is heard and said in "+ref, func() bool {
						said := r.said(ref)
						return !slices.ContainsFunc(replies[ref], func(w string) bool { return !strings.Contains(said, w) }) && r.isDelivered(ref)
					})
					cards := cardsOf(ref)
					same(r, "cards", len(cards), 1)
					heard := slices.DeleteFunc(strings.Fields(r.said(ref)), func(w string) bool { return !slices.Contains(replies[ref], w) })
					same(r, "replies", fmt.Sprint(heard), fmt.Sprint(replies[ref]))
					var shown []string
					for _, m := range r.chat.Thread(cards[0]) {
						shown = append(shown, slices.DeleteFunc(strings.Fields(m.Text), func(w string) bool { return !slices.Contains(answers[ref], w) })...)
					}
					same(r, "answers", fmt.Sprint(shown), fmt.Sprint(answers[ref]))
				}
			})
		})
	}
}
