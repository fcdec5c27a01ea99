package action

import (
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/templates"
)

// Whatever is typed reaches the agent or is refused, and leaves a thread that can be mirrored.
func FuzzTypedCommands(f *testing.F) {
	for i, seed := range []string{"!claim", "! done: shut", "！eta 1h30m", "!option 2", "yes", "Which one?", "!goahead", "!nonsense", "!eta 99999999d"} {
		f.Add(seed, uint8(i))
	}
	requests := []string{"", "options: [Open, Shut]", "response_hint: [confirmation]", "response_hint: [image]", "confirm_before: true"}
	now := time.Date(2026, 2, 1, 12, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string, variant uint8) {
		asked, err := mess.ParseSubmission("request: {intent: Look, "+requests[int(variant)%len(requests)]+"}", now, time.UTC)
		if err != nil {
			t.Fatal(err)
		}
		thread := mess.Open("2026-02-01-001", mess.Message{From: mess.Actor{ID: "agent"}, Received: now, Items: asked.Requests[0]})
		for _, who := range []string{"ana", "bo", "ana"} {
			result := Decide(thread, Input{
				Choice: channels.Choice{Action: channels.ActReply}, Who: mess.Actor{ID: who}, Role: mess.ExecutorRole, At: now, Text: text, Salvage: true,
			})
			switch added := len(result.Thread.Messages) - len(thread.Messages); {
			case result.Notice == "" || added > 1:
				t.Fatalf("%s is told %q, and added %d messages", who, result.Notice, added)
			case added == 0 && result.Refused == "" && result.Notice != templates.AlreadyYours && result.Notice != templates.GoAheadAsked:
				t.Fatalf("what %s typed has vanished", who)
			case who == "bo" && thread.Executor.ID == "ana" && (result.Thread.Status != thread.Status || result.Thread.Executor != thread.Executor):
				t.Fatalf("bo moved ana's request to %s", result.Thread.Status)
			}
			thread = result.Thread
		}
		encoded, err := mess.EncodeThread(thread, mess.EncodeOptions{})
		if err != nil {
			t.Fatal(err)
		}
		back, err := mess.DecodeThread(encoded.Parts, mess.DecodeOptions{})
		if err != nil || len(back.Thread.Messages) != len(thread.Messages) || back.Thread.Status != thread.Status {
			t.Errorf("its file reads back as %+v: %v", back.Thread, err)
		}
	})
}
