package mcp

import (
	"slices"

	"messrelay/mess"
	"messrelay/relay/requests"
	"messrelay/store"
)

// summaryEntries is how many answers and attachments a summary needs of a thread: one more
// than it can show, to tell that there are more.
const summaryEntries = maxRows + 1

// summary shows a thread as it stands, with its latest answers, in about limit
// bytes. It gives less and less detail until it fits.
func (f fence) summary(v requests.View, limit int) mess.Value {
	const leastDetail = 64
	for detail := limit; ; detail = detail * 2 / 3 {
		s := summarizer{fence: f, thread: v.Thread, textBytes: detail, entries: min(max(1, detail/256), maxRows)}
		if shown := s.summary(v); size(shown) <= limit || detail < leastDetail {
			return shown
		}
	}
}

type summarizer struct {
	fence
	thread mess.Thread
	// textBytes bounds each text, and entries each list.
	textBytes, entries int
	abridged           bool
}

const maxIntentBytes = 1000

func (s *summarizer) summary(v requests.View) mess.Value {
	t := s.thread
	s.abridged = len(t.Intent) > min(s.textBytes, maxIntentBytes)
	answers := t.Answers()
	shown := s.envelope(t, min(s.textBytes, maxIntentBytes))

	var said []mess.Value
	for _, m := range newest(s, answers) {
		said = append(said, s.said(m))
	}
	shown = extend(extend(shown, s.result(v.Result)...), field("answer", mess.List(said...)))
	if question, asked := t.Question(); asked {
		shown, answers = shown.With("question", s.said(question)), append(answers, question)
	}
	if m, ok := s.latestNews(answers); ok {
		shown = shown.With("latest", s.said(m))
	}
	var files []mess.Value
	for _, a := range newest(s, t.Attachments) {
		files = append(files, attachmentRow(t.Ref, a))
	}
	shown = extend(shown, field("attachments", s.around(fromFile, mess.List(files...))))
	shown = extend(shown, s.delivery(v, min(s.textBytes, maxProblemBytes), s.entries)...)
	if s.abridged {
		shown = shown.With("cut", mess.Text("Only part is shown here. mess_fetch thread:// and this ref for everything."))
	}
	return extend(shown, field("next", nextStep(v)))
}

// result shows what a form or approvals have come to.
func (s *summarizer) result(r mess.Result) []mess.Field {
	if r.ApprovalsNeeded > 0 {
		var approvers []mess.Value
		for _, a := range r.ApprovedBy {
			approvers = append(approvers, s.by(a.By.ID, present(field("from", token(a.By.ID)), field("name", token(a.By.Name)), field("at", moment(a.At)))))
		}
		return []mess.Field{field("approvalsNeeded", mess.Int(int64(r.ApprovalsNeeded))), field("approvedBy", mess.List(approvers...))}
	}
	if r.Values.IsZero() {
		return nil
	}
	values := mess.Map()
	for _, f := range r.Values.Fields() {
		if text := f.Value.Scalar(); f.Value.Shape() == mess.TextShape {
			f.Value, s.abridged = prose(text, s.textBytes), s.abridged || len(text) > s.textBytes
		}
		values = values.With(f.Key, f.Value)
	}
	outcome, _ := s.thread.Outcome()
	return []mess.Field{field("values", s.around(outcome.From.ID, values))}
}

func newest[T any](s *summarizer, all []T) []T {
	if len(all) <= s.entries {
		return all
	}
	s.abridged = true
	return all[len(all)-s.entries:]
}

func (f fence) envelope(t mess.Thread, intentBytes int) mess.Value {
	return extend(
		mess.Map(
			field("ref", f.name(string(t.Ref))),
			field("status", f.name(string(t.Standing()))),
			field("intent", f.by(t.Requestor, prose(t.Intent, intentBytes))),
			field("requestor", f.name(t.Requestor)),
			field("executor", f.name(t.Executor.ID)),
		),
		field("executorName", f.by(t.Executor.ID, token(t.Executor.Name))),
		field("priority", f.name(string(t.Priority))),
		field("created", moment(t.Created)),
		field("updated", moment(t.Updated)),
		field("expires", moment(t.Expires)),
	)
}

// latestNews finds the last words that are neither an answer nor a question,
// such as a report of progress.
func (s *summarizer) latestNews(shown []mess.Message) (mess.Message, bool) {
	if len(s.thread.Messages) == 0 {
		return mess.Message{}, false
	}
	last := s.thread.Messages[len(s.thread.Messages)-1]
	repeated := slices.ContainsFunc(shown, func(m mess.Message) bool { return m.ID == last.ID })
	return last, !repeated && len(s.thread.Messages) > 1 && last.From.ID != s.agent && len(s.thread.Remarks(last)) > 0
}

