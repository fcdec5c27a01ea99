package channels

import (
	"fmt"
	"slices"
	"strings"

	"messrelay/internal/markdown"
)

// Blocks returns the card's Body and then its Details.
func (c Card) Blocks() []markdown.Block { return above(c.Body, c.Details) }

// Blocks returns the remark's Text and then its Details.
func (r Remark) Blocks() []markdown.Block { return above(r.Text, r.Details) }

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
	ending := func(lines int) markdown.Block {
		return markdown.Paragraph{{Text: l.Cut(more(lines), width/2), Style: markdown.Italic}}
	}
	const mostLines = 9_999_999
	longestEnding := []markdown.Block{ending(mostLines)}
	fits := func(start []markdown.Block) bool { return l.measure(slices.Concat(start, longestEnding)) <= width }
	shown, left := markdown.Cut(details, fits)
	if len(shown) == 0 {
		// Prose or a command can be one long line, and its start says more than nothing.
		if start := l.startOf(details[0], width*3/4-l.measure(longestEnding)); fits(start) {
			shown = start
		}
	}
	return append(slices.Clip(shown), ending(left)), false
}

func (l Limits) startOf(block markdown.Block, width int) []markdown.Block {
	switch block := block.(type) {
	case markdown.Paragraph:
		return above(l.Cut(block.String(), width), nil)
	case markdown.Code:
		line, _, _ := strings.Cut(block.Text, "\n")
		return []markdown.Block{markdown.Code{Language: block.Language, Text: l.Cut(line, width)}}
	}
	return nil
}

func (l Limits) measure(blocks []markdown.Block) int {
	if l.Measure != nil && len(blocks) > 0 {
		return l.Measure(blocks)
	}
	return l.Width(PlainText(blocks))
}
