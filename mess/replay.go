package mess

import "slices"

// step gives the envelope after a message from a file, which Apply has not checked, and
// the events that it makes. Of several statuses in one message, the last wins.
func (e Envelope) step(m Message) (Envelope, []Event) {
	last := m.Status()
	// Another relay may have expired the request before it learnt of an earlier claim.
	if last == Expired && m.From == Exchange && e.Executor.ID != "" && m.Received.UnixMilli() == e.Expires.UnixMilli() {
		return e, nil
	}
	m.Items = slices.DeleteFunc(slices.Clone(m.effective()), func(item Item) bool {
		return item.status().Final() && item.status() != last
	})
	t := Thread{Envelope: e}.record(m)
	return t.Envelope, t.History
}

func (e Envelope) atStart() Envelope {
	e.Status, e.Executor, e.Confirmed = Pending, Actor{}, false
	return e
}

// replay gives the envelope and the history that the messages alone make.
func (t Thread) replay() (Envelope, []Event) {
	e, history := t.atStart(), []Event{t.creation()}
	for _, m := range t.Messages {
		var events []Event
		e, events = e.step(m)
		history = append(history, events...)
	}
	return e, history
}

func (t Thread) creation() Event { return Event{Action: "created", At: t.Created, By: t.Requestor} }

// ending is the final status that m would give an open thread, or "".
func (m Message) ending() Status {
	if e, _ := (Envelope{Status: Pending}).step(m); e.Status.Final() {
		return e.Status
	}
	return ""
}

// status is where the event left its thread, or "".
func (e Event) status() Status {
	if e.Action == "created" || e.Action == "released" {
		return Pending
	}
	status, _ := ParseStatus(e.Action) // Other tools record other things too.
	return status
}
