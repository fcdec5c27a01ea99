package intake

import (
	"cmp"
	"slices"
	"strconv"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/action"
	"messrelay/templates"
)

// dialog returns the step of a form that a choice names, and whether others follow it.
func (d *destination) dialog(t mess.Thread, c channels.Choice) (_ channels.Form, more bool) {
	form, steps := d.at.Link.Platform.Limits().Step(d.at.Templates.Form(t, c), stepOf(c))
	return form, stepOf(c)+1 < steps
}

func stepOf(c channels.Choice) int {
	step, _ := strconv.Atoi(c.Arg) // The card's own button names none.
	return step
}

// withEntries adds to an input what was entered in the dialog of a request's form.
func (d *destination) withEntries(in action.Input, t mess.Thread, e *event) action.Input {
	if e.Action == channels.ActFill {
		in.Values = channels.Given(t.Request().Form, e.Entries)
		_, in.MoreSteps = d.dialog(t, in.Choice)
	}
	return in
}

// wayOn adds to the answer to a dialog what was wrong in it, and a button to the step that is due.
func (d *destination) wayOn(response channels.Response, t mess.Thread, e *event) channels.Response {
	if e.Action != channels.ActFill {
		return response
	}
	in := d.withEntries(d.input(e), t, e)
	result, step := action.Decide(t, in), stepOf(in.Choice)
	index := func(of mess.Input) int {
		return slices.IndexFunc(t.Request().Form, func(field mess.Input) bool { return field.Name == of.Name })
	}
	switch {
	case len(result.Problems) > 0:
		response.Problems = map[int]string{}
		for _, p := range result.Problems {
			response.Problems[index(p.Input)] = p.Fix
		}
	case len(result.Missing) > 0:
		step = index(result.Missing[0]) / cmp.Or(d.at.Link.Platform.Limits().Inputs, len(t.Request().Form))
	case result.Notice == templates.NextStep:
		step++
	default:
		return response
	}
	button := d.at.Templates.Button(t, channels.Choice{Action: channels.ActFill, Arg: strconv.Itoa(step)})
	response.Buttons = d.at.Link.Platform.Limits().FitButtons([]channels.Button{button})
	return response
}
