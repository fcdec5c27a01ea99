package mess

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Role is what an actor may do.
type Role string

// The roles.
const (
	// AgentRole makes requests, and may answer, cancel or update its own.
	AgentRole Role = "agent"
	// ExecutorRole takes requests and answers them.
	ExecutorRole Role = "executor"
	// AdminRole does both, to any request, whoever has claimed it.
	AdminRole Role = "admin"
)

// Open starts a thread from a message that holds a request.
func Open(ref Ref, first Message) Thread {
	t := Thread{
		Envelope: Envelope{Ref: ref, Requestor: first.From.ID, Status: Pending, Created: first.Received, Updated: first.Received},
		History:  []Event{{Action: "created", At: first.Received, By: first.From.ID}},
		Messages: []Message{first.parsed()},
	}
	request := t.Request()
	t.ClientID, t.Intent, t.Priority, t.Expires = request.ID, request.Intent, request.Priority, request.Deadline
	return t
}

// Apply is the one way in which a thread changes: it returns the thread after
// a message from an actor in a role, or a *Refusal.
func Apply(t Thread, m Message, role Role) (Thread, error) {
	state := t
	m.Items = slices.Clone(m.Items)
	for i, item := range m.Items {
		if _, confirms := item.confirm(); confirms && state.asksYesOrNo() {
			item = inWords(item)
			m.Items[i] = item
		}
		if err := state.allows(item, m.From, role); err != nil {
			return t, err
		}
		state.Envelope = state.after(item, m.From)
	}
	m, err := t.withValues(m)
	if err == nil {
		m, err = t.withVote(m)
	}
	if err != nil {
		return t, err
	}
	// A full thread can still be ended.
	if ends := (state.Status.Final() || m.Status().Final()) && !t.Status.Final(); !ends {
		if err := t.checkLimits(); err != nil {
			return t, err
		}
	}

	// Files are merged in order of time, which other tools cut to milliseconds.
	if last := t.Messages[len(t.Messages)-1].Received; !m.Received.Truncate(time.Millisecond).After(last) {
		m.Received = last.Truncate(time.Millisecond).Add(time.Millisecond)
	}
	for i, item := range m.Items {
		if item.Kind == StatusKind && (item.status() == Claimed || !item.Body.Get("executor").IsZero()) {
			m.Items[i].Body = item.Body.With("executor", Text(m.From.ID))
		}
	}
	m.ID = t.nextMessageID(m)
	return t.record(m), nil
}

// record appends a message without asking whether it was allowed. History from
// other tools is replayed through it.
func (t Thread) record(m Message) Thread {
	for _, item := range m.Items {
		before := t.Envelope
		t.Envelope = t.after(item, m.From)
		if t.Status != before.Status || t.Executor.ID != before.Executor.ID {
			action := string(t.Status)
			if t.Status == Pending {
				action = "released"
			}
			t.History = append(slices.Clip(t.History), Event{Action: action, At: m.Received, By: m.From.ID, Ref: t.MessageRef(m)})
		}
	}
	if m.Received.After(t.Updated) {
		t.Updated = m.Received
	}
	t.Messages = slices.Concat(t.Messages, []Message{m})
	return t
}

// after returns the envelope once an item has taken effect.
func (e Envelope) after(item Item, from Actor) Envelope {
	if e.Status.Final() {
		return e
	}
	if item.Kind == AnswerKind || item.Kind == ReplyKind {
		return e.afterAnswer(item)
	}
	switch code := item.status(); code {
	case "":
	case Pending:
		// A go-ahead was given to one person, not to whoever comes next.
		e.Status, e.Executor, e.Confirmed = Pending, Actor{}, false
	case Cancelled, Expired, Superseded, Declined:
		e.Status = code
	default:
		if e.Executor.ID == "" && from != Exchange {
			e.Executor = from
		}
		if code != Claimed || e.Executor.ID == from.ID {
			e.Status = code
		}
	}
	return e
}

func (e Envelope) afterAnswer(item Item) Envelope {
	switch confirm, given := item.confirm(); {
	case e.Status == NeedsInput:
		e.Status = Claimed
	case given && !confirm:
		e.Status = Cancelled
	case given && e.Status == NeedsConfirmation:
		e.Status, e.Confirmed = Claimed, true
	}
	return e
}

// nextMessageID numbers a new message after all that the thread has.
func (t Thread) nextMessageID(m Message) string {
	kind, id := t.messageKind(m)
	if kind == "" {
		return ""
	}
	// A merge can put an old message last, so the last serial may not be the highest.
	highest := 0
	for i := range t.Messages {
		highest = max(highest, serial(t.Messages[i].ID))
	}
	return strings.TrimSuffix(fmt.Sprintf("%s-%03d-%s", kind, highest+1, slug(id.Scalar())), "-")
}

// serial is the number in a message's ID or an attachment's name, or zero.
func serial(id string) int {
	_, rest, _ := strings.Cut(id, "-")
	digits, _, _ := strings.Cut(rest, "-")
	number, _ := strconv.Atoi(digits)
	return number
}

// messageKind returns the word for a message in its ref, and its sender's id for it.
func (t Thread) messageKind(m Message) (kind string, id Value) {
	for _, item := range m.Items {
		if id.IsZero() {
			id = item.Body.Get("id")
		}
	}
	switch status := m.Status(); {
	case m.Has(AckKind):
		return "", id
	case m.Vote != "":
		return "approval", id
	case m.Has(ResponseKind):
		return "response", id
	case m.Has(DeclineKind):
		return "decline", id
	case m.Has(CancelKind):
		return "cancel", id
	case m.Has(AnswerKind, ReplyKind) && t.Status.NeedsAgent():
		return "answer", id
	case status == Claimed:
		return "claim", id
	case status.NeedsAgent():
		return "question", id
	case m.Has(StatusKind):
		return "status", id
	}
	return "followup", id
}
