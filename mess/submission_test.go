package mess

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"
)

func submit(text string) (Submission, error) {
	return ParseSubmission(text, noon, time.FixedZone("", 3600))
}

func TestRequestsAsModelsWriteThem(t *testing.T) {
	const tidy = "- request:\n    intent: Is it closed?\n    priority: urgent\n    response_hint: [image]\n"
	want := Submission{Requests: [][]Item{{{RequestKind, Map(
		Field{"intent", Text("Is it closed?")}, Field{"priority", Text("urgent")}, Field{"response_hint", Texts("image")},
	)}}}}
	for _, text := range []string{
		tidy, "MESS:\n" + tidy, "```yaml\n" + tidy + "```", "---\n" + tidy + "---\n", "\uFEFF" + strings.ReplaceAll(tidy, "\n", "\r\n"),
		`{"MESS": [{"request": {"intent": "Is it closed\u003f", "priority": "urgent", "response_hint": ["image"]}}]}`,
		"- request: {intent: Is it closed?, priority: urgent, response_hint: [image]}",
		"Request: {Intent: Is it closed?, Priority: Urgent, response-hints: image}",
		"intent: Is it closed?\npriority: urgent\nresponse_hint: '[\"image\"]'",
		"- request:\n  intent: Is it closed?\n  priority: urgent\n  response_hint: image",
	} {
		same(t, must(submit(text)), want)
	}
}

func TestConstraintsCountWhereverTheyStand(t *testing.T) {
	for _, fields := range []string{
		"depends_on: a, Not_Before: 1h", "constraints: {depends_on: a, not_before: 1h}", "depends_on: [a], timing: {not_before: 1h}",
	} {
		asked := Thread{Messages: []Message{{Received: noon, Items: must(submit("request: {intent: B, " + fields + "}")).Requests[0]}}}.Request()
		same(t, []any{asked.DependsOn, asked.NotBefore, len(asked.Custom)}, []any{[]string{"a"}, minute(60), 0})
	}
}

func TestANumberSignIsNoComment(t *testing.T) {
	request := must(submit("intent: Open locker #4 today\ncontext:\n  - Key #12\n  - Gently # it sticks")).Requests[0][0].Body
	same(t, request, Map(Field{"intent", Text("Open locker #4 today")}, Field{"context", Texts("Key #12", "Gently")}))
}

func TestWordsAroundACodeFenceAreNamed(t *testing.T) {
	_, err := submit("Here it is:\n```yaml\nrequest: A\n```\n")
	same(t, strings.Contains(err.Error(), "any words outside them"), true)
}

func TestTheExampleInARefusalWorks(t *testing.T) {
	_, err := submit("hello")
	_, example, _ := strings.Cut(err.Error(), "as in: ")
	same(t, len(must(submit(example)).Requests), 1)
}

func TestUpdatesFindTheirThreads(t *testing.T) {
	for text, want := range map[string]string{
		"- cancel: {re: a, reason: Late}":                    "a: cancel: reason: Late",
		"re: a\nMESS: [answer: Back]":                        "a: answer: value: Back",
		"- cancel: {re: [a, b]}":                             "a: cancel: ; b: cancel: ",
		"- status: {re: a, code: Completed}\n- response: Ok": "a: (status: code: completed, response: content: Ok)",
		"- response: Ok\n- status: {re: a, code: canceled}":  "a: (response: content: Ok, status: code: cancelled)",
		"reply: {confirm: Yes}":                              ": reply: confirm: true",
	} {
		var got []string
		for _, u := range must(submit(text)).Updates {
			got = append(got, Map(Field{u.Re, ItemList(u.Items)}).String())
		}
		same(t, strings.Join(got, "; "), want)
	}
}

func TestABatchIsSorted(t *testing.T) {
	s := must(submit("[v: 1.1.0, request: A, request: B, weather: wet, query: status, config: {executor: {id: x}}]"))
	same(t, s.Requests[1], says(agent, 0, "v: 1.1.0, request: B, weather: wet").Items)
	same(t, []int{len(s.Requests), len(s.Updates), len(s.Queries), len(s.Configs)}, []int{2, 0, 1, 1})
}

