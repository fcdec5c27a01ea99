package terminal

import (
	"slices"
	"strings"
	"time"

	"messrelay/mess"
	"messrelay/relay/requests"
	"messrelay/store"
)

// Request is a thread as the commands print it. Its JSON is a promise to scripts.
type Request struct {
	Ref       mess.Ref      `json:"ref"`
	Status    mess.Status   `json:"status"`
	Final     bool          `json:"final"`
	Intent    string        `json:"intent"`
	Priority  mess.Priority `json:"priority"`
	Requestor string        `json:"requestor"`
	Executor  mess.Actor    `json:"executor,omitzero"`
	Created   time.Time     `json:"created"`
	Updated   time.Time     `json:"updated"`
	Expires   time.Time     `json:"expires,omitzero"`
	Details   string        `json:"details,omitempty"`
	Context   string        `json:"context,omitempty"`
	Wants     []string      `json:"wants,omitempty"`
	Options   []string      `json:"options,omitempty"`
	To        []string      `json:"to,omitempty"`
	Fields    []Field       `json:"fields,omitempty"`
	// Note is the whole text of a note, whose Status is "unanswered" or "replied".
	Note string `json:"note,omitempty"`

	mess.Result
	Answer   string `json:"answer,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Question string `json:"question,omitempty"`
	Files    []File `json:"files,omitempty"`

	Deliveries       []requests.Delivery `json:"deliveries,omitempty"`
	Withheld         string              `json:"withheld,omitempty"`
	ApprovalRequired bool                `json:"approval_required,omitempty"`
	Held             []Held              `json:"held,omitempty"`
	Unmatched        string              `json:"unmatched,omitempty"`
	DeclinedBy       []string            `json:"declined_by,omitempty"`
	Problems         []string            `json:"problems,omitempty"`

	// Each of these is set by some commands only.
	Messages []Message `json:"messages,omitempty"`
	Link     string    `json:"link,omitempty"`
	Notice   string    `json:"notice,omitempty"`
}

// Field is one of a form's.
type Field struct {
	Name     string         `json:"name"`
	Label    string         `json:"label"`
	Type     mess.InputType `json:"type"`
	Options  []string       `json:"options,omitempty"`
	Min      string         `json:"min,omitempty"`
	Max      string         `json:"max,omitempty"`
	Default  mess.Value     `json:"default,omitzero"`
	Required bool           `json:"required"`
}

// File is an attachment. Path is set once it has been saved.
type File struct {
	Name   string `json:"name"`
	MIME   string `json:"mime"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	Path   string `json:"path,omitempty"`
}

// Message is one turn in a thread, after the request.
type Message struct {
	// ID follows the thread's ref and a slash in the message's.
	ID     string      `json:"id,omitempty"`
	From   mess.Actor  `json:"from"`
	At     time.Time   `json:"at"`
	Status mess.Status `json:"status,omitempty"`
	Text   string      `json:"text,omitempty"`
	Files  []string    `json:"files,omitempty"`

	// deed says what the sender did, such as "claimed it".
	deed string
}

// Held is an agent's later message that needs approval.
type Held struct {
	Number int             `json:"number"`
	State  store.HeldState `json:"state"`
	// Message is set while it waits.
	Message Message `json:"message,omitzero"`
	Reason  string  `json:"reason,omitempty"`
}

// Summarize returns a thread's state, with the files that answer it.
func Summarize(v requests.View) Request {
	t, asked := v.Thread, v.Thread.Request()
	r := Request{
		Ref: t.Ref, Status: t.Standing(), Final: t.Status.Final(), Intent: t.Intent, Priority: t.Priority,
		Requestor: t.Requestor, Executor: t.Executor, Created: t.Created, Updated: t.Updated, Expires: t.Expires,
		Options: asked.Options, Deliveries: v.Deliveries, Withheld: v.Withheld, Problems: v.Problems,
		Unmatched: v.Unmatched, DeclinedBy: v.DeclinedBy, ApprovalRequired: v.ApprovalRequired,
		Details: asked.Details, To: slices.Concat(asked.People, asked.Channels), Result: t.Result(),
	}
	for _, in := range asked.Form {
		r.Fields = append(r.Fields, Field(in))
	}
	for _, h := range v.Held {
		held := Held{Number: h.Number, State: h.State, Reason: h.Reason}
		if h.State == store.HeldWaiting {
			held.Message = describeMessage(h.Message)
		}
		r.Held = append(r.Held, held)
	}
	if note, ok := t.Note(); ok {
		r.Note = note.Text
	}
	for _, field := range asked.Custom {
		asked.Context = append(asked.Context, mess.Entry{Kind: field.Key, Text: field.Value.String()})
	}
	r.Context = mess.Words(asked.Context)
	for _, hint := range asked.Hints {
		r.Wants = append(r.Wants, hint.Name)
	}
	if question, open := t.Question(); open {
		r.Question = words(question)
	}
	if t.Status.Succeeded() {
		r.Answer = result(t)
	} else if outcome, ended := t.Outcome(); ended {
		r.Reason = words(outcome)
	}
	for _, name := range fileNames(t.Answers()...) {
		if file, ok := t.Attachment(name); ok {
			r.Files = append(r.Files, describeFile(file))
		}
	}
	return r
}

