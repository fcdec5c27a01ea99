package mess

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"time"
)

var (
	ben, cy, di = Actor{ID: "ben", Name: "Ben Okoro"}, Actor{ID: "cy"}, Actor{ID: "di"}
	team        = Directory{People: []Actor{ben, cy, di}, Channels: []Audience{{Channel: "ops", Open: true}, {Channel: "leads", Guests: []string{"slack:U9"}}}}
)

// send makes a request as an agent's submission does.
func send(fields string) (Thread, error) {
	s, err := ParseSubmission("request: {intent: Look, "+fields+"}", noon, time.UTC)
	if err != nil {
		return Thread{}, err
	}
	return Open("2026-03-14-001", Message{From: agent, Received: noon, Items: s.Requests[0]}).WithTerms(team)
}

func refused(t *testing.T, thread Thread, m Message, role Role, want Code) {
	t.Helper()
	if _, err := Apply(thread, m, role); CodeOf(err) != want {
		t.Errorf("%s sending %s: got %v, want %s", m.From, ItemList(m.Items), err, want)
	}
}

// typedIn returns the thread's file as it is read after someone has added messages to it.
func typedIn(t Thread, messages ...Message) Thread {
	for _, m := range messages {
		t = t.record(m)
	}
	return decoded(encoded(t))
}

func TestTermsAreTypedAndSurviveEveryCopy(t *testing.T) {
	thread := must(send(`Details: "  a\n\n    b\n", to: "@BEN, cy, #leads, ben okoro", approvals: "2", colour: red`))
	var loaded Thread
	same(t, json.Unmarshal(must(json.Marshal(thread)), &loaded), nil)
	terms := Terms{[]string{"ben", "cy"}, []string{"leads"}, 2}
	for _, copy := range []Thread{thread, loaded, decoded(encoded(thread))} {
		r := copy.Request()
		same(t, []any{r.Terms, r.Details, r.CustomNames()}, []any{terms, "  a\n\n    b\n", []string{"colour"}})
	}
	erased := EraseThread(thread, ana, minute(1))
	same(t, erased.Request().Terms, terms)
	same(t, Merge(thread, decoded(encoded(erased))).Thread.Request().Terms, terms)
	same(t, strings.Contains(encoded(erased), "details"), false)
}

func TestAnImpossibleRequestIsRefusedWhenSent(t *testing.T) {
	for fields, want := range map[string]string{
		"to: bob":                                               "the people are: ben, cy, di; the channels are: ops, leads",
		"to: '#ben'":                                            "nobody is called",
		"to: [ben, BEN], approvals: 2":                          "can approve (ben)",
		"to: leads, approvals: 5":                               "can approve (ben, cy, di, slack:U9)",
		"to: [ben, ops], approvals: 2":                          "can approve (ben)",
		"approvals: two":                                        "a number from 1 to 25",
		"approvals: -1":                                         "a number from 1 to 25",
		"approvals: 2, options: [a, b]":                         "both approvals and options",
		"approvals: 2, confirm_before: true":                    "both approvals and confirm_before",
		"approvals: 2, fields: {a: text}":                       "both approvals and fields",
		"fields: {a: text}, options: [a, b]":                    "both fields and options",
		"files: [/etc/hostname]":                                "paths are read only by",
		"fields: [{type: text}]":                                "field 1: it needs a name",
		"fields: [a]":                                           "it needs a name",
		"fields: [{name: a}]":                                   "a: its type must be one of",
		"fields: [{name: a, type: colour}]":                     "a: its type must be one of",
		"fields: [{name: a, type: text, pattern: x}]":           `"pattern" is not known`,
		"fields: {a: choice}":                                   "need options",
		"fields: {a: {type: number, options: [1]}}":             "no other type takes them",
		"fields: {a: {type: choice, options: [x, x]}}":          "repeats another",
		"fields: {a: text, b: {type: text, label: A}}":          "also another field's",
		"fields: {a: {type: number, min: 10, max: 9.5}}":        "min is above max",
		"fields: {a: {type: integer, min: 1.2}}":                "min: write a whole number",
		"fields: {a: {type: date, max: 5}}":                     "max: write a day",
		"fields: {a: {type: boolean, min: 1}}":                  "takes no min",
		"fields: {a: {type: text, max: 0}}":                     "max is 0",
		"fields: {a: {type: choices, options: [x], min: 2}}":    "more than the 1 options",
		"fields: {a: {type: integer, max: 3, default: 4}}":      "default: the most allowed is 3",
		"fields: {a: {type: choice, options: [x], default: y}}": "default: pick one of: x",
	} {
		_, err := send(fields)
		if fails(t, err, want); CodeOf(err) == "" {
			t.Errorf("%s: %v is no refusal", fields, err)
		}
	}
	for _, fields := range []string{"approvals: 9", "to: ops, approvals: 9", "approvals: 3, to: leads, confirm_before: false", "approvals: 0, to: [], fields: null"} {
		must(send(fields))
	}
}

