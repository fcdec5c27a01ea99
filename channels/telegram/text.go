package telegram

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"messrelay/channels"
	"messrelay/internal/markdown"
)

type entity = gotgbot.MessageEntity

// text is a message's words. Its formatting stands beside them, so nothing is escaped.
type text struct {
	words    []byte
	length   int64
	entities []entity
}

// width counts in UTF-16 units, as Telegram does.
func width(s string) (units int) {
	for _, r := range s {
		units += utf16.RuneLen(r)
	}
	return units
}

// clean removes what Telegram would, so that entities stay in place and no mention
// is put together afterwards.
func clean(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r', r >= 0x2028 && r <= 0x202e, r == 0x30a, r == 0x333, r == 0x33f:
			return -1
		case r < ' ' && r != '\n' && r != '\t':
			return ' '
		}
		return r
	}, s)
}

func garbles(code markdown.Code) bool { return clean(code.Text) != code.Text }

func isBlank(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return unicode.In(r, unicode.L, unicode.N, unicode.P, unicode.S) && r != '\u2800' })
}

func (t *text) add(s string, marks ...entity) {
	start := t.length
	s = clean(s)
	t.words, t.length = append(t.words, s...), t.length+int64(width(s))
	t.markFrom(start, marks...)
}

func (t *text) markFrom(start int64, marks ...entity) {
	for _, e := range marks {
		if e.Offset, e.Length = start, t.length-start; e.Length > 0 {
			t.entities = append(t.entities, e)
		}
	}
}

// gap separates what comes next from what is there, if anything is.
func (t *text) gap(s string) {
	if t.length > 0 {
		t.add(s)
	}
}

var (
	bold   = entity{Type: "bold"}
	italic = entity{Type: "italic"}
	mono   = entity{Type: "code"}
)

func measure(blocks []markdown.Block) int {
	var t text
	t.blocks(blocks, "\n\n", "", false)
	return int(t.length)
}

func (t *text) blocks(blocks []markdown.Block, gap, indent string, quoted bool) {
	for i, block := range blocks {
		if i > 0 {
			t.add(gap)
		}
		switch b := block.(type) {
		case markdown.Paragraph:
			t.paragraph(b)
		case markdown.Heading:
			t.paragraph(channels.Emboldened(b))
		case markdown.Code:
			t.add(b.Text, entity{Type: "pre", Language: clean(b.Language)})
		case markdown.Table:
			t.add(channels.Aligned(b).Text, entity{Type: "pre"})
		case markdown.Quote:
			start := t.length
			if t.blocks(b, "\n", indent, true); !quoted { // Quotations cannot be nested.
				t.markFrom(start, entity{Type: "blockquote"})
			}
		case markdown.List:
			t.list(b, indent, quoted)
		default:
			t.add(channels.Rule)
		}
	}
}

func (t *text) list(list markdown.List, indent string, quoted bool) {
	for i, item := range list.Items {
		marker := "• "
		if list.Numbered {
			marker = strconv.Itoa(list.Start+i) + ". "
		}
		if i > 0 {
			t.add("\n")
		}
		t.add(indent + marker)
		t.blocks(item, "\n", indent+"    ", quoted)
	}
}

func (t *text) paragraph(p markdown.Paragraph) {
	for _, span := range p {
		var marks []entity
		for style, mark := range map[markdown.Style]entity{markdown.Bold: bold, markdown.Italic: italic, markdown.Struck: {Type: "strikethrough"}} {
			if span.Style.Has(style) {
				marks = append(marks, mark)
			}
		}
		if span.Style.Has(markdown.Mono) {
			marks = []entity{mono}
		}
		t.add(span.Text, marks...)
	}
}

// live matches what Telegram turns into a mention or a command, unless it is code.
var live = regexp.MustCompile(`(?:^|[^\pL\pN_])(@\w+)|(?:^|[^\pL\pN_/<>])(/\w(?:[\w/.@-]*\w)?)`)

// maxEntities leaves room, within Telegram's hundred, for mentions and the tag.
const maxEntities = 100 - maxMentions - 1

// defuse makes all that has been written ping nobody and send no command.
func (t *text) defuse() {
	words := string(t.words)
	if isBlank(words) {
		*t = text{}
		t.add("…")
		return
	}
	links := channels.Links(words)
	for _, at := range live.FindAllStringSubmatchIndex(words, -1) {
		start, end := max(at[2], at[4]), at[1]
		inLink := words[start] == '/' && slices.ContainsFunc(links, func(l channels.Span) bool { return l.Start <= start && end <= l.End })
		found := entity{Type: mono.Type, Offset: int64(width(words[:start])), Length: int64(end - start)}
		inCode := slices.ContainsFunc(t.entities, func(e entity) bool {
			return (e.Type == mono.Type || e.Type == "pre") && e.Offset < found.Offset+found.Length && found.Offset < e.Offset+e.Length
		})
		if !inCode && (!inLink || strings.Contains(words[start:end], "@")) {
			t.entities = append(t.entities, found)
		}
	}
	if len(t.entities) > maxEntities {
		t.entities = []entity{{Type: "pre", Length: t.length}}
	}
	slices.SortFunc(t.entities, func(a, b entity) int {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(b.Length, a.Length), cmp.Compare(a.Type, b.Type))
	})
}
