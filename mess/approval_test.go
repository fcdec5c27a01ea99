package mess

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// voter is an account that the relay sees, and the human behind it, whom it does not.
type voter struct {
	human    string
	actor    Actor
	accounts []Account
}

var (
	benKnown     = voter{"ben", ben, []Account{{PeopleRealm, "ben"}, {"discord", "1"}, {"slack/T1", "U1"}}}
	benUnlinked  = voter{"ben", Actor{ID: "discord:1"}, []Account{{"discord", "1"}}}
	cyKnown      = voter{"cy", cy, []Account{{PeopleRealm, "cy"}, {"slack/T1", "U2"}}}
	cyOnDiscord  = voter{"cy", Actor{ID: "discord:2"}, []Account{{"discord", "2"}}}
	eveOnDiscord = voter{"eve", Actor{ID: "discord:5"}, []Account{{"discord", "5"}}}
	eveOnSlack   = voter{"eve", Actor{ID: "slack:U5"}, []Account{{"slack/T1", "U5"}}}
	eveElsewhere = voter{"eve", Actor{ID: "slack:U9"}, []Account{{"slack/T2", "U9"}}}
	eveUnproven  = voter{"eve", Actor{ID: "eve"}, nil}
	voters       = []voter{benKnown, benUnlinked, cyKnown, cyOnDiscord, eveOnDiscord, eveOnSlack, eveElsewhere, eveUnproven}
)

func (v voter) votes(at int, vote Vote) Message {
	return Message{From: v.actor, Received: minute(at), Accounts: v.accounts, Items: []Item{ApprovalItem(vote)}}
}

func TestApprovalsCompleteARequestAndSayWhoAndWhen(t *testing.T) {
	one := then(must(send("approvals: 2, needed_by: 1h")), benKnown.votes(1, Approved))
	same(t, []any{one.Status, one.Tally().Reached()}, []any{Pending, false})
	refused(t, one, benUnlinked.votes(2, Approved), ExecutorRole, Invalid)
	refused(t, one, cyKnown.votes(2, Withdrawn), ExecutorRole, NotClaimed)
	refused(t, one, cyKnown.votes(60, Approved), ExecutorRole, AlreadyFinal)
	refused(t, one, says(agent, 2, "approval: approved"), AgentRole, Forbidden)
	refused(t, one, says(cy, 2, "approval: perhaps"), ExecutorRole, Invalid)
	refused(t, one, says(cy, 2, "approval: approved, status: declined"), ExecutorRole, Invalid)
	refused(t, one, says(cy, 2, "status: claimed"), ExecutorRole, Invalid)
	for _, from := range []Actor{agent, cy, Exchange} {
		refused(t, one, says(from, 2, "status: completed"), AdminRole, Unconfirmed)
		refused(t, one, says(from, 2, "status: partial"), AdminRole, Unconfirmed)
	}
	refused(t, must(send("approvals: 2, to: [ben, di]")), cyKnown.votes(1, Approved), AdminRole, Forbidden)

	done := then(one, cyKnown.votes(2, Approved), says(agent, 3, "answer: Thanks"))
	refused(t, done, benKnown.votes(4, Withdrawn), ExecutorRole, AlreadyFinal)
	for _, copy := range []Thread{done, decoded(encoded(done)), EraseThread(done, ana, minute(5))} {
		same(t, []any{copy.Status, copy.Tally().Counted}, []any{Completed, []Approval{{ben, minute(1), benKnown.accounts}, {cy, minute(2), cyKnown.accounts}}})
	}

	rejected := then(one, says(cy, 2, "status: {code: declined, message: Too risky}"))
	same(t, []any{rejected.Status, Words(rejected.Answers()[0].Content())}, []any{Declined, "Too risky"})
	same(t, then(one, benUnlinked.votes(2, Withdrawn), cyKnown.votes(3, Approved)).Status, Pending)
	added := then(one, says(agent, 2, "answer: Also the database"), cyKnown.votes(3, Approved))
	same(t, []any{added.Status, added.Tally().Round}, []any{Pending, 2})
	same(t, then(added, benKnown.votes(4, Approved)).Status, Completed)
}

