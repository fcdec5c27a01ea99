package terminal

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"messrelay/internal/plaintext"
	"messrelay/mess"
	"messrelay/relay/requests"
	"messrelay/store"
)

// Show prints all of a request.
func (s *Screen) Show(r Request) {
	s.Line(Bold.Of(plaintext.Line(r.Intent)))
	s.Line()
	s.field("Ref", Plain.Of(string(r.Ref)))
	s.field("Status", styleOf(r.Status).Of(string(r.Status)))
	s.field("With", Plain.Of(plaintext.Line(r.Executor.String())))
	s.field("From", Plain.Of(plaintext.Line(r.Requestor)+", "+moment(r.Created)))
	if r.Priority != mess.Normal {
		s.field("Priority", Plain.Of(string(r.Priority)))
	}
	if !r.Expires.IsZero() {
		s.field("Needed by", Plain.Of(moment(r.Expires)))
	}
	s.field("Note", Plain.Of(r.Note))
	s.field("For", Plain.Of(strings.Join(r.To, ", ")))
	s.field("Details", Plain.Of(strings.TrimRight(r.Details, "\n")))
	s.field("Context", Plain.Of(r.Context))
	s.field("Wants", Plain.Of(strings.Join(r.Wants, ", ")))
	s.field("Options", Plain.Of(strings.Join(r.Options, "\n")))
	for _, f := range r.Fields {
		s.field("Field", Plain.Of(f.String()))
	}
	if r.ApprovalsNeeded > 0 {
		s.field("Approvals", Plain.Of(strings.TrimSuffix(fmt.Sprintf("%d of %d: %s", len(r.ApprovedBy), r.ApprovalsNeeded, mess.Approvers(r.ApprovedBy)), ": ")))
	}
	s.field("Withheld", Plain.Of(r.Withheld))
	for _, d := range r.Deliveries {
		s.field("Card", Plain.Of(d.Destination+": "+cmp.Or(d.URL, whyDelayed(d), string(d.State))))
	}
	s.field("Unmatched", Plain.Of(r.Unmatched))
	s.field("Declined", Plain.Of(strings.Join(r.DeclinedBy, ", ")))
	for _, file := range r.Files {
		s.field("File", Plain.Of(file.String()))
	}
	for _, problem := range r.Problems {
		s.field("Problem", Warn.Of(problem))
	}
	if len(r.Messages)+len(r.Held) > 0 {
		s.Line()
	}
	for _, m := range r.Messages {
		s.message(Dim.Of(moment(m.At)+"  "+Pad(plaintext.Line(m.ID), len("response-001"))+"  "), m)
	}
	for _, h := range r.Held {
		switch h.State {
		case store.HeldWaiting:
			s.message(Warn.Of(fmt.Sprintf("Message %d waits for approval  ", h.Number)), h.Message)
		case store.HeldRefused, store.HeldOutdated:
			s.Line(Dim.Of(fmt.Sprintf("Message %d was %s. ", h.Number, h.State)), Plain.Of(h.Reason))
		}
	}
}

// whyDelayed says why routing keeps a card waiting, if it does.
func whyDelayed(d requests.Delivery) string {
	if d.Until.IsZero() {
		return d.Reason
	}
	return d.Reason + " until " + moment(d.Until)
}

func (s *Screen) field(name string, value Span) {
	if value.text != "" {
		s.Line(Dim.Of(Pad(name, len("Needed by  "))), value)
	}
}

func (s *Screen) message(lead Span, m Message) {
	said := m.Text
	for _, name := range m.Files {
		said = strings.TrimSpace(said + " [" + name + "]")
	}
	end := ": "
	if said == "" {
		end = "."
	}
	s.Line(lead, styleOf(m.Status).Of(plaintext.Line(m.From.String())+" "+m.deed), Plain.Of(end), Plain.Of(said))
}

// String gives the file's place, or else its name, with its type and size.
func (f File) String() string {
	return fmt.Sprintf("%s (%s, %d KiB)", plaintext.Line(cmp.Or(f.Path, f.Name)), f.MIME, (f.Size+1023)/1024)
}

// String gives the field's name, and what it takes.
func (f Field) String() string {
	about := mess.Map().WithText("type", string(f.Type)).WithText("options", strings.Join(f.Options, " | ")).
		WithText("min", f.Min).WithText("max", f.Max).WithText("default", f.Default.String())
	if f.Label != f.Name {
		about = about.WithText("label", f.Label)
	}
	if !f.Required {
		about = about.WithText("required", "no")
	}
	return f.Name + " (" + about.String() + ")"
}

// Warnings prints what stands in the way, each with its fix.
func (s *Screen) Warnings(problems ...string) {
	for _, problem := range problems {
		s.Line(Warn.Of("Warning: "), Plain.Of(problem))
	}
}

func styleOf(status mess.Status) Style {
	switch {
	case status.Succeeded():
		return Good
	case status.Final():
		return Bad
	case status.NeedsAgent():
		return Warn
	}
	return Plain
}

func moment(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

// MomentOr shows a time to the minute, or other words for a zero one.
func MomentOr(t time.Time, other string) string {
	if t.IsZero() {
		return other
	}
	return moment(t)
}
