package console

import (
	"strings"

	"messrelay/config"
	"messrelay/mess"
)

// one binds a field to a value.
func one[T ~string](value *T, f field) field {
	if *value != "" {
		f.Values = []string{string(*value)}
	}
	f.set = func(f field) { *value = T(f.Value()) }
	return f
}

// many binds checkboxes, or text with commas, to a list.
func many(values *[]string, f field) field {
	f.Values, f.set = *values, func(f field) { *values = commas(f.Value()) }
	return f
}

// flag binds a checkbox to a switch.
func flag(on *bool, f field) field {
	if *on {
		f.Values = []string{"true"}
	}
	f.Kind, f.set = toggle, func(f field) { *on = f.Has("true") }
	return f
}

// secret binds a field to a value that is never shown, and is kept unless another is typed.
func secret(value *string, f field) field {
	if *value != "" {
		f.Required, f.Empty, f.Hint = false, "Stored", strings.TrimSpace(f.Hint+" Leave it empty to keep the stored one.")
	}
	f.Kind, f.set = password, func(f field) {
		if f.Value() != "" {
			*value = f.Value()
		}
	}
	return f
}

// nameField asks for the name of a new channel or person.
func nameField(name *string, label, example string) field {
	*name = ""
	f := field{Key: "_name", Label: label, Example: example, Required: true, Hint: "Routes call it this. Letters, digits, - and _."}
	f.set = func(f field) { *name = strings.ToLower(f.Value()) }
	return f
}

// checkName refuses a new name that would replace something, or that no route could use.
func checkName(s config.Settings, name string) error {
	_, channel := s.Channels[name]
	switch _, person := s.Executors[name]; {
	case !config.IsName(name):
		return mess.Refuse(mess.Invalid, "_name: use up to 64 letters, digits, - and _, with no spaces, and start with a letter or digit")
	case channel || person:
		return mess.Refuse(mess.Invalid, "_name: a channel or a person has this name already; choose another")
	}
	return nil
}

func priorityField(p *mess.Priority, key, label string) field {
	return one(p, field{Key: key, Label: label, Kind: oneOf, Options: []option{
		{"", "Any priority"}, {"normal", "Normal or above"}, {"elevated", "Elevated or above"}, {"urgent", "Only urgent"},
	}})
}

// availability is when a channel or a person gets cards.
func (v visit) availability(least *mess.Priority, quiet *config.QuietSettings) group {
	return group{Heading: "Quiet hours and priority", Hint: "In quiet hours, only urgent cards go out. The others wait.", Fields: []field{
		one(&quiet.Start, field{Key: "quiet_hours.start", Label: "Quiet from", Example: "22:00", Half: true}),
		one(&quiet.End, field{Key: "quiet_hours.end", Label: "Quiet until", Example: "07:00", Half: true}),
		one(&quiet.Timezone, field{Key: "quiet_hours.timezone", Label: "In the time zone", Empty: v.zoneName() + ", as under Settings"}),
		priorityField(least, "min_priority", "Gets requests of"),
	}}
}

// zoneName is short, since the zone of a tenant that has set none has no other name than "Local".
func (v visit) zoneName() string { return v.opts.Clock.Now().In(v.relay.Zone()).Format("MST") }

func timingFields(t *config.TimingSettings) []field {
	return []field{
		many(&t.RemindAfter, field{Key: "remind_after", Label: "Remind after", Example: "10m, 1h", Hint: "While nobody has claimed a request."}),
		one(&t.NudgeAfter, field{Key: "nudge_after", Label: "Nudge after", Example: "1h30m", Half: true, Hint: "Asks a silent holder how it is going."}),
		one(&t.ReleaseAfter, field{Key: "release_after", Label: "Release after", Example: "4h", Half: true, Hint: "Opens a silent claim to others."}),
	}
}
