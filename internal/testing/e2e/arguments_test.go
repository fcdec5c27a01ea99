package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// understood is what the relay has made of a request, on one line.
func (h *hub) understood(ref string) string {
	h.t.Helper()
	view, err := ops.Get.Call(h.ctx, h.ownerOf("home"), requests.Lookup{Ref: ref})
	h.must(err)
	r := view.Thread.Request()
	var parts []string
	for _, part := range [][2]string{
		{"id", r.ID}, {"priority", strings.TrimPrefix(string(r.Priority), "normal")}, {"context", mess.Words(r.Context)},
		{"hints", strings.Trim(fmt.Sprint(r.Hints), "[]")}, {"requires", strings.Trim(fmt.Sprint(r.Requires), "[]")},
		{"options", strings.Join(r.Options, "|")}, {"custom", strings.Join(r.CustomNames(), "|")},
		{"confirm", strings.TrimPrefix(fmt.Sprint(r.ConfirmBefore), "false")}, {"deadline", strings.TrimPrefix(fmt.Sprint(!r.Deadline.IsZero()), "false")},
		{"later", strings.TrimPrefix(fmt.Sprint(view.Withheld != ""), "false")},
	} {
		if part[1] != "" {
			parts = append(parts, part[0]+"="+part[1])
		}
	}
	return strings.Join(parts, " ")
}

