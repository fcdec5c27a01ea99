package markdown

import (
	"math"
	"slices"
	"sort"
	"strings"
)

// Cut returns the longest start of a text that fits, and how many lines it leaves out.
// It cuts only between lines: of code, of a paragraph, of a list or of a table.
// fits must accept every start of a text that it accepts.
func Cut(blocks []Block, fits func([]Block) bool) (shown []Block, linesLeft int) {
	_, all := head(blocks, math.MaxInt)
	if fits(blocks) {
		return blocks, 0
	}
	kept := sort.Search(all, func(n int) bool {
		start, _ := head(blocks, n+1)
		return !fits(start)
	})
	shown, _ = head(blocks, kept)
	return shown, all - kept
}

func head(blocks []Block, n int) (start []Block, lines int) {
	for _, block := range blocks {
		if lines == n {
			break
		}
		block, taken := block.head(n - lines)
		start, lines = append(start, block), lines+taken
	}
	return start, lines
}

// firstLines returns up to n lines of a text, and how many those are.
func firstLines(text string, n int) (string, int) {
	if all := strings.Count(text, "\n") + 1; all <= n {
		return text, all
	}
	return strings.Join(strings.SplitN(text, "\n", n+1)[:n], "\n"), n
}

func (c Code) head(n int) (Block, int) {
	if c.IsDiff() {
		c.Language = "diff" // Its start alone may not look like one.
	}
	c.Text, n = firstLines(c.Text, n)
	return c, n
}

func (p Paragraph) head(n int) (Block, int) {
	lines := 1
	for i, span := range p {
		text, taken := firstLines(span.Text, n-lines+1)
		if lines += taken - 1; text != span.Text {
			return slices.Clone(p[:i]).add(text, span.Style), lines
		}
	}
	return p, lines
}

func (h Heading) head(int) (Block, int) { return h, 1 }

func (r Rule) head(int) (Block, int) { return r, 1 }

func (q Quote) head(n int) (Block, int) {
	start, lines := head(q, n)
	return Quote(start), max(lines, 1)
}

func (l List) head(n int) (Block, int) {
	items, lines := l.Items, 0
	l.Items = nil
	for _, item := range items {
		if lines == n {
			break
		}
		start, taken := head(item, n-lines)
		l.Items, lines = append(l.Items, start), lines+max(taken, 1)
	}
	return l, lines
}

func (t Table) head(n int) (Block, int) {
	n = min(n, len(t))
	return t[:n], n
}
