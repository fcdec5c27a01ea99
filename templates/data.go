package templates

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"messrelay/internal/plaintext"
	"messrelay/mess"
)

// data is the dot of every piece. Its fields are a promise to people who write
// templates, and docs/templates.md lists them.
type data struct {
	Ref      string
	Intent   string
	Priority string
	Agent    string
	Created  time.Time
	Deadline time.Time
	Context  string
	Files    int
	Custom   []fact
	Requires []fact
	Wants    []fact
	Options  []option
	// OptionsAreNumbers is set if numbering them would confuse.
	OptionsAreNumbers bool
	People            string
	Form              []fact

	Status       string
	Final        bool
	Succeeded    bool
	Holder       string
	NeedsGoAhead bool
	Confirmed    bool
	ETA          time.Time
	Approvals    approvals
	// Cause is the message that gave the thread its status.
	Cause  message
	Answer answer
	// Note is empty for a request.
	Note note
	// Prompt is the kind of prompt, or empty.
	Prompt string

	// The rest are set only for the pieces that they concern.
	FormsOnly      bool
	ButtonsMayFail bool
	TakesReplies   bool
	Option         option
	Input          input
	Message        message
	Headline       string
	Detail         Detail
	Total          int
}

type fact struct{ Name, Value string }

type option struct {
	Number int
	Text   string
}

type message struct {
	From  string
	At    time.Time
	Text  string
	Files int
	// Verdict is "yes" or "no" if the message holds a confirmation.
	Verdict string
	ETA     time.Time
}

// answer sums up the responses of a request that succeeded.
type answer struct {
	Text    string
	Files   int
	Verdict string
}

func (s *Set) data(t mess.Thread) *data {
	request := t.Request()
	d := &data{
		Ref:      string(t.Ref),
		Intent:   s.Said(strings.TrimSpace(t.Intent)),
		Priority: string(cmp.Or(t.Priority, mess.Normal)),
		Agent:    t.Requestor,
		Created:  s.local(t.Created),
		Deadline: s.local(t.Expires),
		Context:  mess.Words(mess.Readable(request.Context)),
		Files:    countFiles(request.Context),
		Requires: facts(request.Requires),
		Wants:    facts(request.Hints),
		Note:     s.note(t),
		Prompt:   string(t.Prompt()),
		People:   strings.Join(request.People, ", "),

		OptionsAreNumbers: request.OptionsAreNumbers(),

		Status:       string(t.Status),
		Final:        t.Status.Final(),
		Succeeded:    t.Status.Succeeded(),
		Holder:       t.Executor.String(),
		NeedsGoAhead: request.ConfirmBefore && !t.Confirmed,
		Confirmed:    t.Confirmed,
		ETA:          s.local(t.ETA(s.zone)),
		Approvals:    approvalsOf(t.Tally()),
	}
	if len(t.Messages) > 0 && t.Messages[0].From.ID == t.Requestor {
		d.Agent = t.Messages[0].From.String()
	}
	for _, f := range request.Custom {
		d.Custom = append(d.Custom, fact{strings.ReplaceAll(f.Key, "_", " "), f.Value.Outline()})
	}
	for i, text := range request.Options {
		d.Options = append(d.Options, option{i + 1, text})
	}
	for _, in := range s.inputs(t) {
		d.Form = append(d.Form, fact{in.Label, in.Hint})
	}
	if m, ok := statusCause(t); ok {
		d.Cause = s.message(t, m)
	}
	if d.Succeeded {
		d.Answer = s.answer(t, d.Cause.From)
	}
	return d
}

func statusCause(t mess.Thread) (mess.Message, bool) {
	if t.Status.Final() {
		return t.Outcome()
	}
	for _, m := range slices.Backward(t.Messages) {
		if m.Status() == t.Status {
			return m, true
		}
	}
	return mess.Message{}, false
}

// answer names the author of whatever did not come from the person who finished.
func (s *Set) answer(t mess.Thread, finisher string) answer {
	var a answer
	texts := []string{s.valueLines(t.Request().Form, t.Values())}
	for _, each := range t.Answers() {
		m := s.words(t, each)
		a.Files += m.Files
		if m.From == finisher {
			a.Verdict = cmp.Or(m.Verdict, a.Verdict)
		} else if m.Text != "" {
			m.Text = m.From + ": " + m.Text
		}
		texts = append(texts, m.Text)
	}
	a.Text = plaintext.Lines(texts...)
	return a
}

func (s *Set) message(t mess.Thread, m mess.Message) message {
	shown := s.words(t, m)
	response, _ := m.Find(mess.ResponseKind)
	if values := s.valueLines(t.Request().Form, response.Get(mess.ValuesEntry)); values != "" && !m.Ignored {
		shown.Text = plaintext.Lines(values, shown.Text)
	}
	return shown
}

// words is a message without its values for the form.
func (s *Set) words(t mess.Thread, m mess.Message) message {
	content := t.Remarks(m)
	shown := message{From: m.From.String(), At: s.local(m.Received), Files: countFiles(content)}
	var words []mess.Entry
	for _, e := range content {
		if at, ok := m.Estimate(mess.Field{Key: e.Kind, Value: e.Value}, s.zone); ok {
			shown.ETA = s.local(at)
			continue
		}
		if said := verdict(e); said != "" {
			shown.Verdict = said
			// The Yes and No buttons also send the bare word, for readers that know no confirmation.
			words = slices.DeleteFunc(words, func(w mess.Entry) bool { return w.Kind == mess.TextEntry && strings.EqualFold(w.Text, said) })
			e = mess.Entry{Kind: mess.TextEntry, Text: e.Value.Get("details").String()}
		}
		words = append(words, e)
	}
	shown.Text = s.Said(strings.TrimSpace(mess.Words(mess.Readable(words))))
	return shown
}

func verdict(e mess.Entry) string {
	if e.Kind != "confirmation" {
		return ""
	}
	v := e.Value
	if v.Shape() == mess.MapShape {
		v = v.Get("confirmed")
	}
	switch yes, ok := v.Truth(); {
	case !ok:
		return ""
	case yes:
		return "yes"
	}
	return "no"
}

func (s *Set) local(t time.Time) time.Time {
	if t.IsZero() {
		return time.Time{}
	}
	return t.In(s.zone)
}

func facts(needs []mess.Need) []fact {
	var all []fact
	for _, n := range needs {
		all = append(all, fact{n.Name, n.Detail})
	}
	return all
}

func countFiles(content []mess.Entry) int {
	count := 0
	for _, e := range content {
		if e.File != "" {
			count++
		}
	}
	return count
}
