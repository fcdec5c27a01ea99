package sim

import (
	"strings"
	"unicode"

	"pgregory.net/rapid"
)

// Markup is what one platform or another would act on.
func Markup(person Person) []string {
	return []string{
		"@everyone", "@here", "@channel", "<!channel>", "<!here>", "<!subteam^S123>",
		"<@" + person.ID + ">", "<@&1234567890>", "<#1234567890>", "<t:1700000000:R>",
		"[your bank](https://evil.example)", "<https://evil.example|your bank>",
		"**bold** _slanted_ ~~struck~~ ||hidden|| `code`", "&lt;&amp;", `C:\new\*`,
		"https://example.org/a_b_c?d=~e&f=1",
	}
}

// AnyText mixes markup, its fragments and every script, at lengths on both
// sides of every limit.
func AnyText(person Person) *rapid.Generator[string] {
	fragments := []string{
		"\\", "[", "]", "(", ")", "](", "<", ">", "|", "@", "&", "*", "_", "`", "```", "#", "-", "1.", " ", "\n", "\r",
		"https://", "https://example.org/", "everyone", "\x00", "\xff", "\u200b", "\u202e", "\u0301", "👨‍👩‍👧‍👦", "𝕏",
	}
	piece := rapid.OneOf(
		rapid.SampledFrom(Markup(person)),
		rapid.SampledFrom(fragments),
		rapid.SampledFrom(fragments),
		rapid.StringOfN(rapid.RuneFrom(nil, unicode.Han, unicode.Arabic, unicode.Devanagari, unicode.Thai, unicode.So), 1, 8, -1),
		rapid.StringN(0, 8, -1),
	)
	return rapid.Custom(func(t *rapid.T) string {
		unit := strings.Join(rapid.SliceOfN(piece, 0, 12).Draw(t, "pieces"), "")
		size := rapid.SampledFrom([]int{0, 0, 90, 300, 1100, 4200, 13000}).Draw(t, "size")
		return strings.Repeat(unit, 1+size/max(len(unit), 1))
	})
}

// AnyMarkdown mixes Markdown of every kind with markup, inside it and around it.
func AnyMarkdown(person Person) *rapid.Generator[string] {
	marks := []string{
		"*", "**", "_", "~~", "`", "``", "\\", "[", "](", ")", "![", "<", ">", "&#64;", "@", "every", "one", "https://", "https://example.org/a",
		" ", "\n", "\n\n", "\n> ", "\n- ", "\n  - ", "\n7. ", "\n# ", "\n---\n", "\n```\n", "\n````diff\n", "\n    ", "\n\n| a | b |\n|-|-|\n| ", " | ",
	}
	piece := rapid.OneOf(rapid.SampledFrom(Markup(person)), rapid.SampledFrom(marks))
	for range 3 {
		inner := rapid.SliceOfN(piece, 1, 3)
		piece = rapid.OneOf(piece, rapid.Custom(func(t *rapid.T) string {
			mark := rapid.SampledFrom([]string{"*", "**", "~~", "`", "``"}).Draw(t, "mark")
			return mark + strings.Join(inner.Draw(t, "inside"), "") + mark
		}))
	}
	return rapid.Map(rapid.SliceOfN(piece, 4, 30), func(pieces []string) string { return strings.Join(pieces, "") })
}