func TestAccountsThatMayBeOnePersonCountOnce(t *testing.T) {
	thread := then(must(send("approvals: 2")), eveOnDiscord.votes(1, Approved), eveOnSlack.votes(1, Approved),
		eveElsewhere.votes(1, Approved), eveUnproven.votes(1, Approved))
	same(t, []any{thread.Status, len(thread.Tally().Standing), len(thread.Tally().Counted)}, []any{Pending, 4, 1})
	same(t, then(thread, cyKnown.votes(2, Approved)).Status, Completed)
	same(t, then(thread, cyOnDiscord.votes(2, Approved)).Status, Completed)
}

var anyVoter = rapid.SampledFrom(voters)

// anyTurn draws what someone might send. Many share a minute, as racing clicks do.
func anyTurn(t *rapid.T, at int) (Message, voter) {
	who := anyVoter.Draw(t, "who")
	switch n := rapid.IntRange(0, 19).Draw(t, "deed"); {
	case n < 12:
		return who.votes(at, Approved), who
	case n < 15:
		return who.votes(at, Withdrawn), who
	case n < 16:
		return says(agent, at, "answer: One more thing"), who
	}
	return says(rapid.SampledFrom([]Actor{who.actor, agent, Exchange}).Draw(t, "from"), at, anyItems.Draw(t, "says")), who
}

func TestNoOrderOfClicksCompletesWithTooFewHumans(t *testing.T) {
	completed := 0
	rapid.Check(t, func(t *rapid.T) {
		needed := rapid.IntRange(1, 3).Draw(t, "needed")
		thread, humans := must(send("approvals: "+Int(int64(needed)).Scalar())), map[Account]string{}
		for i := 0; i < 25 && !thread.Status.Final(); i++ {
			m, who := anyTurn(t, i/5)
			next, err := Apply(thread, m, rapid.SampledFrom([]Role{roleOf(m.From), AdminRole}).Draw(t, "role"))
			if err != nil {
				continue
			}
			key := append(slices.Clone(who.accounts), Account{})[min(1, max(len(who.accounts)-1, 0))]
			switch vote, _ := m.Find(ApprovalKind); {
			case vote.Scalar() == string(Approved):
				humans[key] = who.human
			case vote.Scalar() == string(Withdrawn):
				delete(humans, key)
			case !next.Status.Final() && (m.From == agent || m.Has(AnswerKind, ReplyKind)):
				clear(humans)
			}
			thread = next
			same(t, len(thread.Tally().Standing), len(humans))
		}
		distinct := map[string]bool{}
		for _, human := range humans {
			distinct[human] = true
		}
		same(t, thread.Status.Succeeded(), thread.Tally().Reached())
		if len(thread.Tally().Counted) > len(distinct) {
			t.Fatalf("%d humans count as %+v", len(distinct), thread.Tally().Counted)
		}
		if thread.Status.Succeeded() {
			completed++
		}
		same(t, decoded(encoded(thread)).Tally(), thread.Tally())
	})
	if completed == 0 {
		t.Error("no run completed, so nothing was shown")
	}
}

func TestTheCountDoesNotDependOnWhoWinsARace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		clicks := rapid.SliceOfNDistinct(anyVoter.Filter(func(v voter) bool { return v.actor != benUnlinked.actor }), 1, 6, func(v voter) Actor { return v.actor }).Draw(t, "clicks")
		count := func(order []voter) int {
			thread := must(send("approvals: 9"))
			for _, v := range order {
				thread = then(thread, v.votes(1, Approved))
			}
			return len(thread.Tally().Counted)
		}
		same(t, count(rapid.Permutation(clicks).Draw(t, "order")), count(clicks))
	})
}

