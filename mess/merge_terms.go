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

// checkedAgainst returns t with the messages that a trusted copy has as they stand there,
// and each of the others Ignored if the trusted copy's terms forbid it.
func (t Thread) checkedAgainst(trusted Thread) Thread {
	terms := trusted.Request().Terms
	if len(terms.People) == 0 && terms.Approvals == 0 {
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
		m.Terms, m.Vote, m.Accounts, m.Ignored = nil, "", nil, !trusted.takesFromFile(m.asWritten(), terms)
		t.Messages[i] = m.Message
	}
	return t.replayed()
}

// takesFromFile reports whether a message may count although nothing proves who wrote it.
// Where approvals are needed, a file can only comment, or end an open request unapproved.
func (t Thread) takesFromFile(m Message, terms Terms) bool {
	if slices.ContainsFunc(m.Items, func(item Item) bool { return terms.allows(item, m.From, t.Envelope) != nil }) {
		return false
	}
	return terms.Approvals == 0 || !m.Has(ApprovalKind) && !t.addsToRequest(m) && (m.Status() == "" || m.Status().Final() && !t.Status.Final())
}

// WithoutApprovals is for a thread that comes whole from a file and is to be decided
// here. It is returned open unless it ended unapproved, and people must approve again.
func (t Thread) WithoutApprovals() Thread {
	terms := t.Request().Terms
	if terms.Approvals == 0 {
		return t
	}
	t.Messages = slices.Clone(t.Messages)
	for i, m := range t.Messages {
		forbidden := slices.ContainsFunc(m.Items, func(item Item) bool { return terms.allows(item, m.From, t.Envelope) != nil })
		t.Messages[i].Ignored = m.Ignored || m.Vote != "" || forbidden
	}
	return t.replayed()
}

// replayed returns t with the envelope and the history that its messages make.
func (t Thread) replayed() Thread {
	envelope, history := t.replay()
	t.Envelope, t.History = envelope, withNotes(history, t.History)
	return t
}
