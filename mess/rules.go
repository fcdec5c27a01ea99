package mess

// allows says whether an actor may send an item to the thread as it stands.
func (t Thread) allows(item Item, from Actor, role Role) error {
	own := from.ID == t.Requestor && role != ExecutorRole
	if role == AgentRole && !own {
		return refuse(Forbidden, "%s is another agent's request; an agent can change only its own", t.Ref)
	}
	if err := t.Request().allows(item, from, t.Envelope); err != nil && (!t.Status.Final() || item.status() == "") {
		return err
	}
	// The agent that asked and admins manage a request, whoever has claimed it.
	manages := own || role == AdminRole
	switch item.Kind {
	case RequestKind:
		return refuse(Invalid, "a request starts a thread of its own; send it without re")
	case AckKind:
		return refuse(Invalid, "only the exchange sends ack; leave it out")
	case AnswerKind, ReplyKind:
		return t.allowsAnswer(item, manages)
	case CancelKind, StatusKind:
		return t.allowsStatus(item.status(), from, manages)
	}
	return nil
}

func (t Thread) allowsAnswer(item Item, manages bool) error {
	_, confirms := item.confirm()
	switch {
	case !manages:
		return refuse(Forbidden, "only the agent that asked can send %s; send a response", item.Kind)
	case confirms && t.Status.Final():
		return t.finalRefusal()
	case confirms && t.Status != NeedsConfirmation:
		return refuse(Invalid, "nobody is asking for a go-ahead on %s, which is %s; say it in an answer, or cancel the request", t.Ref, t.Status)
	}
	return nil
}

func (t Thread) allowsStatus(code Status, from Actor, manages bool) error {
	claimedByOther := t.Executor.ID != "" && t.Executor.ID != from.ID
	switch {
	case code == "":
		return refuse(Invalid, "a status needs a code: one of %s", joinNames(statuses))
	case t.Status.Final():
		return t.finalRefusal()
	case !manages && (code == Cancelled || code == Expired || code == Superseded):
		return refuse(Forbidden, "only the agent that asked can mark a request %s; decline it instead", code)
	case claimedByOther && (!manages || code == Claimed):
		return refuse(ClaimedByOther, "%s is held by someone else, who must release it first", t.Ref)
	case code == Pending && t.Status == Pending:
		return refuse(NotClaimed, "nobody holds %s, so there is nothing to release", t.Ref)
	case code.Succeeded() && t.NeedsGoAhead():
		return refuse(Unconfirmed, "%s needs the agent's go-ahead first: send needs_confirmation, and wait for confirm: true", t.Ref)
	}
	return nil
}

func (t Thread) finalRefusal() error {
	return refuse(AlreadyFinal, "%s is already %s, and that cannot change; make a new request if more is needed", t.Ref, t.Status)
}
