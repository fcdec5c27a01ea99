package channeltest

import (
	"fmt"
	"strings"

	"messrelay/channels"
	"messrelay/internal/testing/sim"
)

func markupIsShownAsTyped(f *fixture) {
	text := strings.Join(sim.Markup(f.ana), " ") + "\n# heading\n- item\n> quote\n1. first"
	card := sampleCard("card1")
	card.Body = text
	post, shown := f.post(card)
	f.say(post, channels.Remark{Key: "remark1", Text: text})
	for _, m := range []sim.Message{shown, f.under(shown, "heading")} {
		f.shows(m, text)
		f.inert(m)
	}
}

func noTextIsRejectedOrLive(f *fixture) {
	const seeds, remarksPerSeed = 24, 2
	limits, texts := f.platform.Limits(), sim.AnyText(f.ana)
	for seed := range seeds {
		drawn := 0
		draw := func() string {
			drawn++
			return texts.Example(seed*1000 + drawn)
		}
		// A channel each, so that no rate limit sets the pace.
		f.channel = f.chat.AddChannel(fmt.Sprint("seed-", seed))
		key := fmt.Sprint("card", seed)
		card, overflow := limits.Fit(cardOf(key, draw, seed*seed%31))
		post, shown := f.post(card)
		f.inert(shown)

		card, _ = limits.Fit(cardOf(key, draw, seed%4))
		f.inert(f.edit(post, card))

		remarks := limits.Split(draw() + overflow)
		for i, text := range remarks[:min(len(remarks), remarksPerSeed)] {
			f.say(post, channels.Remark{Key: fmt.Sprint(key, "remark", i), Text: text})
		}
		for _, remark := range f.chat.Thread(shown) {
			f.inert(remark)
		}
	}
}

// cardOf fills every string of a card that has count fields and menu entries.
func cardOf(key string, text func() string, count int) channels.Card {
	card := sampleCard(key)
	card.Title, card.Body, card.Footer, card.Menu.Placeholder = text(), text(), text(), text()
	card.Fields = nil
	for i := range count {
		card.Fields = append(card.Fields, channels.Field{Name: text(), Value: text()})
		card.Menu.Entries = append(card.Menu.Entries, option(i, text()))
	}
	for i := range card.Buttons {
		card.Buttons[i].Label = text()
	}
	return card
}

// inert demands that a message pinged nobody and hides no link.
func (f *fixture) inert(m sim.Message) {
	f.Helper()
	if len(m.Pings) > 0 || len(m.HiddenLinks) > 0 {
		f.Fatalf("pings %q and hidden links %q in %s", m.Pings, m.HiddenLinks, m.Wire)
	}
}
