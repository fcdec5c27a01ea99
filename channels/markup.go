package channels

import (
	"slices"
	"strconv"
	"strings"

	"github.com/rivo/uniseg"

	"messrelay/internal/markdown"
)

// Markup writes formatted text as a string, for a platform that takes it as one.
type Markup struct {
	Paragraph func(markdown.Paragraph) string
	Code      func(markdown.Code) string
}

// PlainText writes formatted text for a place that has no markup.
func PlainText(blocks []markdown.Block) string {
	return Markup{markdown.Paragraph.String, Fenced}.Write(blocks)
}

// Fenced puts code between fences that nothing in it can close.
func Fenced(code markdown.Code) string {
	fence := "```"
	for strings.Contains(code.Text, fence) {
		fence += fence
	}
	return fence + code.Language + "\n" + code.Text + "\n" + fence
}

// Write leaves an empty line between blocks.
func (m Markup) Write(blocks []markdown.Block) string { return m.join(blocks, "\n\n") }

func (m Markup) join(blocks []markdown.Block, gap string) string {
	var written []string
	for _, block := range blocks {
		written = append(written, m.block(block))
	}
	return strings.Join(written, gap)
}

func (m Markup) block(block markdown.Block) string {
	switch b := block.(type) {
	case markdown.Paragraph:
		return m.Paragraph(b)
	case markdown.Heading:
		return m.Paragraph(Emboldened(b))
	case markdown.Code:
		return m.Code(b)
	case markdown.Table:
		return m.Code(Aligned(b))
	case markdown.Quote:
		return m.nested(b, "> ", "> ")
	case markdown.List:
		var items []string
		for i, item := range b.Items {
			marker := "- "
			if b.Numbered {
				marker = strconv.Itoa(b.Start+i) + ". "
			}
			items = append(items, m.nested(item, marker, strings.Repeat(" ", len(marker))))
		}
		return strings.Join(items, "\n")
	}
	return Rule
}

// nested starts the first line of blocks with one mark and the others with another.
// Code gets none, as a mark would be copied with it.
func (m Markup) nested(blocks []markdown.Block, first, others string) string {
	var lines []string
	for _, block := range blocks {
		if written := m.block(block); HoldsCode(block) {
			if first != others {
				lines, first = append(lines, first), others
			}
			lines = append(lines, written)
		} else {
			lines, first = append(lines, first+strings.ReplaceAll(written, "\n", "\n"+others)), others
		}
	}
	return strings.Join(lines, "\n")
}

// Rule stands for a horizontal line.
const Rule = "──────────"

// Emboldened returns a heading as a paragraph.
func Emboldened(heading markdown.Heading) (p markdown.Paragraph) {
	for _, span := range heading {
		p = append(p, markdown.Span{Text: span.Text, Style: span.Style | markdown.Bold})
	}
	return p
}

// Aligned draws a table in columns, for a fixed-width font.
func Aligned(table markdown.Table) markdown.Code {
	// One long cell must not push all the other rows off the screen.
	const widestColumn = 40
	widths := make([]int, len(table[0]))
	for _, row := range table {
		for i, cell := range row {
			widths[i] = max(widths[i], min(uniseg.StringWidth(cell.String()), widestColumn))
		}
	}
	var lines []string
	for n, row := range table {
		var cells, rules []string
		for i, cell := range row {
			cells = append(cells, cell.String()+strings.Repeat(" ", max(widths[i]-uniseg.StringWidth(cell.String()), 0)))
			rules = append(rules, strings.Repeat("-", widths[i]))
		}
		if lines = append(lines, strings.TrimRight(strings.Join(cells, " | "), " ")); n == 0 {
			lines = append(lines, strings.Join(rules, "-+-"))
		}
	}
	return markdown.Code{Text: strings.Join(lines, "\n")}
}

// HoldsCode reports whether any of the blocks is code or a table, or has one in it.
func HoldsCode(blocks ...markdown.Block) bool { return len(codeIn(blocks)) > 0 }

func codeIn(blocks []markdown.Block) (all []markdown.Code) {
	for _, block := range blocks {
		switch b := block.(type) {
		case markdown.Code:
			all = append(all, b)
		case markdown.Table:
			all = append(all, Aligned(b))
		case markdown.Quote:
			all = append(all, codeIn(b)...)
		case markdown.List:
			all = append(all, codeIn(slices.Concat(b.Items...))...)
		}
	}
	return all
}
