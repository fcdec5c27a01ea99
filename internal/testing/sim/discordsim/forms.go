package discordsim

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"messrelay/internal/testing/sim"
)

// form is a modal that a person has open.
type form struct {
	CustomID   string      `json:"custom_id"`
	Title      string      `json:"title"`
	Components []component `json:"components"`

	opener *interaction
}

var formMayHold = map[int][]int{
	actionRow: {textInput},
	labelled:  {textInput, stringSelect, fileUpload},
}

func (s *Server) openForm(in *interaction, data json.RawMessage) *refusal {
	if in.kind == submitInteraction {
		return invalid("type", "a modal cannot answer the submit of a modal")
	}
	f := &form{opener: in}
	if err := decode(data, f); err != nil {
		return err
	}
	if err := f.check(); err != nil {
		return err
	}
	numberComponents(f.Components)
	s.forms[in.id] = f
	text := f.first(textInput)
	in.ack.Form = &sim.Form{
		ID: in.id, Title: f.Title, TextRequired: text != nil && text.isRequired(), TakesFiles: f.first(fileUpload) != nil,
	}
	return nil
}

func (f *form) check() *refusal {
	const path = "data.components"
	for i, c := range f.Components {
		if c.Type == actionRow && len(c.Components) > 0 && strings.TrimSpace(c.Components[0].Label) == "" {
			return invalid(at(path, i)+".components.0.label", "is required")
		}
		if c.Component != nil && c.Component.Label != "" {
			return invalid(at(path, i)+".component.label", "is not allowed inside a Label")
		}
	}
	return cmp.Or(
		checkText("data.custom_id", f.CustomID, 1, 100),
		checkText("data.title", f.Title, 1, 45),
		checkCount(path, len(f.Components), 1, 5),
		checkComponents(path, f.Components, []int{actionRow, labelled, textDisplay}, formMayHold),
	)
}

func (f *form) first(kind int) *component {
	for _, c := range flatten(f.Components) {
		if c.Type == kind {
			return c
		}
	}
	return nil
}

// Submit implements sim.Chat. The text goes into the first text input and the
// files into the first upload field. Where Discord's app would not send the form,
// Ack.Errors says why and the bot hears nothing.
func (s *Server) Submit(ctx context.Context, who sim.Person, open *sim.Form, text string, files ...sim.File) (sim.Ack, error) {
	if open == nil {
		return sim.Ack{}, errors.New("no form is open")
	}
	unlock := s.read()
	f := s.forms[open.ID]
	unlock()
	switch {
	case f == nil || f.opener.who.ID != who.ID:
		return sim.Ack{}, fmt.Errorf("%s has no form %q open", who.Name, open.Title)
	case text != "" && f.first(textInput) == nil:
		return sim.Ack{}, errors.New("the form takes no text")
	case len(files) > 0 && f.first(fileUpload) == nil:
		return sim.Ack{}, errors.New("the form takes no files")
	}
	if complaints := f.complaints(text, len(files)); complaints != nil {
		return sim.Ack{Errors: complaints}, nil
	}
	return s.interact(ctx, func() (*interaction, object, error) {
		in := &interaction{kind: submitInteraction, who: f.opener.who, channel: f.opener.channel, origin: f.opener.origin}
		return in, s.submitData(f, text, files), nil
	})
}

func (f *form) complaints(text string, files int) []string {
	var complaints []string
	for _, c := range flatten(f.Components) {
		var given, least, most int
		switch {
		case c == f.first(textInput):
			given, least, most = utf8.RuneCountInString(text), c.MinLength, valueOr(c.MaxLength, 4000)
		case c == f.first(fileUpload):
			given, least, most = files, valueOr(c.MinValues, 1), valueOr(c.MaxValues, 1)
		case c.CustomID == "":
			continue
		}
		if given == 0 && c.isRequired() {
			complaints = append(complaints, c.CustomID+" is required")
		} else if given > 0 && (given < least || given > most) {
			complaints = append(complaints, fmt.Sprintf("%s takes %d to %d, not %d", c.CustomID, least, most, given))
		}
	}
	return complaints
}

func (s *Server) submitData(f *form, text string, files []sim.File) object {
	attachments, ids := map[string]attachment{}, []string{}
	for _, file := range files {
		u := s.addUpload("ephemeral-attachments", f.opener.channel, file)
		u.Ephemeral = true
		attachments[u.ID], ids = s.signed(u), append(ids, u.ID)
	}
	var filled func(*component) object
	filled = func(c *component) object {
		o := object{"type": c.Type, "id": c.ID}
		switch {
		case c.Type == actionRow:
			o["components"] = []object{filled(&c.Components[0])}
		case c.Type == labelled:
			o["component"] = filled(c.children()[0])
		case c == f.first(textInput):
			o["custom_id"], o["value"] = c.CustomID, text
		case c.Type == textInput:
			o["custom_id"], o["value"] = c.CustomID, c.Value
		case c == f.first(fileUpload):
			o["custom_id"], o["values"] = c.CustomID, ids
		case c.CustomID != "":
			o["custom_id"], o["values"] = c.CustomID, []string{}
		}
		return o
	}
	var components []object
	for i := range f.Components {
		components = append(components, filled(&f.Components[i]))
	}
	data := object{"custom_id": f.CustomID, "components": components}
	if len(files) > 0 {
		data["resolved"] = object{"attachments": attachments}
	}
	return data
}