func TestRequestsMeanTheSameThroughEveryDoor(t *testing.T) {
	h := newHub(t, twoTenants)
	token := h.token("home", auth.TokenSpec{Name: "house"})
	a, serial := h.remote(token), 0
	a.call("mess_request", args{"intent": "Unlock", "id": "key"})
	// Each door returns the ref, or the words of its refusal.
	fromTool := func(r result) string {
		if r.isError {
			return r.text
		}
		return r.field("ref")
	}
	doors := map[string]func(args) string{
		"mess_request": func(request args) string { return fromTool(a.begin("mess_request", request)()) },
		"mess": func(request args) string {
			return fromTool(a.begin("mess", args{"message": args{"request": request}})())
		},
		"REST": func(request args) string {
			body, _ := json.Marshal(request)
			got := h.rest(token, "POST", "/requests", string(body))
			if got.status != 201 {
				return got.is(400).body
			}
			return got.field("ref")
		},
	}
	through := func(fields string, check func(door, got string)) {
		for door, send := range doors {
			serial++
			request := args{"intent": fmt.Sprint("Look ", serial)}
			h.must(json.Unmarshal([]byte("{"+fields+"}"), &request))
			check(door, send(request))
		}
	}

	for want, spellings := range map[string][]string{
		"confirm=true": {
			`"confirmBefore": true`, `"Confirm-Before": "yes"`, `"CONFIRM BEFORE": 1`, `"confrim_before": "True"`, `"confirm_befor": [true]`,
			`"confirm_bafore": {"value": true}`, `"confirmBefore": true, "confirm_before": true`, `"constraints": {"confirmBefore": true}`,
		},
		"deadline=true":   {`"neededBy": "2h"`, `"neded_by": ["2h"]`, `"timing": {"Expires": "2h"}`, `"constraints": "{\"timing\": {\"expires\": \"2h\"}}"`},
		"later=true":      {`"dependsOn": "key"`, `"depend_on": "[\"key\"]"`, `"constraint": {"dependsOn": [{"id": "key"}]}`, `"notBefore": "1h"`},
		"priority=urgent": {`"priorty": "urgent"`, `"Priorities": ["URGENT"]`, `"priority": {"value": "urgent"}`},
		"hints={image } {text }": {
			`"responseHints": "image, text"`, `"response_hint": "['photo', 'text']"`, `"response_hints": [{"type": "image"}, {"type": "text"}]`,
			`"response_hints": {"images": true, "text": true, "video": false}`, `"response_hints": {"items": ["image", "text"]}`,
		},
		"hints={image the dial}":      {`"response_hints": [{"type": "image", "description": "the dial"}]`},
		"hints={confirmation }":       {`"response_hints": "yes/no"`},
		"requires={hands } {camera }": {`"require": "hands,camera"`, `"requires": [{"id": "hands"}, {"name": "camera"}]`},
		"options=Red|Sky blue": {
			`"option": ["Red", "Sky blue"]`, `"optoins": "Red, Sky blue"`, `"options": "- Red\n- Sky blue"`, `"options": "Red | Sky blue"`,
			`"options": "['Red', 'Sky blue']"`, `"options": "[Red, Sky blue]"`, `"options": ["[\"Red\", \"Sky blue\"]"]`, `"options": {"0": "Red", "1": "Sky blue"}`,
			`"options": [{"label": "Red", "value": "r"}, {"Label": "Sky blue", "value": 2}, null]`, `"options": "[{\"text\": \"Red\"}, {\"id\": 2, \"title\": \"Sky blue\"}]"`,
			`"options": {"a": {"label": "Red"}, "b": {"label": "Sky blue"}}`,
		},
		"options=1,000|2,000": {`"options": "1,000, 2,000"`},
		"options=1|2.5":       {`"options": [1, 2.5]`},
		"context=Red: Warm, price 5 options=Red|Blue": {`"options": [{"label": "Red", "description": "Warm", "price": 5}, "Blue"]`},
		"context=room: Hall": {
			`"contexts": {"room": "Hall"}`, `"contex": "{\"room\": \"Hall\"}"`, `"context": [{"label": "room", "value": "Hall"}]`,
			`"context": [{"type": "text", "text": "room: Hall"}]`, `"context": "{'room': 'Hall'}"`,
		},
		"context=[urgent] Wet, and cold": {`"context": "[urgent] Wet, and cold"`},
		"":                               {`"id": "null", "needed_by": "None", "options": [], "priority": null, "context": "", "requires": "[]", "confirmBefore": null`},
		"custom=contact|content|ids|optional|want": {
			`"contact": "Bo", "content": "a", "ids": [1], "optional": true, "want": "e"`,
		},
	} {
		for _, fields := range spellings {
			through(fields, func(door, ref string) {
				if strings.Contains(ref, "error") {
					t.Errorf("%s refused %s: %s", door, fields, ref)
				} else if got := h.understood(ref); got != want {
					t.Errorf("%s took %s as %q, want %q", door, fields, got, want)
				}
			})
		}
	}

	before := len(h.rest(token, "GET", "/requests", "").body)
	for fields, fix := range map[string]string{
		`"required": true`:                               "did you mean requires?",
		`"need_by": "2h"`:                                "did you mean needed_by?",
		`"confirm_before_acting": true`:                  "did you mean confirm_before?",
		`"requires_confirmation": true`:                  "give confirm_before: true",
		`"confirm": true`:                                "give confirm_before: true",
		`"confirmBefore": true, "confirm_before": false`: "given twice",
		`"options": {"priority": "urgent"}`:              "put priority beside them",
		`"depends_on": "key", "constraints": "Quietly"`:  "give it once",
		`"id": {"a": 1, "b": 2}`:                         "one value",
	} {
		through(fields, func(door, got string) {
			if !strings.Contains(got, fix) {
				t.Errorf("%s answered %s with %s", door, fields, got)
			}
		})
	}
	if len(h.rest(token, "GET", "/requests", "").body) != before {
		t.Error("a refused request was stored")
	}

	for _, message := range []string{
		"- request: Look\n  confirmBefore: true", "requests: [{Intnet: Look!, confirm_before: true}]", "reqeust: {intent: Look., confirm_before: 1}",
		`{"message": "[{\"request\": {\"intent\": {\"text\": \"Look?\"}, \"confirm_before\": true}}]"}`,
	} {
		if got := h.understood(a.call("mess", args{"message": message}).field("ref")); got != "confirm=true" {
			t.Errorf("took %s as %q", message, got)
		}
	}
	contains(t, a.refused("mess", args{"message": "- request: Look\n- confirm_before: true"}), "indent it under request")
	contains(t, a.refused("mess", args{"message": "- request: Look\n  answers: [a, b]"}), "did you mean answer?")
	a.call("mess", args{"message": "cancle: {Ref: key, reasons: Found}"}).has("cancelled", "-key")

	const shown = "only shown to the person, and have no other effect: street"
	a.call("mess_request", args{"intent": "Sweep", "street": "Elm"}).has(shown)
	a.call("mess", args{"message": "[request: {intent: A, street: Elm}, request: B]"}).has(shown)
	h.rest(token, "POST", "/requests", `{"intent": "Mop", "street": "Elm"}`).is(201, `"only_shown":["street"]`)
	omits(t, a.call("mess_request", args{"intent": "Dust", "confirmBefore": true}).text, "only shown")
}

