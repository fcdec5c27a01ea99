package mess

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Form is a request's fields, in order.
type Form []Input

// Input is one field of a Form.
type Input struct {
	// Name is the key of its value. Label is what people read, and is never empty.
	Name, Label string
	Type        InputType
	Options     []string
	// Min and Max bound a number, a date, the length of a text or the count of choices.
	// They are spelled like 0.5 or 2026-03-14, or empty.
	Min, Max string
	// Default is a value of the Type, or null.
	Default  Value
	Required bool
}

// InputType is the kind of value that an Input takes.
type InputType string

// The types.
const (
	TextInput    InputType = "text"
	NumberInput  InputType = "number"
	IntegerInput InputType = "integer"
	BooleanInput InputType = "boolean"
	DateInput    InputType = "date"
	ChoiceInput  InputType = "choice"
	ChoicesInput InputType = "choices"
)

const maxInputs = 25

var (
	inputTypes = Keys{
		Known: []string{"text", "number", "integer", "boolean", "date", "choice", "choices"}, Closed: true,
		Other: map[string]string{
			"string": "text", "float": "number", "decimal": "number", "int": "integer", "bool": "boolean",
			"enum": "choice", "select": "choice", "multiselect": "choices",
		},
	}
	inputKeys = Keys{
		Known: []string{"name", "type", "label", "options", "min", "max", "default", "required"}, Closed: true,
		Other: map[string]string{"title": "label", "enum": "options", "choices": "options", "minimum": "min", "maximum": "max"},
	}
)

// parseForm reads a list of fields, or a map of their names to the rest or to the type alone.
// It refuses a form that nobody could fill in.
func parseForm(given Value, now time.Time) (Form, error) {
	given = given.unwrappedList("fields")
	specs := given.Items()
	if given.Shape() == MapShape && given.Get("name").Scalar() == "" || given.Get("type").IsZero() && len(given.Fields()) > 0 {
		specs = nil
		for _, f := range given.Fields() {
			if f.Value.Shape() != MapShape {
				f.Value = Map(Field{"type", f.Value})
			}
			specs = append(specs, f.Value.With("name", Text(f.Key)))
		}
	}
	if len(specs) > maxInputs {
		return nil, refuse(OverLimit, "a form can have at most %d fields, and this has %d; make several requests", maxInputs, len(specs))
	}
	var form Form
	for i, spec := range specs {
		in, err := parseInput(spec.Decoded(), now)
		if err == nil && max(form.find(in.Name), form.find(in.Label)) >= 0 {
			err = refuse(Invalid, "its name or label is also another field's; give each its own")
		}
		if err != nil {
			return nil, fmt.Errorf("fields: %.80s: %w", cmp.Or(in.Name, "field "+strconv.Itoa(i+1)), err)
		}
		form = append(form, in)
	}
	return slices.Clip(form), nil
}

// find returns the index of the field with this name or label, whatever the letter case and punctuation, or -1.
func (f Form) find(name string) int {
	name = bare(name)
	return slices.IndexFunc(f, func(in Input) bool { return name != "" && (bare(in.Name) == name || bare(in.Label) == name) })
}

func parseInput(spec Value, now time.Time) (in Input, err error) {
	if spec, err = inputKeys.Correct(spec); err != nil {
		return in, err
	}
	line := func(key string) string { return strings.Join(strings.Fields(spec.Get(key).Scalar()), " ") }
	in.Name, in.Label = line("name"), cmp.Or(line("label"), line("name"))
	kind, certain := inputTypes.Match(line("type"))
	in.Type = InputType(kind)
	switch unknown := spec.Without(inputKeys.Known...).Fields(); {
	case bare(in.Name) == "":
		return in, refuse(Invalid, "it needs a name, as in {name: reading, type: number}")
	case !certain:
		return in, refuse(Invalid, "its type must be one of %s", joinNames(inputTypes.Known))
	case len(unknown) > 0:
		return in, refuse(Invalid, "%.80q is not known; a field has %s", unknown[0].Key, joinNames(inputKeys.Known))
	}
	if spec, err = tidyTruth(spec, "required"); err != nil {
		return in, err
	}
	in.Required = spec.Get("required").Scalar() != "false"

	if spec, err = tidyOptions(spec); err != nil {
		return in, err
	}
	in.Options = spec.Get("options").Strings()
	if picks := in.Type == ChoiceInput || in.Type == ChoicesInput; picks != (len(in.Options) > 0) {
		return in, refuse(Invalid, "the types choice and choices need options, and no other type takes them")
	}
	if in, err = in.withBounds(spec, now); err != nil || spec.Get("default").IsBlank() {
		return in, err
	}
	if in.Default, err = in.Read(spec.Get("default").Decoded(), now); err != nil {
		return in, fmt.Errorf("default: %w", err)
	}
	return in, nil
}

func (in Input) withBounds(spec Value, now time.Time) (Input, error) {
	bound := Input{Type: in.Type}
	if in.Type == TextInput || in.Type == ChoicesInput {
		bound = Input{Type: IntegerInput, Min: "0"}
	}
	for i, into := range []*string{&in.Min, &in.Max} {
		key := []string{"min", "max"}[i]
		if spec.Get(key).IsBlank() {
			continue
		}
		if in.Type == BooleanInput || in.Type == ChoiceInput {
			return in, refuse(Invalid, "the type %s takes no %s; leave it out", in.Type, key)
		}
		v, err := bound.Read(spec.Get(key), now)
		if err != nil {
			return in, fmt.Errorf("%s: %w", key, err)
		}
		*into = v.Scalar()
	}
	switch {
	case in.Min != "" && in.Max != "" && in.compare(in.Min, in.Max) > 0:
		return in, refuse(Invalid, "min is above max, so no value would do; change one of them")
	case in.Type == ChoicesInput && in.Min != "" && in.compare(in.Min, strconv.Itoa(len(in.Options))) > 0:
		return in, refuse(Invalid, "min is more than the %d options; lower it", len(in.Options))
	case bound.Type != in.Type && in.Max == "0":
		return in, refuse(Invalid, "max is 0, so no value would do; raise it")
	}
	return in, nil
}

// written returns the form as it is stored.
func (f Form) written() (specs []Value) {
	for _, in := range f {
		spec := Map().WithText("name", in.Name).WithText("type", string(in.Type))
		if in.Label != in.Name {
			spec = spec.WithText("label", in.Label)
		}
		spec = spec.withFilled("options", Texts(in.Options...))
		for _, bound := range []Field{{"min", Text(in.Min)}, {"max", Text(in.Max)}} {
			if text := bound.Value.Scalar(); isLiteral(text) {
				spec = spec.With(bound.Key, literal(text))
			} else {
				spec = spec.WithText(bound.Key, text)
			}
		}
		if !in.Default.IsZero() {
			spec = spec.With("default", in.Default)
		}
		if !in.Required {
			spec = spec.With("required", Bool(false))
		}
		specs = append(specs, spec)
	}
	return specs
}
