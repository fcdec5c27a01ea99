package inbox

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"messrelay/channels"
	"messrelay/mess"
)

// input is one of a request's fields, as the browser's own control.
type input struct {
	channels.Input
	// Key names it in the posted form.
	Key string
	// Control is "textarea", "select", or the type of an HTML input.
	Control string
	Text    string
	// Picks are its options, which are posted by their place.
	Picks []pick
}

type pick struct {
	Label  string
	Picked bool
}

const fieldPrefix = "field-"

func fieldKey(index int) string { return fieldPrefix + strconv.Itoa(index) }

// Inputs are filled in from a refused form, or else with the defaults and what has been saved.
func (f form) Inputs() (all []input) {
	for _, in := range f.Form.Inputs {
		shown := input{Input: in, Key: fieldKey(in.Index), Control: control(in), Text: in.Value.Scalar()}
		posted, refused := f.Draft.Fields[shown.Key], f.Draft.Refusal != ""
		if refused {
			shown.Text = strings.Join(posted, "")
		}
		for i, option := range in.Options {
			shown.Picks = append(shown.Picks, pick{option, refused && slices.Contains(posted, strconv.Itoa(i)) || !refused && in.Picked(i)})
		}
		all = append(all, shown)
	}
	return all
}

func control(in channels.Input) string {
	const mostRadios = 5
	switch in.Type {
	case mess.TextInput:
		return "textarea"
	case mess.NumberInput, mess.IntegerInput:
		return "number"
	case mess.DateInput:
		return "date"
	case mess.ChoicesInput:
		return "checkbox"
	}
	// A radio button cannot be cleared again.
	if in.Required && len(in.Options) <= mostRadios {
		return "radio"
	}
	return "select"
}

// wrongFields refuses a form, and says which input to go to.
type wrongFields struct {
	error
	firstKey string
}

func (w wrongFields) Unwrap() error { return w.error }

// readFields returns a posted form's values, or refuses all of them. The relay would
// keep the good ones and claim the request, but here the page keeps them.
func readFields(form mess.Form, posted map[string][]string, now time.Time) (mess.Value, error) {
	var values []mess.Field
	var fixes []string
	var wrong wrongFields
	for i, in := range form {
		entry := channels.Entry{Index: i, Exact: in.Type == mess.NumberInput || in.Type == mess.IntegerInput}
		for _, given := range posted[fieldKey(i)] {
			if place, err := strconv.Atoi(given); err == nil && (len(in.Options) > 0 || in.Type == mess.BooleanInput) {
				entry.Picked = append(entry.Picked, place)
			} else {
				entry.Text = given
			}
		}
		var fix string
		switch filled := form.Read(channels.Given(form, []channels.Entry{entry}), now); {
		case len(filled.Problems) > 0:
			fix = filled.Problems[0].Fix
		case len(form[i:i+1].Missing(filled.Values)) > 0:
			fix = "this one is needed"
		default:
			values = append(values, filled.Values.Fields()...)
			continue
		}
		if fixes = append(fixes, in.Label+": "+fix+"."); wrong.firstKey == "" {
			wrong.firstKey = fieldKey(i)
		}
	}
	if len(fixes) > 0 {
		wrong.error = mess.Refuse(mess.Invalid, "%s", strings.Join(fixes, "\n"))
		return mess.Value{}, wrong
	}
	return mess.Map(values...), nil
}
