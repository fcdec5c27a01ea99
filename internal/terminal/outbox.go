package terminal

import (
	"cmp"
	"slices"

	"messrelay/relay"
	"messrelay/relay/deliveries"
	"messrelay/store"
)

// Outbox is what the deliveries command reports.
type Outbox struct {
	Destinations []relay.Part `json:"destinations,omitempty"`
	Mirrors      []relay.Part `json:"mirrors,omitempty"`
	deliveries.Dispatches
}

var deliveryStyles = map[store.DeliveryState]Style{store.Delivered: Good, store.Failed: Bad, store.Uncertain: Warn}

// Outbox shows the health of each way out, and then each thread's cards.
func (s *Screen) Outbox(o Outbox) {
	for _, part := range slices.Concat(o.Destinations, o.Mirrors) {
		health := Good.Of("ok")
		if part.Problem != "" {
			health = Bad.Of(part.Problem)
		}
		s.Line(Plain.Of(part.Name+": "), health)
		for _, warning := range part.Warnings {
			s.Line(Plain.Of("  "), Warn.Of(warning))
		}
	}
	for _, d := range o.Threads {
		s.Line(Bold.Of(string(d.Ref)), Plain.Of("  "+describeDispatch(d)))
		for _, card := range d.Deliveries {
			line := []Span{Plain.Of("  " + card.Destination + ": "), deliveryStyles[card.State].Of(string(card.State))}
			if detail := cmp.Or(card.Problem, card.URL); detail != "" {
				line = append(line, Plain.Of("  "), Dim.Of(detail))
			}
			s.Line(line...)
		}
		if d.Withheld != "" {
			s.Linef("  withheld %s", d.Withheld)
		} else if len(d.Deliveries) == 0 {
			s.Linef("  no card in any chat")
		}
	}
	if len(o.Threads) == 0 {
		s.Linef("Nothing is waiting to be delivered.")
	} else if o.More {
		s.Linef("There are more.")
	}
}

// describeDispatch words a request's status so that it is not taken for its cards'.
func describeDispatch(d deliveries.Dispatch) string {
	answered := "not answered"
	if d.Answered {
		answered = "answered"
	}
	text := cmp.Or(string(d.Kind), "request") + " from " + d.From + ", " + answered
	switch {
	case d.Status == "":
		return text
	case d.Status.Final():
		return text + "; the task ended as " + string(d.Status)
	}
	return text + "; the task's status is " + string(d.Status)
}
