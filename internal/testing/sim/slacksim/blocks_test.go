package slacksim_test

import (
	"fmt"
	"strings"
	"testing"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/slacksim"
)

func times(n int, item string) string { return strings.TrimSuffix(strings.Repeat(item+",", n), ",") }

func menu(kind string, n int) string {
	var options []string
	for i := range n {
		options = append(options, fmt.Sprintf(`{"text":%s,"value":"v%d"}`, plain(fmt.Sprint("o", i)), i))
	}
	return actions(`{"type":"` + kind + `","options":[` + strings.Join(options, ",") + `]}`)
}

func TestEachLimitAdmitsItsMaximumAndNoMore(t *testing.T) {
	x := func(n int) string { return strings.Repeat("x", n) }
	for name, c := range map[string]struct {
		most   int
		blocks func(n int) string
	}{
		"blocks":       {50, func(n int) string { return times(n, `{"type":"divider"}`) }},
		"section":      {3000, func(n int) string { return section(mrkdwn(x(n))) }},
		"UTF-16 units": {1500, func(n int) string { return section(plain(strings.Repeat("🚪", n))) }},
		"all text":     {2000, func(n int) string { return times(3, section(plain(x(3000)))) + "," + section(plain(x(n))) }},
		"fields":       {10, func(n int) string { return `{"type":"section","fields":[` + times(n, plain("f")) + `]}` }},
		"field":        {2000, func(n int) string { return `{"type":"section","fields":[` + plain(x(n)) + `]}` }},
		"header":       {150, func(n int) string { return `{"type":"header","text":` + plain(x(n)) + `}` }},
		"context":      {10, func(n int) string { return `{"type":"context","elements":[` + times(n, plain("c")) + `]}` }},
		"actions":      {25, func(n int) string { return actions(times(n, button("b", ""))) }},
		"label":        {75, func(n int) string { return actions(button(x(n), "")) }},
		"value":        {2000, func(n int) string { return actions(button("b", `,"value":"`+x(n)+`"`)) }},
		"url":          {3000, func(n int) string { return actions(button("b", `,"url":"https://`+x(n-8)+`"`)) }},
		"action_id":    {255, func(n int) string { return actions(button("b", `,"action_id":"`+x(n)+`"`)) }},
		"block_id":     {255, func(n int) string { return `{"type":"divider","block_id":"` + x(n) + `"}` }},
		"select":       {100, func(n int) string { return menu("static_select", n) }},
		"radio":        {10, func(n int) string { return menu("radio_buttons", n) }},
		"overflow":     {5, func(n int) string { return menu("overflow", n) }},
		"option text":  {75, func(n int) string { return strings.Replace(menu("static_select", 1), "o0", x(n), 1) }},
		"option value": {75, func(n int) string { return strings.Replace(menu("static_select", 1), "v0", x(n), 1) }},
		"confirm": {300, func(n int) string {
			return actions(button("b", fmt.Sprintf(`,"confirm":{"title":%s,"confirm":%[1]s,"deny":%[1]s,"text":%s}`, plain("a"), plain(x(n)))))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, slacksim.Options{})
			w.card("blocks", "["+c.blocks(c.most)+"]")
			equal(t, w.call("chat.postMessage", "text", "a", "blocks", "["+c.blocks(c.most+1)+"]").text("ok"), "false")
			w.violated("over")
			equal(t, len(w.Messages(w.Channel())), 1)
		})
	}
}

func TestInvalidBlocks(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	for blocks, complaint := range map[string]string{
		section(plain("")):                "/blocks/0/text/text is empty",
		section(`"bare"`):                 "text is missing",
		actions(""):                       "elements is empty",
		actions("null"):                   "is missing",
		"null":                            "is missing",
		rich(`{"type":"text","text":""}`): "is empty",
		times(2, `{"type":"divider","block_id":"a"}`):         `"a" twice`,
		actions(times(2, button("b", `,"action_id":"a"`))):    `"a" twice`,
		`{"type":"header","text":` + mrkdwn("a") + `}`:        "not one of: plain_text",
		section(`{"type":"mrkdwn","text":"a","emoji":false}`): `property "emoji"`,
		actions(button("b", `,"style":"default"`)):            "primary or danger",
		`{"type":"carousel_of_tomorrow"}`:                     "has the type",
	} {
		equal(t, w.call("chat.postMessage", "text", "a", "blocks", "["+blocks+"]").text("error"), "invalid_blocks")
		w.violated(complaint)
	}
}

