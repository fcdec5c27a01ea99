package markdown

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func same(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %#v\nwant %#v", got, want)
	}
}

func plain(text string) Paragraph { return Paragraph{{Text: text}} }

func TestBlocks(t *testing.T) {
	text := "\uFEFF# Plan\n\nShip *it* **now**, ~~not~~ ``a`b\\*``\nsoon\n\n3. one\n   - in\n\n> said\n\n---\n\n| a | b |\n|---|---|\n| `1\\|2` |\n\n    indented\n"
	want := []Block{
		Heading{{Text: "Plan"}},
		Paragraph{{"Ship ", 0}, {"it", Italic}, {" ", 0}, {"now", Bold}, {", ", 0}, {"not", Struck}, {" ", 0}, {"a`b\\*", Mono}, {"\nsoon", 0}},
		List{true, 3, [][]Block{{plain("one"), List{Items: [][]Block{{plain("in")}}}}}},
		Quote{plain("said")}, Rule{},
		Table{{plain("a"), plain("b")}, {{{"1|2", Mono}}, nil}},
		Code{Text: "indented"},
	}
	same(t, Parse(text), want)
	same(t, Parse(strings.ReplaceAll(text, "\n", "\r\n"))[:6], want[:6])
}

func TestNothingIsHiddenOrLoaded(t *testing.T) {
	const url = "https://example.org/a?b=1&c=2"
	for text, want := range map[string]Paragraph{
		"[docs](" + url + ")":                    {{"docs (", 0}, {url, Link}, {")", 0}},
		"[docs][1]\n\n[1]: " + url:               {{"docs (", 0}, {url, Link}, {")", 0}},
		"[https://bank.example](" + url + ")":    {{"https://bank.example (", 0}, {url, Link}, {")", 0}},
		"![](" + url + ")":                       {{url, Link}},
		"<" + url + ">":                          {{url, Link}},
		"`a\u202e` b":                            {{"a⟨U+202E⟩", Mono}, {" b", 0}},
		"[a](javascript:alert(1))":               plain("a (javascript:alert(1))"),
		"[a](https://bank.example@example.org/)": plain("a (https://bank.example@example.org/)"),
		"<script>\nx\n</script>":                 plain("<script>\nx\n</script>"),
		"a <img src=x> <!-- b --> <@1> <!here>":  plain("a <img src=x> <!-- b --> <@1> <!here>"),
		`&#64;every&#x200b;one \&amp; &#x202e;.`: plain("@everyone &amp; ."),
	} {
		same(t, Parse(text), []Block{want})
	}
}

func TestADiffNeedsNoFence(t *testing.T) {
	const hunk = "@@ -1 +1 @@\n ```\n-__a__\n+*b*\n "
	for _, diff := range []string{hunk, "--- a\n+++ b\n" + hunk, "diff -ru a b\n--- a\n+++ b\n" + hunk, "diff --git a/__x__ b/y\nrename from __x__"} {
		same(t, Parse("\uFEFF"+diff+"\n"), []Block{Code{"diff", diff}})
		same(t, Parse("commit 1\n\n"+diff), []Block{plain("commit 1"), Code{"diff", diff}})
		same(t, Parse("````\n"+diff+"\n````\nok"), []Block{Code{Text: diff}, plain("ok")})
	}
}

func TestOnlyFencesAreSpecialInPlainText(t *testing.T) {
	same(t, ParseFences("  # not *this*\n\n     - deep\n```Go\n\tx := `a`\n```\n<b>"),
		[]Block{plain("  # not *this*\n\n     - deep"), Code{"go", "\tx := `a`"}, plain("<b>")})
}

func TestLongProseStaysPlain(t *testing.T) {
	long := strings.Repeat("*a* ", maxProse)
	same(t, Parse(long+"b"), []Block{plain(long + "b")})
	same(t, Parse("*a*\n```\n"+long+"\n```"), []Block{Paragraph{{"a", Italic}}, Code{Text: long}})
}

func TestDiffLines(t *testing.T) {
	var changes []Change
	for _, change := range (Code{Text: "--- a\n+++ b\n@@ -1 +1 @@\n same\n--- comment\n+new"}).Lines() {
		changes = append(changes, change)
	}
	same(t, changes, []Change{Position, Position, Position, Unchanged, Removed, Added})
	for _, change := range (Code{"yaml", "- a"}).Lines() {
		same(t, change, Unchanged)
	}
}

func TestLongCodeIsCutBetweenLines(t *testing.T) {
	blocks := Parse("Look:\n```diff\n-one\n+two\n+three\n```\nOK?")
	under := func(limit int) func([]Block) bool {
		return func(start []Block) bool { return len(start) < 2 || len(start[1].(Code).Text) <= limit }
	}
	shown, left := Cut(blocks, under(12))
	same(t, []any{shown, left}, []any{[]Block{plain("Look:"), Code{"diff", "-one\n+two"}}, 2})
	shown, left = Cut(blocks, under(2))
	same(t, []any{shown, left}, []any{[]Block{plain("Look:")}, 4})
	shown, left = Cut(blocks, under(100))
	same(t, []any{shown, left}, []any{blocks, 0})
}

func TestAnyMix(t *testing.T) {
	pieces := []string{
		"\n", "\n\n", "\r\n", "\t", "    ", " ", "`", "```", "~~~", "*", "_", "> ", "- ", "1. ", "#", "|", "|-|", "[", "]", "(", ")", "<", ">", "!",
		"\\", "&#10;", "a", "é", "@everyone", "https://example.org", "\x00", "\u202e",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var mix strings.Builder
		for range 1 + random.IntN(16) {
			mix.WriteString(pieces[random.IntN(len(pieces))])
		}
		text := mix.String()
		fence := strings.Repeat("`", 3+strings.Count(text, "`"))
		for _, parse := range []func(string) []Block{Parse, ParseFences} {
			same(t, parse(fence+"\n"+text+"\n"+fence), []Block{Code{Text: text}})

			blocks := parse(text)
			_, all := head(blocks, len(text)+1)
			limit := random.IntN(all + 1)
			shown, left := Cut(blocks, func(start []Block) bool { _, lines := head(start, all); return lines <= limit })
			if _, lines := head(shown, all); lines != limit || left != all-limit {
				t.Fatalf("%q cut to %d of %d lines has %d, and %d left: %s", text, limit, all, lines, left, fmt.Sprint(shown))
			}
		}
	}
}
