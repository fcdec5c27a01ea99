// Package markdown parses Markdown into a small form that each platform draws in its
// own way. The form has no mentions, images or HTML, and a link's text is its target,
// so a renderer that escapes every text pings nobody, loads nothing and hides nothing.
package markdown

import (
	"iter"
	"strings"
)

// Block is a Paragraph, Heading, Code, Quote, List, Table or Rule.
type Block interface {
	// head returns the block's first n lines and how many those are. n is at least 1.
	head(n int) (Block, int)
}

// Paragraph is running text. A line break in it is a "\n".
type Paragraph []Span

// Heading is a title, of whatever level.
type Heading []Span

// Code is a block of code, exactly as it was written. Text ends without a line break.
type Code struct {
	// Language is one word in lower case, or empty.
	Language string
	Text     string
}

// Quote is a quotation.
type Quote []Block

// List is a list with bullets, or with numbers from Start.
type List struct {
	Numbered bool
	Start    int
	Items    [][]Block
}

// Table has rows of equal length, of which the first is the header.
type Table [][]Paragraph

// Rule is a horizontal line.
type Rule struct{}

// Span is a run of text in one style.
type Span struct {
	Text  string
	Style Style
}

// Style is a set of the styles.
type Style uint8

// The styles.
const (
	Bold Style = 1 << iota
	Italic
	Struck
	// Mono is code within a line, as it was written, but that marks of direction are spelled out.
	Mono
	// Link marks a text that is a web address.
	Link
)

// Has reports whether s includes a style.
func (s Style) Has(style Style) bool { return s&style != 0 }

// String returns the text without its styles.
func (p Paragraph) String() string {
	var text strings.Builder
	for _, span := range p {
		text.WriteString(span.Text)
	}
	return text.String()
}

// Change is what a line of a diff does.
type Change string

// The changes. Every line of code that is no diff is Unchanged.
const (
	Unchanged Change = ""
	Added     Change = "added"
	Removed   Change = "removed"
	// Position marks a line that names a file or starts a hunk.
	Position Change = "position"
)

// IsDiff reports whether the code is marked as a diff, or is unmarked and starts like one.
func (c Code) IsDiff() bool {
	looksLikeOne := strings.HasPrefix(c.Text, "diff --git ") || strings.HasPrefix(c.Text, "@@ -") ||
		strings.HasPrefix(c.Text, "--- ") && strings.Contains(c.Text, "\n+++ ")
	return c.Language == "diff" || c.Language == "patch" || c.Language == "" && looksLikeOne
}

// Lines yields each line, without its line break, and what it changes.
func (c Code) Lines() iter.Seq2[string, Change] {
	return func(yield func(string, Change) bool) {
		lines, isDiff := strings.Split(c.Text, "\n"), c.IsDiff()
		starts := func(i int, prefix string) bool {
			return isDiff && i >= 0 && i < len(lines) && strings.HasPrefix(lines[i], prefix)
		}
		// A removed line can start with "--- " too, so a header must be whole.
		isHeader := func(i int) bool { return starts(i, "--- ") && starts(i+1, "+++ ") && starts(i+2, "@@") }
		for i, line := range lines {
			change := Unchanged
			switch {
			case starts(i, "@@"), starts(i, "diff "), isHeader(i), isHeader(i - 1):
				change = Position
			case starts(i, "+"):
				change = Added
			case starts(i, "-"):
				change = Removed
			}
			if !yield(line, change) {
				return
			}
		}
	}
}