func TestInvalidInputsAndRichText(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	input := func(element string) string {
		return `{"type":"input","label":` + plain("a") + `,"element":{` + element + `}}`
	}
	richText := func(part string) string { return `{"type":"rich_text","elements":[{` + part + `}]}` }
	options := `"options":[{"text":` + plain("a") + `,"value":"1"}]`
	for _, c := range []struct{ blocks, complaint string }{
		{input(`"type":"number_input"`), "is_decimal_allowed is missing"},
		{input(`"type":"number_input","is_decimal_allowed":false,"min_value":"0.5"`), "would not take"},
		{input(`"type":"datepicker","initial_date":"14/3/2026"`), "YYYY-MM-DD"},
		{input(`"type":"checkboxes","initial_options":[],` + options), "empty initial_options"},
		{input(`"type":"static_select","initial_option":{"text":` + plain("b") + `,"value":"1"},` + options), "exact match"},
		{richText(`"type":"rich_text_preformatted","elements":[{"type":"broadcast","range":"here"}]`), "not one of: text link"},
		{richText(`"type":"rich_text_list","style":"bullet","indent":9`), "out of range"},
	} {
		equal(t, w.call("chat.postMessage", "text", "a", "blocks", "["+c.blocks+"]").text("error"), "invalid_blocks")
		w.violated(c.complaint)
	}
}

func TestWhatAReaderSees(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	everyone, hidden := []string{"everyone"}, []string{"https://a.example/?x&y"}
	for _, c := range []struct {
		text, blocks string
		want         sim.Message
	}{
		{text: "&lt;!here&gt; &amp;lt; 1 < 2", want: sim.Message{Text: "<!here> &lt; 1 < 2"}},
		{text: "<!channel> <@" + w.ana.ID + "> <!subteam^S1>", want: sim.Message{Text: "@channel @Ana @S1", Pings: []string{"everyone", w.ana.ID, "S1"}}},
		{text: "<!here>", blocks: section(plain("quiet")), want: sim.Message{Text: "quiet", Pings: everyone}},
		{text: "<https://a.example/?x&amp;y|bank>", want: sim.Message{Text: "bank", HiddenLinks: hidden}},
		{text: "<https://a.example|a.example> <!date^1^{time}|noon>", want: sim.Message{Text: "a.example noon"}},
		{text: "*bold* _a_ _b_ snake_case_name 2*3*4", want: sim.Message{Text: "bold a b snake_case_name 2*3*4"}},
		{text: "a", blocks: section(plain("<!here> *a* <https://a.example|b>")), want: sim.Message{Text: "<!here> *a* <https://a.example|b>"}},
		{text: "a", blocks: section(`{"type":"mrkdwn","text":"@here","verbatim":true}`), want: sim.Message{Text: "@here"}},
		{text: "a", blocks: rich(`{"type":"text","text":"<!here> &amp;"}`), want: sim.Message{Text: "<!here> &amp;"}},
		{
			text: "a", blocks: rich(`{"type":"broadcast","range":"here"},{"type":"link","url":"https://a.example/?x&y","text":" b"}`),
			want: sim.Message{Text: "@here b", Pings: everyone, HiddenLinks: hidden},
		},
		{text: "a", blocks: menu("static_select", 2), want: sim.Message{Buttons: []string{"o0", "o1"}}},
	} {
		m := w.card("text", c.text, "blocks", "["+c.blocks+"]")
		equal(t, sim.Message{Text: m.Text, Pings: m.Pings, HiddenLinks: m.HiddenLinks, Buttons: m.Buttons}, c.want)
	}
}

func TestTypedTextIsEncoded(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	card := w.card()
	for typed, wire := range map[string]string{
		"a & b <!here> &amp;":            "a &amp; b &lt;!here&gt; &amp;amp;",
		"see https://a.example/?x&y.":    "see <https://a.example/?x&amp;y>.",
		"www.a.example or ana@a.example": "<http://www.a.example|www.a.example> or <mailto:ana@a.example|ana@a.example>",
		"@Ana @here @nobody 👍":           "<@" + w.ana.ID + "> <!here> @nobody :+1:",
		"#requests #1":                   "<#" + w.Channel() + "|requests> #1",
	} {
		m := w.Reply(w.ana, card, typed)
		equal(t, parse(m.Wire).text("text"), wire)
		equal(t, m.Text, typed)
	}
	equal(t, parse(w.Reply(w.ana, card, "[map](https://a.example)").Wire).text("text"), "<https://a.example|map>")
}