func (s *summarizer) said(m mess.Message) mess.Value {
	content := s.thread.Remarks(m)
	words := mess.Words(content)
	s.abridged = s.abridged || len(words) > s.textBytes
	var files []mess.Value
	for _, entry := range content {
		if entry.File != "" {
			files = append(files, contentURI(s.thread.Ref, entry.File))
		}
	}
	shown := present(
		field("from", token(m.From.ID)),
		field("name", token(m.From.Name)),
		field("text", prose(words, s.textBytes)),
		field("files", mess.List(newest(s, files)...)),
	)
	if m.Edited() {
		shown = shown.With("edited", mess.Bool(true))
	}
	return s.by(m.From.ID, shown)
}

func attachmentRow(ref mess.Ref, a mess.Attachment) mess.Value {
	return present(
		field("name", token(a.Name)),
		field("givenName", token(a.Given)),
		field("resource", contentURI(ref, a.Name)),
		field("mime", token(a.MIME)),
		field("size", mess.Int(a.Size)),
	)
}

const (
	maxProblemBytes = 500
	maxProblems     = 4
)

// delivery says whatever stands between a request and the people who could answer it.
func (f fence) delivery(v requests.View, textBytes, entries int) []mess.Field {
	var cards []mess.Value
	for _, d := range v.Deliveries {
		// An edit that is on its way would read as a card that was never sent, and so would
		// a card that someone has acted on before its post is stored.
		seen := d.Posted || d.State == store.Queued && v.Thread.Executor.ID != ""
		if d.State != store.Delivered && (!seen || d.Problem != "") {
			cards = append(cards, present(
				field("destination", token(d.Destination)),
				field("state", token(string(d.State))),
				posted(d),
				field("problem", prose(d.Problem, textBytes)),
				field("reason", prose(d.Reason, textBytes)),
				field("until", moment(d.Until)),
			))
		}
	}
	delivery := mess.List(first(cards, entries)...)
	if slices.ContainsFunc(cards, func(card mess.Value) bool { return !card.Get("problem").IsZero() }) {
		delivery = f.around(fromRelay, delivery) // A problem may quote a platform or a file.
	}
	var problems []mess.Value
	for _, problem := range v.Problems {
		problems = append(problems, prose(problem, textBytes))
	}
	var declined []mess.Value
	for _, id := range v.DeclinedBy {
		declined = append(declined, f.name(id))
	}
	fields := []mess.Field{
		field("unmatched", f.by(v.Thread.Requestor, prose(v.Unmatched, textBytes))),
		field("declinedBy", mess.List(first(declined, entries)...)),
		field("withheld", prose(v.Withheld, textBytes)),
		field("held", f.held(v, textBytes, entries)),
		field("delivery", delivery),
		field("problems", f.around(fromRelay, mess.List(first(problems, entries)...))),
	}
	if len(v.Waiting()) > 0 {
		return append(fields, field("code", token("approval_required")),
			field("note", mess.Text("What you add to this thread reaches people only once an admin approves it. Wait on this ref; do not say it again or in another way.")))
	}
	if v.ApprovalRequired {
		fields = append(fields, field("code", token("approval_required")),
			field("note", mess.Text("The request is stored, and goes out once an admin approves it. Tell your user, and wait on this ref; do not ask again or in another way.")))
	}
	coming := func(d requests.Delivery) bool { return d.Reason == "" || !d.Until.IsZero() }
	if !slices.ContainsFunc(v.Deliveries, coming) && v.Withheld == "" && v.Thread.Status == mess.Pending {
		fields = append(fields, field("note",
			mess.Text("No chat shows this request. A person answers it in the web inbox, which `mess-relay open` opens.")))
	}
	return fields
}

// posted says that a state other than delivered is only about updating the card.
func posted(d requests.Delivery) mess.Field {
	if !d.Posted || d.State == store.Delivered {
		return field("posted", mess.Value{})
	}
	return field("posted", mess.Bool(true))
}

// held says what has become of the agent's latest messages that need approval.
func (f fence) held(v requests.View, textBytes, entries int) mess.Value {
	var rows []mess.Value
	for _, h := range v.Held[max(0, len(v.Held)-entries):] {
		rows = append(rows, present(
			field("number", mess.Int(int64(h.Number))),
			field("state", token(string(h.State))),
			field("reason", f.by(h.By.ID, prose(h.Reason, textBytes))),
		))
	}
	return mess.List(rows...)
}

func nextStep(v requests.View) mess.Value {
	if len(v.Waiting()) > 0 {
		return mess.Value{}
	}
	switch v.Thread.Status {
	case mess.NeedsInput:
		return mess.Text("The person is waiting for you. Reply with mess_answer.")
	case mess.NeedsConfirmation:
		return mess.Text("The person is waiting for your go-ahead. Call mess_answer with confirm true or false.")
	}
	return mess.Value{}
}
