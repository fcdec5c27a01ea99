package mcp

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	wire "github.com/mark3labs/mcp-go/mcp"

	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

func (c *connection) send(ctx context.Context, text string) (requests.Receipt, error) {
	text, err := c.withFiles(ctx, text)
	if err != nil {
		return requests.Receipt{}, err
	}
	at := c.workplace(ctx)
	receipt, err := ops.Send.Call(ctx, c.Exchange, requests.Sending{
		Text: text, Key: rand.Text(), Host: at.Host, Project: at.Project, Conversation: at.Conversation, Abridge: summaryEntries,
	})
	for _, sent := range receipt.Threads {
		c.cursor.sent(ctx, sent)
	}
	return receipt, err
}

// sendItems sends a message that makes or changes one thread.
func (c *connection) sendItems(ctx context.Context, items ...mess.Item) (requests.Sent, error) {
	receipt, err := c.send(ctx, string(mess.ItemList(items).PlainJSON()))
	if err != nil {
		return requests.Sent{}, err
	}
	if len(receipt.Threads) == 0 {
		return requests.Sent{}, errors.New("the relay took the message but named no thread; look for it with mess_status")
	}
	return receipt.Threads[0], nil
}

func (c *connection) request(ctx context.Context, args arguments) ([]wire.Content, error) {
	wait, err := args.duration("wait", 0, defaultWait)
	if err != nil {
		return nil, err
	}
	started := c.Clock.Now()
	// A client that knows no type for an argument may send its list or map as text.
	fields := args.Without("wait").Fields()
	for i, f := range fields {
		if f.Key != "intent" && f.Key != "details" {
			fields[i].Value = f.Value.Decoded()
		}
	}
	sent, err := c.sendItems(ctx, mess.RequestItems(mess.Map(fields...))...)
	if err != nil {
		return nil, err
	}
	f := c.newFence()
	if wait == 0 {
		return result(f.receipt(sent)), nil
	}

	// Starting the daemon took some of the time that the client allows.
	timeout := max(0, wait-c.Clock.Since(started))
	waited, err := c.await(ctx, requests.Wait{Ref: string(sent.Thread.Ref), ForAnswer: true, Timeout: timeout})
	if err != nil || len(waited.Threads) == 0 {
		c.Log.Warn("the wait for a new request failed", "ref", sent.Thread.Ref, "error", err)
		return result(f.receipt(sent).With("next",
			mess.Text("The request stands, but waiting for its answer failed. Call mess_wait with this ref; do not ask again."))), nil
	}
	sent.View = waited.Threads[0]
	c.cursor.shown(ctx, sent.View)
	shown := extend(f.fullReceipt(sent), c.timing(started, waited)...)
	if waited.TimedOut {
		shown = shown.With("next", mess.Text("No answer yet. Call mess_wait with this ref; do not ask again."))
	}
	return result(shown), nil
}

func (c *connection) answer(ctx context.Context, args arguments) ([]wire.Content, error) {
	words := textOf(args.text("answer"))
	if yes, isFlag := args.Get("answer").Truth(); isFlag && args.Get("answer").Shape() == mess.LiteralShape {
		words = mess.Text(map[bool]string{true: "Yes", false: "No"}[yes])
	}
	if args.word("confirm") == "" {
		if words.IsZero() {
			return nil, mess.Refuse(mess.Invalid, "mess_answer needs an answer, or confirm: true or false")
		}
		return c.update(ctx, args, mess.AnswerKind, field("value", words))
	}
	yes, err := args.flag("confirm", false)
	if err != nil {
		return nil, err
	}
	key := "text"
	if !yes {
		key = "reason"
	}
	return c.update(ctx, args, mess.ReplyKind, field("confirm", mess.Bool(yes)), field(key, words))
}

// textOf is null for no text.
func textOf(s string) mess.Value {
	if s == "" {
		return mess.Value{}
	}
	return mess.Text(s)
}

func (c *connection) cancel(ctx context.Context, args arguments) ([]wire.Content, error) {
	return c.update(ctx, args, mess.CancelKind, field("reason", textOf(args.text("reason"))))
}

func (c *connection) update(ctx context.Context, args arguments, kind mess.Kind, fields ...mess.Field) ([]wire.Content, error) {
	// Without a target the relay would pick a thread itself.
	if args.ref() == "" {
		return nil, mess.Refuse(mess.Invalid, "the ref is empty; mess_status lists the open requests")
	}
	sent, err := c.sendItems(ctx, mess.Item{Kind: kind, Body: extend(mess.Map().WithText("re", args.ref()), fields...)})
	if err != nil {
		return nil, err
	}
	return result(c.newFence().receipt(sent)), nil
}

// receipt says what a message did to a thread.
func (f fence) receipt(sent requests.Sent) mess.Value {
	if sent.Effect == requests.Existing {
		return f.fullReceipt(sent)
	}
	shown := f.effect(sent)
	shown = extend(shown, f.delivery(sent.View, maxProblemBytes, maxProblems)...)
	return extend(shown, field("next", nextStep(sent.View)))
}

// fullReceipt is for a thread in which others may already have spoken.
func (f fence) fullReceipt(sent requests.Sent) mess.Value {
	return extend(f.effect(sent), f.summary(sent.View, maxAlone).Fields()...)
}

func (f fence) effect(sent requests.Sent) mess.Value {
	return extend(f.state(sent.Thread).With("message", effectOf(sent)), customFields(sent))
}

// customFields keeps an agent from counting on a field that it has made up.
func customFields(sent requests.Sent) mess.Field {
	const key = "customFields"
	names := sent.Thread.Request().CustomNames()
	if sent.Effect == requests.Updated || len(names) == 0 {
		return field(key, mess.Value{})
	}
	return field(key, sentence("These are only shown to the person, and have no other effect: %s", token(strings.Join(names, ", ")).Scalar()))
}

func effectOf(sent requests.Sent) mess.Value {
	t := sent.Thread
	switch sent.Effect {
	case requests.Created:
		return sentence("Request created: %s", t.Ref)
	case requests.Existing:
		return mess.Text("The same request is already open, so nobody was asked again.")
	}
	switch kind, _, _ := strings.Cut(t.Messages[len(t.Messages)-1].ID, "-"); {
	case t.IsNote() && t.Status == mess.Cancelled:
		return mess.Text("Note cancelled")
	case len(sent.Waiting()) > 0 && t.Status == mess.Cancelled:
		return mess.Text("The request is cancelled. Your words wait for an admin's approval.")
	case len(sent.Waiting()) > 0:
		return mess.Text("Stored, but not sent: it waits for an admin's approval.")
	case kind == "followup" && t.Tally().Lapsed && !t.Status.Final():
		return mess.Text("Follow-up sent. Earlier approvals have lapsed, so people must approve again.")
	case kind == "followup":
		return mess.Text("Follow-up sent. mess_wait returns any reply.")
	case t.Status == mess.Cancelled:
		return mess.Text("Request cancelled")
	case kind == "answer":
		return mess.Text("Answer sent")
	}
	return mess.Text("Thread updated")
}
