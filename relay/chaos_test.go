package relay_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/internal/testing/sim/slacksim"
	"messrelay/mess"
)

var chaosSeed = flag.Uint64("chaos-seed", 0, "run the chaos test from this seed alone")

// The seed fixes every step, and which of them wait for the relay. Each step that needs
// a card waits for it, so no step is left out or changed by how fast the machine is.
func TestMishapsInAnyOrderLoseAndDoubleNothing(t *testing.T) {
	t.Parallel()
	seeds := []uint64{3, 7}
	if *chaosSeed != 0 {
		seeds = []uint64{*chaosSeed}
	}
	for _, seed := range seeds {
		for name, join := range chaosChats {
			t.Run(fmt.Sprint("seed ", seed, " in ", name), func(t *testing.T) {
				t.Parallel()
				r := join(newRig(t))
				c := &chaos{rig: r.start(), dice: rand.New(rand.NewPCG(seed, 0)), replies: map[string][]string{}, answers: map[string][]string{}}
				for n := range 60 {
					c.step(n)
				}
				for _, ref := range c.refs {
					c.check(ref)
				}
			})
		}
	}
}

var chaosChats = map[string]func(*rig) *rig{
	"discord": func(r *rig) *rig { return r.inDiscord(discordsim.New(r.t, discordsim.Options{Clock: r.chatClock()})) },
	"slack":   func(r *rig) *rig { return r.inSlack(slacksim.New(r.t, slacksim.Options{Clock: r.chatClock()})) },
}

// chatClock tells the relay's time, and has real timers. On a slow machine the relay's clock is
// advanced by many minutes, which is more than the relay allows a chat's to differ from it.
func (r *rig) chatClock() clockwork.Clock { return datedBy{clockwork.NewRealClock(), r.clock} }

type datedBy struct {
	clockwork.Clock
	dates clockwork.Clock
}

func (c datedBy) Now() time.Time                  { return c.dates.Now() }
func (c datedBy) Since(t time.Time) time.Duration { return c.dates.Since(t) }
func (c datedBy) Until(t time.Time) time.Duration { return c.dates.Until(t) }

// chaos notes, by ref, the words that the person and the agent have sent.
type chaos struct {
	*rig
	dice             *rand.Rand
	refs             []string
	replies, answers map[string][]string
}

func pick[T any](dice *rand.Rand, from ...T) T { return from[dice.IntN(len(from))] }

func (c *chaos) fail(call sim.Call) {
	c.chat.Inject(sim.Fault{Call: call, Effect: pick(c.dice, sim.Unavailable, sim.LostAnswer, sim.LostRequest)})
}

func (c *chaos) step(n int) {
	if len(c.refs) < 1+n/15 {
		c.fail(sim.PostCard)
		c.refs = append(c.refs, c.ask(fmt.Sprint("intent: Job ", n)))
	}
	ref, words := pick(c.dice, c.refs...), fmt.Sprintf("word%03d", n)
	switch c.dice.IntN(10) {
	case 0, 1, 2:
		c.replyUnder(c.awaitCard(ref), ref, words)
	case 3, 4:
		c.send("- answer: {re: " + ref + ", value: " + words + "}")
		c.answers[ref] = append(c.answers[ref], words)
	case 5, 6:
		c.fail(pick(c.dice, sim.PostReply, sim.EditCard, sim.React, sim.ReadBack, sim.OpenThread))
	case 7:
		c.chat.Redeliver(3)
	case 8:
		c.tenant.Limits.OpenThreads++
		c.reload()
	case 9:
		card := c.awaitCard(ref)
		c.stop()
		c.replyUnder(card, ref, words)
		c.start()
	}
	c.clock.Advance(time.Duration(c.dice.IntN(3000)) * time.Millisecond)
	// Some work gets done, and the rest may be cut short by the next step.
	if c.dice.IntN(5) == 0 {
		c.awaitQuiet(ref)
	}
}

func (c *chaos) cardsOf(ref string) []sim.Message {
	return slices.DeleteFunc(c.cards(), func(m sim.Message) bool { return !strings.Contains(m.Text, ref) })
}

// awaitCard waits for the chat alone: the relay may not know yet that the card stands.
func (c *chaos) awaitCard(ref string) sim.Message {
	c.pass("the chat shows "+ref, func() bool { return len(c.cardsOf(ref)) > 0 })
	return c.cardsOf(ref)[0]
}

func (c *chaos) replyUnder(card sim.Message, ref, words string) {
	var files []sim.File
	if c.dice.IntN(3) == 0 {
		files = []sim.File{{Name: "list.txt", Data: []byte(words)}}
	}
	c.chat.Reply(c.ana, card, words, files...)
	c.replies[ref] = append(c.replies[ref], words)
}

func (c *chaos) awaitQuiet(ref string) {
	defer func() {
		if c.t.Failed() {
			record, _ := c.store.Get(c.t.Context(), "home", mess.Ref(ref)) // The test has failed already.
			c.t.Logf("the person sent %v, and its deliveries are %+v", c.replies[ref], record.Deliveries)
		}
	}()
	c.pass("all is heard and said in "+ref, func() bool {
		said := c.said(ref)
		return !slices.ContainsFunc(c.replies[ref], func(w string) bool { return !strings.Contains(said, w) }) && c.isDelivered(ref)
	})
}

func (c *chaos) check(ref string) {
	among := func(text string, words []string) []string {
		return slices.DeleteFunc(strings.Fields(text), func(w string) bool { return !slices.Contains(words, w) })
	}
	c.awaitQuiet(ref)
	cards := c.cardsOf(ref)
	same(c.rig, "cards", len(cards), 1)
	same(c.rig, "replies", fmt.Sprint(among(c.said(ref), c.replies[ref])), fmt.Sprint(c.replies[ref]))
	var shown []string
	for _, m := range c.chat.Thread(cards[0]) {
		shown = append(shown, among(m.Text, c.answers[ref])...)
	}
	same(c.rig, "answers", fmt.Sprint(shown), fmt.Sprint(c.answers[ref]))
}
