package console

import (
	"net/url"
	"slices"
	"strings"
)

// kind says how a field is shown. The zero one is a text box, and the next two are types of an HTML input.
type kind string

const (
	password kind = "password"
	dateTime kind = "datetime-local"
	// oneOf is a menu, someOf a set of checkboxes, and toggle one checkbox.
	oneOf  kind = "select"
	someOf kind = "checks"
	toggle kind = "toggle"
)

// field is one labelled input.
type field struct {
	// Key is its name in the form. In an editor it is a path in the settings, where "/" starts the
	// index in a list and "_" marks a field that is no setting.
	Key         string
	Label, Hint string
	// An empty field shows its Example, or what being Empty means.
	Example, Empty string
	Kind           kind
	Options        []option
	Required       bool
	// Half lets two short fields share a line.
	Half bool

	Values  []string
	Problem string
	// set, in an editor, puts the Values into the settings.
	set func(field)
}

type option struct{ Value, Label string }

// Value is the field's only one.
func (f field) Value() string { return strings.Join(f.Values, ", ") }

// Has reports whether an option is chosen.
func (f field) Has(value string) bool { return slices.Contains(f.Values, value) }

// Choices are the Options, and any value that is not among them, so that saving keeps it.
func (f field) Choices() []option {
	all := slices.Clone(f.Options)
	for _, value := range f.Values {
		if !slices.ContainsFunc(all, func(o option) bool { return o.Value == value }) {
			all = append(all, option{value, value})
		}
	}
	return all
}

// group is some fields under a heading. A Folded one opens when it is tapped.
type group struct {
	Heading, Hint string
	Folded        bool
	Fields        []field
}

// InUse reports whether a field has something to show.
func (g group) InUse() bool {
	return slices.ContainsFunc(g.Fields, func(f field) bool { return f.Value() != "" || f.Problem != "" })
}

// form is its fields, and why it was refused, if it was.
type form struct {
	Groups   []group
	Problems []string
}

func formOf(fields ...field) form { return form{Groups: []group{{Fields: fields}}} }

func (f form) fields() (all []*field) {
	for _, g := range f.Groups {
		for i := range g.Fields {
			all = append(all, &g.Fields[i])
		}
	}
	return all
}

// filled returns the form with what was typed into it.
func (f form) filled(typed url.Values) form {
	for _, field := range f.fields() {
		field.Values = nil
		for _, value := range typed[field.Key] {
			if value = strings.TrimSpace(value); value != "" {
				field.Values = append(field.Values, value)
			}
		}
	}
	return f
}

// commas splits a typed list.
func commas(list string) (items []string) {
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
