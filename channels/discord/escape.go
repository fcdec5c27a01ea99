package discord

import (
	"strings"
	"unicode"
	"unicode/utf16"

	"messrelay/channels"
)

const (
	// markupAnywhere starts formatting, masked links and mentions.
	markupAnywhere = "\\*_~`|[]<"
	// markupLeading starts headings, lists and quotes at the start of a line.
	markupLeading = "#->"

	zeroWidthSpace = "\u200b"
)

// width is the most that text can measure once escaped. Every character is
// charged for its worst position, so that a cut never makes the rest longer.
func width(text string) int {
	total := len("<>") * strings.Count(text, "://")
	for _, r := range text {
		total += utf16.RuneLen(r)
		if strings.ContainsRune(markupAnywhere+markupLeading+".@", r) || isHidden(r) {
			total++
		}
	}
	return total
}

// escape makes Discord show text as it is. URLs stay whole, since a backslash
// inside one would become part of the address.
func escape(text string) string {
	text = plain(text)
	var out strings.Builder
	done := 0
	for _, span := range channels.Links(text) {
		link := text[span.Start:span.End]
		escapeRange(&out, text, done, span.Start)
		done = span.End
		// Discord reads a bare URL up to the next space, less some punctuation at its end.
		if strings.TrimRight(link+firstWord(text[done:]), `.,:;"')`) != link {
			link = "<" + link + ">"
		}
		out.WriteString(link)
	}
	escapeRange(&out, text, done, len(text))
	return out.String()
}

func firstWord(text string) string {
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end]
	}
	return text
}

func escapeRange(out *strings.Builder, text string, from, to int) {
	for i := from; i < to; i++ {
		c := text[i]
		if strings.IndexByte(markupAnywhere, c) >= 0 ||
			strings.IndexByte(markupLeading, c) >= 0 && endsInIndent(text[:i]) ||
			c == '.' && endsInListNumber(text[:i]) {
			out.WriteByte('\\')
		}
		out.WriteByte(c)
	}
}

func endsInIndent(before string) bool {
	before = strings.TrimRight(before, " \t")
	return before == "" || strings.HasSuffix(before, "\n")
}

func endsInListNumber(before string) bool {
	rest := strings.TrimRight(before, "0123456789")
	return rest != before && endsInIndent(rest)
}

// plain is text for a place without markup. It drops the characters that
// could disguise a link.
func plain(text string) string { return strings.TrimSpace(visible(text)) }

func visible(text string) string {
	return strings.Map(func(r rune) rune {
		if isHidden(r) {
			return -1
		}
		return r
	}, text)
}

func isHidden(r rune) bool {
	reorders := r >= '\u202a' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069'
	return reorders || unicode.IsControl(r) && r != '\n' && r != '\t'
}

// disarm breaks the two pings that no backslash stops.
var disarm = strings.NewReplacer("@everyone", "@"+zeroWidthSpace+"everyone", "@here", "@"+zeroWidthSpace+"here").Replace

func cut(text string, limit int) string {
	return channels.Limits{Width: width}.Cut(text, limit)
}

// label is text on one line, for a place without markup that must not be empty.
func label(text string, limit int, fallback string) string {
	if text = strings.Join(strings.Fields(plain(text)), " "); text == "" {
		text = fallback
	}
	return cut(text, limit)
}
