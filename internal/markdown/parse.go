package markdown

import (
	"bufio"
	"bytes"
	"html"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extra "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	escaping "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"messrelay/internal/plaintext"
)

var (
	fullParser  = goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough)).Parser()
	fenceParser = parser.NewParser(parser.WithBlockParsers(
		util.Prioritized(parser.NewCodeBlockParser(), 1),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 2),
		util.Prioritized(parser.NewParagraphParser(), 3),
	))
)

// The parser's time can grow with the square of a text, and its memory with a table's cells.
const (
	maxProse = 16 << 10
	maxCells = 50_000
)

// Parse reads CommonMark with tables and strikethrough. HTML stays as text. In a text of
// over 16 KiB only that much is formatted, not counting fenced code that is not indented.
// A diff needs no fence if none comes before it, and then runs to the end.
func Parse(markdown string) []Block {
	s := newSource(markdown)
	if at := diffOrFence.FindSubmatchIndex(s); at != nil && at[2] >= 0 {
		return append(s[:at[0]].parse(), Code{Language: "diff", Text: strings.TrimSuffix(string(s[at[0]:]), "\n")})
	}
	return s.parse()
}

var diffOrFence = regexp.MustCompile(`(?m)^(diff --git |diff -.*\n--- |--- .*\n\+\+\+ .*\n@@ |@@ -\d)|` + "```|~~~")

func (s source) parse() []Block {
	left := maxProse
	format := func(prose source) []Block {
		if len(prose) > left || prose.mostCells() > maxCells {
			return ParseFences(string(prose))
		}
		left -= len(prose)
		return prose.blocks(fullParser.Parse(text.NewReader(prose)), 0)
	}
	if len(s) <= maxProse {
		return format(s)
	}
	return s.aroundFences(0, format)
}

// ParseFences reads plain text in which only fenced code is special.
func ParseFences(plain string) []Block {
	const anyIndent = 3
	return newSource(plain).aroundFences(anyIndent, func(prose source) []Block { return []Block{words(prose)} })
}

// aroundFences returns the code whose fence is indented by at most so much, and what
// read makes of each stretch between.
func (s source) aroundFences(indent int, read func(prose source) []Block) (blocks []Block) {
	start := -1
	for n := fenceParser.Parse(text.NewReader(s)).FirstChild(); n != nil; n = n.NextSibling() {
		line := bytes.LastIndexByte(s[:n.Pos()], '\n') + 1
		if fenced, ok := n.(*ast.FencedCodeBlock); ok && n.Pos()-line <= indent {
			if start >= 0 {
				blocks = append(blocks, read(s[start:line])...)
			}
			blocks, start = append(blocks, s.fenced(fenced)), -1
		} else if start < 0 {
			start = line
		}
	}
	if start >= 0 {
		blocks = append(blocks, read(s[start:])...)
	}
	return blocks
}

// mostCells is the most that s could have as a table, whose short rows get filled up.
func (s source) mostCells() int {
	rows, columns := 0, 0
	for line := range bytes.Lines(s) {
		rows, columns = rows+1, max(columns, bytes.Count(line, []byte("|")))
	}
	return rows * columns
}

type source []byte

func newSource(markdown string) source { return source(strings.TrimPrefix(markdown, "\uFEFF")) }

func words(raw []byte) Paragraph {
	return Paragraph{{Text: strings.TrimRight(plaintext.Clean(string(raw)), "\n")}}
}

// maxDepth is how far lists and quotes nest. Each level adds to the cost of drawing all within it.
const maxDepth = 8

func (s source) blocks(parent ast.Node, depth int) (blocks []Block) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if kind := n.Kind(); depth == maxDepth && (kind == ast.KindBlockquote || kind == ast.KindList || kind == ast.KindListItem) {
			blocks = append(blocks, s.blocks(n, depth)...)
			continue
		}
		switch n := n.(type) {
		case *ast.Heading:
			blocks = append(blocks, Heading(s.spans(nil, n, 0)))
		case *ast.FencedCodeBlock:
			blocks = append(blocks, s.fenced(n))
		case *ast.CodeBlock:
			blocks = append(blocks, s.code(n))
		case *ast.Blockquote:
			blocks = append(blocks, Quote(s.blocks(n, depth+1)))
		case *ast.List:
			list := List{Numbered: n.IsOrdered(), Start: n.Start}
			for item := n.FirstChild(); item != nil; item = item.NextSibling() {
				list.Items = append(list.Items, s.blocks(item, depth+1))
			}
			blocks = append(blocks, list)
		case *extra.Table:
			blocks = append(blocks, s.table(n))
		case *ast.ThematicBreak:
			blocks = append(blocks, Rule{})
		case *ast.HTMLBlock:
			raw := n.Lines().Value(s)
			if n.HasClosure() {
				raw = append(raw, n.ClosureLine.Value(s)...)
			}
			blocks = append(blocks, words(raw))
		default:
			if p := s.spans(nil, n, 0); len(p) > 0 {
				blocks = append(blocks, p)
			}
		}
	}
	return blocks
}

