package mess

import (
	"strings"
	"time"
)

// NoteKind is the item with which a note's thread starts. Only the exchange
// writes one: in a submission, "note" is a field like any other.
const NoteKind Kind = "note"

// NotePrefix starts the ref of every note, which has no serial.
const NotePrefix = "note-"

// NoteBody is what a note says. A note is no task: it goes to people, or else To an agent or a Room.
type NoteBody struct {
	Text      string
	To        string
	Room      string
	InReplyTo Ref
	// Unframed asks for an ordinary chat message in place of a card.
	Unframed bool
}

// OpenNote starts a note's thread, which is final from the start: nobody can
// claim it, and what follows is a late response.
func OpenNote(ref Ref, from Actor, door string, at time.Time, n NoteBody) Thread {
	body := Map().WithText("text", n.Text).WithText("to", n.To).WithText("room", n.Room)
	if n.Unframed {
		body = body.With("embed", Bool(false))
	}
	t := Open(ref, Message{From: from, Received: at, Channel: door, Re: string(n.InReplyTo), Items: []Item{{NoteKind, body}}})
	t.Status, t.Priority, t.Intent = Completed, Normal, headline(n.Text)
	return t
}

func headline(text string) string {
	const longest = 100
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if letters := []rune(line); len(letters) > longest {
		return string(letters[:longest]) + "…"
	}
	return line
}

// Note returns what the thread says, if it is a note's.
func (t Thread) Note() (NoteBody, bool) {
	if !strings.HasPrefix(string(t.Ref), NotePrefix) || len(t.Messages) == 0 || t.Messages[0].Has(RequestKind) {
		return NoteBody{}, false
	}
	first := t.Messages[0]
	body, ok := first.Find(NoteKind)
	return NoteBody{
		Text: body.Get("text").Scalar(), To: body.Get("to").Scalar(), Room: body.Get("room").Scalar(),
		InReplyTo: Ref(first.Re), Unframed: body.Get("embed").Scalar() == "false",
	}, ok
}

// IsNote reports whether the thread is a note's, and no request's.
func (t Thread) IsNote() bool {
	_, ok := t.Note()
	return ok
}

// Standing is the status to show. A note is final only in that it is no task, so
// it is "unanswered", "replied" or cancelled, and never looks completed.
func (t Thread) Standing() Status {
	switch {
	case !t.IsNote(), t.Status == Cancelled:
		return t.Status
	case len(t.Answers()) > 0:
		return "replied"
	}
	return "unanswered"
}
