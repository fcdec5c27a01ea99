package mcp

import (
	"context"
	"slices"

	wire "github.com/mark3labs/mcp-go/mcp"

	"messrelay/mess"
	"messrelay/relay/requests"
)

// submit sends a raw message.
func (c *connection) submit(ctx context.Context, args arguments) ([]wire.Content, error) {
	message := args.Get("message")
	text := message.Scalar()
	if message.Shape() != mess.TextShape {
		text = string(message.PlainJSON())
	}
	receipt, err := c.send(ctx, text)
	if err != nil {
		return nil, err
	}
	f := c.newFence()
	if len(receipt.Threads) == 1 && len(receipt.Answers) == 0 {
		return result(f.receipt(receipt.Threads[0])), nil
	}

	left := roomBeside(mess.Value{})
	threads := fill(left, receipt.Threads, func(sent requests.Sent) mess.Value {
		row := extend(f.state(sent.Thread), field("id", f.name(sent.Thread.ClientID)), field("effect", token(string(sent.Effect))), customFields(sent))
		return extend(row, f.delivery(sent.View, maxProblemBytes, 1)...).Without("note")
	})
	shown := present(field("message", mess.Text("Message accepted")), field("threads", mess.List(threads...)))
	if rest := len(receipt.Threads) - len(threads); rest > 0 {
		shown = shown.With("more", sentence("%d more threads were stored too. mess_status lists those that are open.", rest))
	}
	var results []mess.Value
	for _, answer := range receipt.Answers {
		// A result's refs and remarks must fit, if none of its rows does.
		if left.bytes -= size(f.refs(answer.Page.Threads)) + queryRemarkBytes; left.bytes < 0 {
			shown = shown.With("more", mess.Text("Everything was done, but not every result fits. Send fewer items at once."))
			break
		}
		results = append(results, f.queryResult(left, answer))
	}
	return result(extend(shown, field("results", mess.List(results...)))), nil
}

const queryRemarkBytes = 400

func (f fence) queryResult(left *room, answer requests.QueryAnswer) mess.Value {
	shown := mess.Map(field("type", token(answer.Type)))
	switch catalog := answer.Catalog; answer.Type {
	case "capabilities":
		rows := fill(left, catalog.Capabilities, capabilityRow)
		shown = shown.With(answer.Type, f.around(fromCatalog, mess.List(rows...)))
		if catalog.BuiltIn {
			shown = shown.WithText("note", builtInRemark)
		}
		if len(rows) < len(catalog.Capabilities) {
			shown = shown.WithText("more", "mess_capabilities pages through all of them.")
		}
	case "executors":
		rows := fill(left, catalog.Executors, executorRow)
		shown = shown.With(answer.Type, f.around(fromCatalog, mess.List(rows...)))
		if rest := len(catalog.Executors) - len(rows); rest > 0 {
			shown = shown.With("more", sentence("%d more do not fit.", rest))
		}
	default:
		rows := fill(left, answer.Page.Threads, func(v requests.View) mess.Value { return f.summary(v, maxListed) })
		shown = extend(shown.With("threads", mess.List(rows...)), field("otherRefs", f.refs(answer.Page.Threads[len(rows):])))
		if next := answer.Page.Next; next != "" {
			shown = shown.WithText("more", "There is more: query again with this cursor in the filter.").WithText("cursor", next)
		}
	}
	all := first(mess.Texts(slices.Concat(answer.Catalog.Problems, answer.Page.Problems)...).Items(), maxProblems)
	problems := fill(left, all, func(problem mess.Value) mess.Value { return prose(problem.Scalar(), maxProblemBytes) })
	return extend(shown, field("problems", f.around(fromRelay, mess.List(problems...))))
}

func (f fence) refs(views []requests.View) mess.Value {
	refs := make([]mess.Value, len(views))
	for i, v := range views {
		refs[i] = f.name(string(v.Thread.Ref))
	}
	return mess.List(refs...)
}