func TestARequestIsRead(t *testing.T) {
	s := must(submit(`request: {intent: Look, id: door, context: [Wet, {url: 'http://a'}], response_hint: [Photo, 'text: briefly'], requires: {ladder: tall},
  options: [1.10, no], needed_by: 2026-03-15, confirm_before: yes, code: 007,
  constraints: {location: Shed, depends_on: key, timing: {not_before: 1h, expires: 2h}}}`))
	got := Open("r", Message{From: agent, Received: noon, Items: s.Requests[0]}).Request()
	same(t, Words(got.Context), "Wet\nurl: http://a")
	got.Context = nil
	same(t, got, Request{
		Intent: "Look", ID: "door", Priority: Normal, Hints: []Need{{"image", ""}, {"text", "briefly"}}, Requires: []Need{{"ladder", "tall"}},
		Options: []string{"1.10", "no"}, Deadline: time.Date(2026, 3, 15, 22, 59, 59, 0, time.UTC), NotBefore: minute(60),
		DependsOn: []string{"key"}, ConfirmBefore: true, Custom: []Field{{"code", literal("007")}, {"location", Text("Shed")}},
	})
}

func TestRefusalsNameTheCause(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 8 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8))
	}
	for _, c := range []struct {
		text, want string
		code       Code
	}{
		{"", "nothing to act on", Invalid},
		{"request: {context: x}", "needs an intent", Invalid},
		{"request: {intent: a, priority: asap}", "not a priority", Invalid},
		{"request: {intent: a, needed_by: 2020-01-01}", "has passed", Invalid},
		{"request: {intent: a, needed_by: 01/02/2027}", "needed_by", Invalid},
		{"request: {intent: a, options: [x, x]}", "option 2", Invalid},
		{"request: {intent: a, intent: b}", "stands twice", Invalid},
		{"request: {intent: a, confirm_before: maybe}", "true or false", Invalid},
		{"intent: check: door", "line 1: mapping values", Invalid},
		{"request:\n\tintent: a", "not tabs", Invalid},
		{"request:\n  intent: caf\xe9 door", "line 2: invalid", Invalid},
		{"status: dozing", "not a status", Invalid},
		{"answer: {re: a}", "says nothing", Invalid},
		{strings.Repeat("- request: a\n", 101), "at most 100", OverLimit},
		{strings.Repeat("[", 40) + strings.Repeat("]", 40), "32 levels", OverLimit},
		{"a: &a [*a]", "32 levels", OverLimit},
		{bomb, "20000 values", OverLimit},
		{"a: &a " + strings.Repeat("x", 1000) + "\nb: [" + strings.Repeat("*a, ", 2000) + "]", "aliases repeat", OverLimit},
		{"intent: " + strings.Repeat("x", MaxTextBytes), "1 MiB", OverLimit},
		{strings.Repeat(" ", MaxBytes+1), "16 MiB", OverLimit},
	} {
		_, err := submit(c.text)
		fails(t, err, c.want)
		same(t, CodeOf(err), c.code)
	}
}

func TestMediaDoesNotCountAsText(t *testing.T) {
	s := must(submit("response: ['data: not a file, just words', {image: 'data:image/png;base64," + strings.Repeat("YWJj", 300_000) + "', caption: Door}]"))
	items := must(ReplaceInline(s.Updates[0].Items, func(file Inline) (Value, error) {
		same(t, string(must(io.ReadAll(file.Open()))), strings.Repeat("abc", 300_000))
		_, entry := Thread{}.Attach(Attachment{Name: "../Porte d'été.PNG", MIME: "image/png"})
		return entry, nil
	}))
	content := Message{Items: items}.Content()
	same(t, content[1].File, "att-001-image-porte-d-ete.png")
	same(t, Words(content), "data: not a file, just words\ncaption: Door")
}

func FuzzParseSubmission(f *testing.F) {
	for _, seed := range []string{
		"intent: Look?", "```\n- cancel: {re: [a, b]}\n```", `{"MESS":[{"request":{"intent":"a","needed_by":"2h"}}]}`, "a: &a [*a]",
		"- status: {code: needs_input, questions: [{question: Which, options: [a, 1]}]}\n- answer: {value: [007], id: q}",
		"response: {content: [Shut, {location: {lat: 1.50, lng: 2}}, {confirmation: yes}], notes: a}\nmood: fine",
		"request: {intent: a, options: [x, y], requires: {b: c}, constraints: {timing: {not_before: 1h}}}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := submit(text)
		if err != nil && CodeOf(err) == "" {
			t.Fatalf("not a refusal: %v", err)
		}
		for _, items := range s.Requests {
			survives(t, Open("r", Message{From: agent, Received: noon, Items: items}))
		}
		thread := asked("Look")
		for _, update := range s.Updates {
			if thread, err = Apply(thread, Message{From: ana, Received: noon, Items: update.Items}, AdminRole); err != nil && CodeOf(err) == "" {
				t.Fatalf("not a refusal: %v", err)
			}
		}
		survives(t, thread)
	})
}
