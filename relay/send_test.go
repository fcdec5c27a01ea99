package relay_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

func TestABadMessageStoresNothing(t *testing.T) {
	r := newRig(t).start()
	taken := r.ask("intent: Theirs")
	r.act("ana", taken, channels.ActDone, "")
	for _, bad := range []struct {
		rest string
		code mess.Code
		says string
	}{
		{"- request: {context: [x]}", mess.Invalid, "needs an intent"},
		{"- cancel: {re: 2020-01-01-001}", mess.NotFound, "2020-01-01-001 not found"},
		{"- cancel: {re: " + taken + "}", mess.AlreadyFinal, "already completed"},
		{"- cancel: {reason: why}", mess.Invalid, "Missing re"},
		{"- request: {id: first, intent: Again}", mess.Invalid, "two requests have the id"},
		{"- request: {id: b, intent: B, constraints: {depends_on: c}}\n- request: {id: c, intent: C, constraints: {depends_on: [first, b]}}", mess.Invalid, "b → c → b"},
		{"- request: {intent: B, constraints: {depends_on: nothing}}", mess.NotFound, "depends_on"},
		{"- request: {intent: B, context: [{image: 'data:image/png;base64,A'}]}", mess.Invalid, "base64"},
		{"- config: {executor: {id: me}}", mess.Forbidden, "owner or an admin"},
		{"- query: {type: weather}", mess.Invalid, "status, capabilities or executors"},
	} {
		_, err := ops.Send.Call(r.ctx, r.agent(), requests.Sending{Text: "- request: {id: first, intent: Fine}\n" + bad.rest})
		r.refused(err, bad.code, bad.says)
	}
	page, err := ops.List.Call(r.ctx, r.agent(), requests.Query{})
	r.must(err)
	same(r, "threads", len(page.Threads), 1)
}

func TestAMessageCancelsARequestAndMakesItsReplacement(t *testing.T) {
	r := newRig(t).start()
	for _, c := range []struct{ re, intent string }{{"last", "Oat milk"}, {"milk", "Oat milk"}, {"milk", "Milk"}} {
		old := r.ask("id: milk, intent: Milk")
		made := string(r.send("- cancel: {re: " + c.re + "}\n- request: {id: milk, intent: " + c.intent + "}")[0].Thread.Ref)
		same(r, "the old one", r.status(old), mess.Cancelled)
		same(r, "the new one", r.status(made), mess.Pending)
	}
}

func TestEachFormOfReFindsItsThread(t *testing.T) {
	r := newRig(t).start()
	ref := r.ask("id: Garage Door, intent: Closed?")
	r.act("ana", ref, channels.ActAsk, "Which?")
	stem := strings.TrimSuffix(ref, "-garage-door")
	for i, re := range []string{ref, stem, "Garage Door", "last", ref + "/question-001", "[" + ref + "]"} {
		sent := r.send(fmt.Sprintf("- answer: {re: %s, value: answer %d}", re, i))
		same(r, re, string(sent[0].Thread.Ref), ref)
	}
	same(r, "what the first answer is to", r.view(ref).Thread.Messages[2].Re, ref+"/question-001")

	other := r.ask("intent: Other")
	same(r, "cancelled at once", len(r.send("re: ["+ref+", "+other+"]\nMESS:\n- cancel:")), 2)
	same(r, "status", r.status(other), mess.Cancelled)
}

func TestAnAnswerWithoutReGoesToTheOneThreadThatAsked(t *testing.T) {
	r := newRig(t).start()
	first, second := r.ask("intent: One"), r.ask("intent: Two")
	r.act("ana", first, channels.ActAsk, "Which?")
	same(r, "thread", string(r.send("- answer: {id: light, value: The lamp}")[0].Thread.Ref), first)

	r.act("ana", first, channels.ActAsk, "Sure?")
	r.act("ana", second, channels.ActAsk, "Which?")
	_, err := ops.Send.Call(r.ctx, r.agent(), requests.Sending{Text: "- answer: Yes"})
	r.refused(err, mess.Invalid, "Missing re")
}

