package mess

import (
	"slices"
	"time"
)

// ErasedMarker is all that an erased message says. It stands where the words
// stood, so every MESS tool shows it and carries it along.
const ErasedMarker = "[erased]"

// erasedAction is the line of history that says who erased what, and when.
const erasedAction = "erased"

// Erased reports whether m's words and files have been replaced by the marker.
func (m Message) Erased() bool {
	if body, ok := m.Find(RequestKind); ok {
		return body.Get("intent").Scalar() == ErasedMarker
	}
	if body, ok := m.Find(NoteKind); ok && body.Get("text").Scalar() == ErasedMarker {
		return true
	}
	content := m.asWritten().Content()
	return len(content) == 1 && content[0].Kind == TextEntry && content[0].Text == ErasedMarker
}

// Erasures counts the thread's erased messages.
func (t Thread) Erasures() (count int) {
	for _, m := range t.Messages {
		if m.Erased() {
			count++
		}
	}
	return count
}

// EraseMessage removes a message's words and files, and those of the versions that
// edits to a thread file made of it. The empty id means the request or the note.
// Sender, time, ID and status stay. A message that says nothing stays as it is.
func EraseMessage(t Thread, id string, by Actor, at time.Time) (Thread, error) {
	i := slices.IndexFunc(t.Messages, func(m Message) bool { return m.ID == id })
	if i < 0 {
		return t, refuse(Invalid, "%s has no message %q; `mess-relay show %[1]s` lists them", t.Ref, id)
	}
	event := Event{Action: erasedAction, At: at, By: by.ID, Ref: t.MessageRef(t.Messages[i])}
	return t.eraseWhere(t.Messages[i].sameMessage, event), nil
}

// EraseThread erases every message of a thread.
func EraseThread(t Thread, by Actor, at time.Time) Thread {
	t = t.eraseWhere(func(Message) bool { return true }, Event{Action: erasedAction, At: at, By: by.ID})
	t.Attachments, t.History = nil, withoutNotes(t.History, func(Event) bool { return true })
	return t
}

func (t Thread) eraseWhere(chosen func(Message) bool, event Event) Thread {
	changed := false
	for i, m := range t.Messages {
		if !chosen(m) || i > 0 && len(m.asWritten().Content()) == 0 && m.Extra.IsZero() {
			continue
		}
		if items := erasedItems(m); !m.Erased() || !m.Extra.IsZero() || normalItems(items) != normalItems(m.Items) {
			t, changed = t.erase(i, items), true
		}
	}
	if changed {
		t.History = append(slices.Clip(t.History), event)
	}
	return t
}

// erase gives a message the items of a marker, and removes all that may repeat its words.
func (t Thread) erase(i int, marker []Item) Thread {
	m := t.Messages[i]
	t.Messages = slices.Clone(t.Messages)
	t.Messages[i].Items, t.Messages[i].Extra, t.Extra = marker, Value{}, Value{}
	t.Messages[i] = t.Messages[i].parsed()
	t.History = withoutNotes(t.History, func(e Event) bool { return e.By == m.From.ID })
	if i == 0 {
		t.Intent, t.ClientID = ErasedMarker, ""
	}
	for _, file := range t.filesOf(m.Items) {
		if !slices.ContainsFunc(t.Messages, func(other Message) bool { return slices.Contains(t.filesOf(other.Items), file) }) {
			t.Attachments = slices.DeleteFunc(slices.Clone(t.Attachments), func(a Attachment) bool { return a == file })
		}
	}
	return t
}

func withoutNotes(history []Event, chosen func(Event) bool) []Event {
	history = slices.Clone(history)
	for i, e := range history {
		if chosen(e) {
			history[i].Note = ""
		}
	}
	return history
}

