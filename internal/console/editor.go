package console

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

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

// An editorFunc makes an editor that changes the settings in a view. item says which of a list.
type editorFunc func(v visit, view *admin.SettingsView, item string) (editor, error)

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

func (open editorFunc) page(v visit, view *admin.SettingsView) (editorPage, error) {
	e, err := open(v, view, v.PathValue("item"))
	var shown strings.Builder
	for _, f := range e.Form.fields() {
		fmt.Fprintf(&shown, "%q%q", f.Key, f.Values)
	}
	return editorPage{editor: e, Seen: auth.Digest(shown.String()), Here: v.URL.EscapedPath()}, err
}

func (open editorFunc) show(v visit) error {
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

func (open editorFunc) submit(v visit) error {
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
	switch section, _, _ := strings.Cut(path, "."); {
	case removing && referrers[section] != "":
		line = "It is still named in " + referrers[section] + ". Take it out there first."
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

// referrers are the parts of the settings that name channels and people, as the console calls them.
var referrers = map[string]string{"routes": "a route, under Routing", "approval": "Approval, under Routing", "prompts": "the prompts of coding agents, under Settings"}

func at(path string) func() string { return func() string { return path } }
