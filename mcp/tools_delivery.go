package mcp

import (
	"cmp"
	"context"
	"crypto/rand"

	wire "github.com/mark3labs/mcp-go/mcp"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/deliveries"
	"messrelay/relay/ops"
)

// deliveryTools is the toolset for seeing whether things get through.
type deliveryTools struct {
	*connection
}

func (d deliveryTools) toolset() toolset {
	return toolset{tools: []tool{{
		name:        "connection_status",
		description: "Who you are to the relay, the health of each chat and mirror, and any set-up error.",
		effect:      reads, run: d.connectionStatus,
	}, {
		name: "delivery_status",
		description: "Whether a request or note reached each chat: queued, waiting, retry, delivered, failed or uncertain. " +
			"Delivered is not answered. Without ref: yours that have not arrived.",
		effect: reads, run: d.deliveryStatus,
		parameters: map[string]parameter{"ref": aString("")},
	}, {
		name:        "retry_delivery",
		description: "Send a failed delivery again. Refuses one that is delivered or uncertain.",
		effect:      adds, run: d.retry, required: []string{"ref"},
		parameters: map[string]parameter{"ref": aString("From delivery_status."), "destination": aString("Only this one.")},
		otherNames: map[string]string{"job_id": "ref", "label": "destination"},
	}}}
}

// connectionStatus succeeds even if the relay cannot be reached: that is the status.
func (d deliveryTools) connectionStatus(ctx context.Context, _ arguments) ([]wire.Content, error) {
	f := d.newFence()
	health, err := ops.Health.Call(ctx, d.Exchange, struct{}{})
	var setup []mess.Value
	for _, problem := range []error{err, d.Notes.Broken} {
		if problem != nil {
			setup = append(setup, prose(problem.Error(), maxErrorBytes))
		}
	}
	ready := len(setup) == 0
	for _, part := range health.Destinations {
		ready = ready && part.Problem == ""
	}
	var toolsets []string
	for _, set := range append(config.DefaultToolsets(), config.MailTools) {
		if d.offers(set) {
			toolsets = append(toolsets, string(set))
		}
	}
	shown := present(
		field("ready", mess.Bool(ready)),
		field("agent", f.name(cmp.Or(health.Actor.ID, d.Agent))),
		field("tenant", f.name(string(health.Tenant))),
		field("role", token(string(health.Role))),
		field("readOnly", mess.Bool(health.ReadOnly)),
		field("conversation", f.name(conversationOf(ctx))),
		field("toolsets", mess.Texts(toolsets...)),
		field("notes", token(d.Notes.String())),
		field("errors", f.around(fromRelay, mess.List(setup...))),
		field("warnings", f.around(fromRelay, proseList(d.Notes.Warnings))),
	)
	left := roomBeside(shown)
	mirrors, destinations := fill(left, health.Mirrors, partRow), fill(left, health.Destinations, partRow)
	shown = extend(shown,
		field("destinations", f.around(fromRelay, mess.List(destinations...))),
		field("mirrors", f.around(fromRelay, mess.List(mirrors...))),
	)
	switch {
	case len(destinations) < len(health.Destinations):
		shown = shown.With("more", sentence("%d more destinations do not fit.", len(health.Destinations)-len(destinations)))
	case err == nil && len(destinations) == 0:
		shown = shown.WithText("note", "No chat is set up. People answer requests in the web inbox, which `mess-relay open` opens.")
	}
	return result(shown), nil
}

func partRow(p relay.Part) mess.Value {
	return present(
		field("name", token(p.Name)),
		field("ok", mess.Bool(p.Problem == "")),
		field("problem", prose(p.Problem, maxProblemBytes)),
		field("warnings", proseList(p.Warnings)),
	)
}

func (d deliveryTools) deliveryStatus(ctx context.Context, args arguments) ([]wire.Content, error) {
	which := ops.Dispatches
	if args.ref() == "" {
		which = ops.Undelivered
	}
	report, err := which.Call(ctx, d.Exchange, deliveries.Lookup{Ref: args.ref()})
	if err != nil {
		return nil, err
	}
	rows := fill(roomBeside(mess.Value{}), report.Threads, d.newFence().dispatch)
	switch {
	case args.ref() != "" && len(rows) == 1:
		return result(rows[0]), nil
	case len(report.Threads) == 0:
		return result(mess.List(), "Nothing of yours is waiting to be delivered."), nil
	case report.More || len(rows) < len(report.Threads):
		return result(mess.List(rows...), "There are more. connection_status may show the cause."), nil
	}
	return result(mess.List(rows...)), nil
}

func (d deliveryTools) retry(ctx context.Context, args arguments) ([]wire.Content, error) {
	dispatch, err := ops.Settle.Call(ctx, d.Exchange, deliveries.Settlement{Ref: args.ref(), Destination: args.word("destination"), As: deliveries.Retry, Key: rand.Text()})
	if err != nil {
		return nil, err
	}
	return result(d.newFence().dispatch(dispatch)), nil
}

func (f fence) dispatch(d deliveries.Dispatch) mess.Value {
	const mostCards = 16
	var cards []mess.Value
	for _, card := range d.Deliveries {
		cards = append(cards, present(
			field("destination", token(card.Destination)),
			field("state", token(string(card.State))),
			posted(card),
			field("problem", prose(card.Problem, maxProblemBytes)),
			field("url", token(card.URL)),
		))
	}
	shown := present(
		field("ref", f.name(string(d.Ref))),
		field("kind", token(cmp.Or(string(d.Kind), "request"))),
		field("status", f.name(string(d.Status))),
		field("answered", mess.Bool(d.Answered)),
		field("withheld", prose(d.Withheld, maxProblemBytes)),
		field("deliveries", f.around(fromRelay, mess.List(first(cards, mostCards)...))),
	)
	if len(cards) == 0 && d.Withheld == "" {
		return shown.WithText("note", "It has no card in any chat.")
	}
	return shown
}
