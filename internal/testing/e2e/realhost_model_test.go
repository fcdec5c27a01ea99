//go:build realhosts

package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
)

// step is one reply of the model: a text, or a tool's name and its input as JSON.
type step struct{ text, tool, input string }

// model follows a script, in the APIs of all three hosts. It is also their proxy, and as
// that refuses everything.
type model struct {
	mu     sync.Mutex
	script []step
	// heard holds each request that is part of the conversation.
	heard []string
}

func (m *model) will(steps ...step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script, m.heard = steps, nil
}

// hasHeard reports whether the latest request has a text, and how many there have been.
func (m *model) hasHeard(text string) (has bool, requests int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.heard) > 0 && strings.Contains(m.heard[len(m.heard)-1], text), len(m.heard)
}

// planFile is where Claude Code tells its model to write a plan.
var planFile = regexp.MustCompile(`/[\w/.-]+/plans/[\w-]+\.md`)

func (m *model) next(body []byte) step {
	var request struct {
		Tools []any
		Text  struct{ Format any }
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	// Hosts ask for titles on the side.
	if json.Unmarshal(body, &request) != nil || len(request.Tools) == 0 || request.Text.Format != nil {
		return step{text: "{}"}
	}
	if m.heard = append(m.heard, string(body)); len(m.script) == 0 {
		return step{text: "Finished."}
	}
	next := m.script[0]
	m.script = m.script[1:]
	next.input = strings.ReplaceAll(next.input, "PLAN_FILE", string(planFile.Find(body)))
	return next
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	stream := func(events ...string) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, data := range events {
			var event struct{ Type string }
			if _ = json.Unmarshal([]byte(data), &event); event.Type != "" {
				fmt.Fprintf(w, "event: %s\n", event.Type)
			}
			fmt.Fprintf(w, "data: %s\n\n", data)
		}
	}
	switch id := rand.Text(); {
	case r.URL.IsAbs():
		http.Error(w, "offline", http.StatusForbidden)
	case r.URL.Path == "/v1/messages":
		s := m.next(body)
		block, delta, stop := `{"type": "text", "text": ""}`, fmt.Sprintf(`{"type": "text_delta", "text": %q}`, s.text), "end_turn"
		if s.tool != "" {
			block = fmt.Sprintf(`{"type": "tool_use", "id": "toolu_%s", "name": %q, "input": {}}`, id, s.tool)
			delta, stop = fmt.Sprintf(`{"type": "input_json_delta", "partial_json": %q}`, s.input), "tool_use"
		}
		stream(`{"type": "message_start", "message": {"id": "`+id+`", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": {"input_tokens": 1, "output_tokens": 1}}}`,
			`{"type": "content_block_start", "index": 0, "content_block": `+block+`}`, `{"type": "content_block_delta", "index": 0, "delta": `+delta+`}`,
			`{"type": "content_block_stop", "index": 0}`, `{"type": "message_delta", "delta": {"stop_reason": "`+stop+`"}, "usage": {"output_tokens": 1}}`, `{"type": "message_stop"}`)
	case r.URL.Path == "/v1/responses":
		s := m.next(body)
		item := fmt.Sprintf(`{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": %q}]}`, s.text)
		if s.tool != "" {
			name := fmt.Sprintf(`"name": %q`, s.tool)
			if tool, ours := strings.CutPrefix(s.tool, "mcp__mess__"); ours {
				name = fmt.Sprintf(`"namespace": "mcp__mess", "name": %q`, tool)
			}
			item = fmt.Sprintf(`{"type": "function_call", "call_id": %q, %s, "arguments": %q}`, id, name, s.input)
		}
		stream(`{"type": "response.output_item.done", "item": `+item+`}`, `{"type": "response.completed", "response": {"id": "`+id+`"}}`)
	case strings.HasSuffix(r.URL.Path, ":streamGenerateContent"):
		s := m.next(body)
		part := fmt.Sprintf(`{"text": %q}`, s.text)
		if s.tool != "" {
			part = fmt.Sprintf(`{"functionCall": {"name": %q, "args": %s}}`, s.tool, strings.Join(strings.Fields(s.input), " "))
		}
		stream(`{"candidates": [{"content": {"role": "model", "parts": [` + part + `]}, "finishReason": "STOP"}]}`)
	default:
		http.Error(w, "offline", http.StatusForbidden)
	}
}
