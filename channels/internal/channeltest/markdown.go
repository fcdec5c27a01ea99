package channeltest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"messrelay/channels"
	"messrelay/internal/markdown"
	"messrelay/internal/testing/sim"
)

// withDetails posts a card, on a channel of its own so that no rate limit sets the pace.
func (f *fixture) withDetails(key string, details []markdown.Block) (channels.Card, channels.Post, sim.Message) {
	f.Helper()
	f.channel = f.chat.AddChannel(key)
	card := sampleCard(key)
	card.Details, card.More = details, func(lines int) string { return fmt.Sprint(lines, " more lines follow") }
	card, _ = f.platform.Limits().Fit(card)
	post, shown := f.post(card)
	return card, post, shown
}

func markdownIsDrawn(f *fixture) {
	const diff = "@@ -1 +1 @@\n-\treplicas: 2\n+\treplicas: 3 # <b> & `more`"
	_, _, shown := f.withDetails("card1", markdown.Parse("# Plan\n\nSee [the runbook](https://example.org/run).\n\n3. Drain\n   - slowly\n4. Deploy\n\n"+
		"> Not on Fridays\n\n| Host | Load |\n|-|-|\n| db | 7 |\n\n```diff\n"+diff+"\n```"))
	f.shows(shown, "since noon", "Plan", "the runbook (https://example.org/run)", "Drain", "slowly", "Deploy", "Not on Fridays")
	equal(f, "code", shown.Code, []string{"Host | Load\n-----+-----\ndb   | 7", diff})
	f.inert(shown)
}

func noMarkdownIsRejectedOrLive(f *fixture) {
	limits, texts := f.platform.Limits(), sim.AnyMarkdown(f.ana)
	sources := []string{
		"**a `** [x](https://evil.example) `**", "~~a `~~ [x](https://evil.example) `~~", "https://`` [x](https://evil.example)``",
		"```\n\n```\n```\n[x](https://evil.example)\n```", "````\n```\n[x](https://evil.example) @everyone\n````", "```\n```", "-\n-", ">",
		strings.Repeat("> - ", 1000) + "deep",
	}
	for seed := range 40 {
		sources = append(sources, strings.Repeat(texts.Example(seed), 1+seed%8/7*40))
	}
	for i, source := range sources {
		key, details := fmt.Sprint("card", i), markdown.Parse(source)
		_, post, shown := f.withDetails(key, details)
		f.inert(shown)
		details, _ = limits.FitDetails(details, limits.Remark, nil)
		f.say(post, channels.Remark{Key: key + "remark", Details: details})
		for _, remark := range f.chat.Thread(shown) {
			f.inert(remark)
		}
	}
}

// Code is one exact block, or else each line is shown and the whole is to follow.
func codeArrivesExactly(f *fixture) {
	texts := sim.AnyMarkdown(f.ana)
	codes := []string{"echo `date` && echo ``", "a\n```\nb", "\tindented  \n\n  twice\u200b", "json\n{}"}
	for seed := range 16 {
		codes = append(codes, strings.TrimSpace(texts.Example(seed)))
	}
	for i, code := range codes {
		card, _, shown := f.withDetails(fmt.Sprint("card", i), []markdown.Block{markdown.Code{Text: code}})
		f.inert(shown)
		if card.Uncut == nil {
			equal(f, "code", shown.Code, []string{code})
		} else if !holding("more lines follow")(shown) {
			f.shows(shown, strings.Split(code, "\n")...)
		}
	}
}

func longDiffIsCutBetweenLines(f *fixture) {
	var lines []string
	for i := range 500 {
		lines = append(lines, fmt.Sprintf("+line %d of the change", i))
	}
	whole := []markdown.Block{markdown.Code{Language: "diff", Text: strings.Join(lines, "\n")}}
	card, _, shown := f.withDetails("card1", whole)
	equal(f, "blocks", len(shown.Code), 1)
	start := strings.Split(shown.Code[0], "\n")
	equal(f, "the start is shown", len(start) > 40 && slices.Equal(start, lines[:len(start)]), true)
	f.shows(shown, fmt.Sprint(len(lines)-len(start), " more lines follow"), "urgent")
	equal(f, "what is to follow", card.Uncut, whole)
}

func unframedCardIsACard(f *fixture) {
	f.connect()
	card := channels.Card{Key: "card1", Details: markdown.Parse("**Done** @everyone"), Footer: "From the agent", Unframed: true}
	post, shown := f.post(card)
	f.shows(shown, "Done", "From the agent")
	f.inert(shown)
	f.chat.Reply(f.ana, shown, "thanks")
	equal(f, "root", next(f, f.relay.Replies).Root, post.ID)
	if f.history != nil {
		found, err := f.history.FindCards(f.ctx, f.channel, time.Now().Add(-time.Hour))
		f.must(err)
		equal(f, "found by its key", len(found) == 1 && found[0].Key == card.Key, true)
	}

	// It may outgrow an ordinary message, and shrink again.
	for _, text := range []string{strings.Repeat("long_", 400), "Erased"} {
		card.Details = markdown.Parse(text)
		shown = f.edit(post, card)
		f.shows(shown, text)
	}
	equal(f, "old words are left", holding("long")(shown), false)
}
