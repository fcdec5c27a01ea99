package mess

import "slices"

// joinOwn joins a file to a thread whose terms this store enforces.
func joinOwn(ours, theirs Thread) Merged {
	merged := join(ours, theirs.checkedAgainst(ours))
	merged.Behind = merged.Behind || merged.Thread.differsFrom(theirs.Envelope)
	return merged
}

// joinCopy joins a file to a thread whose terms the store that wrote the file enforces.
func joinCopy(ours, theirs Thread) Merged {
	merged := join(ours.checkedAgainst(theirs), theirs)
	merged.Changed = merged.Changed || merged.Thread.differsFrom(ours.Envelope)
	return merged
}

func (e Envelope) differsFrom(other Envelope) bool {
	return e.Status != other.Status || e.Executor.ID != other.Executor.ID
}

// bindsFiles reports whether there is anything that a thread file may not say.
func (r Request) bindsFiles() bool { return len(r.People)+len(r.Form)+r.Approvals > 0 }

// checkedAgainst returns t with the messages that a trusted copy has as they stand there,
// and each of the others Ignored if the trusted copy's request forbids it.
func (t Thread) checkedAgainst(trusted Thread) Thread {
	if !trusted.Request().bindsFiles() {
		return t
	}
	known := indexByKey(keyMessages(trusted.Messages))
	t.Messages = slices.Clone(t.Messages)
	for i, m := range keyMessages(t.Messages) {
		if j, found := known[m.key]; found {
			// Its time too, since an earlier one could put the agent's addition before the approvals.
			own := trusted.Messages[j]
			own.Items = m.Items
			t.Messages[i] = own
			continue
		}
		m.Terms, m.Vote, m.Accounts = nil, "", nil
		m.Ignored = trusted.forbids(m.asWritten(), t.Messages[:i]) || trusted.swaysApprovals(m.asWritten())
		t.Messages[i] = m.Message
	}
	return t.replayed()
}

// forbids reports whether a message from a file breaks the request's terms or its form.
func (t Thread) forbids(m Message, above []Message) bool {
	earlier := slices.DeleteFunc(slices.Clone(above), func(other Message) bool { return other.Received.After(m.Received) })
	return t.checkValues(earlier, m) != nil ||
		slices.ContainsFunc(m.Items, func(item Item) bool { return t.Request().allows(item, m.From, t.Envelope) != nil })
}

// swaysApprovals reports whether a message does more than comment, or end an open request
// unapproved. Nothing proves who wrote a file, so that is all that one can do to approvals.
func (t Thread) swaysApprovals(m Message) bool {
	endsIt := m.Status().Final() && !t.Status.Final()
	return t.Request().Approvals > 0 && (m.Has(ApprovalKind) || t.addsToRequest(m) || m.Status() != "" && !endsIt)
}

// Vetted is for a thread that comes whole from a file, and is this store's to decide. What
// its request forbids is Ignored, and unless it ended unapproved, people must approve it again.
func (t Thread) Vetted() Thread {
	// An erasure may have taken the values with which a form was completed.
	ended := t.Status.Final() && (!t.Status.Succeeded() || t.Request().Approvals == 0 && t.Erasures() > 0)
	if ended || !t.Request().bindsFiles() {
		return t
	}
	t.Messages = slices.Clone(t.Messages)
	for i, m := range t.Messages {
		t.Messages[i].Ignored = m.Ignored || m.Vote != "" || t.forbids(m, t.Messages[:i])
	}
	return t.replayed()
}

// replayed returns t with the envelope and the history that its messages make.
func (t Thread) replayed() Thread {
	envelope, history := t.replay()
	t.Envelope, t.History = envelope, withNotes(history, t.History)
	return t
}
