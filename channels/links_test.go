package channels

import (
	"strings"
	"testing"
)

func TestLinksEndWhereAReaderSeesThemEnd(t *testing.T) {
	// Each link is marked with ⟦ and ⟧.
	for _, want := range []string{
		"See ⟦https://example.org/a⟧.",
		"(see ⟦https://example.org/a⟧), or '⟦HTTP://example.org/b?c=d#e⟧'!",
		"⟦https://en.wikipedia.org/wiki/Go_(game)⟧ (⟦https://en.wikipedia.org/wiki/Go_(game)⟧)",
		"⟦https://example.org/a⟧(the old one)",
		"[words](⟦https://example.org/a⟧)and <⟦https://example.org/b⟧>",
		"⟦https://example.org/?a[0]=1&b[]=2⟧ [⟦http://[::1]:8080/a⟧]",
		"⟦https://example.org/a⟧[1] **⟦https://example.org/b⟧**",
		"⟦https://example.org/a⟧,⟦https://example.org/b⟧",
		"⟦https://web.archive.org/web/2020/https://example.org/a,b⟧",
		"请看⟦https://example.org/a⟧，然后回复。",
		"请看⟦https://example.org/a⟧然后回复",
		"请看⟦https://example.org/a⟧,然后回复",
		"⟦https://example.org/a⟧和⟦https://example.org/b⟧",
		"（⟦https://example.org/a⟧）「⟦https://example.org/b⟧」【⟦https://example.org/c⟧】",
		"⟦https://zh.wikipedia.org/wiki/第2次世界大战⟧。",
		"⟦https://example.org/2024年报告.pdf⟧、⟦https://example.中国⟧ ⟦https://例え.jp/⟧をご覧ください",
		"⟦https://ja.wikipedia.org/wiki/レオナルド・ダ・ヴィンチ⟧！",
		"⟦https://example.org⟧에서 ⟦https://example.org/a⟧ครับ",
		"«⟦https://ru.wikipedia.org/wiki/Счётчик⟧» „⟦https://example.org/Größe⟧“ ‘⟦https://example.org/a⟧’",
		"⟦https://example.org/a⟧، ⟦https://example.org/b⟧؟ ⟦https://example.org/c⟧\u200fשלום",
		"⟦https://fa.wikipedia.org/wiki/کتاب\u200cخانه⟧ ⟦https://hi.wikipedia.org/wiki/भारत⟧।",
		"⟦https://en.wikipedia.org/wiki/Michelson–Morley⟧—see ⟦https://example.org/a⟧… ⟦https://example.org/b⟧👍",
		"https:// https://. https://[x",
	} {
		text := strings.NewReplacer("⟦", "", "⟧", "").Replace(want)
		got, done := "", 0
		for _, link := range Links(text) {
			got, done = got+text[done:link.Start]+"⟦"+text[link.Start:link.End]+"⟧", link.End
		}
		if got += text[done:]; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
