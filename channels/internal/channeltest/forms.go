package channeltest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"messrelay/channels"
	"messrelay/internal/testing/sim"
	"messrelay/mess"
)

func hasDialogs(p channels.Platform) bool { return p.Limits().Inputs > 0 }

func typedFields() mess.Form {
	var rooms []string
	for i := range 25 {
		rooms = append(rooms, fmt.Sprint("Room ", i))
	}
	return mess.Form{
		{Name: "reading", Label: "Reading", Type: mess.NumberInput, Min: "0.5", Default: mess.Number("1.042"), Required: true},
		{Name: "floor", Label: "Floor", Type: mess.IntegerInput, Min: "-2", Max: "9", Required: true},
		{Name: "leaking", Label: "Leaking?", Type: mess.BooleanInput, Default: mess.Bool(true), Required: true},
		{Name: "on", Label: "Read on", Type: mess.DateInput, Default: mess.Text("2026-03-14"), Required: true},
		{Name: "meter", Label: "Meter", Type: mess.ChoiceInput, Options: []string{"Gas", strings.Repeat("Water ", 40)}, Required: true},
		{Name: "seen", Label: "Seen", Type: mess.ChoicesInput, Options: []string{"Rust", "Damp, or wet"}, Default: mess.Texts("Rust")},
		{Name: "rooms", Label: "Rooms", Type: mess.ChoicesInput, Options: rooms, Required: true},
		{Name: "remark", Label: "Remark", Type: mess.TextInput, Required: true},
		{Name: "skipped", Label: strings.Repeat("Far too long 👍🏽 ", 300), Type: mess.ChoicesInput, Options: rooms[:3], Min: "2"},
		{Name: "blank", Label: "Blank", Type: mess.NumberInput},
	}
}

// openStep makes the Answer button open one step of typedFields, and presses it.
func (f *fixture) openStep(card sim.Message, step int, submitted channels.Response) (form *sim.Form, steps int) {
	f.Helper()
	whole := channels.Form{Choice: channels.Choice{Action: channels.ActFill}, Title: "Meter"}
	for i, field := range typedFields() {
		if field.Type == mess.BooleanInput {
			field.Options = []string{"Yes", "No"}
		}
		whole.Inputs = append(whole.Inputs, channels.Input{Input: field, Index: i, Hint: string(field.Type), Value: field.Default})
	}
	dialog, steps := f.platform.Limits().Step(whole, step)
	f.responses <- channels.Response{Form: &dialog}
	f.responses <- submitted
	_, ack := f.click(card, "Answer")
	if ack.Form == nil {
		f.Fatal("no form opened")
	}
	return ack.Form, steps
}

func (f *fixture) connectForForms() sim.Message {
	f.responses = make(chan channels.Response, 3)
	f.relay.OnAct = func(context.Context, channels.Click) (channels.Response, error) { return next(f, f.responses), nil }
	f.connect()
	_, card := f.post(sampleCard("card1"))
	return card
}

// fill puts in those of the values that the form has an input for.
func (f *fixture) fill(form *sim.Form) (channels.Click, sim.Ack) {
	f.Helper()
	values := sim.Values{
		"Floor": {"-1"}, "Leaking?": {"No"}, "Meter": {"Gas"}, "Seen": {"Damp, or wet"}, "Rooms": {"Room 3", "Room 24"}, "Remark": {"a & <b>\nc"},
	}
	maps.DeleteFunc(values, func(label string, _ []string) bool {
		return !slices.ContainsFunc(form.Inputs, func(in sim.Input) bool { return in.Label == label })
	})
	ack, err := f.chat.(sim.Dialogs).Fill(f.ctx, f.ana, form, values)
	f.must(err)
	return next(f, f.relay.Clicks), ack
}

func formBringsTypedValues(f *fixture) {
	card := f.connectForForms()
	var entries []channels.Entry
	for step, steps := 0, 1; step < steps; step++ {
		var form *sim.Form
		form, steps = f.openStep(card, step, channels.Response{})
		click, ack := f.fill(form)
		equal(f, "complaints", ack.Errors, nil)
		entries = append(entries, click.Entries...)
	}
	filled := typedFields().Read(channels.Given(typedFields(), entries), time.Now())
	equal(f, "problems", filled.Problems, nil)
	equal(f, "values", string(filled.Values.PlainJSON()), `{"reading":1.042,"floor":-1,"leaking":false,"on":"2026-03-14","meter":"Gas",`+
		`"seen":["Damp, or wet"],"rooms":["Room 3","Room 24"],"remark":"a \u0026 \u003cb\u003e\nc"}`)
}

// The form stays open, or else a button leads back to it.
func wrongValueIsNamed(f *fixture) {
	const problem = "Floor: the building has no cellar"
	again := channels.Button{Choice: channels.Choice{Action: channels.ActFill, Arg: "0"}, Label: "Mend it"}
	form, _ := f.openStep(f.connectForForms(), 0, channels.Response{Notice: problem, Buttons: []channels.Button{again}, Problems: map[int]string{1: problem}})
	if _, ack := f.fill(form); ack.Errors != nil {
		equal(f, "complaints", ack.Errors, []string{problem})
		return
	}
	f.responses <- channels.Response{}
	click, _ := f.click(f.toldPrivately(problem), again.Label)
	equal(f, "card and choice", []any{click.Card, click.Choice}, []any{"card1", again.Choice})
}