// Detail is Summarize with the conversation, and with the request's own files.
func Detail(v requests.View) Request {
	r := Summarize(v)
	r.Files = nil
	for _, file := range v.WithWaiting().Attachments {
		r.Files = append(r.Files, describeFile(file))
	}
	for _, m := range v.Thread.Messages {
		if isTurn(m) {
			r.Messages = append(r.Messages, describeMessage(m))
		}
	}
	return r
}

func isTurn(m mess.Message) bool {
	return !m.Has(mess.RequestKind, mess.AckKind) && (m.ID != "" || !m.Has(mess.NoteKind))
}

// isSame does not go by ID alone, which other tools leave out.
func isSame(a, b mess.Message) bool { return a.ID == b.ID && a.Received.Equal(b.Received) }

// answer picks the messages whose words are the result: the replies to the last
// follow-up, else the one that ended the thread, else all that its sender said.
func answer(t mess.Thread) []mess.Message {
	outcome, ended := t.Outcome()
	if !ended { // Another tool may have set the status without a message.
		return t.Answers()
	}
	var replies []mess.Message
	for _, m := range slices.Backward(t.Messages) {
		if isSame(m, outcome) {
			break
		}
		if m.Has(mess.AnswerKind, mess.ReplyKind) {
			return replies
		}
		replies = slices.Insert(replies, 0, m)
	}
	if words(outcome) != "" {
		return []mess.Message{outcome}
	}
	return slices.DeleteFunc(t.Answers(), func(m mess.Message) bool { return m.From.ID != outcome.From.ID })
}

// result is a form's values as YAML, who approved, or else the answer's words.
func result(t mess.Thread) string {
	switch r := t.Result(); {
	case slices.ContainsFunc(t.Messages, func(m mess.Message) bool { return isFollowUp(t, m) }):
	case !r.Values.IsZero():
		return strings.TrimSuffix(r.Values.YAML(), "\n")
	case r.ApprovalsNeeded > 0:
		return "Approved by " + mess.Approvers(r.ApprovedBy)
	}
	return words(answer(t)...)
}

func isFollowUp(t mess.Thread, m mess.Message) bool {
	outcome, _ := t.Outcome()
	return m.Has(mess.AnswerKind, mess.ReplyKind) && m.Received.After(outcome.Received)
}

func words(messages ...mess.Message) string {
	var all []mess.Entry
	for _, m := range messages {
		all = append(all, m.ContentForPeople()...)
	}
	return mess.Words(all)
}

func fileNames(messages ...mess.Message) (names []string) {
	for _, m := range messages {
		for _, entry := range m.Content() {
			if entry.File != "" {
				names = append(names, entry.File)
			}
		}
	}
	return names
}

func describeFile(a mess.Attachment) File {
	return File{Name: a.Name, MIME: a.MIME, Size: a.Size, SHA256: a.SHA256}
}

var deeds = map[mess.Status]string{
	"":                     "wrote",
	mess.Pending:           "released it",
	mess.Claimed:           "claimed it",
	mess.InProgress:        "is working on it",
	mess.OnHold:            "put it on hold",
	mess.NeedsInput:        "asks",
	mess.NeedsConfirmation: "asks for a go-ahead",
	mess.Completed:         "completed it",
	mess.Partial:           "did part of it",
	mess.Failed:            "could not do it",
	mess.Declined:          "declined it",
	mess.Cancelled:         "cancelled it",
	mess.Expired:           "closed it, as time ran out",
}

func describeMessage(m mess.Message) Message {
	deed, known := deeds[m.Status()]
	switch confirm, given := m.Confirm(); {
	case m.Ignored:
		deed = "wrote in a thread file, which was ignored"
	case m.Vote == mess.Approved:
		deed = "approved it"
	case m.Vote == mess.Withdrawn:
		deed = "withdrew their approval"
	case given && confirm:
		deed = "gave the go-ahead"
	case given:
		deed = "refused the go-ahead"
	case m.Edited():
		deed = "edited a reply"
	case !known:
		deed = "marked it " + string(m.Status())
	}
	return Message{ID: m.ID, From: m.From, At: m.Received, Status: m.Status(), Text: words(m), Files: fileNames(m), deed: deed}
}
