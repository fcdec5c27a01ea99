package mess

import (
	"slices"
	"strings"
)

// Values returns the result of a form, by name and in the form's order: what the person
// who has or finished the request gave, and the defaults. It is null if there is no form.
func (t Thread) Values() Value {
	if outcome, ended := t.Outcome(); ended {
		return t.ValuesBy(outcome.From)
	}
	return t.ValuesBy(t.Executor)
}

// ValuesBy returns what someone has filled in so far, over the defaults and over what
// the person who has claimed the request gave.
func (t Thread) ValuesBy(who Actor) Value {
	form := t.Request().Form
	if len(form) == 0 {
		return Value{}
	}
	given, outcome := map[string]Value{}, t.outcomeIndex()
	for i, m := range t.Messages {
		if m.From.ID != who.ID && m.From.ID != t.Executor.ID || outcome >= 0 && i > outcome {
			continue
		}
		for _, item := range m.effective() {
			// They are checked again because a thread file may have brought them.
			for _, f := range form.Read(item.values(), m.Received).Values.Fields() {
				given[f.Key] = f.Value
			}
		}
	}
	values := Map()
	for _, in := range form {
		if v, ok := given[in.Name]; ok {
			values = values.With(in.Name, v)
		} else if !in.Default.IsZero() {
			values = values.With(in.Name, in.Default)
		}
	}
	return values
}

func (i Item) values() []Field {
	if i.Kind != ResponseKind {
		return nil
	}
	return i.Body.Get("values").Fields()
}

// Missing returns the required fields that none of these maps has a value for.
func (f Form) Missing(values ...Value) Form {
	return slices.DeleteFunc(slices.Clone(f), func(in Input) bool {
		return !in.Required || slices.ContainsFunc(values, func(v Value) bool { return !v.Get(in.Name).IsZero() })
	})
}

// Fill returns the items that store someone's good values, and the fields that they have
// yet to give. The items complete the request if nothing is wrong or missing.
func (t Thread) Fill(who Actor, filled Filled) (items []Item, missing Form) {
	body := Map().withFilled("values", filled.Values)
	if filled.Rest != "" {
		body = body.With("content", Texts(filled.Rest))
	}
	if body.isBlock() {
		items = []Item{{ResponseKind, body}}
	}
	missing = t.Request().Form.Missing(t.ValuesBy(who), filled.Values)
	// Words beside the form, such as a question, must not submit its defaults.
	onlyWords := filled.Rest != "" && !filled.Values.isBlock()
	if len(missing)+len(filled.Problems) == 0 && !onlyWords && !t.NeedsGoAhead() && !t.Status.Final() {
		items = append(items, StatusItem(Completed, ""))
	}
	return items, missing
}

// withValues gives the values in a new message their types. It refuses wrong ones, and a
// completion that leaves out a required one.
func (t Thread) withValues(m Message) (Message, error) {
	form := t.Request().Form
	if len(form) == 0 {
		return m, nil
	}
	var given []Value
	for i, item := range m.Items {
		if item.Kind != ResponseKind || item.Body.Get("values").IsZero() {
			continue
		}
		values := item.Body.Get("values").Decoded()
		if values.Shape() != MapShape || slices.ContainsFunc(values.Fields(), func(f Field) bool { return form.find(f.Key) < 0 }) {
			return m, refuse(Invalid, "values must be a map with no other keys than the fields of %s: %s", t.Ref, form.names())
		}
		filled := form.Read(values.Fields(), m.Received)
		var fixes []string
		for _, p := range filled.Problems {
			fixes = append(fixes, p.Input.Name+": "+p.Fix)
		}
		if len(fixes) > 0 {
			return m, refuse(Invalid, "%s", strings.Join(fixes, "; "))
		}
		m.Items[i].Body, given = item.Body.With("values", filled.Values), append(given, filled.Values)
	}
	if m.Status() == Completed {
		if missing := form.Missing(append(given, t.ValuesBy(m.From))...); len(missing) > 0 {
			return m, refuse(Invalid, "%s cannot be completed without a value for: %s", t.Ref, missing.names())
		}
	}
	return m, nil
}

func (f Form) names() string {
	var names []string
	for _, in := range f {
		names = append(names, in.Name)
	}
	return joinNames(names)
}