func TestARequestStoredWithoutTermsKeepsItsCustomFields(t *testing.T) {
	var thread Thread
	same(t, json.Unmarshal([]byte(`{"ref":"2026-03-14-001","requestor":"claude","status":"pending","intent":"Look","priority":"normal",
		"created":"2026-03-14T12:00:00Z","messages":[{"from":{"id":"claude"},"received":"2026-03-14T12:00:00Z","items":[{"kind":"request",
		"body":{"intent":"Look","details":"*a*","files":["a.txt"],"fields":{"a":"text"},"to":"ben","approvals":2}}]}]}`), &thread), nil)
	withTerms := thread
	withTerms.Messages = []Message{thread.Messages[0]}
	withTerms.Messages[0].Terms = &Terms{Approvals: 2}
	for _, copy := range []Thread{thread, decoded(encoded(thread)), Merge(thread, typedIn(withTerms, says(cy, 1, "response: Hm"))).Thread} {
		r := copy.Request()
		same(t, r.CustomNames(), []string{"details", "files", "fields", "to", "approvals"})
		same(t, []any{r.Terms, r.Details, r.Form}, []any{Terms{}, "", Form(nil)})
		same(t, then(copy, says(ana, 2, "approval: maybe, status: completed")).Status, Completed)
	}
}

func TestOnlyThoseNamedClaimOrDecide(t *testing.T) {
	thread := must(send("to: [ben, ops]"))
	for _, items := range []string{"status: claimed", "status: completed", "status: declined", "status: needs_input", "response: Yes"} {
		refused(t, thread, says(cy, 1, items), ExecutorRole, Forbidden)
		refused(t, thread, says(cy, 1, items), AdminRole, Forbidden)
		merged := Merge(thread, typedIn(thread, says(cy, 1, items))).Thread
		same(t, []any{merged.Status, merged.Executor, len(merged.Messages), merged.Answers()}, []any{Pending, Actor{}, 2, []Message(nil)})
		then(thread, says(ben, 1, items))
	}
	refused(t, thread, says(agent, 1, "status: completed"), AgentRole, Forbidden)
	refused(t, thread, says(Exchange, 1, "status: completed"), AdminRole, Forbidden)
	same(t, Merge(thread, typedIn(thread, says(ben, 1, "status: completed"))).Thread.Status, Completed)
	same(t, then(thread, says(agent, 1, "cancel: Done")).Status, Cancelled)
	same(t, must(Apply(thread, says(Exchange, 1, "status: failed"), AdminRole)).Status, Failed)
	same(t, must(Apply(then(thread, says(ben, 1, "status: claimed")), says(cy, 2, "status: pending"), AdminRole)).Status, Pending)
	same(t, then(must(send("to: ops")), says(ana, 1, "status: completed")).Status, Completed)
}

func TestPathsAreReadBeforeSending(t *testing.T) {
	read := func(path string) (Value, error) {
		if path == "secret" {
			return Value{}, errors.New("not that one")
		}
		return FileEntry(path, strings.NewReader("in "+path))
	}
	text := "- request: {intent: A, context: [Hi], files: [a.txt, {path: b.txt}, {name: c.txt, data: aW4gYy50eHQ=}]}\n- request: {intent: B, context: [{files: [secret]}]}\n---\nre: last\nMESS: [cancel: No]"
	s := must(ParseSubmission(must(ReadFiles(text, read)), noon, time.UTC))
	same(t, []any{len(s.Requests), s.Updates[0].Re}, []any{2, "last"})
	var holder Thread
	items := must(ReplaceInline(s.Requests[0], func(file Inline) (entry Value, _ error) {
		same(t, string(must(io.ReadAll(file.Open()))), "in "+file.Name)
		holder, entry = holder.Attach(Attachment{Name: file.Name})
		return entry, nil
	}))
	r := Message{Items: items}.Request()
	same(t, []any{[]string{r.Context[1].File, r.Context[2].File, r.Context[3].File}, r.Context[0].Text, r.Custom}, []any{[]string{"att-001-file-a.txt", "att-002-file-b.txt", "att-003-file-c.txt"}, "Hi", []Field(nil)})

	for _, unchanged := range []string{"request: {intent: A} # as typed", "request: ["} {
		same(t, must(ReadFiles(unchanged, read)), unchanged)
	}
	_, err := ReadFiles("intent: A\nfiles: secret", read)
	fails(t, err, "not that one")
}