func (s source) code(n ast.Node) Code {
	return Code{Text: strings.TrimSuffix(string(n.Lines().Value(s)), "\n")}
}

var languageName = regexp.MustCompile(`^[a-z0-9][a-z0-9+#._-]{0,19}$`)

func (s source) fenced(n *ast.FencedCodeBlock) Code {
	code := s.code(n)
	if name := strings.ToLower(string(n.Language(s))); languageName.MatchString(name) {
		code.Language = name
	}
	return code
}

func (s source) table(n *extra.Table) (table Table) {
	for row := n.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []Paragraph
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			cells = append(cells, s.spans(nil, cell, 0))
		}
		table = append(table, cells)
	}
	return table
}

// spans appends the text under a node.
func (s source) spans(p Paragraph, parent ast.Node, style Style) Paragraph {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		switch n := n.(type) {
		case *ast.Text:
			if style.Has(Mono) {
				p = p.add(inline(string(n.Value(s))), style)
			} else {
				p = p.add(unescaped(n.Value(s)), style)
			}
			if n.SoftLineBreak() || n.HardLineBreak() {
				p = p.add("\n", style)
			}
		case *ast.CodeSpan:
			p = s.spans(p, n, style|Mono)
		case *ast.Emphasis:
			if n.Level == 1 {
				p = s.spans(p, n, style|Italic)
			} else {
				p = s.spans(p, n, style|Bold)
			}
		case *extra.Strikethrough:
			p = s.spans(p, n, style|Struck)
		case *ast.AutoLink:
			p = p.addTarget(plaintext.Clean(string(n.Label(s))), style)
		case *ast.Link:
			p = s.link(p, n, n.Destination, style)
		case *ast.Image:
			p = s.link(p, n, n.Destination, style)
		case *ast.RawHTML:
			p = p.add(plaintext.Clean(string(n.Segments.Value(s))), style)
		}
	}
	return p
}

// reordering characters would reach past code in a line, and could turn a link after it around.
var reordering = regexp.MustCompile(`[\x{202a}-\x{202e}\x{2066}-\x{2069}]`)

func inline(code string) string {
	return reordering.ReplaceAllStringFunc(strings.ReplaceAll(code, "\n", " "), plaintext.Reveal)
}

// link appends "label (target)", or the target alone if the label says no more.
func (s source) link(p Paragraph, n ast.Node, destination []byte, style Style) Paragraph {
	label, target := s.spans(nil, n, style), unescaped(destination)
	if text := label.String(); text == "" || text == target {
		return p.addTarget(target, style)
	}
	for _, span := range label {
		p = p.add(span.Text, span.Style)
	}
	if target == "" {
		return p
	}
	return p.add(" (", style).addTarget(target, style).add(")", style)
}

// webAddress takes an ASCII host alone, and no user name, since either could pass for another host.
var webAddress = regexp.MustCompile(`^(?i:https?)://[\[\]A-Za-z0-9.:-]+(?:[/?#][^\s<>]*)?$`)

func (p Paragraph) addTarget(target string, style Style) Paragraph {
	if webAddress.MatchString(target) {
		style |= Link
	}
	return p.add(target, style)
}

// add joins neighbours of one style, so that a renderer sees the whole of a word such as
// @everyone, however the source split it.
func (p Paragraph) add(text string, style Style) Paragraph {
	switch last := len(p) - 1; {
	case text == "":
		return p
	case last >= 0 && p[last].Style == style && !style.Has(Link):
		p[last].Text += text
		return p
	}
	return append(p, Span{text, style})
}

// unescaped resolves backslashes and entities. goldmark does both in one pass only when it writes HTML.
func unescaped(raw []byte) string {
	var written strings.Builder
	w := bufio.NewWriterSize(&written, len(raw))
	escaping.DefaultWriter.Write(w, raw)
	_ = w.Flush() // A Builder cannot fail.
	return plaintext.Clean(html.UnescapeString(written.String()))
}
