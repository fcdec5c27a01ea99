package e2e

import (
	"fmt"
	"strings"
	"testing"

	"messrelay/internal/testing/sim/discordsim"
	"messrelay/relay/requests"
)

func TestMistakesAreExplainedAndStoreNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	agent := w.agent()
	ref := agent.ask("Close the window")
	agent.call("mess_cancel", args{"ref": ref})
	before := w.threads(requests.Query{})[0].Revision

	for _, mistake := range []struct {
		tool      string
		arguments args
		says      string
	}{
		{"mess_request", args{"context": []string{"no intent"}}, "intent"},
		{"mess_status", args{"ref": "2020-01-01-999"}, "2020-01-01-999"},
		{"mess_status", args{"ref": "../.."}, "not found"},
		{"mess", args{"message": "- request: {intent: [unclosed"}, "YAML"},
		{"mess", args{"message": fmt.Sprintf("- status: {re: %s, code: claimed}", ref)}, "cancelled"},
	} {
		contains(t, agent.refused(mistake.tool, mistake.arguments), mistake.says)
	}
	if threads := w.threads(requests.Query{}); len(threads) != 1 || threads[0].Revision != before {
		t.Errorf("a mistake changed the store: %+v", threads)
	}
}

func TestAnAgentCannotAnswerAsAPerson(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.configure("tenants: {default: {executors: {ana: {name: Ana Silva}}}}")
	agent := w.agent()
	ref := agent.ask("Approve the payment")
	agent.call("mess", args{"message": fmt.Sprintf("from: ana\nMESS:\n- status: {re: %s, code: completed, executor: ana}", ref)})
	thread := w.threads(requests.Query{})[0].Thread
	if outcome, _ := thread.Outcome(); outcome.From.ID != "claude-agent" || thread.Executor.ID == "ana" {
		t.Errorf("it was ended by %v and is held by %v, want the agent's own name", outcome.From, thread.Executor)
	}
	contains(t, w.agent("MESS_AGENT_ID=ana silva").refused("mess_request", args{"intent": "Pay"}), "MESS_AGENT_ID")
}

func TestAWrongTokenIsSaidAndLosesNothing(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		name, right := r.variable("_TOKEN")
		wrong := right + "0wrong"
		agent := r.agent(name + "=" + wrong)
		ref := agent.ask("Check the boiler")
		status := r.awaitProblem(agent, ref, "token")
		second := agent.call("mess_request", args{"intent": "Check the meter"}).has("token")

		mended := r.agent()
		r.card(ref)
		r.card(second.field("ref"))
		mended.call("mess_status", args{"ref": ref})

		record := r.daemon()
		said := status + second.text + r.log() + agent.stderr.String() + mended.stderr.String()
		for _, secret := range []string{right, record.AgentToken, record.OwnerToken, record.RunKey} {
			if strings.Contains(said, secret) {
				t.Errorf("the secret %s appears in:\n%s", secret, said)
			}
		}
	})
}

func TestAnUnknownChannelIsSaidAndLosesNothing(t *testing.T) {
	onEachPlatform(t, func(_ *testing.T, r *room) {
		name, right := r.variable("_CHANNEL")
		wrong := right[:len(right)-4] + "9876"
		agent := r.agent(name + "=" + wrong)
		ref := agent.ask("Check the boiler")
		r.awaitProblem(agent, ref, "unknown channel|"+wrong)

		// The relay cannot tell the mended client from another one, until the operator does.
		r.failsWith("mess-relay stop", "ask", "--no-wait", "Check the meter")
		agent.leave()
		r.succeeds("stop")
		r.agent()
		r.card(ref)
	})
}

func TestAMissingPermissionIsSaidAndLosesNothing(t *testing.T) {
	onEachPlatform(t, func(_ *testing.T, r *room) {
		r.chat.SetBotAccess(r.chat.Channel(), false)
		agent := r.agent()
		ref := agent.ask("Check the boiler")
		r.awaitProblem(agent, ref, "permission|invite")

		r.chat.SetBotAccess(r.chat.Channel(), true)
		r.card(ref)
	})
}

func TestAMissingIntentIsSaid(t *testing.T) {
	t.Parallel()
	r := newRoom(t, discordsim.New(t, discordsim.Options{NoMessageContent: true}))
	agent := r.agent()
	r.awaitProblem(agent, agent.ask("Check the boiler"), "message content")
}