func TestNoFileStandsInForTheCount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ours := must(send("approvals: 2"))
		for i := range rapid.IntRange(0, 4).Draw(t, "clicks") {
			m, _ := anyTurn(t, 10+i)
			ours, _ = Apply(ours, m, roleOf(m.From))
		}
		// Whoever can write the file can also write the keys that mess-relay adds.
		file := ours
		file.Messages = slices.Clone(file.Messages[:rapid.IntRange(1, len(ours.Messages)).Draw(t, "kept")])
		if rapid.Bool().Draw(t, "lowered") {
			file.Messages[0].Terms = &Terms{Approvals: rapid.IntRange(0, 1).Draw(t, "count")}
		}
		if last := &file.Messages[len(file.Messages)-1]; len(file.Messages) > 1 && rapid.Bool().Draw(t, "edited") {
			last.Vote, last.Accounts, last.TypedAfter, last.Received = Approved, []Account{{PeopleRealm, "x"}}, last.Received, minute(1)
		}
		for range rapid.IntRange(0, 4).Draw(t, "added") {
			m, _ := anyTurn(t, rapid.IntRange(1, 20).Draw(t, "at"))
			if m.Has(ApprovalKind) {
				m.Vote, m.Items = Approved, append(m.Items, StatusItem(Completed, ""))
			}
			file = file.record(m)
		}
		file.Status = rapid.SampledFrom([]Status{file.Status, Completed, Claimed}).Draw(t, "envelope")
		theirs := decoded(encoded(file))
		if rapid.Bool().Draw(t, "typed") {
			theirs, _ = theirs.WithTypedStatus(minute(30))
		}

		merged := Merge(ours, theirs)
		same(t, merged.Thread.Status.Succeeded(), ours.Status.Succeeded())
		same(t, merged.Thread.Status.Folder() == ExecutingFolder, false)
		if merged.Thread.Status == ours.Status {
			same(t, merged.Thread.Tally(), ours.Tally())
		}
		same(t, merged.Behind || merged.Thread.Status == theirs.Status, true)
		same(t, Merge(merged.Thread, theirs).Changed, false)
		written := Merge(merged.Thread, decoded(encoded(merged.Thread)))
		same(t, []bool{written.Changed, written.Behind}, []bool{false, false})

		if alone := theirs.Vetted(); theirs.Request().Approvals > 0 {
			same(t, []any{alone.Status.Succeeded(), len(alone.Tally().Standing)}, []any{false, 0})
		}
	})
}

func TestAFileCanRejectButOnlyAnOpenRequest(t *testing.T) {
	one := then(must(send("approvals: 2")), benKnown.votes(5, Approved))
	file := typedIn(one, says(cy, 1, "status: declined"))
	same(t, Merge(one, file).Thread.Status, Declined)
	same(t, Merge(then(one, cyKnown.votes(6, Approved)), file).Thread.Status, Completed)
}

func TestAnErasureInAFileRevivesNoApproval(t *testing.T) {
	ours := must(Apply(then(must(send("approvals: 2")), benKnown.votes(1, Approved)), says(ana, 2, "answer: Also the database"), AdminRole))
	file := ours.erase(2, []Item{ResponseItem(Text(ErasedMarker))})
	same(t, len(Merge(ours, decoded(encoded(file))).Thread.Tally().Standing), 0)
}

func TestAnotherRelayFollowsTheOneThatDecides(t *testing.T) {
	owner := must(send("approvals: 2"))
	follower := decoded(encoded(owner))
	follow := func(file Thread) {
		merged := MergeCopy(follower, file)
		follower = merged.Thread
		same(t, []any{follower.Status, merged.Changed, merged.Behind}, []any{file.Status, true, false})
	}
	forged := typedIn(owner, says(cy, 1, "status: completed"))
	follow(forged)
	owner = Merge(owner, forged).Thread
	follow(decoded(encoded(owner)))
	owner = then(owner, benKnown.votes(2, Approved), cyKnown.votes(3, Approved))
	follow(decoded(encoded(owner)))
	same(t, []any{follower.Status, follower.Tally()}, []any{Completed, owner.Tally()})
	same(t, strings.Count(encoded(owner), "- approval: approved\n"), 2)
}
