package mcp

import "maps"

// messTools is the toolset for requests. Its words are sent with every
// conversation, so they are few; mess://help has the rest.
func (c *connection) messTools() []tool {
	ref := aString(`The thread's ref, your own id for it, or "last".`)
	cursor := aString("From a result that has more.")
	priority := aString("")
	priority.Enum = []string{"background", "normal", "elevated", "urgent"}

	fields := aList("A form, whose typed values come back. Entries may also have min, max, default.")
	fields.Items = &parameter{Type: "object", Properties: map[string]parameter{
		"name": aString(""), "label": aString(""), "options": aList(""), "required": aFlag("Default true."),
		"type": {Type: "string", Enum: []string{"text", "number", "integer", "boolean", "date", "choice", "choices"}},
	}}

	// refAnd adds to a tool's other names those of its ref.
	refAnd := func(other map[string]string) map[string]string {
		names := map[string]string{"re": "ref", "id": "ref", "request_id": "ref", "thread_id": "ref"}
		maps.Copy(names, other)
		return names
	}

	return []tool{{
		name: "mess_request",
		description: "Ask a person to do or check something in the physical world, or to decide something. " +
			"Returns a ref; with wait, also the answer if it comes in time. Extra arguments are only shown, as custom fields.",
		effect: adds, run: c.request, open: true, required: []string{"intent"},
		otherNames: map[string]string{"wait_seconds": "wait"},
		parameters: map[string]parameter{
			"intent":         aString("What should be done, in a sentence that makes sense on a phone."),
			"details":        aString("Markdown, with any code or diff."),
			"context":        aList("Facts that help."),
			"files":          aList("Paths of project files to show."),
			"fields":         fields,
			"to":             aList("People or channels to ask. Only named people can decide."),
			"approvals":      aNumber("How many different people must approve."),
			"priority":       priority,
			"response_hints": aList("What you want back: text, image, video, audio, file, location, confirmation."),
			"options":        aList("Answers to pick from with one tap."),
			"requires":       aList("Ids from mess_capabilities."),
			"id":             aString("Your own name for the request."),
			"needed_by":      aString("A time, or a duration such as 2h. Unclaimed by then, it expires."),
			"confirm_before": aFlag("The person must get your go-ahead before acting."),
			"wait":           aNumber("Seconds to wait for the answer, up to 50."),
		},
	}, {
		name: "mess_wait",
		description: "Wait until a request is claimed, answered, questioned or ended; returns its state with the answer. " +
			"Without ref, waits on all of yours. A timeout is normal: call again, and do not repeat the request.",
		effect: reads, run: c.wait, otherNames: refAnd(map[string]string{"timeout_seconds": "timeout", "wait": "timeout"}),
		parameters: map[string]parameter{
			"ref":     ref,
			"timeout": aNumber("Seconds: default 50, up to 43200. Many clients drop a call after 60."),
		},
	}, {
		name:        "mess_status",
		description: "With ref: that thread's state, answer, attachments and messages. Without: open requests, and finished ones not yet read by ref.",
		effect:      reads, run: c.status, otherNames: refAnd(nil),
		parameters: map[string]parameter{"ref": ref, "cursor": cursor},
	}, {
		name:        "mess_fetch",
		description: "Get a photo (as an image), a file, a thread or the manual.",
		effect:      reads, run: c.fetch, required: []string{"uri"}, otherNames: map[string]string{"url": "uri", "resource": "uri"},
		parameters: map[string]parameter{
			"uri":    aString("content://{ref}/{name} from a result, thread://{ref}[/envelope|/latest], or mess://help."),
			"cursor": cursor,
		},
	}, {
		name: "mess_answer",
		description: "Answer a person's question (needs_input), or give or refuse a go-ahead (needs_confirmation). " +
			"On any other thread, even a finished one, posts a follow-up that they can reply to.",
		effect: adds, run: c.answer, required: []string{"ref"},
		otherNames: refAnd(map[string]string{"confirmed": "confirm", "message": "answer", "text": "answer", "value": "answer", "reason": "answer"}),
		parameters: map[string]parameter{
			"ref":     ref,
			"answer":  aString("What to tell them."),
			"confirm": aFlag("For needs_confirmation, true lets them act and false cancels. For a question, yes or no."),
		},
	}, {
		name:        "mess_cancel",
		description: "Withdraw an open request or an unsent note.",
		effect:      ends, run: c.cancel, required: []string{"ref"}, otherNames: refAnd(nil),
		parameters: map[string]parameter{"ref": ref, "reason": aString("Shown to the person.")},
	}, {
		name:        "mess_capabilities",
		description: "List what the people and robots here can do.",
		effect:      reads, run: c.capabilities,
		parameters: map[string]parameter{"tag": aString("Only those with this tag."), "cursor": cursor},
	}, {
		name: "mess",
		description: "Send a raw MESS message, for what the other tools lack: batches, dependencies, " +
			"schedules, queries. mess_fetch mess://help has the format.",
		effect: ends, run: c.submit, required: []string{"message"}, whole: "message",
		parameters: map[string]parameter{
			"message": aString("A YAML or JSON list of items, such as: - request: {intent: Is the door shut?}"),
		},
	}}
}
