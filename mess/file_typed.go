package mess

import (
	"slices"
	"time"
)

// typist is the sender of what was typed into a file, if nothing there says who it was.
var typist = Actor{ID: "file:editor", Name: "Someone editing the file"}

// WithTypedStatus recognises, in a decoded thread, a status that someone put in
// the envelope alone, and adds the message that says it. Reading the same file
// again makes a message of the same identity.
func (t Thread) WithTypedStatus(now time.Time) (_ Thread, typed bool) {
	replayed, passed := t.replay()
	var asked Status
	for _, m := range t.Messages {
		if status := m.Status(); status != "" {
			asked = status
		}
	}
	logged := Event{Action: string(t.Status)}
	for _, event := range t.History {
		if event.status() != "" {
			logged = event
		}
	}
	// An envelope that only lags behind an added message has not been edited.
	behind := logged.status() == t.Status && slices.ContainsFunc(passed, func(e Event) bool { return e.status() == t.Status })
	if t.Status == replayed.Status || t.Status == asked || behind {
		return t, false
	}

	m := t.typed(Message{Items: []Item{StatusItem(t.Status, "")}}, now)
	if logged.status() == t.Status && logged.By != "" {
		m.From = t.actor(logged.By)
	}
	m.ID = t.nextMessageID(m)
	executor := t.Executor
	t.Envelope = replayed
	t = t.record(m)
	t.Status = m.Status()
	if t.Status != Pending && executor.ID != "" {
		t.Executor = executor
	}
	return t, true
}

// typed fills in the sender and time that a message typed at the end of t lacks.
func (t Thread) typed(m Message, now time.Time) Message {
	switch {
	case m.From.ID != "":
	case m.Has(RequestKind, AnswerKind, ReplyKind, CancelKind) && t.Requestor != "":
		m.From = t.actor(t.Requestor)
	case t.Executor.ID != "":
		m.From = t.actor(t.Executor.ID)
	default:
		m.From = typist
	}
	if !m.Received.IsZero() {
		return m
	}
	// The epoch stands in for a file without any time, since zero means not typed.
	m.TypedAfter = time.Unix(0, 0).UTC()
	var latest time.Time
	for _, above := range t.Messages {
		if latest = above.Received; above.TypedAfter.IsZero() {
			m.TypedAfter = above.Received
		}
	}
	m.Received = Later(now.UTC(), Later(latest, m.TypedAfter).Add(time.Millisecond))
	return m
}

// withoutAdditions takes from a message what someone typed at its end without a
// line of --- first: replies in the list of a request, or beside any list.
func (m Message) withoutAdditions() (_ Message, added []Item) {
	take := func(item Item) bool {
		_, spoken := shorthands[item.Kind]
		body, err := tidyBody(item, time.Time{}, time.UTC)
		if item.Body = body; !spoken || err != nil || item.Kind == QueryKind || item.status() == Pending {
			return false
		}
		added = append(added, item)
		return true
	}
	if m.Has(RequestKind) {
		m.Items = slices.DeleteFunc(slices.Clone(m.Items), take)
	}
	for _, f := range m.Extra.Fields() {
		if take(fieldItems(Map(f))[0]) {
			m.Extra = m.Extra.extra([]string{f.Key})
		}
	}
	return m, added
}
