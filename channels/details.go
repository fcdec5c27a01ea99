package channels

import (
	"fmt"
	"slices"

	"messrelay/internal/markdown"
)

// Blocks returns the card's Body and then its Details.
func (c Card) Blocks() []markdown.Block { return above(c.Body, c.Details) }

// Blocks returns the note's Text and then its Details.
func (n Note) Blocks() []markdown.Block { return above(n.Text, n.Details) }

func above(plain string, details []markdown.Block) []markdown.Block {
	if plain == "" {
		return details
	}
	return slices.Concat([]markdown.Block{markdown.Paragraph{{Text: plain}}}, details)
}

// FitDetails cuts formatted text to a width, between lines, and ends it with the words of
// more for how many are left out. whole is false if it was cut, or if the platform cannot
// show its code exactly.
func (l Limits) FitDetails(details []markdown.Block, width int, more func(lines int) string) (shown []markdown.Block, whole bool) {
	if l.measure(details) <= width {
		return details, l.Garbles == nil || !slices.ContainsFunc(codeIn(details), l.Garbles)
	}
	if more == nil {
		more = func(lines int) string { return fmt.Sprintf("%s +%d", ellipsis, lines) }
	}
	note := func(lines int) markdown.Block {
		return markdown.Paragraph{{Text: l.Cut(more(lines), width/2), Style: markdown.Italic}}
	}
	const mostLines = 9_999_999
	longestNote := []markdown.Block{note(mostLines)}
	fits := func(start []markdown.Block) bool { return l.measure(slices.Concat(start, longestNote)) <= width }
	shown, left := markdown.Cut(details, fits)
	if first, isProse := details[0].(markdown.Paragraph); isProse && len(shown) == 0 {
		// Prose can be one long line, and its start says more than nothing.
		if start := above(l.Cut(first.String(), width*3/4-l.measure(longestNote)), nil); fits(start) {
			shown = start
		}
	}
	return append(slices.Clip(shown), note(left)), false
}

func (l Limits) measure(blocks []markdown.Block) int {
	if l.Measure != nil && len(blocks) > 0 {
		return l.Measure(blocks)
	}
	return l.Width(PlainText(blocks))
}
