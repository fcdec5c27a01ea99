package mess

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func holdsNoSecret(t *testing.T, thread Thread) {
	t.Helper()
	if all := string(must(json.Marshal(thread))) + encoded(thread); strings.Contains(all, "hunter2") {
		t.Fatalf("the secret is still in %s", all)
	}
}

// withoutOurKeys is a thread as it comes back from a tool that drops mess_relay.
func withoutOurKeys(thread Thread) Thread {
	return decoded(regexp.MustCompile(`(?m)^mess_relay:\n(?: .*\n)*`).ReplaceAllString(encoded(thread), ""))
}

func TestAnErasedMessageStaysErased(t *testing.T) {
	for _, m := range []Message{
		says(ana, 2, "response: hunter2, status: completed"),
		says(ana, 2, "status: {code: failed, reason: hunter2, hunter2: x}"),
		says(ana, 2, "status: {code: needs_input, questions: [{question: hunter2}]}"),
		says(ana, 2, "suggestion: hunter2"),
		says(ana, 2, "status: {code: declined, message: hunter2}").AsOwnDecline(),
		says(agent, 2, "answer: hunter2"),
		says(agent, 2, "cancel: hunter2"),
	} {
		before := then(asked("Open it"), says(ana, 1, "status: claimed"), m)
		before.Extra, before.Messages[2].Extra = value("result: hunter2"), value("aside: hunter2")
		before.History = append(before.History, Event{Action: "noted", At: minute(2), By: m.From.ID, Note: "hunter2"})
		id := before.Messages[2].ID
		after := must(EraseMessage(before, id, bo, minute(3)))
		holdsNoSecret(t, after)
		same(t, after.Envelope, before.Envelope)
		same(t, Words(after.Messages[2].Content()), ErasedMarker)
		same(t, must(EraseMessage(after, id, bo, minute(4))), after)

		for _, stale := range []Thread{before, withoutOurKeys(before)} {
			merged := Merge(after, stale)
			same(t, []bool{merged.Changed, merged.Behind}, []bool{false, true})
		}
		for _, theirs := range []Thread{after, withoutOurKeys(after)} {
			merged := Merge(before, theirs)
			holdsNoSecret(t, merged.Thread)
			same(t, []any{merged.Erased, len(merged.Thread.Messages), merged.Corrected}, []any{[]string{id}, 3, false})
			same(t, Merge(after, theirs).Changed, false)
		}
	}
}

func TestErasingTakesOnlyThatMessagesFiles(t *testing.T) {
	store := blobs{}
	thread, kept := store.attach(asked("Show me"), "door.png", png(10, "a"))
	thread, secret := store.attach(thread, "hunter2.png", png(10, "b"))
	thread = then(thread, Message{From: ana, Received: minute(1), Items: []Item{ResponseItem(kept)}}, Message{From: ana, Received: minute(2), Items: []Item{ResponseItem(secret)}})
	erased := must(EraseMessage(thread, "response-002", ana, minute(3)))
	same(t, Merge(erased, thread).Thread.Attachments, thread.Attachments[:1])
	holdsNoSecret(t, erased)
	_, err := EraseMessage(thread, "response-009", ana, minute(3))
	fails(t, err, "has no message")
}

func TestAnErasedRequestOrNoteKeepsItsRules(t *testing.T) {
	request := asked("{intent: hunter2, id: hunter2, context: [hunter2], options: [hunter2], confirm_before: true, needed_by: 2026-03-15T00:00:00Z}")
	erased := EraseThread(request, ana, minute(1))
	holdsNoSecret(t, erased)
	same(t, []any{erased.NeedsGoAhead(), erased.Request().Deadline, erased.SameAs(request)}, []any{true, request.Expires, true})
	holdsNoSecret(t, Merge(request, withoutOurKeys(erased)).Thread)

	note, _ := EraseThread(OpenNote("note-1", agent, "mcp", noon, NoteBody{Text: "hunter2", To: "bo"}), ana, minute(1)).Note()
	same(t, note, NoteBody{Text: ErasedMarker, To: "bo"})
}

func TestWhatIsTypedAfterAnErasedReplyIsKept(t *testing.T) {
	const reply = "---\nfrom: ana\nMESS:\n  - response: "
	stale := encoded(asked("Open it")) + reply + "hunter2\n"
	erased := must(EraseMessage(decodedAt(stale, minute(1)), "response-001", ana, minute(2)))
	for _, file := range []string{stale, encoded(erased)} {
		merged := Merge(erased, decodedAt(file+reply+"sorry\n", minute(3)))
		holdsNoSecret(t, merged.Thread)
		same(t, []any{len(merged.Thread.Messages), Words(merged.New[0].Content())}, []any{3, "sorry"})
	}
}

func TestErasingAnyThreadKeepsItsStatusAndSettles(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		thread := grow(t, asked("Open it"))
		erased := EraseThread(thread, ana, minute(999))
		replayed, _ := erased.replay()
		same(t, []any{replayed.Status, replayed.Executor}, []any{thread.Status, thread.Executor})
		same(t, Merge(erased, thread).Changed, false)
		same(t, identities(Merge(thread, erased).Thread), identities(erased))
	})
}

func TestErasingARequestInItsFileKeepsTheNeedForAGoAhead(t *testing.T) {
	ours := asked("{intent: Drain the tank, confirm_before: true}")
	file := decoded(encoded(then(asked("{intent: '[erased]'}"), says(ana, 1, "status: completed"))))
	merged := Merge(ours, file).Thread
	same(t, []any{merged.Intent, merged.NeedsGoAhead(), merged.Status, len(merged.Messages)}, []any{ErasedMarker, true, NeedsConfirmation, 2})
	same(t, Merge(merged, file).Changed, false)
}
