package mess

import (
	"strings"
	"testing"
	"time"
)

func TestASubmissionIsMeasuredAsItWouldBeStored(t *testing.T) {
	requests, half := strings.Repeat("- request: {intent: a}\n", 10), strings.Repeat("a", 1<<19)
	for _, c := range []struct{ name, text, refusal string }{
		{"base64 that is no file", `request: {intent: ";base64,` + half + half + `"}`, "1 MiB"},
		{"base64 that is a file", `request: {intent: a, context: ["data:image/png;base64,` + half + half + `"]}`, ""},
		{"text for each request", requests + "- extra: " + half, "1 MiB"},
		{"values for each request", requests + "- extra: [" + strings.Repeat("[],", 10_000) + "]", "values"},
		{"text for each thread", "answer: {re: [a, b, c], value: " + half + "}", "1 MiB"},
		{"a file for each thread", `response: {re: [` + strings.Repeat("a,", 40) + `], content: ["data:image/png;base64,` + half + `"]}`, "16 MiB"},
		{"threads", "answer: {value: a, re: [" + strings.Repeat("a,", 101) + "]}", "100 threads"},
		{"signs", `answer: "` + strings.Repeat(",", 600_000) + `"`, "signs"},
		{"a table", `answer: "` + strings.Repeat("1,", 500_000) + `"`, ""},
	} {
		_, err := ParseSubmission(c.text, time.Time{}, time.UTC)
		if (err == nil) != (c.refusal == "") || err != nil && (CodeOf(err) != OverLimit || !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.refusal)
		}
	}
}

func TestAThreadFullOfTextCanOnlyEnd(t *testing.T) {
	thread, long := asked("{intent: Look}"), says(agent, 1, "answer: {value: "+strings.Repeat("a", 1<<20)+"}")
	for range 8 {
		thread = then(thread, long)
	}
	_, err := Apply(thread, long, AgentRole)
	fails(t, err, "8 MiB")
	same(t, then(thread, says(agent, 2, "cancel: Enough")).Status, Cancelled)
}

func TestAThreadFileWithTooManyValuesIsToldItsOwnLimit(t *testing.T) {
	_, err := DecodeThread(oneFile("a: ["+strings.Repeat("a,", maxPartValues)+"]"), DecodeOptions{})
	fails(t, err, "250000 values")
}
