package console

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/admin"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
)

// An editor is a form for one part of the settings. Its fields are bound to that part, so saving
// leaves all the rest as it is. The relay checks the result, as it does for REST.
type editor struct {
	Title, Intro string
	Form         form
	Health       []relay.Part
	// path is where the part stands in the settings, and each field's Key goes on from there.
	path func() string
	// save, if set, finishes the change once the fields have been read.
	save func() error
	// remove is nil for a part that cannot be removed. Removal is its button.
	remove  func()
	Removal string
}

// edits makes an editor that changes the settings in a view. item says which of a list.
type edits func(v visit, view *admin.SettingsView, item string) (editor, error)

// newItem is the item of an editor that adds one. No name can be spelt so.
const newItem = "_new"

var errNoItem = mess.Refuse(mess.NotFound, "That is not in the settings. Someone may have removed it.")

type editorPage struct {
	editor
	// Seen is the digest of what the form first showed. Stale is set if that has since changed.
	Seen  string
	Stale bool
	Here  string
}

func (open edits) page(v visit, view *admin.SettingsView) (editorPage, error) {
	e, err := open(v, view, v.PathValue("item"))
	var shown strings.Builder
	for _, f := range e.Form.fields() {
		fmt.Fprintf(&shown, "%q%q", f.Key, f.Values)
	}
	return editorPage{editor: e, Seen: auth.Digest(shown.String()), Here: v.URL.EscapedPath()}, err
}

func (open edits) show(v visit) error {
	page, err := open.page(v, &v.view)
	if err != nil {
		return err
	}
	// A link may suggest a new item's values.
	for _, f := range page.Form.fields() {
		if suggested := v.URL.Query()[f.Key]; suggested != nil && v.PathValue("item") == newItem {
			f.Values = suggested
		}
	}
	return v.renderAs(page.Title, http.StatusOK, "editor", page)
}

func (open edits) submit(v visit) error {
	page, err := open.page(v, &v.view)
	if err != nil {
		return err
	}
	removing := v.typed("remove") != "" && page.remove != nil
	if !removing {
		page.Form = page.Form.filled(v.PostForm)
	}
	// A change to another part is no conflict. The view's version covers the moment until it is stored.
	if seen := v.typed("seen"); seen != page.Seen {
		page.Seen, page.Stale = seen, true
		return v.renderAs(page.Title, http.StatusConflict, "editor", page)
	}
	notice := "Saved."
	if removing {
		page.remove()
		notice = "Removed."
	} else {
		err = page.read()
	}
	if err == nil {
		_, err = ops.ChangeSettings.Call(v.Context(), v.relay, v.view.Change())
	}
	if err == nil {
		return v.done(v.section.Path, notice)
	}
	status, message := v.Explain(err)
	for line := range strings.Lines(message) {
		page.blame(strings.TrimSpace(line), removing)
	}
	return v.renderAs(page.Title, status, "editor", page)
}

func (e editor) read() error {
	for _, f := range e.Form.fields() {
		f.set(*f)
	}
	if e.save == nil {
		return nil
	}
	return e.save()
}

// blame puts a line of a refusal, "path: fix", beside the field that it is about. The path
// starts at the top of the settings or, from an editor's own check, is a field's Key.
func (e *editor) blame(line string, removing bool) {
	path, fix, _ := strings.Cut(line, ": ")
	within := func(a, b string) bool { return strings.HasPrefix(a+".", b+".") }
	about := slices.DeleteFunc(e.Form.fields(), func(f *field) bool {
		key, _, _ := strings.Cut(e.path()+f.Key, "/")
		matches := (within(path, key) || within(key, path)) && !within(e.path(), path)
		return !matches && path != f.Key
	})
	switch user, _, _ := strings.Cut(path, "."); {
	case removing && users[user] != "":
		line = "It is still named in " + users[user] + ". Take it out there first."
	case len(about) == 1:
		about[0].Problem = fix
		fallthrough
	case len(about) > 1:
		line = about[0].Label + ": " + fix
	}
	if !slices.Contains(e.Form.Problems, line) {
		e.Form.Problems = append(e.Form.Problems, line)
	}
}

// users are the parts of the settings that name channels and people, as the console calls them.
var users = map[string]string{"routes": "a route, under Routing", "approval": "Approval, under Routing", "prompts": "the prompts of coding agents, under Settings"}

func at(path string) func() string { return func() string { return path } }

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
