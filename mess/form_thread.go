package mess

import (
	"cmp"
	"slices"
	"strings"
)

// Values returns a form's values, by name and in the form's order: the last that were given
// before the request ended, or else the defaults. It is null if there is no form.
func (t Thread) Values() Value {
	if i := t.outcomeIndex(); i >= 0 {
		return t.valuesIn(t.Messages[:i+1])
	}
	return t.valuesIn(t.Messages)
}

func (t Thread) valuesIn(messages []Message) Value {
	form := t.Request().Form
	if len(form) == 0 {
		return Value{}
	}
	given := map[string]Value{}
	for _, m := range messages {
		// They are checked again because a thread file may have brought them.
		for _, f := range form.givenIn(m).Values.Fields() {
			given[f.Key] = f.Value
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

// givenIn returns a message's values. Other MESS tools know of none, so the words with
// which they complete a request are read as a typed reply.
func (f Form) givenIn(m Message) Filled {
	var given []Field
	for _, item := range m.effective() {
		if item.Kind == ResponseKind {
			given = append(given, item.Body.Get(ValuesEntry).Decoded().Fields()...)
		}
	}
	if len(given) > 0 || m.Status() != Completed {
		return f.Read(given, m.Received)
	}
	return f.ReadReply(Words(slices.DeleteFunc(m.Content(), func(e Entry) bool { return e.Kind != TextEntry })), m.Received)
}

// ValuesEntry is the key of a form's values in a response, and so the Kind of their Entry.
const ValuesEntry = "values"

// Missing returns the required fields that none of these maps has a value for.
func (f Form) Missing(values ...Value) Form {
	return slices.DeleteFunc(slices.Clone(f), func(in Input) bool {
		return !in.Required || slices.ContainsFunc(values, func(v Value) bool { return !v.Get(in.Name).IsZero() })
	})
}

// withValues gives the values in a new message their types. It refuses wrong ones, and a
// completion that leaves out a required one.
func (t Thread) withValues(m Message) (Message, error) {
	form := t.Request().Form
	if len(form) == 0 {
		return m, nil
	}
	if err := t.checkValues(t.Messages, m); err != nil {
		return m, err
	}
	for i, item := range m.Items {
		if values := item.Body.Get(ValuesEntry).Decoded(); item.Kind == ResponseKind && !values.IsZero() {
			switch {
			case values.Shape() != MapShape:
				return m, refuse(Invalid, "values must be a map of these fields: %s", form.names())
			case m.From.ID != cmp.Or(t.Executor.ID, m.From.ID) && !m.Status().Final():
				return m, refuse(ClaimedByOther, "%s is held by someone else, so its form is theirs to fill in", t.Ref)
			}
			m.Items[i].Body = item.Body.With(ValuesEntry, form.Read(values.Fields(), m.Received).Values)
		}
	}
	return m, nil
}

func (t Thread) checkValues(earlier []Message, m Message) error {
	form := t.Request().Form
	if len(form) == 0 {
		return nil
	}
	filled := form.givenIn(m)
	var fixes []string
	for _, p := range filled.Problems {
		fixes = append(fixes, p.Input.Name+": "+p.Fix)
	}
	if len(fixes) > 0 {
		return refuse(Invalid, "%s", strings.Join(fixes, "; "))
	}
	if missing := form.Missing(filled.Values, t.valuesIn(earlier)); len(missing) > 0 && m.Status() == Completed {
		return refuse(Invalid, "%s cannot be completed without a value for: %s", t.Ref, missing.names())
	}
	return nil
}

func (f Form) names() string {
	var names []string
	for _, in := range f {
		names = append(names, in.Name)
	}
	return joinNames(names)
}
