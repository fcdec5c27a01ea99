package mess

import (
	"path"
	"slices"
	"time"
)

// Thread is one request and all that was said about it. Its methods never
// change it, so copies may share their slices.
type Thread struct {
	Envelope
	History     []Event      `json:"history"`
	Messages    []Message    `json:"messages"`
	Attachments []Attachment `json:"attachments,omitempty"`
	// Origin is the tag of the mess-relay store that made and announced the
	// thread, as its file says. Other tools' threads have none.
	Origin string `json:"origin,omitempty"`
	// Extra holds the envelope fields of a thread file that we do not know.
	Extra Value `json:"extra,omitzero"`
}

// Envelope sums up a thread's messages.
type Envelope struct {
	Ref       Ref    `json:"ref"`
	ClientID  string `json:"client_id,omitempty"`
	Requestor string `json:"requestor"`
	// Executor has claimed the request, or had when it ended.
	Executor Actor     `json:"executor,omitzero"`
	Status   Status    `json:"status"`
	Created  time.Time `json:"created"`
	Updated  time.Time `json:"updated"`
	// Expires is when the request expires if nobody has claimed it.
	Expires  time.Time `json:"expires,omitzero"`
	Intent   string    `json:"intent"`
	Priority Priority  `json:"priority"`
	// Confirmed is set once the agent has given the executor its go-ahead.
	Confirmed bool `json:"confirmed,omitempty"`
}

// Event is a line of a thread's history.
type Event struct {
	// Action is "created", "released" or a status.
	Action string    `json:"action"`
	At     time.Time `json:"at"`
	By     string    `json:"by"`
	// Ref is the ref of the message behind it.
	Ref  string `json:"ref,omitempty"`
	Note string `json:"note,omitempty"`
}

// MessageRef returns the ref of one of the thread's messages.
func (t Thread) MessageRef(m Message) string {
	if m.ID == "" {
		return string(t.Ref)
	}
	return string(t.Ref) + "/" + m.ID
}

// Outcome returns the message that ended the thread.
func (t Thread) Outcome() (Message, bool) { return t.messageAt(t.outcomeIndex()) }

func (t Thread) messageAt(i int) (Message, bool) {
	if i < 0 {
		return Message{}, false
	}
	return t.Messages[i], true
}

func (t Thread) outcomeIndex() int {
	if !t.Status.Final() {
		return -1
	}
	ends := func(m Message) bool { return m.ending() == t.Status }
	// Another tool may have reopened the thread, so the history says which ending counts.
	for _, e := range slices.Backward(t.History) {
		if e.status() != t.Status {
			continue
		}
		if i := slices.IndexFunc(t.Messages, func(m Message) bool { return e.madeBy(m) && ends(m) }); i >= 0 {
			return i
		}
	}
	return slices.IndexFunc(t.Messages, ends)
}

func (e Event) madeBy(m Message) bool {
	return e.By == m.From.ID && e.At.UnixMilli() == m.Received.UnixMilli() && (e.Ref == "" || path.Base(e.Ref) == m.ID)
}

// Question returns the message that the agent has yet to answer.
func (t Thread) Question() (Message, bool) { return t.messageAt(t.questionIndex()) }

func (t Thread) questionIndex() int {
	if t.Status.NeedsAgent() {
		for i, m := range slices.Backward(t.Messages) {
			if m.Status() == t.Status {
				return i
			}
		}
	}
	return -1
}

// Answers returns the messages that make up the result: every response, and
// the message that ended the thread.
func (t Thread) Answers() []Message {
	var answers []Message
	outcome := t.outcomeIndex()
	for i, m := range t.Messages {
		if t.isAnswer(m, i == outcome) {
			answers = append(answers, m)
		}
	}
	return answers
}

func (t Thread) isAnswer(m Message, isOutcome bool) bool {
	return (isOutcome || m.Has(ResponseKind, SuggestionKind)) && len(t.Remarks(m)) > 0
}

// AwaitsReply reports whether the agent wrote last, after the thread had ended.
func (t Thread) AwaitsReply() bool {
	last := len(t.Messages) - 1
	return t.Status.Final() && last > max(t.outcomeIndex(), 0) &&
		t.Messages[last].From.ID == t.Requestor && t.Messages[last].Has(AnswerKind, ReplyKind)
}

// NeedsGoAhead reports whether the thread may not be completed yet.
func (t Thread) NeedsGoAhead() bool { return !t.Confirmed && t.Request().ConfirmBefore }

// actor finds the name that goes with an ID.
func (t Thread) actor(id string) Actor {
	for _, m := range t.Messages {
		if m.From.ID == id && m.From.Name != "" {
			return m.From
		}
	}
	return Actor{ID: id}
}
