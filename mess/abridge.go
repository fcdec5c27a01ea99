package mess

import "slices"

// Abridged returns what it takes to say where a thread stands, however long it has grown: its
// Request, Question, Outcome and Tally, so many of its latest Answers and Attachments, and its
// recent last messages. It is for showing, and must never be stored.
func (t Thread) Abridged(entries, recent int) Thread {
	request := slices.IndexFunc(t.Messages, func(m Message) bool { return m.Has(RequestKind) })
	question, outcome, voting := t.questionIndex(), t.outcomeIndex(), t.Request().Approvals > 0
	var kept []Message
	answers := 0
	for i, m := range slices.Backward(t.Messages) {
		shown := answers < entries && t.isAnswer(m, i == outcome)
		if shown {
			answers++
		}
		tallied := voting && (m.Vote != "" || t.addsToRequest(m) || m.Status().Final())
		if shown || tallied || i >= len(t.Messages)-recent || i == 0 || i == request || i == question || i == outcome {
			kept = append(kept, m)
		}
	}
	slices.Reverse(kept)
	t.Messages, t.Attachments = kept, t.Attachments[max(0, len(t.Attachments)-entries):]
	// The history says which ending counts.
	t.History = slices.DeleteFunc(slices.Clone(t.History), func(e Event) bool { return outcome < 0 || e.status() != t.Status })
	return t
}
