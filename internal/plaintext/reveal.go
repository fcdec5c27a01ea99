package plaintext

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// padding is more white space than any indentation, which could push what follows out of sight.
var padding = regexp.MustCompile(`[ \t]*\n(?:[ \t]*\n){3,}|[ \t]{8,}`)

// Reveal returns s with all that a reader could miss spelled out: ⟨U+202E⟩ for a character
// that does not show as itself, and ⟨200 spaces⟩ or ⟨40 line breaks⟩ for padding.
func Reveal(s string) string {
	const brailleBlank, tabWidth, deepestIndent = '\u2800', 4, 32
	var out strings.Builder
	marks := 0
	for _, r := range s {
		// A pile of accents can cover the lines around it.
		if marks++; !unicode.IsMark(r) {
			marks = 0
		}
		blank := r > unicode.MaxASCII && (unicode.IsSpace(r) || !unicode.IsGraphic(r)) || r == brailleBlank
		if hidden(r) || blank || marks > 3 || r == utf8.RuneError || r == '⟨' {
			fmt.Fprintf(&out, "⟨U+%04X⟩", r)
		} else {
			out.WriteRune(r)
		}
	}
	return padding.ReplaceAllStringFunc(out.String(), func(run string) string {
		lines, tabs := strings.Count(run, "\n"), strings.Count(run, "\t")
		switch {
		case lines > 0:
			return fmt.Sprintf("\n⟨%d line breaks⟩\n", lines)
		case len(run)+tabs*(tabWidth-1) <= deepestIndent:
			return run
		case tabs > 0:
			return fmt.Sprintf("⟨%d tabs and spaces⟩", len(run))
		}
		return fmt.Sprintf("⟨%d spaces⟩", len(run))
	})
}
