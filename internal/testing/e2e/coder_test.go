package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

// coder is one conversation of a coding agent, whose host the test plays.
type coder struct {
	*world
	host, id string
}

func (w *world) coder(host, id string) *coder { return &coder{w, host, id} }

// input is what a host writes to a hook. fields is JSON without its braces.
func (c *coder) input(event, fields string) string {
	all := args{"session_id": c.id, "transcript_path": c.atHome("transcript.jsonl"), "cwd": "/srv/shop", "hook_event_name": event}
	var more map[string]json.RawMessage
	c.must(json.Unmarshal([]byte("{"+fields+"}"), &more))
	for name, value := range more {
		all[name] = value
	}
	text, err := json.Marshal(all)
	c.must(err)
	return string(text)
}

// fire starts a hook.
func (c *coder) fire(event, fields string) *process {
	c.t.Helper()
	cmd := c.command(nil, "hook", c.host)
	cmd.Stdin = strings.NewReader(c.input(event, fields))
	return c.launch(cmd)
}

// quietly runs a hook that must end without a word.
func (c *coder) quietly(event, fields string) {
	c.t.Helper()
	if r := c.fire(event, fields).wait(); r != (ran{}) {
		c.t.Fatalf("%s ended with %+v", event, r)
	}
}

// prompts lists the open ones.
func (w *world) prompts() (open []mess.Thread) {
	for _, view := range w.threads(requests.Query{Set: store.Open}) {
		if view.Thread.IsPrompt() {
			open = append(open, view.Thread)
		}
	}
	return open
}

// prompt waits for an open one that shows all of the texts.
func (w *world) prompt(texts ...string) (ref string) {
	w.t.Helper()
	var last string
	defer func() {
		if ref == "" {
			w.t.Logf("the last prompt was: %s", last)
		}
	}()
	w.eventually(fmt.Sprintf("a prompt shows %q", texts), func() bool {
		for _, t := range w.prompts() {
			r := t.Request()
			last = fmt.Sprintln(t.Messages[0].From, r.Intent, r.Details, mess.Words(r.Context), r.Options, r.Form, mess.Map(r.Custom...).Outline())
			if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(last, text) }) {
				ref = cmp.Or(ref, string(t.Ref))
			}
		}
		return ref != ""
	})
	return ref
}

func (w *world) noPrompts() {
	w.t.Helper()
	w.eventually("the prompts are withdrawn", func() bool { return len(w.prompts()) == 0 })
}

// decide presses a button of a prompt as the machine's owner.
func (w *world) decide(ref string, action channels.Action) {
	w.t.Helper()
	_, err := ops.Act.Call(w.ctx, w.owner(), requests.Action{Ref: ref, Action: action})
	w.must(err)
}
