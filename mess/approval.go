package mess

import (
	"slices"
	"time"
)

// ApprovalKind is this relay's own item for a Vote on a request that asks for approvals.
// A rejection is an ordinary status of declined.
const ApprovalKind Kind = "approval"

// Vote is what a message does to its sender's approval.
type Vote string

// The votes.
const (
	Approved  Vote = "approved"
	Withdrawn Vote = "withdrawn"
)

var voteWords = map[string]Vote{"approve": Approved, "approved": Approved, "withdraw": Withdrawn, "withdrawn": Withdrawn}

// ApprovalItem makes the item that approves, or withdraws an approval.
func ApprovalItem(vote Vote) Item { return Item{ApprovalKind, Text(string(vote))} }

// Account is a proven identity. Within a realm, different IDs are different people.
type Account struct {
	// Realm is PeopleRealm, or a space of accounts such as those of one chat connection.
	Realm string `json:"realm"`
	ID    string `json:"id"`
}

// PeopleRealm holds a tenant's executors.
const PeopleRealm = "people"

// Approval is one person's yes.
type Approval struct {
	By Actor     `json:"by"`
	At time.Time `json:"at"`
	// Accounts are all that were known to be theirs at the time.
	Accounts []Account `json:"accounts,omitempty"`
}

// SamePerson reports whether two approvals are known to be by one person.
func (a Approval) SamePerson(b Approval) bool {
	return a.By.ID == b.By.ID || slices.ContainsFunc(a.Accounts, func(account Account) bool { return slices.Contains(b.Accounts, account) })
}

// Count returns the most approvals that are certainly by different people: those with
// different IDs in one realm. An account in Discord and another in Slack may be one
// person's, so they count together only if both are known as executors.
func Count(approvals []Approval) []Approval {
	best := approvals[:min(1, len(approvals))]
	realms := map[string][]Approval{}
	for _, a := range approvals {
		for _, account := range a.Accounts {
			if group := realms[account.Realm]; !slices.ContainsFunc(group, a.SamePerson) {
				realms[account.Realm] = append(group, a)
			}
			if group := realms[account.Realm]; len(group) > len(best) {
				best = group
			}
		}
	}
	return slices.Clip(best)
}

// Tally is how far a request's approvals have got.
type Tally struct {
	Needed int
	// Standing holds the approvals that have not been withdrawn or lapsed, oldest first.
	Standing []Approval
	// Counted holds those of them that Count.
	Counted []Approval
	// Round counts from 1, and goes up whenever the agent adds to the request, as it last
	// did at Since. Someone who read an earlier round must read again before they approve.
	Round int
	Since time.Time
	// Lapsed is set if an addition has voided an approval.
	Lapsed bool
}

// Uncounted returns the approvals that may be a second one by the same person.
func (t Tally) Uncounted() []Approval {
	return slices.DeleteFunc(slices.Clone(t.Standing), func(a Approval) bool { return slices.ContainsFunc(t.Counted, a.SamePerson) })
}

// Reached reports whether enough people have approved.
func (t Tally) Reached() bool { return t.Needed > 0 && len(t.Counted) >= t.Needed }

// Tally counts the thread's approvals, up to the message that ended it.
func (t Thread) Tally() Tally {
	tally := Tally{Needed: t.Request().Approvals, Round: 1}
	if tally.Needed == 0 {
		return tally
	}
	for _, m := range t.Messages {
		switch {
		case m.Ignored || m.Terms != nil:
		case m.Vote != "":
			tally.Standing = m.approval().Cast(m.Vote, tally.Standing)
		case t.addsToRequest(m):
			tally.Lapsed = tally.Lapsed || len(tally.Standing) > 0
			tally.Standing, tally.Round, tally.Since = nil, tally.Round+1, m.Received
		}
		if m.Status().Final() {
			break
		}
	}
	tally.Counted = Count(tally.Standing)
	return tally
}

func (e Envelope) addsToRequest(m Message) bool {
	return !m.Status().Final() && (m.From.ID == e.Requestor || m.Has(AnswerKind, ReplyKind))
}

func (m Message) approval() Approval { return Approval{m.From, m.Received, m.Accounts} }

// Cast returns the standing approvals once a's person has voted.
func (a Approval) Cast(vote Vote, standing []Approval) []Approval {
	standing = slices.DeleteFunc(slices.Clone(standing), a.SamePerson)
	if vote == Approved {
		return append(standing, a)
	}
	return standing
}

// Approvers lists the names behind approvals.
func Approvers(approvals []Approval) string {
	var names []string
	for _, a := range approvals {
		names = append(names, a.By.String())
	}
	return joinNames(names)
}

// withVote checks and records the vote in a new message. The vote that reaches the
// count also gets the status that completes the request.
func (t Thread) withVote(m Message) (Message, error) {
	body, votes := m.Find(ApprovalKind)
	if !votes || t.Request().Approvals == 0 {
		m.Vote, m.Accounts = "", nil
		return m, nil
	}
	m.Vote = voteWords[canonical(body.Unwrapped("decision").Scalar())]
	tally := t.Tally()
	stands := slices.ContainsFunc(tally.Standing, m.approval().SamePerson)
	switch {
	case t.Status.Final():
		return m, t.finalRefusal()
	case !t.Expires.IsZero() && !m.Received.Before(t.Expires):
		return m, refuse(AlreadyFinal, "the deadline of %s has passed; make a new request if it is still needed", t.Ref)
	case m.From.ID == t.Requestor || m.From == Exchange:
		return m, refuse(Forbidden, "%s needs the approval of others than the one who asked", t.Ref)
	case m.Vote == "" || m.Has(StatusKind, CancelKind, AnswerKind, ReplyKind):
		return m, refuse(Invalid, "send approval: approved or approval: withdrawn, without a status or an answer; to reject, send status: declined")
	case m.Vote == Approved && stands:
		return m, refuse(Invalid, "you have already approved %s, and one person counts once", t.Ref)
	case m.Vote == Withdrawn && !stands:
		return m, refuse(NotClaimed, "you have no approval of %s to withdraw", t.Ref)
	}
	if len(Count(m.approval().Cast(m.Vote, tally.Standing))) >= tally.Needed {
		m.Items = append(m.Items, StatusItem(Completed, ""))
	}
	return m, nil
}
