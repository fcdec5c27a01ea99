package slack

import "testing"

func TestTextIsDecodedToWhatThePersonSaw(t *testing.T) {
	for wire, want := range map[string]string{
		"a &amp; b &lt;3 &amp;lt;":                             "a & b <3 &lt;",
		"&lt;@U1&gt; is typed, <@U1> and <@U1|old> are not":    "<@U1> is typed, @Ana and @Ana are not",
		"<#C1|chores> <#C2|> <!here> <!subteam^S1|@night>":     "#chores #C2 @here @night",
		"<!date^1800000000^{date}|15 January>":                 "15 January",
		"<https://example.org/:smile:?a=1&amp;b=2>":            "https://example.org/:smile:?a=1&b=2",
		"<http://example.org|example.org>":                     "example.org",
		"<mailto:a@example.org|a@example.org> <tel:555|555>":   "a@example.org 555",
		"<https://evil.example|https://bank.example>":          "https://bank.example (https://evil.example)",
		"done:white_check_mark: :+1::skin-tone-4:":             "done✅ 👍🏽",
		":thinking_face: :our_logo: 1:100:5 `:smile:` :smile:": "🤔 :our_logo: 1:100:5 `:smile:` 😄",
		"a < b <|> <": "a < b  <",
	} {
		if got := decodeText(wire, func(string) string { return "Ana" }); got != want {
			t.Errorf("decodeText(%q) = %q, want %q", wire, got, want)
		}
	}
}

func TestAFieldOfAnUnexpectedTypeCostsOnlyItself(t *testing.T) {
	var m message
	err := decode([]byte(`{"metadata":{"event_payload":{"key":7}},"files":[{"size":"big","id":"F1"}],"text":"kept"}`), &m)
	if err != nil || m.Text != "kept" || m.Files[0].ID != "F1" {
		t.Errorf("got %+v, %v", m, err)
	}
}
