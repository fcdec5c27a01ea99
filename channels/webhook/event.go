package webhook

import (
	"encoding/json"
	"time"

	"messrelay/channels"
	"messrelay/mess"
)

// event is a request as it stands. Its JSON is a promise, which docs/webhooks.md lists.
type event struct {
	ID     string `json:"id"`
	Event  string `json:"event"`
	Tenant string `json:"tenant"`

	// These are what the notifier of other MESS tools sends, so none is ever left out.
	Ref                  mess.Ref      `json:"ref"`
	Intent               string        `json:"intent"`
	Priority             mess.Priority `json:"priority"`
	Requestor            string        `json:"requestor"`
	Created              time.Time     `json:"created"`
	Context              []string      `json:"context"`
	WantsPhoto           bool          `json:"wants_photo"`
	RequiredCapabilities []string      `json:"required_capabilities"`
	URL                  string        `json:"url"`

	APIURL        string          `json:"api_url,omitempty"`
	Status        mess.Status     `json:"status"`
	Executor      string          `json:"executor,omitempty"`
	ResponseHints []string        `json:"response_hints,omitempty"`
	Options       []string        `json:"options,omitempty"`
	NeededBy      time.Time       `json:"needed_by,omitzero"`
	NeedsGoAhead  bool            `json:"needs_go_ahead,omitempty"`
	Fields        json.RawMessage `json:"fields,omitempty"`
	Details       string          `json:"details,omitempty"`
	Form          []input         `json:"form,omitempty"`
	Approvals     int             `json:"approvals,omitempty"`
	Attachments   []string        `json:"attachments,omitempty"`
	Messages      []message       `json:"messages,omitempty"`

	Title string `json:"title"`
	Body  string `json:"body"`
}

type input struct {
	Name     string         `json:"name"`
	Label    string         `json:"label"`
	Type     mess.InputType `json:"type"`
	Options  []string       `json:"options,omitempty"`
	Required bool           `json:"required"`
}

type message struct {
	From   string      `json:"from"`
	At     time.Time   `json:"at"`
	Status mess.Status `json:"status,omitempty"`
	Text   string      `json:"text,omitempty"`
}

// maxMessages is how many of the latest an event holds.
const maxMessages = 20

func newEvent(id, kind string, s channels.Subject, title, body string) event {
	t, request := s.Thread, s.Thread.Request()
	e := event{
		ID: id, Event: kind, Tenant: s.Tenant,
		Ref: t.Ref, Intent: t.Intent, Priority: t.Priority, Requestor: t.Requestor, Created: t.Created,
		Context: []string{}, WantsPhoto: request.Wants("image"), RequiredCapabilities: names(request.Requires), URL: s.PageURL,
		APIURL: s.APIURL, Status: t.Standing(), Executor: t.Executor.ID, ResponseHints: names(request.Hints), Options: request.Options,
		NeededBy: t.Expires, NeedsGoAhead: t.NeedsGoAhead(), Title: title, Body: body,
		Details: request.Details, Approvals: request.Approvals,
	}
	for _, in := range request.Form {
		e.Form = append(e.Form, input{in.Name, in.Label, in.Type, in.Options, in.Required})
	}
	for _, entry := range request.Context {
		if entry.File == "" {
			e.Context = append(e.Context, mess.Words([]mess.Entry{entry}))
		}
	}
	if len(request.Custom) > 0 {
		e.Fields = mess.Map(request.Custom...).PlainJSON()
	}
	for _, file := range t.Attachments {
		e.Attachments = append(e.Attachments, file.Name)
	}
	for _, m := range t.Messages[max(0, len(t.Messages)-maxMessages):] {
		if !m.Has(mess.RequestKind, mess.NoteKind, mess.AckKind) {
			e.Messages = append(e.Messages, message{m.From.ID, m.Received, m.Status(), mess.Words(m.Content())})
		}
	}
	return e
}

func names(needs []mess.Need) []string {
	all := []string{}
	for _, need := range needs {
		all = append(all, need.Name)
	}
	return all
}
