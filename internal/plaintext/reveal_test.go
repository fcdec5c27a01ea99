package plaintext

import (
	"strings"
	"testing"
)

func TestRevealSpellsOutWhatAReaderCouldMiss(t *testing.T) {
	const ordinary = "if x:\n\t\t\techo 'café 日本 🙂'\n\n\n                pass"
	for text, want := range map[string]string{
		ordinary:        ordinary,
		"ls\x1b[2K\rrm": "ls⟨U+001B⟩[2K⟨U+000D⟩rm",
		"a\u200b\u00a0\u3164\u2800\U000e0041\xff": "a⟨U+200B⟩⟨U+00A0⟩⟨U+3164⟩⟨U+2800⟩⟨U+E0041⟩⟨U+FFFD⟩",
		"⟨40 spaces⟩":                             "⟨U+27E8⟩40 spaces⟩",
		"e\u0301\u0301\u0301\u0301":               "e\u0301\u0301\u0301⟨U+0301⟩",
		"a" + strings.Repeat(" ", 33) + "b":       "a⟨33 spaces⟩b",
		"a" + strings.Repeat("\t", 9) + "b":       "a⟨9 tabs and spaces⟩b",
		"a" + strings.Repeat(" \n", 4) + "b":      "a\n⟨4 line breaks⟩\nb",
	} {
		if got := Reveal(text); got != want {
			t.Errorf("Reveal(%q) = %q, want %q", text, got, want)
		}
	}
}
