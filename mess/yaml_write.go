package mess

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// YAML writes v as one document.
//
// It is written by hand because yaml.v3 turns emoji into \U escapes and loses
// the leading white space of multi-line text.
func (v Value) YAML() string {
	var w yamlWriter
	w.fenced(v, 0, func() {
		if v.isBlock() {
			w.block(v, 0, false)
		} else {
			w.WriteString(v.inline() + "\n")
		}
	})
	return w.String()
}

type yamlWriter struct{ strings.Builder }

func (w *yamlWriter) write(parts ...string) {
	for _, part := range parts {
		w.WriteString(part)
	}
}

func (v Value) isBlock() bool { return len(v.items)+len(v.fields) > 0 }

// block writes a list or a map. If begun, its first line is already indented.
func (w *yamlWriter) block(v Value, indent int, begun bool) {
	line := func(start string) {
		if !begun {
			w.WriteString(strings.Repeat(" ", indent))
		}
		begun = false
		w.WriteString(start)
	}
	for _, item := range v.items {
		w.fenced(item, indent, func() {
			line("-")
			w.child(item, indent, !item.startsFenced())
		})
	}
	for _, f := range v.fields {
		w.fenced(f.Value, indent, func() {
			key := quoteIfNeeded(f.Key)
			if len(key) > maxSimpleKey {
				line("? " + key + "\n")
				key = ""
			}
			line(key)
			w.write(":")
			w.child(f.Value, indent, false)
		})
	}
}

// maxSimpleKey is under the 1,024 characters that YAML allows before a colon.
const maxSimpleKey = 1000

func (w *yamlWriter) child(v Value, indent int, sameLine bool) {
	switch {
	case !v.isBlock():
		w.write(" ", v.inline(), "\n")
	case sameLine:
		w.WriteString(" ")
		w.block(v, indent+2, true)
	default:
		w.WriteString("\n")
		w.block(v, indent+2, false)
	}
}

func (v Value) startsFenced() bool {
	return len(v.items) > 0 && v.items[0].fence != nil || len(v.fields) > 0 && v.fields[0].Value.fence != nil
}

func (w *yamlWriter) fenced(v Value, indent int, write func()) {
	if v.fence == nil {
		write()
		return
	}
	margin := strings.Repeat(" ", indent) + "# "
	w.WriteString(margin + v.fence[0] + "\n")
	write()
	w.WriteString(margin + v.fence[1] + "\n")
}

func (v Value) inline() string {
	switch v.shape {
	case TextShape:
		return quoteIfNeeded(v.text)
	case LiteralShape:
		return v.text
	case ListShape:
		return "[]"
	case MapShape:
		return "{}"
	}
	return "null"
}

// Text that starts with a letter is safe bare, but for these words, which some
// YAML readers take for booleans or null. Dates, times and numbers do not.
var reservedWords = []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}

func quoteIfNeeded(s string) string {
	if isSafeBare(s) {
		return s
	}
	var b strings.Builder
	b.Grow(len(s) + 2)
	b.WriteByte('"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b.WriteByte('\\')
			b.WriteRune(r)
		case r == '\n':
			b.WriteString(`\n`)
		case r == '\t':
			b.WriteString(`\t`)
		case needsEscape(r):
			fmt.Fprintf(&b, `\u%04X`, r)
		default:
			b.WriteRune(r)
		}
	}
	b.WriteByte('"')
	return b.String()
}

func isSafeBare(s string) bool {
	if s == "" || slices.ContainsFunc(reservedWords, func(word string) bool { return strings.EqualFold(s, word) }) {
		return false
	}
	if last := s[len(s)-1]; last == ' ' || last == ':' || strings.Contains(s, ": ") || strings.Contains(s, " #") {
		return false
	}
	for i, r := range s {
		if i == 0 && !unicode.IsLetter(r) || needsEscape(r) {
			return false
		}
	}
	return true
}

func needsEscape(r rune) bool {
	return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' || r == '\uFEFF' || r == '\uFFFE' || r == '\uFFFF'
}
