package mess

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestTransitions(t *testing.T) {
	pending := asked("Look")
	held := then(pending, says(ana, 1, "status: claimed"))
	asking := then(held, says(ana, 2, "status: {code: needs_input, message: Which?}"))
	done := then(held, says(ana, 2, "status: completed"))
	guarded := asked("{intent: Shut the valve, confirm_before: true}")
	confirming := then(guarded, says(ana, 1, "status: needs_confirmation"))
	confirmed := then(confirming, says(agent, 2, "reply: {confirm: true}"))
	handedOn := then(confirmed, says(ana, 3, "status: pending"))
	owner, nobody := Actor{ID: "cli:owner"}, Actor{}

	for name, c := range map[string]struct {
		before   Thread
		from     Actor
		role     Role
		items    string
		status   Status
		executor Actor
		refused  Code
	}{
		"claim":                          {pending, ana, ExecutorRole, "status: claimed", Claimed, ana, ""},
		"finish without a claim":         {pending, ana, ExecutorRole, "status: completed", Completed, ana, ""},
		"decline without a claim":        {pending, ana, ExecutorRole, "status: declined", Declined, nobody, ""},
		"release":                        {held, ana, ExecutorRole, "status: pending", Pending, nobody, ""},
		"admin releases":                 {held, owner, AdminRole, "status: pending", Pending, nobody, ""},
		"bystander comments":             {held, bo, ExecutorRole, "response: Mind the dog", Claimed, ana, ""},
		"agent cancels":                  {held, agent, AgentRole, "cancel: Late", Cancelled, ana, ""},
		"answer":                         {asking, agent, AgentRole, "answer: Back", Claimed, ana, ""},
		"words are no go-ahead":          {confirming, agent, AgentRole, "answer: Sure", NeedsConfirmation, ana, ""},
		"go-ahead withheld":              {confirming, agent, AgentRole, "reply: {confirm: false}", Cancelled, ana, ""},
		"finish after the go-ahead":      {confirmed, ana, ExecutorRole, "status: completed", Completed, ana, ""},
		"late photo":                     {done, bo, ExecutorRole, "response: One more", Completed, ana, ""},
		"second claim":                   {held, bo, ExecutorRole, "status: claimed", Claimed, ana, ClaimedByOther},
		"admin's second claim":           {held, owner, AdminRole, "status: claimed", Claimed, ana, ClaimedByOther},
		"bystander finishes":             {held, bo, ExecutorRole, "status: completed", Claimed, ana, ClaimedByOther},
		"release of nothing":             {pending, ana, ExecutorRole, "status: pending", Pending, nobody, NotClaimed},
		"executor cancels":               {held, ana, ExecutorRole, "cancel: No", Claimed, ana, Forbidden},
		"executor gives own go-ahead":    {confirming, ana, ExecutorRole, "reply: {confirm: true}", NeedsConfirmation, ana, Forbidden},
		"executor with the agent's name": {confirming, agent, ExecutorRole, "reply: {confirm: true}", NeedsConfirmation, ana, Forbidden},
		"another agent":                  {pending, Actor{ID: "rival"}, AgentRole, "cancel: Mine", Pending, nobody, Forbidden},
		"finish without the go-ahead":    {guarded, ana, ExecutorRole, "status: partial", Pending, nobody, Unconfirmed},
		"someone else's go-ahead":        {handedOn, bo, ExecutorRole, "status: completed", Pending, nobody, Unconfirmed},
		"go-ahead unasked":               {guarded, agent, AgentRole, "reply: {confirm: true}", Pending, nobody, Invalid},
		"change of a final status":       {done, owner, AdminRole, "status: failed", Completed, ana, AlreadyFinal},
		"second request":                 {pending, agent, AgentRole, "request: Listen", Pending, nobody, Invalid},
		"half a message":                 {pending, ana, ExecutorRole, "status: claimed, ack: {re: last}", Pending, nobody, Invalid},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Apply(c.before, says(c.from, 9, c.items), c.role)
			same(t, []any{got.Status, got.Executor, CodeOf(err)}, []any{c.status, c.executor, c.refused})
		})
	}
}

