package channels

import (
	"slices"
	"strings"

	"messrelay/mess"
)

// Form is a dialog. It asks for its Inputs or, if it has none, for one text and perhaps
// files. Adapters cut its strings to fit.
type Form struct {
	// Choice comes back with the submission.
	Choice
	Title string
	// Label asks for the text. A platform without dialogs shows all its lines.
	Label        string
	Placeholder  string
	TextRequired bool
	// FilesLabel is empty if the form takes no files.
	FilesLabel string
	Submit     string
	// Inputs are at most Limits.Inputs.
	Inputs []Input
}

// Input is one of a request's fields, as a dialog shows it. A boolean's Options are the
// words for yes and no, in that order.
type Input struct {
	mess.Input
	// Index is its place in the request's fields.
	Index int
	// Hint says in a few words what it takes, or what was wrong with the last value.
	Hint string
	// Value is what it starts with, or null.
	Value mess.Value
}

// Optional reports whether the input may be left empty.
func (in Input) Optional() bool {
	return !in.Required || in.Type == mess.ChoicesInput && in.Min == "0"
}

// Text is what a text box that holds so many bytes starts with. It is never cut, as it
// would then be sent back so. A number is written so that it reads back as itself.
func (in Input) Text(most int) string {
	text := in.Value.Scalar()
	if _, decimals, _ := strings.Cut(text, "."); in.Type == mess.NumberInput && len(decimals) == 3 {
		text += "0" // 1.042 could be 1042.
	}
	if len(text) > most {
		return ""
	}
	return text
}

// Picked reports whether the input starts with this option picked.
func (in Input) Picked(option int) bool {
	if in.Type == mess.BooleanInput {
		truth, given := in.Value.Truth()
		return given && truth == (option == 0)
	}
	return slices.Contains(in.Value.Strings(), in.Options[option])
}

// Step returns one dialog of a form, counted from 0, and how many there are. A platform
// without dialogs gets the whole form as a single text, to be typed as lines of "name: value".
func (l Limits) Step(form Form, step int) (dialog Form, steps int) {
	all := form.Inputs
	if l.Inputs == 0 || len(all) == 0 {
		lines := []string{form.Label}
		for _, in := range all {
			lines = append(lines, in.Label+": "+in.Hint)
		}
		form.Label, form.Inputs = strings.Join(lines, "\n"), nil
		return form, 1
	}
	dialogs := slices.Collect(slices.Chunk(all, l.Inputs))
	form.Inputs = dialogs[min(max(step, 0), len(dialogs)-1)]
	return form, len(dialogs)
}

// Entry is what a person put in one Input. Its JSON is stored.
type Entry struct {
	Index int    `json:"index"`
	Text  string `json:"text,omitempty"`
	// Exact is set for a number that the platform has read, so that 1.042 is not in doubt.
	Exact bool `json:"exact,omitempty"`
	// Picked holds the places of the chosen options.
	Picked []int `json:"picked,omitempty"`
}

// Given returns a dialog's entries as mess.Form.Read takes them.
func Given(form mess.Form, entries []Entry) (given []mess.Field) {
	for _, e := range entries {
		if e.Index >= 0 && e.Index < len(form) {
			given = append(given, mess.Field{Key: form[e.Index].Name, Value: e.value(form[e.Index])})
		}
	}
	return given
}

func (e Entry) value(in mess.Input) mess.Value {
	var picked []string
	for i, option := range in.Options {
		if slices.Contains(e.Picked, i) {
			picked = append(picked, option)
		}
	}
	switch {
	case in.Type == mess.BooleanInput && len(e.Picked) > 0:
		return mess.Bool(e.Picked[0] == 0)
	case in.Type == mess.ChoicesInput && (len(picked) > 0 || in.Min == "" || in.Min == "0"):
		return mess.Texts(picked...)
	case len(picked) > 0:
		return mess.Text(picked[0])
	case e.Exact:
		return mess.Number(e.Text)
	}
	return mess.Text(e.Text)
}