// erasedItems keeps only statuses, go-aheads and addressees.
func erasedItems(m Message) []Item {
	if m.Has(RequestKind) {
		return RequestItems(erasedRequest(m.Request()))
	}
	var items []Item
	for _, item := range m.Items {
		marked := func(words string, marker Value, kept ...string) {
			body := Map()
			for _, key := range kept {
				if v := item.Body.Get(key); v.Scalar() != "" {
					body = body.With(key, v)
				}
			}
			items = append(items, Item{item.Kind, body.With(words, marker)})
		}
		switch marker := Text(ErasedMarker); item.Kind {
		case StatusKind, DeclineKind:
			marked("message", marker, "code", "executor")
		case ResponseKind:
			marked("content", List(marker), "edited")
		case AnswerKind, ReplyKind, CancelKind:
			marked(shorthands[item.Kind], marker, "confirm")
		case NoteKind:
			if item.Body.Get("text").Scalar() != "" {
				marked("text", marker, "to", "room")
			}
		}
	}
	if items == nil {
		return []Item{ResponseItem(Text(ErasedMarker))}
	}
	return items
}

// erasedRequest keeps what says who may do the request, and when.
func erasedRequest(r Request) Value {
	var requires []string
	for _, need := range r.Requires {
		requires = append(requires, need.Name)
	}
	constraints := Map().withFilled("timing", Map().withTime("not_before", r.NotBefore)).withFilled("depends_on", Texts(r.DependsOn...))
	body := Map().WithText("intent", ErasedMarker).WithText("priority", string(r.Priority)).withFilled("requires", Texts(requires...)).
		withTime("needed_by", r.Deadline).withFilled("constraints", constraints)
	if r.ConfirmBefore {
		body = body.With("confirm_before", Bool(true))
	}
	return body
}

// sameMessage matches two copies of a message by sender, status and time, since one may be
// erased. Keeping a hash of the erased words instead would let a short secret be guessed.
func (m Message) sameMessage(other Message) bool {
	return m.sameRole(other) && m.Received.UnixMilli() == other.Received.UnixMilli()
}

func (m Message) sameRole(other Message) bool {
	return m.From.ID == other.From.ID && m.asWritten().Status() == other.asWritten().Status() &&
		m.Has(RequestKind) == other.Has(RequestKind) && m.Has(AnswerKind, ReplyKind) == other.Has(AnswerKind, ReplyKind)
}

// SameAs reports whether two threads are copies of one, either of which may be erased.
func (t Thread) SameAs(other Thread) bool {
	if len(t.Messages) == 0 || len(other.Messages) == 0 {
		return false
	}
	a, b := t.Messages[0], other.Messages[0]
	return a.Identity() == b.Identity() || (a.Erased() || b.Erased()) && a.sameMessage(b)
}

// erasedAs erases what another copy has erased, and returns the indexes of those messages.
func (t Thread) erasedAs(other Thread) (_ Thread, erased []int) {
	markers := slices.DeleteFunc(slices.Clone(other.Messages), func(m Message) bool { return !m.Erased() })
	if len(markers) == 0 {
		return t, nil
	}
	// Messages typed without a time can only be told apart by counting: each marker
	// stands for one that the other copy lacks.
	spare := slices.Clone(markers)
	takeSpare := func(m Message) (Message, bool) {
		i := slices.IndexFunc(spare, func(marker Message) bool {
			return !m.TypedAfter.IsZero() && marker.TypedAfter.Equal(m.TypedAfter) && marker.sameRole(m)
		})
		if i < 0 {
			return Message{}, false
		}
		marker := spare[i]
		spare = slices.Delete(spare, i, i+1)
		return marker, true
	}
	for _, m := range t.Messages {
		if m.Erased() {
			takeSpare(m)
		}
	}
	kept := indexByKey(keyMessages(other.Messages))
	for i, m := range keyMessages(t.Messages) {
		if _, shared := kept[m.key]; shared || m.Erased() {
			continue
		}
		marker, found := takeSpare(m.Message)
		if j := slices.IndexFunc(markers, m.sameMessage); j >= 0 && !found {
			marker, found = markers[j], true
		}
		if found {
			// A marker could leave out confirm_before, so a request keeps its own conditions.
			if m.Has(RequestKind) {
				marker.Items, marker.request = m.Items, m.request
			}
			t, erased = t.erase(i, erasedItems(marker)), append(erased, i)
			t.Messages[i].TypedAfter = marker.TypedAfter
		}
	}
	return t, erased
}
