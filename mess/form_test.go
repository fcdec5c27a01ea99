package mess

import (
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const meterForm = `fields: [
	{name: reading, type: number, label: "Meter reading (kWh)", min: 0}, {name: leaking, type: Bool, label: "Is it leaking?"},
	{name: read_on, type: date, default: today}, {name: notes, type: text, label: "Notes: any", required: no}]`

func input(spec string) Input { return must(parseInput(value("{name: a, "+spec+"}"), noon)) }

func TestValuesAreReadAsPeopleWriteThem(t *testing.T) {
	for spec, cases := range map[string]map[string]string{
		"type: number, label: 'Cost (€) in kWh'": {
			"1042.5": "1042.5", "1,042.50": "1042.5", "1.042,5": "1042.5", "1 042,5": "1042.5", "1\u202f042": "1042", "1'042.5": "1042.5", "1042,5": "1042.5",
			"1,042,000": "1042000", "1.042.000": "1042000", "10,42,000.5": "1042000.5", "0,125": "0.125", "1042.125": "1042.125", "1 042,125": "1042.125",
			".5": "0.5", "−3": "-3", "+007": "7", "-0": "0", "１２．５": "12.5", "١٢٫٥": "12.5", "**12**": "12", "12.": "12", "-€5": "-5", "5 KWH": "5",
			"1,042": "!write 1042 or 1.0420", "-1.042": "!write -1042 or -1.0420", "5k": "!number alone", "$5": "!number alone", "1,2,3": "!number alone",
			"12 5": "!number alone", "1.2.3": "!number alone", "1,04.5": "!number alone", "10²": "!number alone", "3-4": "!number alone", "NaN": "!number alone",
			"1e3": "!number alone", "1,042 000": "!number alone", strings.Repeat("9", 19): "!at most 18 digits",
		},
		"type: integer, min: -5, max: 2000": {"1,042": "1042", "1.042": "1042", "3.0": "3", "3.5": "!whole number", "-6": "!least allowed is -5", "2001": "!most allowed is 2000"},
		"type: boolean":                     {"Yes!": "true", "n": "false", "👍🏽": "true", "0": "false", "maybe": "!yes or no", "no idea": "!yes or no"},
		"type: date, max: 2026-12-31": {
			"2026-03-14": `"2026-03-14"`, "2026/3/4": `"2026-03-04"`, "14 MARCH 2026": `"2026-03-14"`, "Sept. 3rd, 2026": `"2026-09-03"`, "4.3.2026": `"2026-03-04"`,
			"Saturday, the 14th of March 2026": `"2026-03-14"`, "14/3/2026": `"2026-03-14"`, "3/14/2026": `"2026-03-14"`, "3/3/2026": `"2026-03-03"`,
			"Tomorrow": `"2026-03-15"`, "2026年3月14日": `"2026-03-14"`, "Fri 3/4/2026": `"2026-04-03"`, "1 August 2026": `"2026-08-01"`,
			"3/4/2026": "!write 2026-04-03 or 2026-03-04", "14/3/26": "!year in full", "March 14": "!year in full", "2026-02-30": "!day that exists",
			"Monday 14 March 2026": "!day that exists", "2027-01-01": "!most allowed is 2026-12-31",
		},
		"type: choice, options: [Red, 'Dark blue', a, A]": {"red.": `"Red"`, "DARK BLUE": `"Dark blue"`, "2": `"Dark blue"`, "A": `"A"`, "blue": "!pick one of"},
		"type: choice, options: [2 m, 1 m]":               {"1": "!pick one of", "1 M": `"1 m"`},
		"type: choices, max: 2, options: [Salt, 'Salt and pepper', 'Oil, hot', Egg]": {
			"egg, salt": `["Salt","Egg"]`, "salt and pepper and egg": `["Salt and pepper","Egg"]`, "oil, hot; 1": `["Salt","Oil, hot"]`, "- egg\n- salt": `["Salt","Egg"]`,
			"egg, ham": "!pick from these", "none": "!at least one", "1, 2, and 4": "!most allowed is 2 of the options",
		},
		"type: text, max: 3": {"007": `"007"`, "語語語": `"語語語"`, "four": "!3 characters"},
	} {
		for typed, want := range cases {
			got, err := input(spec).Read(Text(typed), noon)
			if fix, wrong := strings.CutPrefix(want, "!"); wrong && (err == nil || !strings.Contains(err.Error(), fix)) || !wrong && string(got.PlainJSON()) != want {
				t.Errorf("%s: %q gave %s (%v), want %s", spec, typed, got.PlainJSON(), err, want)
			}
		}
	}
	same(t, must(input("type: number").Read(Number("1.042"), noon)), literal("1.042"))
	same(t, must(input("type: number").Read(Number("1e3"), noon)), literal("1000"))
}

func TestANumberIsReadRightOrAskedAgain(t *testing.T) {
	in := input("type: number")
	rapid.Check(t, func(t *rapid.T) {
		whole, fraction := strconv.Itoa(rapid.IntRange(0, 2e9).Draw(t, "whole")), rapid.StringMatching(`([0-9]{0,3}[1-9])?`).Draw(t, "fraction")
		style := rapid.SampledFrom([][2]string{{"", "."}, {"", ","}, {",", "."}, {".", ","}, {" ", ","}, {"’", "."}}).Draw(t, "style")
		typed := whole
		for at := len(whole) - 3; at > 0; at -= 3 {
			typed = typed[:at] + style[0] + typed[at:]
		}
		if fraction != "" {
			typed, whole = typed+style[1]+fraction, whole+"."+fraction
		}
		if got, err := in.Read(Text(typed), noon); CodeOf(err) != Ambiguous || len(typed) > len("999,999") {
			same(t, []any{got, err}, []any{literal(whole), nil})
		}
	})
}

func TestAnyReplyGivesValuesThatReadTheSameAgain(t *testing.T) {
	form := must(send(meterForm)).Request().Form
	piece := rapid.OneOf(anyText, rapid.SampledFrom([]string{"reading", "Is it leaking", "notes", "read on", ": ", "?", "=", "\n", ", ", "1", ",", ".", "no", "today", "**"}))
	rapid.Check(t, func(t *rapid.T) {
		filled := form.ReadReply(strings.Join(rapid.SliceOfN(piece, 0, 12).Draw(t, "reply"), ""), noon)
		same(t, form.Read(value(Map(Field{"v", filled.Values}).YAML()).Get("v").Fields(), noon), Filled{Values: filled.Values})
	})
}

func TestRepliesNameFieldsInAnyWay(t *testing.T) {
	form := must(send(meterForm)).Request().Form
	for _, reply := range []string{
		"reading: 1042.5\nleaking: no\nnotes: :) dry, clean\nSeal: ok",
		"\uFEFFREADING : 1 042,5\r\n\r\nLeaking=NO\r\nNotes: any: :) dry, clean\r\nSeal: ok\r\n",
		"- **Meter reading (kWh):** 1,042.5 kWh\n- Is it leaking? no\n- *notes*: :) dry, clean\nSeal: ok",
		"```\nreading：1042,5, is it leaking?: no; notes:\n:) dry, clean\nSeal: ok\n```",
	} {
		same(t, form.ReadReply(reply, noon), Filled{Values: value(`{reading: 1042.5, leaking: false, notes: ":) dry, clean\nSeal: ok"}`)})
	}
	same(t, form[:1].ReadReply("12", noon).Values, value("reading: 12"))
	same(t, form.ReadReply("reading: 1\nreading: 2", noon).Problems, []Problem{{form[0], "it is given twice; give it once"}})
	same(t, form.ReadReply("Where is it?", noon), Filled{Values: Map(), Rest: "Where is it?"})
}

func TestLinesThatOnlyLookLikeValuesAreNamed(t *testing.T) {
	form := must(send(meterForm)).Request().Form
	for reply, want := range map[string]string{
		"reading: 1\n**Raed on**: today":          "Raed on",
		"reding=1":                                "reding",
		"reading: 1\nleaking no":                  "leaking",
		"notes: dry\nSeal: ok\nleakng: no":        "leakng",
		"Reading it now":                          "",
		"One thing: where is it?":                 "",
		"reading: 1\nat 10:30, https://a.example": "",
		"Note: hi\nreading: 1, leaking: no, read on: today, notes: dry": "",
	} {
		var named []string
		for _, p := range form.ReadReply(reply, noon).Unread {
			named = append(named, p.Input.Label)
		}
		same(t, []string{reply, strings.Join(named, ",")}, []string{reply, want})
	}
}

func TestAFormIsCompletedOnlyWithAllItsValues(t *testing.T) {
	thread := then(must(send(meterForm)), says(ana, 1, "response: {values: {leaking: no, reading: 1042.5}}"))
	form := thread.Request().Form

	refused(t, must(send(meterForm)), says(bo, 1, "status: completed"), ExecutorRole, Invalid)
	refused(t, then(thread, says(ana, 1, "status: claimed")), says(bo, 1, "response: {values: {leaking: yes}}"), ExecutorRole, ClaimedByOther)
	refused(t, thread, says(bo, 1, "response: {values: {leaking: perhaps}}"), ExecutorRole, Invalid)
	refused(t, thread, says(bo, 1, "response: {values: {leak: no}}"), ExecutorRole, Invalid)
	same(t, then(thread, says(bo, 1, "response: {values: {LEAKING: 'yes', reading: 1.042}}, status: completed")).Values().YAML(),
		"reading: 1.042\nleaking: true\nread_on: \"2026-03-14\"\n")

	thread = then(thread, says(ana, 2, "status: completed, response: 'read on: yesterday'"), says(ana, 3, "response: {values: {reading: 7}}"))
	file := encoded(thread)
	for _, copy := range []Thread{thread, decoded(file), Merge(must(send(meterForm)), decoded(file)).Thread} {
		same(t, []any{copy.Status, copy.Values().YAML()}, []any{Completed, "reading: 1042.5\nleaking: false\nread_on: \"2026-03-13\"\n"})
		same(t, copy.Request().Form, form)
	}
	same(t, strings.Contains(file, `- "reading: 7"`), true) // The web client shows only content.
	same(t, strings.Contains(encoded(EraseThread(thread, ana, minute(9))), "1042"), false)
}
