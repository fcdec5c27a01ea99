package sim

import (
	"context"
	"fmt"
	"slices"
)

// Dialogs is a Chat whose forms can have several inputs.
type Dialogs interface {
	// Fill sends a form with these values. The other inputs keep what they started with.
	// What the platform's own app would refuse to send comes back in Ack.Errors.
	Fill(ctx context.Context, who Person, form *Form, values Values) (Ack, error)
}

// Values holds, by each input's label, the text to type or the options to pick.
type Values map[string][]string

// Form is an open dialog.
type Form struct {
	ID           string
	Title        string
	TextRequired bool
	TakesFiles   bool
	// Typed is set for a message that stands in for a dialog. A reply submits it.
	Typed bool
	// Inputs is set by Dialogs.
	Inputs []Input
}

// Input is a field of a Form, as it opened.
type Input struct {
	Label, Hint string
	Options     []string
	// Value is the text that it starts with, or the options that are picked.
	Value []string
}

// Entered returns what each of the form's Inputs holds once a person has put in values.
func (f *Form) Entered(values Values) ([][]string, error) {
	entered := make([][]string, len(f.Inputs))
	for i, in := range f.Inputs {
		entered[i] = in.Value
	}
	for label, value := range values {
		i := slices.IndexFunc(f.Inputs, func(in Input) bool { return in.Label == label })
		if i < 0 {
			return nil, fmt.Errorf("the form has no input %q: %+v", label, f.Inputs)
		}
		for _, picked := range value {
			if options := f.Inputs[i].Options; options != nil && !slices.Contains(options, picked) {
				return nil, fmt.Errorf("%q has no option %q", label, picked)
			}
		}
		entered[i] = value
	}
	return entered, nil
}