func TestEveryToolTakesItsArgumentsAsModelsSendThem(t *testing.T) {
	t.Parallel()
	a := discordRoom(t).agent("MESS_TOOLSETS=" + everyToolset)
	ref := a.call("mess_request", args{"arguments": `{"Intent": "Look", "wiat": "0"}`}).field("ref")
	id := a.call("post", args{"channels": []string{"ops"}, "message": args{"type": "text", "text": "Hello"}}).field("id")
	for _, c := range []struct {
		tool      string
		arguments args
		want      string
	}{
		{"mess_wait", args{"Ref": []string{ref}, "timeoutSeconds": args{"seconds": 0}}, "timedOut: true"},
		{"mess_status", args{"params": args{"request_id": args{"ref": ref}}}, "messages:"},
		{"mess_status", args{"ref": "undefined"}, "- ref:"},
		{"mess_fetch", args{"URL": "thread://" + ref}, "envelope:"},
		{"mess", args{"request": args{"intent": "Unwrapped"}}, "Request created"},
		{"mess_answer", args{"ref": ref, "answers": []string{"One", "Two"}, "confirm": "null"}, "Follow-up"},
		{"send", args{"mesage": "Done", "inReplyTo": ref, "embed": 0}, "stored"},
		{"message_status", args{"id": "['" + id + "']"}, "posted"},
		{"read_channel", args{"chanel": "ops", "unreadOnly": "0", "limit": "5.0"}, "body: Hello"},
		{"mess_cancel", args{"re": ref, "reasons": args{"text": "Found it"}}, "cancelled"},
		{"mess_status", args{"ref": ref}, "reason: Found it"},
	} {
		a.call(c.tool, c.arguments).has(c.want)
	}
	contains(t, a.refused("read_inbox", args{"read_only": true}), "did you mean unread_only?")
	contains(t, a.refused("mess_wait", args{"ref": ref, "id": "other"}), "given twice")
}

func TestNoShapeReachesACardAsADumpedMap(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		c := r.talk(args{
			"intent": args{"text": "Which paint?"}, "options": []args{{"label": "Red", "value": "r", "description": "Warm"}, {"label": "Blue", "value": "b"}},
			"context": []args{{"type": "text", "text": "For the gate"}, {"label": "Tins", "value": 2}}, "shop": `{"street": "Elm", "floor": 2}`,
		})
		omits(t, c.shows("Which paint?", "For the gate", "Tins: 2", "Red: Warm", "street: Elm").Text, "label", "value", "type", "{", "map[")
		waited := c.agent.begin("mess_wait", args{"ref": c.ref, "timeout": 3600})
		c.press(c.bo, "Red")
		omits(t, waited().has("status: completed", "text: Red").text, "delivery", "queued")
	})
}

func TestConfirmAnswersAQuestionWithYesOrNo(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	a := w.agent()
	for i, c := range []struct {
		asked     string
		arguments args
		want      string
	}{
		{"status: {code: needs_input, message: 'Shall I use the ladder?'}", args{"confirm": false}, "No"},
		{"status: {code: needs_input, message: 'Shall I use the ladder?'}", args{"confirm": "true", "answer": "Mind the step"}, "Yes. Mind the step"},
		{"[status: claimed, response: 'Shall I use the ladder?']", args{"confirm": false, "answer": "No, the stool"}, "No, the stool"},
	} {
		ref := a.call("mess_request", args{"intent": fmt.Sprint("Change bulb ", i), "confirm_before": true}).field("ref")
		_, err := ops.Send.Call(w.ctx, w.owner(), requests.Sending{Text: "re: " + ref + "\nMESS:\n  " + c.asked})
		w.must(err)
		arguments := args{"ref": ref}
		maps.Copy(arguments, c.arguments)
		a.call("mess_answer", arguments).has("status: claimed")

		// A line typed into the file makes the relay merge it, and replay the thread.
		file := threadFile("executing", ref)
		typed := w.onDisk(file, c.want) + "---\nfrom: bo\nMESS:\n  - response: Understood\n"
		w.must(os.WriteFile(filepath.Join(w.dir, file), []byte(typed), 0o600))
		w.eventually("the line is merged", func() bool { return strings.Contains(a.call("mess_status", args{"ref": ref}).text, "Understood") })
		view, err := ops.Get.Call(w.ctx, w.owner(), requests.Lookup{Ref: ref})
		w.must(err)
		thread := view.Thread
		if said := mess.Words(thread.Messages[2].Content()); thread.Status != mess.Claimed || !thread.NeedsGoAhead() || said != c.want {
			t.Errorf("%v left it %s, confirmed %v, saying %q", c.arguments, thread.Status, thread.Confirmed, said)
		}
	}
}