func TestNobodyIsAskedTwice(t *testing.T) {
	r := newRig(t).start()
	effect := func(s *relay.Session, fields string) requests.Effect {
		receipt, err := ops.Send.Call(r.ctx, s, requests.Sending{Text: "- request: {" + fields + "}"})
		r.must(err)
		return receipt.Threads[0].Effect
	}
	otherWindow, otherAgent := r.as("claude", mess.AgentRole, "window-2"), r.as("codex", mess.AgentRole, "window-3")
	r.ask("intent: Closed?, priority: urgent")
	withID := r.ask("id: door, intent: Closed?")
	same(r, "the same, spelled otherwise", effect(r.agent(), "Priority: Urgent, intent: Closed?"), requests.Existing)
	same(r, "from another window", effect(otherWindow, "intent: Closed?, priority: urgent"), requests.Created)

	r.clock.Advance(10 * time.Minute)
	same(r, "ten minutes on", effect(r.agent(), "intent: Closed?, priority: urgent"), requests.Created)
	same(r, "the same id from another window", effect(otherWindow, "id: door, intent: Closed?"), requests.Existing)
	same(r, "the same id from another agent", effect(otherAgent, "id: door, intent: Closed?"), requests.Created)
	r.act("ana", withID, channels.ActDone, "")
	same(r, "the same id once it has ended", effect(r.agent(), "id: door, intent: Closed?"), requests.Created)
	same(r, "the same id with other words", effect(r.agent(), "id: door, intent: Locked?"), requests.Created)
}

func TestAKeyMakesAWriteHappenOnceAcrossARestart(t *testing.T) {
	r := newRig(t).start()
	ref := r.ask("intent: Closed?")
	for range 2 {
		_, err := ops.Send.Call(r.ctx, r.agent(), requests.Sending{Text: "- answer: {re: last, value: Also the side door}", Key: "k"})
		r.must(err)
		_, err = ops.Act.Call(r.ctx, r.person("ana"), requests.Action{Ref: ref, Action: channels.ActDone, Key: "k"})
		r.must(err)
		r.stop()
		r.start()
	}
	same(r, "messages", len(r.view(ref).Thread.Messages), 3)
}

func TestAnAgentSteersOnlyItsOwnRequests(t *testing.T) {
	r := newRig(t).start()
	ref := r.ask("intent: Closed?")
	_, err := ops.Send.Call(r.ctx, r.as("codex", mess.AgentRole, ""), requests.Sending{Text: "- cancel: {re: " + ref + "}"})
	r.refused(err, mess.Forbidden, "another agent's")
	_, err = ops.Act.Call(r.ctx, r.agent(), requests.Action{Ref: ref, Action: channels.ActDone})
	r.refused(err, mess.Forbidden, "cannot act as a person")

	sent := r.send("- status: {re: last, code: claimed, executor: ana}")
	same(r, "executor", sent[0].Thread.Executor.ID, "claude")
}

func TestQuotasRefuseAndNameTheLimit(t *testing.T) {
	r := newRig(t)
	r.tenant.Limits.OpenThreads, r.tenant.Limits.Attachment, r.tenant.Limits.Storage = 1, 10, 15
	r.start().ask("intent: One")
	_, err := ops.Send.Call(r.ctx, r.agent(), requests.Sending{Text: "intent: Two"})
	r.refused(err, mess.OverLimit, "1 open requests")

	upload := func(text string) error {
		_, err := ops.Upload.Call(r.ctx, r.person("ana"), requests.Upload{Name: "a.txt", Content: strings.NewReader(text)})
		return err
	}
	r.refused(upload("eleven byte"), mess.OverLimit, "10 bytes")
	r.must(upload("ten bytes."))
	r.refused(upload("six by"), mess.OverLimit, "limits.storage")
}

func TestQueriesAndConfig(t *testing.T) {
	r := newRig(t).start()
	open, done := r.ask("intent: One"), r.ask("intent: Two")
	r.act("ana", done, channels.ActDone, "")
	_, err := ops.Send.Call(r.ctx, r.owner(), requests.Sending{Text: "- config: {executor: {id: rover, name: Rover, capabilities: [camera]}}"})
	r.must(err)

	receipt, err := ops.Send.Call(r.ctx, r.agent(), requests.Sending{Text: `
- query: {type: status, filter: {status: Pending}}
- query: {type: status, filter: {executor: ana, since: 1h}}
- query: {type: executors, filter: {tags: attachments}}
- query: {type: capabilities, filter: {tags: [attachments]}}`})
	r.must(err)
	for i, want := range []string{open, done} {
		same(r, "threads", len(receipt.Answers[i].Page.Threads), 1)
		same(r, "ref", string(receipt.Answers[i].Page.Threads[0].Thread.Ref), want)
	}
	same(r, "executor", receipt.Answers[2].Catalog.Executors[0].Name, "Rover")
	same(r, "capabilities", len(receipt.Answers[3].Catalog.Capabilities), 1)
}