func TestRulesHoldWhateverIsSent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		thread := asked(rapid.SampledFrom([]string{"Look", "{intent: Shut, confirm_before: true}"}).Draw(t, "request"))
		for range 20 {
			m := says(anyActor.Draw(t, "from"), rapid.IntRange(-1, 3).Draw(t, "at"), anyItems.Draw(t, "says"))
			stored := must(json.Marshal(thread))
			next, err := Apply(thread, m, roleOf(m.From))
			same(t, string(must(json.Marshal(thread))), string(stored))
			if err != nil {
				same(t, next, thread)
				continue
			}
			replayed, history := next.replay()
			same(t, []any{replayed, history}, []any{next.Envelope, next.History})
			_, ended := next.Outcome()
			_, asking := next.Question()
			switch {
			case thread.Status.Final() && next.Status != thread.Status:
				t.Fatal("a final status changed")
			case next.Status.Succeeded() && next.NeedsGoAhead():
				t.Fatal("finished without the go-ahead")
			case thread.Executor.ID != "" && next.Executor != thread.Executor && m.From != thread.Executor && m.From != agent:
				t.Fatal("a claim was taken away")
			case next.Status.Folder() == ExecutingFolder && next.Executor.ID == "":
				t.Fatal("under way, but nobody holds it")
			case ended != next.Status.Final() || asking != next.Status.NeedsAgent():
				t.Fatal("no message explains the status")
			case next.Updated.UnixMilli() <= thread.Updated.UnixMilli():
				t.Fatal("time stood still")
			}
			var reloaded Thread
			same(t, json.Unmarshal(must(json.Marshal(next)), &reloaded), nil)
			same(t, reloaded, next)
			thread = next
		}
	})
}

func TestMessagesOfOneMillisecondKeepTheirOrder(t *testing.T) {
	claim := says(ana, 0, "status: claimed")
	claim.Received = noon.Add(time.Microsecond)
	same(t, then(asked("Look"), claim).Updated, noon.Add(time.Millisecond))
}

func TestMessageRefs(t *testing.T) {
	thread := then(asked("Look"), says(ana, 1, "status: claimed"), says(ana, 2, "status: {code: needs_input, id: Which Door}"),
		says(agent, 3, "answer: Back"), says(ana, 4, "status: held"), says(ana, 5, "response: Shut"), says(agent, 6, "cancel: Late"), says(agent, 7, "reply: Thanks"))
	var ids []string
	for _, m := range thread.Messages {
		ids = append(ids, m.ID)
	}
	same(t, ids, []string{"", "claim-001", "question-002-which-door", "answer-003", "status-004", "response-005", "cancel-006", "followup-007"})
	same(t, thread.MessageRef(thread.Messages[1]), "2026-03-14-001/claim-001")
	same(t, thread.Answers(), thread.Messages[5:7])
	same(t, thread.AwaitsReply(), true)
}

func TestAGoAheadWithheldInAnAnswerIsTheOutcome(t *testing.T) {
	thread := then(asked("Look"), says(ana, 1, "status: needs_confirmation"), says(agent, 2, "answer: {confirm: false}"))
	outcome, _ := thread.Outcome()
	same(t, outcome, thread.Messages[2])
}

func TestAFullThreadCanStillEnd(t *testing.T) {
	full := asked("Look")
	full.Messages = append(full.Messages, slices.Repeat([]Message{says(ana, 1, "response: More")}, MaxMessages-1)...)
	_, err := Apply(full, says(ana, 2, "response: More"), ExecutorRole)
	same(t, CodeOf(err), OverLimit)
	same(t, then(full, says(ana, 2, "status: completed")).Status, Completed)
}
